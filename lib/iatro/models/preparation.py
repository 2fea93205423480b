"""Imputation, scaling and oversampling. A model learns them from its own training rows and no others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from iatro.models.samples import Arrays
from iatro.stats.metrics import Floats

_NEIGHBOURS = 5


@dataclass(frozen=True)
class Scaler:
    median: Floats
    mean: Floats
    # One over the standard deviation. It is 0 for a feature that never varied, which then has no effect.
    gain: Floats

    @classmethod
    def learn(cls, table: Floats) -> Self:
        table = np.where(np.isnan(table).all(axis=0), 0.0, table)
        median = np.nanmedian(table, axis=0)
        filled = np.where(np.isnan(table), median, table)
        varies = np.ptp(filled, axis=0) > 1e-12
        return cls(median, filled.mean(axis=0), varies / np.where(varies, filled.std(axis=0), 1.0))

    def filled(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), self.median, values)

    def scaled(self, values: Floats) -> Floats:
        return (self.filled(values) - self.mean) * self.gain

    def arrays(self) -> Arrays:
        return dict(vars(self))


def oversampled(table: Floats, labels: Floats, seed: int) -> tuple[Floats, Floats]:
    """The rows of a table with no missing value, then SMOTE's, until the classes are of one size."""
    from imblearn.over_sampling import SMOTE

    scaler = Scaler.learn(table)
    smote = SMOTE(k_neighbors=min(_NEIGHBOURS, np.bincount(labels.astype(int)).min() - 1), random_state=seed)
    scaled, balanced = smote.fit_resample(scaler.scaled(table), labels)
    new = scaler.mean + scaled[len(table) :] * table.std(axis=0)
    # Half a genotype would let a tree tell the invented rows, and so their class, from the real ones.
    whole = (table == table.round()).all(axis=0)
    return np.vstack([table, np.where(whole, new.round(), new)]), balanced
