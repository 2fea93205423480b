"""What was on record about a person before a given day."""

import polars as pl

from iatro.design.codes import NO_BITS, as_bits, has_any, in_lists, with_lists
from iatro.design.timeline import bits_at, ints, moment
from iatro.settings.design import Charlson, DesignSettings


def coded_records(
    conditions: pl.DataFrame, stays: pl.DataFrame, diagnoses: pl.DataFrame, settings: DesignSettings
) -> pl.DataFrame:
    """The diagnoses that any list holds, each with the day it became known and the last day it held."""
    lists = {
        "outcomes": in_lists(settings.outcomes.values()),
        "comorbidities": in_lists(settings.comorbidities.values()),
        "charlson": in_lists(settings.charlson.categories.values()),
    }
    in_stays = (
        with_lists(diagnoses.select("stay_id", "icd10", "role"), **lists)
        .join(stays, on="stay_id")
        .select(
            "person_id", *lists, "stay_id", known="discharged", held="discharged", events=_events(settings)
        )
    )
    long_term = with_lists(conditions, **lists).select(
        "person_id", *lists, known="start_date", held="end_date"
    )
    return pl.concat([in_stays, long_term], how="diagonal")


def _events(settings: DesignSettings) -> pl.Expr:
    """The outcomes for which this diagnosis, in its role, makes a case."""
    roles = (outcome.roles or settings.cases.roles for outcome in settings.outcomes.values())
    return pl.col("outcomes") & as_bits(pl.col("role").is_in(each) for each in roles)


def with_history(
    days: pl.DataFrame, records: pl.DataFrame, disorders: pl.DataFrame, settings: DesignSettings
) -> pl.DataFrame:
    """Adds what was known strictly before each row's `index_date`. All three frames carry `person`."""
    index = ints(days, moment("index_date"))
    records = records.drop_nulls("known").with_columns(never=pl.lit(None, pl.Date))

    def before(frame: pl.DataFrame, column: str, until: pl.Expr) -> pl.Series:
        frame = frame.filter(pl.col(column) != 0)
        start, stop = ints(frame, moment("known") + 1), ints(frame, until + 1)
        return pl.Series(bits_at(index, ints(frame, pl.col(column)), start, stop))

    met = disorders.select(
        "person",
        known="met_date",
        never=pl.lit(None, pl.Date),
        disorders=as_bits(pl.col("disorder") == name for name in settings.disorder_names),
    )
    return days.with_columns(
        disorders=before(met, "disorders", moment("never")),
        comorbidities=before(records, "comorbidities", moment("never")),
        earlier=before(records, "outcomes", moment("never")),
        charlson=before(records, "charlson", moment("held") + settings.charlson.days),
    ).with_columns(charlson=_charlson_index(settings.charlson))


def _charlson_index(charlson: Charlson) -> pl.Expr:
    bit = {name: 1 << place for place, name in enumerate(charlson.categories)}
    points = []
    for name, category in charlson.categories.items():
        graver = sum(bit[other] for other, each in charlson.categories.items() if each.replaces == name)
        counts = has_any("charlson", bit[name]) & ~has_any("charlson", graver)
        points.append(counts.cast(pl.Int32) * category.weight)
    return pl.sum_horizontal(NO_BITS, *points).cast(pl.Int32)
