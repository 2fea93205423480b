"""The locked stack's performance within groups of patients, and every model's at each landmark."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from iatro.disclosure import is_small, mask_parts
from iatro.models.stacking import ENSEMBLE
from iatro.prognosis.scoring import Scored, estimates
from iatro.prognosis.settings import Column, Settings
from iatro.prognosis.study import Cohort
from iatro.stats.metrics import Flags, Floats

SMALLEST = 15
_COUNTS = {"subgroup": pl.String, "patients": pl.Int64, "events": pl.Int64}


def subgroups(scored: Scored, cohort: Cohort, settings: Settings) -> pl.DataFrame:
    """A group under 15 patients is left out. One with few real events or non-events keeps only its name."""
    counts, results = [], []
    for name in settings.subgroups:
        values = cohort.patients[name].to_numpy()[scored.patients]
        family = {
            label: scored.among(rows) for label, rows in _groups(settings.columns[name], values, scored)
        }
        unknown = scored.among(np.isnan(values))
        sizes, events = np.transpose([_patients_and_events(group) for group in (*family.values(), unknown)])
        shown = _shown_counts(sizes, events, cohort)
        for (label, group), size, event_count, pair in zip(
            family.items(), sizes, events, shown, strict=False
        ):
            if size >= SMALLEST:
                counts.append((label, *pair))
                if cohort.simulated or not (is_small(event_count) or is_small(size - event_count)):
                    results += [
                        (label, m, group.bootstrap.estimate(s)) for m, s in group.statistics(ENSEMBLE).items()
                    ]
    table = pl.DataFrame(counts, _COUNTS, orient="row")
    return table.join(estimates(results, "subgroup"), on="subgroup", how="left", maintain_order="left_right")


def by_landmark(scored: Scored, landmarks: np.ndarray, cohort: Cohort) -> pl.DataFrame:
    """Within one landmark every row has the same length, so `length_only` must score exactly one half."""
    tables = []
    for landmark in np.unique(landmarks):
        group = scored.among(landmarks == landmark)
        size, events = _patients_and_events(group)
        models = group.risks if cohort.may_show(events) and cohort.may_show(size - events) else {}
        rows = [(model, "auc", group.bootstrap.estimate(group.statistics(model)["auc"])) for model in models]
        tables.append(estimates(rows).with_columns(landmark=pl.lit(landmark, pl.Int64)))
    return pl.concat(tables)


def _groups(column: Column, values: Floats, scored: Scored) -> Iterator[tuple[str, Flags]]:
    if column.range is None:
        for place, level in enumerate(column.levels or ("no", "yes")):
            yield f"{column.label}: {level}", values == place
    elif not np.isnan(values).all():
        median = np.nanmedian(values[np.unique(scored.patients, return_index=True)[1]])
        yield f"{column.label}: up to the median", values <= median
        yield f"{column.label}: above the median", values > median


def _patients_and_events(group: Scored) -> tuple[int, int]:
    return len(set(group.patients)), len(set(group.patients[group.labels == 1]))


def _shown_counts(
    sizes: np.ndarray, events: np.ndarray, cohort: Cohort
) -> list[tuple[int | None, int | None]]:
    """The groups of one column add up to the test set, so one small count can hide the others too."""
    if cohort.simulated:
        return list(zip(sizes.tolist(), events.tolist(), strict=True))
    masked = (mask_parts(counts.tolist()) for counts in (sizes, events, sizes - events))
    return [
        (size, None if None in (size, without) else with_event)
        for size, with_event, without in zip(*masked, strict=True)
    ]
