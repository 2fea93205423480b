"""A logistic regression over other models' scores, learnt on scores of rows that they never saw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from iatro.models.logistic import Logistic
from iatro.models.samples import Arrays, Model, Samples
from iatro.stats.metrics import Flags, Floats

ENSEMBLE = "ensemble"
Learner = Callable[[Samples], Model]
Models = dict[str, Model]


@dataclass(frozen=True)
class Stack(Model):
    bases: Models
    meta: Logistic

    def scores(self, samples: Samples) -> Floats:
        return self.meta.log_odds(_side_by_side(self.bases, samples))

    def parameters(self) -> int:
        return self.meta.parameters() + sum(base.parameters() for base in self.bases.values())

    def arrays(self) -> Arrays:
        """The meta-learner's: the base learners are saved under their own names."""
        return self.meta.arrays()


def fit_stacked(
    learners: Mapping[str, Learner], stacked: Sequence[str], training: Samples, folds: Sequence[Flags]
) -> tuple[Models, list[Models]]:
    """Every learner and their stack, fitted on all the rows; and the same again without each fold."""
    refits = [{name: fit(training[~fold]) for name, fit in learners.items()} for fold in folds]
    unseen = np.full((len(training), len(stacked)), np.nan)
    for fold, models in zip(folds, refits, strict=True):
        unseen[fold] = _side_by_side({name: models[name] for name in stacked}, training[fold])
    meta = Logistic.fit(unseen, training.labels)
    final = {name: fit(training) for name, fit in learners.items()}
    return with_stack(final, stacked, meta), [with_stack(models, stacked, meta) for models in refits]


def with_stack(models: Models, stacked: Sequence[str], meta: Logistic) -> Models:
    return {ENSEMBLE: Stack({name: models[name] for name in stacked}, meta), **models}


def _side_by_side(models: Models, samples: Samples) -> Floats:
    return np.column_stack([model.scores(samples) for model in models.values()])
