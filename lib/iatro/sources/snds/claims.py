"""From SNDS source rows to the claims tables: by claim or stay, then by pseudonym, then by person."""

from collections.abc import Sequence

import polars as pl

from iatro.sources.fates import IS_LOADED, NO_PERSON, Order, follow, tally
from iatro.sources.snds.catalogue import dose_products
from iatro.sources.snds.hospital import join_hospital, link_years
from iatro.sources.snds.pharmacy import join_pharmacy
from iatro_schemas import claims

Frames = dict[str, pl.DataFrame]
_BENEFICIARY = ["native_id", "rank"]
_TWINS = "its id is shared by twins"


def latest_products(
    order: Order, catalogue: pl.DataFrame, overrides: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `products` table, and the fates of the rows behind it."""
    catalogue, old_catalogue = order.latest(catalogue, ["cip13"])
    overrides, old_overrides = order.latest(overrides, ["cip13"])
    products = dose_products(*(rows.drop("file_id", "filtered") for rows in (catalogue, overrides)))
    return products, tally([catalogue, old_catalogue, overrides, old_overrides])


def settle_records(order: Order, products: pl.DataFrame, **rows: pl.DataFrame) -> Frames:
    pharmacy = join_pharmacy(
        order, products, rows["snds_claims"], rows["snds_drug_lines"], rows["snds_facilities"]
    )
    hospital = join_hospital(order, rows["snds_stays"], rows["snds_stay_details"])
    shared = {name: pl.concat([pharmacy[name], hospital[name]]) for name in ("unlinked", "fates")}
    return pharmacy | hospital | shared


def settle_pseudonyms(order: Order, **rows: pl.DataFrame) -> Frames:
    """Put each row under its person."""
    register, old_register = _freshest(order, rows["snds_persons"])
    by_rank = register.select(*_BENEFICIARY, "person_id", "filtered")
    by_pseudonym = _by_pseudonym(register)

    def linked(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.join(by_pseudonym.filter(IS_LOADED).drop("filtered"), on="native_id").drop("native_id")

    unlinked, has_rank = rows["unlinked"], pl.col("rank").is_not_null()
    conditions = follow(rows["snds_conditions"], by_rank, _BENEFICIARY, NO_PERSON)
    sales = follow(rows["sales"], by_rank, _BENEFICIARY, NO_PERSON)
    shared = by_pseudonym.filter(filtered=_TWINS)["native_id"].implode()
    settled = [
        register,
        old_register,
        sales,
        conditions.filter(~IS_LOADED),
        follow(unlinked.filter(has_rank), by_rank, _BENEFICIARY, NO_PERSON),
        follow(unlinked.filter(~has_rank), by_pseudonym, ["native_id"], NO_PERSON),
    ]
    return {
        "register": register.filter(IS_LOADED).with_columns(twin=pl.col("native_id").is_in(shared)),
        "renewals": conditions.filter(IS_LOADED).drop(_BENEFICIARY),
        "dispensations": claims.DISPENSATIONS.conform(sales.filter(IS_LOADED)),
        "admissions": linked(rows["admissions"]),
        "codes": linked(rows["codes"]),
        "fates": tally(settled),
    }


def _freshest(order: Order, register: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One row for each pseudonym and rank, with a death date from any of them."""
    updated = _if_all_dated(_BENEFICIARY)
    register = register.sort(~pl.col("archived"), updated, order.place, "death_date")
    register = register.with_columns(pl.col("death_date").drop_nulls().last().over(_BENEFICIARY))
    return order.latest(register, _BENEFICIARY, ~pl.col("archived"), updated)


def _if_all_dated(key: Sequence[str]) -> pl.Expr:
    """An undated row is not an old one: then only the order of delivery counts."""
    return pl.when(pl.col("updated").is_not_null().all().over(key)).then("updated")


def _by_pseudonym(register: pl.DataFrame) -> pl.DataFrame:
    person = pl.when(IS_LOADED).then("person_id")
    people = register.group_by("native_id").agg(pl.min("filtered"), person_id=person.min(), last=person.max())
    fate = (
        pl.when(pl.col("person_id").is_null())
        .then("filtered")
        .when(pl.col("person_id") != pl.col("last"))
        .then(pl.lit(_TWINS))
    )
    return people.select("native_id", "person_id", filtered=fate)


def settle_people(order: Order, years: Sequence[str], **rows: pl.DataFrame) -> Frames:
    freshest_last = rows["register"].sort(~pl.col("archived"), "updated", *_BENEFICIARY)
    persons = freshest_last.group_by("person_id").agg(
        pl.last("sex", "birth_date"), pl.col("death_date").drop_nulls().last(), pl.any("twin")
    )
    key = claims.CONDITIONS.key
    # Of rows entered on one day, the one that runs longest is the renewal.
    longest = pl.col("end_date").fill_null(pl.date(9999, 1, 1))
    conditions, old_conditions = order.latest(rows["renewals"], key, _if_all_dated(key), order.place, longest)
    return link_years(rows["admissions"], rows["codes"], years) | {
        "persons": claims.PERSONS.conform(persons),
        "conditions": claims.CONDITIONS.conform(conditions),
        "dispensations": rows["dispensations"],
        "fates": tally([conditions, old_conditions]),
    }
