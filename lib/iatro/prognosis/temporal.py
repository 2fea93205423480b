"""The destabilisation study over time: mean courses, the TCN's saliency, and its risk visit by visit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from iatro.models.samples import Samples
from iatro.prognosis.description import standardised
from iatro.prognosis.settings import Column
from iatro.prognosis.study import Cohort, Tested
from iatro.stats.metrics import Floats

GROUPS = {"destabilised": 1.0, "stable": 0.0}
_EXAMPLE_QUANTILES = (1 / 3, 2 / 3)


def mean_courses(cohort: Cohort, labels: Floats, columns: Mapping[str, Column]) -> pl.DataFrame:
    return pl.concat(
        standardised(_by_visit(cohort, labels, values), values).with_columns(feature=pl.lit(column.label))
        for column, values in zip(columns.values(), np.moveaxis(cohort.visits, 2, 0), strict=True)
    )


def saliency_by_visit(tested: Tested) -> pl.DataFrame:
    # Imported here so that a process which only reads a cohort does not load torch.
    from iatro.explain.saliency import temporal_saliency
    from iatro.models.visit_network import VisitNetwork

    saliency = temporal_saliency(cast(VisitNetwork, tested.models["tcn"]), tested.samples)
    return _by_visit(tested.cohort, tested.samples.labels, saliency)


def prefix_risks(tested: Tested, visits: range) -> pl.DataFrame:
    """The TCN run again on each patient's first 1, 2, 3... visits. `example` is null for a group's mean."""
    samples = tested.samples
    risks = np.full((len(samples), visits[-1]), np.nan)
    for visit in visits:
        if (present := samples.lengths >= visit).any():
            prefix = replace(samples[present], lengths=np.full(present.sum(), visit))
            risks[present, visit - 1] = tested.models["tcn"].risks(prefix)
    means = _by_visit(tested.cohort, samples.labels, risks).with_columns(example=pl.lit(None, pl.Int64))
    return pl.concat([means, *(_examples(tested.cohort, samples, risks) if tested.cohort.simulated else [])])


def _examples(cohort: Cohort, samples: Samples, risks: Floats) -> list[pl.DataFrame]:
    """Chosen by rule, not for their looks: of each group's longer courses, the tertiles of mean risk."""
    examples = []
    for group, label in GROUPS.items():
        members = samples.labels == label
        rows = np.flatnonzero(members & (samples.lengths >= np.median(samples.lengths[members])))
        rows = rows[np.argsort(np.nanmean(risks[rows], axis=1))]
        for number, quantile in enumerate(_EXAMPLE_QUANTILES, 1):
            one = [rows[int(quantile * len(rows))]]
            course = _by_visit(cohort, samples.labels[one], risks[one]).filter(group=group)
            examples.append(course.with_columns(example=pl.lit(number, pl.Int64)))
    return examples


def _by_visit(cohort: Cohort, labels: Floats, values: Floats) -> pl.DataFrame:
    rows = [
        (group, visit, cohort.group_mean(column))
        for group, label in GROUPS.items()
        for visit, column in enumerate(values[labels == label].T, 1)
    ]
    return pl.DataFrame(rows, {"group": pl.String, "visit": pl.Int64, "mean": pl.Float64}, orient="row")
