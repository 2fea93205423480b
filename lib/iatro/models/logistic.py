"""Logistic regression with the papers' penalty, C = 1, on standardised features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from iatro.models.preparation import Scaler
from iatro.models.samples import Arrays, Model, Samples, nested, part_of
from iatro.stats.metrics import Floats


@dataclass(frozen=True)
class Logistic(Model):
    scaler: Scaler
    coefficients: Floats
    intercept: Floats

    @classmethod
    def fit(cls, table: Floats, labels: Floats) -> Self:
        scaler = Scaler.learn(table)
        fitted = LogisticRegression(C=1.0, solver="newton-cholesky").fit(scaler.scaled(table), labels)
        return cls(scaler, fitted.coef_[0], fitted.intercept_)

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        return cls(Scaler(**part_of(arrays, "scaler")), **part_of(arrays, "line"))

    @staticmethod
    def inputs(samples: Samples) -> Floats:
        return samples.table

    @property
    def slopes(self) -> Floats:
        """The change in log odds for one unit of each input."""
        return self.coefficients * self.scaler.gain

    def log_odds(self, table: Floats) -> Floats:
        return self.scaler.scaled(table) @ self.coefficients + self.intercept

    def scores(self, samples: Samples) -> Floats:
        return self.log_odds(self.inputs(samples))

    def parameters(self) -> int:
        return len(self.coefficients) + 1

    def arrays(self) -> Arrays:
        line = {"coefficients": self.coefficients, "intercept": self.intercept}
        return nested({"scaler": self.scaler.arrays(), "line": line})


class LengthOnly(Logistic):
    """Sees how many visits there are and nothing in them. If it predicts well, the protocol leaks."""

    @staticmethod
    def inputs(samples: Samples) -> Floats:
        return samples.lengths[:, None].astype(np.float64)
