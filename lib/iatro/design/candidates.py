"""Everything that could be a case or a control: one row for all outcomes, which are bits in its columns."""

from datetime import date

import polars as pl

from iatro.design.attrition import remaining
from iatro.design.codes import NO_BITS, as_bits, has_any
from iatro.design.history import coded_records, with_history
from iatro.design.hospital import hospital_days
from iatro.design.timeline import Spans, ints, moment, numbered
from iatro.draws import draw
from iatro.settings.design import ANY, DesignSettings

_COLUMNS = ("person_id", "stay_id", "index_date", "ward", "sex", "charlson", "disorders", "comorbidities")
# The outcomes in this stay; in an eligible stay that began first; on record before it; on record at any time.
_OUTCOME_BITS = ("events", "counted", "earlier", "ever")


def outcome_bits(settings: DesignSettings) -> dict[str, int]:
    bits = {name: 1 << place for place, name in enumerate(settings.outcome_names)}
    return {**bits, ANY: sum(bits.values())}


def is_case(bits: int) -> pl.Expr:
    return has_any("events", bits) & ~has_any("earlier", bits) & ~has_any("counted", bits)


def find_candidates(
    cohort: pl.DataFrame,
    cohort_disorders: pl.DataFrame,
    persons: pl.DataFrame,
    conditions: pl.DataFrame,
    stays: pl.DataFrame,
    diagnoses: pl.DataFrame,
    settings: DesignSettings,
    seed: int,
    start: date,
    end: date,
) -> dict[str, pl.DataFrame]:
    """`candidates`, and these people's share of each outcome's attrition as `counts`."""
    members = numbered(cohort.join(persons, on="person_id"))
    members = members.with_columns(observed_from=_observed_from(settings, start))
    numbers = members.select("person_id", "person")
    records = coded_records(conditions, stays, diagnoses, settings).join(numbers, on="person_id")
    hospital = hospital_days(stays, members)
    steps = _eligibility(settings, hospital, start, end)
    days, counts = remaining(_admissions(stays, records).join(members, on="person_id"), steps)
    days = _with_counted(days, len(settings.outcomes))
    if settings.matching.controls == "cohort":
        at_home = _days_at_home(members, hospital, seed, end).filter(*steps.values())
        days = pl.concat([days, at_home], how="diagonal")
    ever = records.group_by("person").agg(ever=pl.col("outcomes").bitwise_or())
    candidates = (
        with_history(days, records, cohort_disorders.join(numbers, on="person_id"), settings)
        .join(ever, on="person", how="left")
        .pipe(_compact, settings, seed)
    )
    return {"candidates": candidates, "counts": _counts(counts, candidates, settings)}


def _age(on: pl.Expr) -> pl.Expr:
    """Completed years. Someone born on 29 February has their birthday on 1 March in other years."""

    def digits(day: pl.Expr) -> pl.Expr:
        return day.dt.year() * 10000 + day.dt.month().cast(pl.Int32) * 100 + day.dt.day()

    return (digits(on) - digits(pl.col("birth_date"))) // 10000


def _observed_from(settings: DesignSettings, start: date) -> pl.Expr:
    """The first possible index date: after entry and its run-in, with the whole window in the period."""
    entry, run_in = pl.col("entry_date"), settings.cohort.run_in_months
    return pl.max_horizontal(
        entry.dt.offset_by(f"{settings.window_months if run_in is None else run_in}mo"),
        entry.dt.offset_by("1d"),
        pl.lit(start).dt.offset_by(f"{settings.window_months}mo"),
    )


def _eligibility(settings: DesignSettings, hospital: Spans, start: date, end: date) -> dict[str, pl.Expr]:
    index, rules, window = pl.col("index_date"), settings.cohort, settings.window_months
    late_enough = {
        None: f"Admitted {window} months or more after entry",
        0: f"Admitted after entry, {window} months or more into the period",
    }.get(
        rules.run_in_months,
        f"Admitted {rules.run_in_months} months or more after entry, {window} or more into the period",
    )
    steps = {
        "Admitted as an inpatient in the period": index.is_between(start, end),
        late_enough: index >= pl.col("observed_from"),
        f"Aged {rules.min_age} to {rules.max_age} at admission": _age(index).is_between(
            rules.min_age, rules.max_age
        ),
    }
    if days := rules.no_stay_days:
        steps[f"Not in hospital in the {days} days before"] = moment("index_date").map_batches(
            lambda moments: pl.Series(hospital.days_within(moments.to_numpy(), 1, days) == 0), pl.Boolean
        )
    return steps


def _admissions(stays: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    events = records.filter(pl.col("events") != 0).group_by("stay_id").agg(pl.col("events").bitwise_or())
    return (
        stays.filter(pl.col("kind") == "inpatient")
        .select("person_id", "stay_id", "ward", index_date="admitted")
        .join(events, on="stay_id", how="left")
        .sort("person_id", "index_date", "ward", "events", "stay_id")
        .with_columns(repeat=_place_among_equals(pl.struct("person_id", "index_date", "ward")))
    )


def _place_among_equals(sorted_key: pl.Expr) -> pl.Expr:
    place = pl.int_range(pl.len())
    return place - pl.when(sorted_key.is_first_distinct()).then(place).forward_fill()


def _with_counted(admissions: pl.DataFrame, outcomes: int) -> pl.DataFrame:
    """A transfer begins before the first stay is on record, and would make one event a case twice."""
    carries = (has_any("events", 1 << bit) for bit in range(outcomes))
    counted = as_bits(each.cum_sum().over("person") > each.cast(pl.UInt32) for each in carries)
    with_events = admissions.drop_nulls("events").sort("index_date", "ward", "repeat")
    return admissions.join(with_events.select("stay_id", counted=counted), on="stay_id", how="left")


def _days_at_home(members: pl.DataFrame, hospital: Spans, seed: int, end: date) -> pl.DataFrame:
    """One drawn day in each of a member's months, if they were alive and out of hospital on it."""
    last_day = pl.min_horizontal("death_date", pl.lit(end))
    month = pl.col("month")
    offset = draw(seed, "day", "person_id", month) % month.dt.days_in_month().cast(pl.UInt64)
    days = (
        members.with_columns(month=pl.date_ranges(pl.col("observed_from").dt.month_start(), last_day, "1mo"))
        .explode("month")
        .drop_nulls("month")
        .with_columns(index_date=(month.cast(pl.Int64) + offset.cast(pl.Int64)).cast(pl.Date))
        .filter(pl.col("index_date") <= last_day)
        .drop("month")
    )
    return days.filter(~hospital.cover(ints(days, moment("index_date"))))


def _compact(days: pl.DataFrame, settings: DesignSettings, seed: int) -> pl.DataFrame:
    month = pl.col("index_date").dt.month_start()
    # Stay ids stay out of the draw: they change when a year is delivered again, or in another format.
    ids = ("person_id", "index_date", pl.col("ward").fill_null(""), pl.col("repeat").fill_null(0))
    return days.select(
        *_COLUMNS,
        pl.col(_OUTCOME_BITS).fill_null(NO_BITS),
        month=month,
        age=_age(month.dt.offset_by(f"-{settings.window_months}mo")),
        lot=draw(seed, "match", *ids),
        everyone=True,  # the key to regroup by when no smaller group can be matched apart
    )


def _counts(eligible: pl.DataFrame, candidates: pl.DataFrame, settings: DesignSettings) -> pl.DataFrame:
    admissions = candidates.select("person_id", "earlier", "events").filter(
        candidates["stay_id"].is_not_null()
    )
    tables = []
    for outcome, bits in outcome_bits(settings).items():
        steps = {
            "No earlier record of the outcome": ~has_any("earlier", bits),
            "Admitted with the outcome": has_any("events", bits),
        }
        table = pl.concat([eligible, remaining(admissions, steps)[1]])
        tables.append(table.with_columns(outcome=pl.lit(outcome), position=pl.int_range(pl.len())))
    return pl.concat(tables)
