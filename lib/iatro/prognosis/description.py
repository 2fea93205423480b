"""Who is in the cohort, and how many of them each part of an analysis has."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from iatro.disclosure import mask_parts
from iatro.models.samples import Samples
from iatro.prognosis.settings import Column
from iatro.prognosis.study import Cohort
from iatro.stats.metrics import Floats

_CHARACTERISTICS = {
    **dict.fromkeys(("characteristic", "kind"), pl.String),
    "event": pl.Int64,
    **dict.fromkeys(("value", "sd"), pl.Float64),
}


def characteristics(cohort: Cohort, columns: Mapping[str, Column]) -> pl.DataFrame:
    """By outcome: a number's mean and standard deviation, or how many patients are known to have a level."""
    rows: list[tuple[object, ...]] = []
    for event in (1, 0):
        group = cohort.patients.filter(event=event)
        rows.append(
            ("Patients", "count", event, group.height if cohort.may_show(group.height) else None, None)
        )
        for name, column in columns.items():
            found = _summarised(cohort, column, group[name].to_numpy())
            rows += [(label, kind, event, value, sd) for label, kind, value, sd in found]
    return pl.DataFrame(rows, _CHARACTERISTICS, orient="row")


def _summarised(
    cohort: Cohort, column: Column, values: Floats
) -> Iterator[tuple[str, str, float | None, float | None]]:
    if column.range:
        mean = cohort.group_mean(values)
        yield column.label, "mean", mean, None if mean is None else float(np.nanstd(values))
        return
    labels = [f"{column.label}: {level}" for level in column.levels[1:]] if column.levels else [column.label]
    counts = [int((values == place).sum()) for place in range(1, len(labels) + 1)]
    for label, count in zip(labels, _parts(cohort, [*counts, len(values) - sum(counts)]), strict=False):
        yield label, "count", count, None


def standardised(means: pl.DataFrame, values: Floats) -> pl.DataFrame:
    """Group means of one feature, each also as its distance from their middle in the SDs of `values`."""
    known = values[~np.isnan(values)]
    spread = float(known.std()) if len(known) else 0.0
    distance = (pl.col("mean") - pl.col("mean").mean()) / (spread or 1.0)
    return means.with_columns(standardised=distance.round(2))


def patients_by_outcome(samples: Samples) -> tuple[int, int]:
    """How many patients have an event in some row, and how many in none."""
    with_event = len(set(samples.patients[samples.labels == 1]))
    return with_event, len(set(samples.patients)) - with_event


def part_sizes(cohort: Cohort, parts: Mapping[str, Samples]) -> pl.DataFrame:
    with_event, without = zip(*map(patients_by_outcome, parts.values()), strict=True)
    counts = {"with_event": _parts(cohort, with_event), "without_event": _parts(cohort, without)}
    return pl.DataFrame({"part": list(parts), **counts}, schema_overrides=dict.fromkeys(counts, pl.Int64))


def _parts(cohort: Cohort, counts: Sequence[int]) -> Sequence[int | None]:
    return counts if cohort.simulated else mask_parts(counts)
