"""What every claims model is fitted on, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from iatro.design.inputs import Inputs
from iatro.models.bigru import BiGru
from iatro.models.training import Curve, Fold, mean_auc


@dataclass(frozen=True)
class Problem:
    inputs: Inputs
    labels: NDArray[np.float32]  # (subjects, outcomes)
    folds: Sequence[Fold]
    test: NDArray[np.intp]

    def unseen(self, fold: Fold) -> NDArray[np.intp]:
        """The rows that this fold's model scores."""
        return np.concatenate([self.test, fold.validation])

    def scores(self, of_unseen: Sequence[NDArray[np.floating]]) -> NDArray[np.float64]:
        """Each subject's score from models that never learnt from them: on `test`, the mean of all folds'."""
        scores = np.zeros(self.labels.shape)
        for fold, values in zip(self.folds, of_unseen, strict=True):
            values = values.reshape(len(values), -1)
            scores[self.test] += values[: len(self.test)] / len(self.folds)
            scores[fold.validation] = values[len(self.test) : len(self.test) + len(fold.validation)]
        return scores

    def fold_aucs(self, scores: NDArray[np.float64]) -> list[float]:
        return [mean_auc(self.labels[fold.validation], scores[fold.validation]) for fold in self.folds]


@dataclass(frozen=True)
class Fitted:
    scores: NDArray[np.float64]
    network: BiGru | None = None
    curves: Sequence[Curve] = field(default=())
