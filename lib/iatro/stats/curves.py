"""ROC, decision and calibration curves. The first two take `weights` as the metrics do, for bands."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, logit

from iatro.stats.metrics import Flags, Floats, aligned, ratio, running_total


def roc(labels: ArrayLike, scores: ArrayLike, weights: Floats | None = None, *, at: Floats) -> Floats:
    """The sensitivity at each of these false positive rates. Tied scores give a sloping line."""
    is_case, score, weight = aligned(labels, scores, weights)
    order = np.argsort(-score)
    cuts = np.flatnonzero(np.diff(score[order], prepend=np.inf, append=-np.inf))

    def rate(among: Flags) -> Floats:
        flagged = running_total((weight * among)[..., order])[..., cuts]
        return ratio(flagged, flagged[..., -1:]).reshape(-1, len(cuts))

    curves = [np.interp(at, false, true) for false, true in zip(rate(~is_case), rate(is_case), strict=True)]
    return np.reshape(curves, (*weight.shape[:-1], len(at)))


def net_benefit(
    labels: ArrayLike,
    risks: ArrayLike,
    weights: Floats | None = None,
    *,
    at: Floats,
    prevalence: float | None = None,
) -> Floats:
    """True positives a patient, less false ones at each threshold's odds.

    A matched or enriched sample says nothing of how common the event is: give its `prevalence`.
    """
    is_case, risk, weight = aligned(labels, risks, weights)
    if prevalence is not None:
        cases, others = (weight @ is_case)[..., None], (weight @ ~is_case)[..., None]
        weight = weight * np.where(is_case, prevalence / cases, (1 - prevalence) / others)
    gain = np.where(is_case[:, None], 1.0, -at / (1 - at)) * (risk[:, None] >= at)
    return ratio(weight @ gain, weight.sum(axis=-1, keepdims=True))


def equal_bins(risks: Floats, count: int) -> list[np.ndarray]:
    """The rows in groups of about one size, by rising risk. Equal risks stay together."""
    bin_of_row = np.searchsorted(np.quantile(risks, np.arange(1, count) / count), risks)
    return [np.flatnonzero(bin_of_row == number) for number in np.unique(bin_of_row)]


class CalibrationLine(NamedTuple):
    """The observed log odds against the predicted. Perfect calibration is 0 and 1."""

    intercept: float
    slope: float

    def observed(self, risks: Floats) -> Floats:
        return np.asarray(expit(self.intercept + self.slope * _log_odds(risks)))


def calibration_line(labels: ArrayLike, risks: ArrayLike) -> CalibrationLine:
    """NaN if the classes do not overlap, since no finite slope is then the best."""
    is_case, risk, _ = aligned(labels, risks, None)
    predicted = _log_odds(risk)
    cases, others = predicted[is_case], predicted[~is_case]
    if not (len(cases) and len(others) and cases.min() < others.max() and others.min() < cases.max()):
        return CalibrationLine(np.nan, np.nan)
    design = np.column_stack([np.ones(len(risk)), predicted])

    def loss(line: Floats) -> tuple[float, Floats]:
        fitted = design @ line
        return (np.logaddexp(0, fitted) - is_case * fitted).sum(), (expit(fitted) - is_case) @ design

    return CalibrationLine(*map(float, minimize(loss, np.array([0.0, 1.0]), jac=True).x))


def _log_odds(risks: Floats) -> Floats:
    return np.asarray(logit(np.clip(risks, 1e-6, 1 - 1e-6)))
