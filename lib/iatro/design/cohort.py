"""Who is in the cohort, from when, and by which route."""

from datetime import date

import polars as pl

from iatro.design.attrition import remaining
from iatro.design.codes import has_any, in_lists, with_lists
from iatro.design.purchases import purchase_days
from iatro.design.timeline import numbered
from iatro.settings.design import Cohort, Disorder, NewUsers, Route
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
    met = _disorders_met(conditions, stays, diagnoses, dispensations, rules, start, end)
    since = met.group_by("person_id").agg(ill_from=pl.min("met_date"))
    people = persons.join(since, on="person_id", how="left")
    if rules.new_users is None:
        people = people.with_columns(entry_date="ill_from")
    else:
        entries = _first_new_use(dispensations, people, rules.new_users, bool(rules.disorders), start, end)
        people = people.join(entries, on="person_id", how="left")
    members, counts = remaining(people, _steps(rules, start))
    return {
        "cohort": members.select("person_id", "entry_date"),
        "cohort_disorders": met.join(members, on="person_id", how="semi"),
        "counts": counts,
    }


def _steps(rules: Cohort, start: date) -> dict[str, pl.Expr]:
    steps = {"In the claims": pl.col("person_id").is_not_null()}
    if rules.disorders:
        steps["Meets a disorder's definition in the period"] = pl.col("ill_from").is_not_null()
    if rules.new_users:
        began = f"Began a listed drug after {rules.new_users.washout_days} days without one"
        steps[began] = pl.col("entry_date").is_not_null()
    return steps | {
        "Age and sex known": pl.col("birth_date").is_not_null() & pl.col("sex").is_not_null(),
        "Not a twin": ~pl.col("twin"),
        "Alive when the period starts": (pl.col("death_date") >= start).fill_null(True),
    }


def _first_new_use(
    dispensations: pl.DataFrame, people: pl.DataFrame, rules: NewUsers, once_ill: bool, start: date, end: date
) -> pl.DataFrame:
    """The washout must lie in the period: before it, no purchase on record does not mean none was made."""
    people, day = numbered(people.select("person_id", "ill_from")), pl.col("date")
    washout_start = day - pl.duration(days=rules.washout_days)
    washed_out = (pl.col("person") != pl.col("person").shift()) | (day.shift() < washout_start)
    return (
        purchase_days(dispensations, people, rules.atc, rules.except_atc)
        .filter(washed_out.fill_null(True), washout_start >= start, day <= end)
        .join(people, on="person")
        .filter(day >= pl.col("ill_from") if once_ill else True)
        .group_by("person_id")
        .agg(entry_date=day.min())
    )


def _disorders_met(
    conditions: pl.DataFrame,
    stays: pl.DataFrame,
    diagnoses: pl.DataFrame,
    dispensations: pl.DataFrame,
    rules: Cohort,
    start: date,
    end: date,
) -> pl.DataFrame:
    lists = in_lists(rules.disorders.values())
    conditions = with_lists(conditions, disorders=lists)
    discharges = _discharges(stays, with_lists(diagnoses, disorders=lists), rules)
    found = [COHORT_DISORDERS.empty()]
    for bit, (name, disorder) in enumerate(rules.disorders.items()):
        own = has_any("disorders", 1 << bit)
        records = conditions.filter(own), discharges.filter(own), dispensations
        for route in rules.routes:
            met = _first_met(_spans(route, *records, disorder, rules), start, end)
            found.append(
                COHORT_DISORDERS.conform(met.with_columns(disorder=pl.lit(name), route=pl.lit(route)))
            )
    # The routes' names sort from the most direct to the least, which settles ties.
    return pl.concat(found).sort("met_date", "route").unique(["person_id", "disorder"], keep="first")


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
    back = rules.purchases - 1
    return (
        purchase_days(dispensations, people, disorder.drugs, disorder.except_drugs)
        .rename({"date": "first"})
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
