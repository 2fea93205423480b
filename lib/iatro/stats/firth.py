"""Firth's penalised estimate, which is finite under separation, with its profile-likelihood interval."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, special

from iatro.stats.set_likelihood import Contrasts, Point, climb, inverse

Z = float(special.ndtri(0.975))


class Coefficient(NamedTuple):
    estimate: float = math.nan
    standard_error: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan


class _UnsettledError(Exception):
    pass


def firth_coefficients(contrasts: Contrasts, terms: list[int]) -> list[Coefficient | None]:
    """From one fit of all the terms; None where it, or a profile, does not settle."""
    summit, settled = climb(contrasts, np.zeros(contrasts.differences.shape[1]), firth=True)
    return [_profiled(summit, term) if settled else None for term in terms]


def _profiled(summit: Point, term: int) -> Coefficient | None:
    """The likelihood is far from symmetric here, so a Wald interval would mislead."""
    try:
        profile = _Profile(summit, term)
        p_value = float(2 * special.ndtr(-profile.distance(0.0)))
        return Coefficient(profile.estimate, profile.error, profile.end(-1), profile.end(1), p_value)
    except (_UnsettledError, linalg.LinAlgError):
        return None


class _Profile:
    def __init__(self, summit: Point, term: int) -> None:
        self.summit, self.term = summit, term
        self.estimate = float(summit.coefficients[term])
        self.error = math.sqrt(inverse(summit.information)[term, term])
        self.known = {self.estimate: summit}

    def distance(self, value: float) -> float:
        """The root of the likelihood-ratio statistic: about the standard errors from the estimate."""
        if value not in self.known:
            start = self.known[min(self.known, key=lambda known: abs(known - value))].coefficients.copy()
            start[self.term] = value
            self.known[value], settled = climb(self.summit.contrasts, start, firth=True, held=self.term)
            if not settled:
                raise _UnsettledError
        return math.sqrt(2 * max(0.0, self.summit.height - self.known[value].height))

    def end(self, side: int) -> float:
        near = self.estimate
        for reach in 1.5 ** np.arange(40):
            far = self.estimate + side * reach * self.error
            if self.distance(far) > Z:
                return float(
                    optimize.brentq(lambda value: self.distance(value) - Z, near, far, xtol=1e-6 * self.error)
                )
            near = far
        raise _UnsettledError
