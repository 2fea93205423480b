"""Who is in the cohort, from when, and by which route."""

from datetime import date

import polars as pl

from iatro.design.attrition import remaining
from iatro.design.codes import has_any, in_lists, with_lists
from iatro.design.purchases import find_purchases
from iatro.design.timeline import EPOCH, STRIDE, numbered
from iatro.settings.design import Cohort, Disorder, Route
from iatro_schemas.design import COHORT_DISORDERS


def select_cohort(
    persons: pl.DataFrame,
    conditions: pl.DataFrame,
    stays: pl.DataFrame,
    diagnoses: pl.DataFrame,
    dispensations: pl.DataFrame,
    rules: Cohort,
    start: date,
    end: date,
) -> dict[str, pl.DataFrame]:
    """`cohort`, `cohort_disorders`, and these people's share of the attrition as `counts`."""
    lists = in_lists(rules.disorders.values())
    conditions = with_lists(conditions, disorders=lists)
    discharges = _discharges(stays, with_lists(diagnoses, disorders=lists), rules)
    found = []
    for bit, (name, disorder) in enumerate(rules.disorders.items()):
        own = has_any("disorders", 1 << bit)
        for route in rules.routes:
            spans = _spans(
                route, conditions.filter(own), discharges.filter(own), dispensations, disorder, rules
            )
            found.append(
                _first_met(spans, start, end).with_columns(disorder=pl.lit(name), route=pl.lit(route))
            )
    # The routes' names sort from the most direct to the least, which settles ties.
    met = pl.concat(found).sort("met_date", "route").unique(["person_id", "disorder"], keep="first")
    entries = met.group_by("person_id").agg(entry_date=pl.min("met_date"))
    members, counts = remaining(persons.join(entries, on="person_id", how="left"), _steps(start))
    return {
        "cohort": members.select("person_id", "entry_date"),
        "cohort_disorders": COHORT_DISORDERS.conform(met.join(members, on="person_id", how="semi")),
        "counts": counts,
    }


def _steps(start: date) -> dict[str, pl.Expr]:
    return {
        "In the claims": pl.col("person_id").is_not_null(),
        "Meets a disorder's definition in the period": pl.col("entry_date").is_not_null(),
        "Age and sex known": pl.col("birth_date").is_not_null() & pl.col("sex").is_not_null(),
        "Not a twin": ~pl.col("twin"),
        "Alive when the period starts": (pl.col("death_date") >= start).fill_null(True),
    }


def _discharges(stays: pl.DataFrame, diagnoses: pl.DataFrame, rules: Cohort) -> pl.DataFrame:
    counts = (
        pl.when(pl.col("ward") == "psychiatric")
        .then(pl.col("role").is_in(rules.psychiatric_roles))
        .otherwise(pl.col("role").is_in(rules.general_roles))
    )
    coded = stays.join(diagnoses.select("stay_id", "role", "disorders"), on="stay_id")
    return coded.filter(counts, pl.col("discharged").is_not_null())


def _spans(
    route: Route,
    conditions: pl.DataFrame,
    discharges: pl.DataFrame,
    dispensations: pl.DataFrame,
    disorder: Disorder,
    rules: Cohort,
) -> pl.DataFrame:
    """The stretches of days, `first` to `last`, on which a person meets the route."""
    if route == "condition":
        return conditions.select("person_id", first="start_date", last=pl.col("end_date").fill_null(date.max))
    if route == "stay":
        return _after_discharge(discharges, rules.stay_years)
    old_stays = _after_discharge(discharges, rules.old_stay_years)
    people = numbered(old_stays.select(pl.col("person_id").unique()))
    return _overlaps(old_stays, _while_treated(dispensations, people, disorder, rules))


def _after_discharge(discharges: pl.DataFrame, years: int) -> pl.DataFrame:
    return discharges.select(
        "person_id", first="discharged", last=pl.col("discharged").dt.offset_by(f"{years}y")
    )


def _while_treated(
    dispensations: pl.DataFrame, people: pl.DataFrame, disorder: Disorder, rules: Cohort
) -> pl.DataFrame:
    purchases = find_purchases(dispensations, people, disorder.drugs, disorder.except_drugs)
    person = purchases.moment // STRIDE // max(len(purchases.substances), 1)
    days = pl.DataFrame({"person": person, "first": purchases.moment % STRIDE - EPOCH})
    back = rules.purchases - 1
    return (
        days.unique()
        .sort("person", "first")
        .cast({"first": pl.Date})
        .with_columns(last=pl.col("first").shift(back).dt.offset_by(f"{rules.purchase_years}y"))
        .filter(pl.col("person") == pl.col("person").shift(back), pl.col("first") <= pl.col("last"))
        .join(people, on="person")
        .select("person_id", "first", "last")
    )


def _overlaps(one: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """Spans within both kinds. In each kind a later span ends later, so only the latest begun matters."""

    def begun_within(spans: pl.DataFrame, around: pl.DataFrame) -> pl.DataFrame:
        pairs = spans.sort("first").join_asof(
            around.sort("first"), on="first", by="person_id", check_sortedness=False
        )
        return pairs.drop_nulls().select("person_id", "first", last=pl.min_horizontal("last", "last_right"))

    return pl.concat([begun_within(one, other), begun_within(other, one)])


def _first_met(spans: pl.DataFrame, start: date, end: date) -> pl.DataFrame:
    day = pl.col("first").clip(lower_bound=start)
    return spans.filter(day <= pl.col("last"), day <= end).group_by("person_id").agg(met_date=day.min())
