"""How well scores tell a binary outcome.

Every metric takes `weights` shaped (..., subjects) and gives one value for each row of them, so a whole
bootstrap is one call. A metric that is undefined, such as an AUC with one class, is NaN.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def auc(labels: ArrayLike, scores: ArrayLike, weights: Floats | None = None) -> Floats:
    """The chance that a case scores above a non-case, ties counting a half."""
    is_case, score, weight = aligned(labels, scores, weights)
    others = np.flatnonzero(~is_case)
    others = others[np.argsort(score[others])]
    passed = running_total(weight.take(others, axis=-1))
    below = passed.take(np.searchsorted(score[others], score[is_case], side="left"), axis=-1)
    not_above = passed.take(np.searchsorted(score[others], score[is_case], side="right"), axis=-1)
    cases = weight.compress(is_case, axis=-1)
    return ratio((cases * (below + not_above)).sum(axis=-1) / 2, cases.sum(axis=-1) * passed[..., -1])


def sensitivity(
    labels: ArrayLike, scores: ArrayLike, weights: Floats | None = None, *, threshold: float
) -> Floats:
    """The share of cases that are flagged. A score at the threshold is flagged."""
    is_case, score, weight = aligned(labels, scores, weights)
    return ratio(weight @ (is_case & (score >= threshold)), weight @ is_case)


def specificity(
    labels: ArrayLike, scores: ArrayLike, weights: Floats | None = None, *, threshold: float
) -> Floats:
    is_case, score, weight = aligned(labels, scores, weights)
    return ratio(weight @ (~is_case & (score < threshold)), weight @ ~is_case)


def f1(labels: ArrayLike, scores: ArrayLike, weights: Floats | None = None, *, threshold: float) -> Floats:
    is_case, score, weight = aligned(labels, scores, weights)
    flagged = score >= threshold
    return ratio(2 * weight @ (is_case & flagged), weight @ is_case + weight @ flagged)


def brier(labels: ArrayLike, risks: ArrayLike, weights: Floats | None = None) -> Floats:
    is_case, risk, weight = aligned(labels, risks, weights)
    return ratio(weight @ (risk - is_case) ** 2, weight.sum(axis=-1))


def log_loss(labels: ArrayLike, risks: ArrayLike, weights: Floats | None = None) -> Floats:
    is_case, risk, weight = aligned(labels, risks, weights)
    return ratio(-(weight @ log_likelihoods(is_case, risk)), weight.sum(axis=-1))


def log_likelihoods(labels: ArrayLike, risks: ArrayLike) -> Floats:
    """The log of the probability given to what happened; finite even for a sure miss."""
    risk = np.asarray(risks, dtype=np.float64)
    given = np.where(np.asarray(labels, dtype=bool), risk, 1 - risk)
    return np.log(np.maximum(given, np.finfo(np.float64).eps))


def best_threshold(labels: ArrayLike, scores: ArrayLike, rule: Literal["youden", "f1"] = "youden") -> float:
    """The cut that maximises Youden's index or F1, midway between two scores; NaN with one class."""
    is_case, score, _ = aligned(labels, scores, None)
    cases, others = np.sort(score[is_case]), np.sort(score[~is_case])
    if not len(cases) or not len(others):
        return float("nan")
    cuts = np.unique(score)
    hits = len(cases) - np.searchsorted(cases, cuts)
    false_alarms = len(others) - np.searchsorted(others, cuts)
    if rule == "f1":
        merit = 2 * hits / (hits + false_alarms + len(cases))
    else:
        merit = hits / len(cases) - false_alarms / len(others)
    best = int(merit.argmax())
    below = cuts[max(best - 1, 0)]
    # The midpoint of two neighbouring floats can round down to the lower one.
    midpoint = (cuts[best] + below) / 2
    return float(midpoint if midpoint > below else cuts[best])


def aligned(labels: ArrayLike, scores: ArrayLike, weights: Floats | None) -> tuple[Flags, Floats, Floats]:
    is_case, score = np.asarray(labels, dtype=bool), np.asarray(scores, dtype=np.float64)
    if is_case.shape != score.shape or score.ndim != 1:
        raise ValueError(f"labels {is_case.shape} and scores {score.shape} must be vectors of one length")
    if np.isnan(score).any():
        raise ValueError("a score is NaN")
    return is_case, score, np.ones(len(score)) if weights is None else weights


def running_total(weights: Floats) -> Floats:
    """Along the last axis, the total of the first 0, 1, 2... weights."""
    return np.cumulative_sum(weights, axis=-1, include_initial=True)


def ratio(numerator: NDArray[Any], denominator: NDArray[Any]) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(numerator / denominator, dtype=np.float64)
