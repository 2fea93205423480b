"""Hospital stays: joined to their summaries, then linked across the years that they span."""

from collections.abc import Sequence

import polars as pl

from iatro.sources.deliveries import DeliveredFile
from iatro.sources.fates import AWAITING, IS_LOADED, Order, follow, mark, tally
from iatro.sources.snds.pmsi_layouts import table_year
from iatro_schemas.claims import DIAGNOSES, STAYS

_ROLES = {
    "primary": "primary",
    "related": "related",
    "associated": "associated",
    "also_associated": "associated",
}
_SUMMARIES, _FURTHER_DIAGNOSES = {"B", "RSA"}, {"D", "RSAD"}
# A record reads RIP2019-750000001-17.
_FIELD, _FIELD_AND_YEAR = pl.col("record").str.head(3), pl.col("record").str.head(7)
_YEAR = pl.col("record").str.slice(3, 4).cast(pl.Int32)
_HOSPITAL = pl.col("record").str.split("-").list.get(1)


def join_hospital(order: Order, stays: pl.DataFrame, details: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Each year's `admissions` and their `codes`, still under native ids."""
    is_outdated = pl.col("file_id").is_in(order.outdated)
    outdated = [
        mark(rows.filter(is_outdated), pl.lit(True), "its table-year was delivered again")
        for rows in (stays, details)
    ]
    stays, old_stays = order.latest(stays.filter(~is_outdated), ["record"])
    details = _without_filtered_parts(details.filter(~is_outdated))
    stays = follow(stays, _summaries(details), ["record"], f"{AWAITING}its summary (table B or RSA)")
    patients = stays.select("record", "native_id", "filtered")
    details = follow(details, patients, ["record"], f"{AWAITING}its patient (table C)")
    codes = (
        details.filter(IS_LOADED)
        .unpivot(list(_ROLES), index=["record", "native_id"], variable_name="role", value_name="icd10")
        .drop_nulls("icd10")
        .with_columns(pl.col("role").replace_strict(_ROLES))
    )
    # Hospital tables have no usable rank.
    waiting = [rows.filter(IS_LOADED).with_columns(rank=pl.lit(None, pl.Int32)) for rows in (stays, details)]
    return {
        "admissions": stays.filter(IS_LOADED).drop("file_id", "filtered"),
        "codes": codes.unique(),
        "unlinked": tally(waiting, "native_id", "rank"),
        "fates": tally([*outdated, old_stays, stays.filter(~IS_LOADED), details.filter(~IS_LOADED)]),
    }


def _without_filtered_parts(details: pl.DataFrame) -> pl.DataFrame:
    """The diagnoses of a filtered sequence or week go with it."""
    parts = details.drop_nulls(["kind", "part"]).group_by("record", "part").agg(fate=_fate_of_all())
    return mark(details.join(parts, on=["record", "part"], how="left"), pl.lit(True), pl.col("fate")).drop(
        "fate"
    )


def _summaries(details: pl.DataFrame) -> pl.DataFrame:
    # One full-time sequence makes an inpatient stay, and "inpatient" sorts after "day".
    kind = pl.when(IS_LOADED).then("kind").max()
    return details.drop_nulls("kind").group_by("record").agg(kind=kind, filtered=_fate_of_all())


def _fate_of_all() -> pl.Expr:
    return pl.when(~IS_LOADED.any()).then(pl.min("filtered"))


def link_years(
    admissions: pl.DataFrame, codes: pl.DataFrame, years: Sequence[str]
) -> dict[str, pl.DataFrame]:
    """A stay outside acute care is filed again each year, with a new number and the same entry date."""
    filed = admissions.with_columns(
        place=pl.when(_FIELD == "MCO").then("record").otherwise(_FIELD + _HOSPITAL)
    )
    # One that is open and absent from the next year's tables would otherwise keep its patient in for ever.
    has_next_year = pl.format("{}{}", _FIELD, _YEAR + 1).is_in(years)
    filed = filed.with_columns(pl.coalesce("discharged", pl.when(has_next_year).then(pl.date(_YEAR, 12, 31))))
    filed = filed.sort(_FIELD_AND_YEAR, "discharged", nulls_last=True)
    stays = filed.group_by("person_id", "place", "admitted").agg(
        "record", pl.last("discharged"), pl.max("kind"), stay_id=pl.min("record")
    )
    ward = (
        pl.when(pl.col("stay_id").str.starts_with("RIP"))
        .then(pl.lit("psychiatric"))
        .otherwise(pl.lit("general"))
    )
    diagnoses = codes.join(stays.select("record", "stay_id").explode("record"), on="record")
    diagnoses = DIAGNOSES.conform(diagnoses).unique()
    is_associated = pl.col("role") == "associated"
    further = diagnoses.filter(is_associated).join(
        diagnoses.filter(~is_associated), on=["stay_id", "icd10"], how="anti"
    )
    return {
        "stays": STAYS.conform(stays.with_columns(ward=ward)),
        "diagnoses": pl.concat([diagnoses.filter(~is_associated), further]),
    }


def years_with_stays(files: Sequence[DeliveredFile]) -> list[str]:
    """Such as RIP2019."""
    return [year for year, tables in _tables_by_year(files).items() if "C" in tables and tables & _SUMMARIES]


def years_without_further_diagnoses(files: Sequence[DeliveredFile]) -> list[str]:
    tables = _tables_by_year(files)
    return sorted(year for year in years_with_stays(files) if not tables[year] & _FURTHER_DIAGNOSES)


def _tables_by_year(files: Sequence[DeliveredFile]) -> dict[str, set[str]]:
    tables: dict[str, set[str]] = {}
    for field, year, table in filter(None, (table_year(file.kind) for file in files)):
        tables.setdefault(f"{field}{year:04}", set()).add(table)
    return tables
