"""Cut the explanation of the test subjects into tasks that any executor can run."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from iatro.design.inputs import Inputs
from iatro.design.tensors import IS_TEST, SUBJECT, Sample, by_hash, inputs_of
from iatro.draws import seed_for
from iatro.explain.expected_gradients import Attributions, Explainer
from iatro.models.devices import best_device
from iatro.models.stored import StoredModel
from iatro.settings.models import Explanation
from iatro_schemas.results import SHAP_VALUES

SUBJECTS_A_TASK = 250

EMPTY = {
    "shap_values": SHAP_VALUES.empty(),
    # One row a task: over its subjects, the sum of each (outcome, feature, month)'s share.
    "cells": pl.DataFrame(
        schema={"task": pl.Int32, "shares": pl.List(pl.Float64), "baseline": pl.List(pl.Float64)}
    ),
}


@dataclass(frozen=True)
class Task:
    number: int
    model: StoredModel
    background: Inputs
    subjects: pl.DataFrame
    inputs: Inputs
    draws: int
    seed: int

    def __call__(self, gpu: int | None = None) -> Iterator[dict[str, pl.DataFrame]]:
        network = copy.deepcopy(self.model.network).to(best_device(gpu))
        explainer = Explainer(network, self.background, self.draws)
        seeds = subject_seeds(self.subjects, self.seed)
        cells = np.zeros((len(self.model.outcomes), self.inputs.monthly_features, self.inputs.months))
        pieces = []
        for values in explainer.explain(self.inputs, seeds):
            cells += np.abs(shares(values.monthly, axes=(2, 3))).sum(axis=0)
            pieces.append(_compact(values))
        columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        by_outcome = (
            self.subjects.with_columns(
                *(pl.Series(column, array[:, place]) for column, array in columns.items()),
                outcome=pl.lit(name),
            )
            for place, name in enumerate(self.model.outcomes)
        )
        totals = {"task": [self.number], "shares": [cells.ravel()], "baseline": [explainer.baseline.tolist()]}
        yield {
            "shap_values": SHAP_VALUES.conform(pl.concat(by_outcome)),
            "cells": pl.DataFrame(totals, EMPTY["cells"].schema),
        }

    @property
    def size(self) -> int:
        """Bytes of the points at which slopes are taken."""
        return (
            len(self.inputs) * self.draws * self.inputs.months * self.model.network.shape.embedding_size * 4
        )


def _compact(values: Attributions) -> dict[str, NDArray[np.float32]]:
    """The columns of `shap_values`, each shaped (subjects, outcomes, ...)."""
    return {
        "probability": values.probabilities,
        "gap": values.gap,
        "by_feature": np.concatenate([values.monthly.sum(axis=3), values.static], axis=2),
        "by_month": np.abs(values.monthly).sum(axis=2),
    }


def attribution_tasks(model: StoredModel, sample: Sample, settings: Explanation, seed: int) -> list[Task]:
    """`test` against a background from the training subjects."""
    inputs = inputs_of(sample, model.features, model.months)
    subjects = sample.subjects.with_row_index("row")
    background = background_of(sample, inputs, settings, seed)
    explained = by_hash(subjects.filter(IS_TEST), settings.max_subjects, seed, "explained", SUBJECT)
    return [
        Task(
            number,
            model,
            background,
            few.select(SUBJECT),
            inputs.take(few["row"].to_numpy()),
            settings.draws,
            seed,
        )
        for number, few in enumerate(explained.sort("row").iter_slices(SUBJECTS_A_TASK))
    ]


def background_of(sample: Sample, inputs: Inputs, settings: Explanation, seed: int) -> Inputs:
    training = sample.subjects.with_row_index("row").filter(~IS_TEST)
    return inputs.take(by_hash(training, settings.background, seed, "background", SUBJECT)["row"].to_numpy())


def subject_seeds(subjects: pl.DataFrame, seed: int) -> list[int]:
    return [seed_for(seed, "explain", *subject) for subject in subjects.select(SUBJECT).iter_rows()]


def shares(values: NDArray[np.floating], axes: int | tuple[int, ...]) -> NDArray[np.float64]:
    """Each value over the total absolute value along `axes`, keeping its sign; 0 where all are 0."""
    total = np.abs(values).sum(axis=axes, keepdims=True, dtype=np.float64)
    return np.asarray(values / np.where(total > 0, total, 1.0))
