"""The conditional likelihood of matched sets with one case each, and Newton's climb up it.

With one case a set the likelihood is a softmax, and only each control's difference from its case matters.
Working on those differences is what makes a large common offset harmless.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from iatro.stats.metrics import Flags, Floats

Matrix = Any  # a NumPy array or a SciPy CSR array; everything here takes either

MAX_STEPS = 100
_SETTLED = 1e-7  # the most that the last step may change any control's log odds
_PROFILE_SETTLED = 1e-4  # a profile needs only the height, whose error is about the square of this
_BLOCK_CELLS = 1_000_000


def dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


@dataclass(frozen=True)
class Contrasts:
    differences: Matrix  # (controls, terms): the control's value less its case's
    sets: NDArray[np.intp]  # each control's set, in order

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.diff(self.sets, prepend=-1))

    @property
    def are_pairs(self) -> bool:
        return len(self.starts) == len(self.sets)

    def rows(self, kept: Flags) -> Self:
        return self if kept.all() else type(self)(self.differences[kept], self.sets[kept])

    def terms(self, kept: Flags) -> Self:
        return self if kept.all() else type(self)(self.differences[:, kept], self.sets)

    def over_set(self, combine: np.ufunc, values: Floats) -> Floats:
        """Reduce the controls' values to one a set."""
        return values if self.are_pairs else np.asarray(combine.reduceat(values, self.starts))

    def to_controls(self, values: NDArray[Any]) -> NDArray[Any]:
        return (
            values
            if self.are_pairs
            else np.repeat(values, np.diff(self.starts, append=len(self.sets)), axis=0)
        )

    def sums(self, weights: Floats) -> Matrix:
        """(sets, terms): the weighted sum of each set's differences."""
        edges = np.append(self.starts, len(weights))
        return sparse.csr_array((weights, np.arange(len(weights)), edges)) @ self.differences

    def gram(self, weights: Floats) -> Floats:
        differences = self.differences
        weighted = (
            sparse.diags_array(weights) @ differences
            if sparse.issparse(differences)
            else differences * weights[:, None]
        )
        return dense(differences.T @ weighted)


class Point:
    """The likelihood at some coefficients; with `firth`, plus half the log determinant of the information."""

    def __init__(self, contrasts: Contrasts, coefficients: Floats, firth: bool) -> None:
        self.contrasts, self.coefficients, self.firth = contrasts, coefficients, firth
        log_odds = contrasts.differences @ coefficients
        highest = np.maximum(contrasts.over_set(np.maximum, log_odds), 0)
        odds, case_odds = np.exp(log_odds - contrasts.to_controls(highest)), np.exp(-highest)
        total = case_odds + contrasts.over_set(np.add, odds)
        self.chances, self.case_chances = odds / contrasts.to_controls(total), case_odds / total
        self.log_likelihood = -float(highest.sum() + np.log(total).sum())

    @cached_property
    def information(self) -> Floats:
        if self.contrasts.are_pairs:
            return self.contrasts.gram(self.chances * self.case_chances)
        means = self.contrasts.sums(self.chances)
        return self.contrasts.gram(self.chances) - dense(means.T @ means)

    @cached_property
    def height(self) -> float:
        if not self.firth:
            return self.log_likelihood
        sign, log_determinant = np.linalg.slogdet(self.information)
        return self.log_likelihood + log_determinant / 2 if sign > 0 else -np.inf

    @cached_property
    def gradient(self) -> Floats:
        weights = self.chances * (self._leverages() / 2 - 1) if self.firth else -self.chances
        return np.asarray(self.contrasts.differences.T @ weights)

    def _leverages(self) -> Floats:
        """Each control's squared distance from its set's mean, in standard errors, less the set's usual."""
        contrasts, covariance = self.contrasts, inverse(self.information)
        means = contrasts.sums(self.chances)[contrasts.to_controls(np.arange(len(contrasts.starts)))]
        step = _BLOCK_CELLS // len(covariance)
        blocks = (slice(start, start + step) for start in range(0, len(contrasts.sets), step))
        pieces = ((contrasts.differences[rows], means[rows]) for rows in blocks)
        beyond_case = np.concatenate(
            [((own - 2 * mean) * (own @ covariance)).sum(axis=1) for own, mean in pieces]
        )
        return np.asarray(
            beyond_case - contrasts.to_controls(contrasts.over_set(np.add, self.chances * beyond_case))
        )


class Summit(NamedTuple):
    point: Point
    settled: bool


def climb(contrasts: Contrasts, start: Floats, firth: bool = False, held: int | None = None) -> Summit:
    """Newton steps, halved until they gain. The term `held` keeps its starting value.

    Steps that stop moving the log odds prove that a maximum exists: under separation they never shrink.
    """
    point, free = Point(contrasts, start, firth), np.arange(len(start)) != held
    for _ in range(MAX_STEPS):
        step = np.zeros(len(start))
        try:
            step[free] = inverse(point.information[np.ix_(free, free)]) @ point.gradient[free]
        except linalg.LinAlgError:
            break
        move = np.abs(contrasts.differences @ step).max(initial=0)
        if move < (_SETTLED if held is None else _PROFILE_SETTLED):
            return Summit(Point(contrasts, point.coefficients + step, firth), settled=True)
        if (higher := _gaining(point, step)) is None:
            break
        point = higher
    return Summit(point, settled=False)


def _gaining(point: Point, step: Floats) -> Point | None:
    promised, rounding = float(point.gradient @ step), 1e-13 * (1 + abs(point.height))
    for share in 0.5 ** np.arange(40):
        trial = Point(point.contrasts, point.coefficients + share * step, point.firth)
        gains = trial.height - point.height >= share * promised / 4 - rounding
        # Firth's penalty can double the curvature, so that a step lands as far beyond the summit as it
        # began before it. Near the summit rounding hides that in the height, but not in the slope.
        if gains and not (point.firth and trial.gradient @ step < -promised / 2):
            return trial
    return None


def inverse(information: Floats) -> Floats:
    """Raises `LinAlgError` if rounding would decide the answer."""
    diagonal = np.diag(information)
    if not (diagonal > 1e-200).all():
        raise linalg.LinAlgError("no information on a term")
    scale = np.outer(diagonal**-0.5, diagonal**-0.5)
    values, vectors = np.linalg.eigh(information * scale)
    if not (values > 1e-12).all():
        raise linalg.LinAlgError("singular information")
    return np.asarray((vectors / values) @ vectors.T * scale)
