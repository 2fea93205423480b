"""The destabilisation study's file, one row a visit, as arrays; and the summaries that flat models read."""

import numpy as np
import polars as pl

from iatro.prognosis.columns import ID, Feature, Source, empty_columns
from iatro.prognosis.settings import Column, Destabilisation
from iatro.prognosis.study import Cohort
from iatro.stats.metrics import Floats, ratio

VISIT, EVENT_VISIT = "visit", "event_visit"
SUMMARIES = ("mean", "variability", "trend")
_TREND_VISITS = 3


def read_visits(text: pl.DataFrame, source: Source, settings: Destabilisation) -> Cohort:
    """Visits at and after the event, and past the follow-up, are dropped here, before anything reads them."""
    numbering = dict.fromkeys((VISIT, EVENT_VISIT), Column(label="", range=(0, 10_000)))
    columns = settings.columns | settings.visit_columns
    rows = source.numbers(text, numbering | columns).sort(ID, VISIT, "_line")
    _check_layout(rows, source, [EVENT_VISIT, *settings.columns])

    last = settings.protocol.visits
    onset = pl.col(EVENT_VISIT).max().over(ID)
    rows = rows.with_columns(onset).filter(pl.col(VISIT) < onset.fill_null(np.inf), pl.col(VISIT) <= last)
    patients = rows.group_by(ID, maintain_order=True).agg(
        pl.col(EVENT_VISIT, *settings.columns).max(),
        event=(pl.col(EVENT_VISIT).max() <= last).fill_null(False).cast(pl.Float64),
        length=pl.len(),
    )
    visits = np.full((patients.height, last, len(settings.visit_columns)), np.nan)
    attended = np.arange(last) < patients["length"].to_numpy()[:, None]
    visits[attended] = rows.select(_normalised(*pair) for pair in settings.visit_columns.items()).to_numpy()
    return Cohort(source, patients, visits, empty_columns(rows, columns))


def _check_layout(rows: pl.DataFrame, source: Source, constant: list[str]) -> None:
    visit, onset = pl.col(VISIT), pl.col(EVENT_VISIT)
    source.refuse_empty(rows, ID, VISIT)
    source.refuse(rows, ~pl.struct(ID, VISIT).is_first_distinct(), VISIT, "the patient has this visit twice")
    cause = "number each patient's visits 1, 2, 3...; give a missed visit a row with no measures"
    source.refuse(rows, visit != visit.shift(fill_value=0).over(ID) + 1, VISIT, cause)
    cause = "give the visit of the first episode, 2 or later, and leave it empty for a patient with none"
    source.refuse(rows, (onset < 2) | (onset % 1 != 0), EVENT_VISIT, cause)
    for name in constant:
        differs = pl.col(name) != pl.col(name).first(ignore_nulls=True).over(ID)
        source.refuse(rows, differs, name, "a patient has one value, and an earlier row gives another")


def _normalised(name: str, column: Column) -> pl.Expr:
    low, high = column.range or (0, 1)
    # Only earlier visits fill a gap: a later one would look ahead.
    return (pl.col(name).forward_fill().over(ID) - low) / (high - low)


def summaries(visits: Floats) -> Floats:
    """Every feature's mean, then standard deviation, then last three visits less first three."""
    known = ~np.isnan(visits)
    place, count = known.cumsum(axis=1), known.sum(axis=1, keepdims=True)

    def mean(values: Floats, among: np.ndarray) -> Floats:
        return ratio(values.sum(axis=1, where=among), among.sum(axis=1))

    level = mean(visits, known)
    spread = np.sqrt(mean((visits - level[:, None]) ** 2, known))
    first, last = known & (place <= _TREND_VISITS), known & (place > count - _TREND_VISITS)
    return np.hstack([level, spread, mean(visits, last) - mean(visits, first)])


def summary_features(settings: Destabilisation) -> list[Feature]:
    columns = settings.visit_columns.values()
    return [Feature(f"{column.label}: {kind}", kind) for kind in SUMMARIES for column in columns]
