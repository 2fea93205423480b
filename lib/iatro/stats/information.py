"""Information criteria, on the deviance scale: lower is better."""

import math

import numpy as np
from scipy.special import logsumexp

from iatro.stats.metrics import Floats


def bic(log_likelihoods: Floats, parameters: int) -> float:
    return float(parameters * math.log(len(log_likelihoods)) - 2 * log_likelihoods.sum())


def waic(log_likelihoods: Floats) -> tuple[float, float]:
    """WAIC and its effective number of parameters, from log likelihoods shaped (draws, rows)."""
    density = logsumexp(log_likelihoods, axis=0, b=1 / len(log_likelihoods)).sum()
    penalty = np.var(log_likelihoods, axis=0, ddof=1).sum()
    return float(-2 * (density - penalty)), float(penalty)


def log10_bayes_factor(bic_for: float, bic_against: float) -> float:
    """Schwarz's approximation to the evidence for the first model."""
    return (bic_against - bic_for) / (2 * math.log(10))
