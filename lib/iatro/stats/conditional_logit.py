"""Conditional logistic regression for matched sets with one case each.

Trouble with a term is a result, not an error: it gets a status, and the other terms are still estimated.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special

from iatro.stats.firth import Coefficient, Z, firth_coefficients
from iatro.stats.identification import Span, separated_by_any_terms, separated_by_one_term, span
from iatro.stats.metrics import Flags, Floats
from iatro.stats.set_likelihood import Contrasts, Matrix, Summit, climb, dense, inverse

Status = Literal["ok", "separated", "too_few_sets", "not_estimable", "collinear", "not_converged", "overflow"]

_DENSE_CELLS = 500_000


@dataclass(frozen=True)
class Fit:
    """One entry a term. Its coefficient is NaN unless its status is `ok` or `separated`."""

    status: list[Status]
    coefficients: list[Coefficient]
    discordant_sets: NDArray[np.int64]
    log_likelihood: float
    covariance: Floats  # (terms, terms); it holds for those that are `ok`


def conditional_logit(
    terms: Matrix,
    is_case: ArrayLike,
    sets: ArrayLike,
    min_discordant: ArrayLike = 1,
    reduce_bias: bool = False,
    profiled: ArrayLike = True,
) -> Fit:
    """`terms` is (subjects, terms), dense or sparse; the rows may come in any order.

    A term that differs within fewer sets than `min_discordant`, one number or one a term, is left out.
    With `reduce_bias` every estimate is Firth's; the log-likelihood is still the unpenalised maximum.
    A profile likelihood is slow, so a separated term gets figures only if it is `profiled`.
    """
    contrasts = contrasts_of(terms, np.asarray(is_case, dtype=bool), np.asarray(sets))
    sizes = abs(contrasts.differences)
    largest = dense(sizes.max(axis=0)) if len(contrasts.sets) else np.zeros(terms.shape[1])
    discordant = _discordant_sets(Contrasts(sizes, contrasts.sets))
    status = np.select(
        [~np.isfinite(largest), discordant == 0, discordant < np.asarray(min_discordant)],
        ["overflow", "not_estimable", "too_few_sets"],
        "ok",
    ).astype(object)
    values, log_likelihood = np.full((len(status), len(Coefficient._fields)), np.nan), np.nan
    covariance = np.full((len(status), len(status)), np.nan)
    if (entered := status == "ok").any():
        scaled = Contrasts(_divided(contrasts.terms(entered).differences, largest[entered]), contrasts.sets)
        wanted = np.broadcast_to(profiled, len(status))[entered]
        status[entered], values[entered], log_likelihood, spread = _fit(scaled, reduce_bias, wanted)
        values[entered, :-1] /= largest[entered, None]
        covariance[np.ix_(entered, entered)] = spread / largest[entered] / largest[entered, None]
    coefficients = [Coefficient(*row) for row in values.tolist()]
    return Fit(status.tolist(), coefficients, discordant, log_likelihood, covariance)


def contrasts_of(terms: Matrix, is_case: Flags, sets: NDArray[np.generic]) -> Contrasts:
    names, set_of_row = np.unique(sets, return_inverse=True)
    if (np.bincount(set_of_row[is_case], minlength=len(names)) != 1).any():
        raise ValueError("every set needs exactly one case")
    case_of_set = np.empty(len(names), dtype=np.intp)
    case_of_set[set_of_row[is_case]] = np.flatnonzero(is_case)
    controls = np.flatnonzero(~is_case)
    controls = controls[np.argsort(set_of_row[controls], kind="stable")]
    stays_sparse = sparse.issparse(terms) and terms.shape[0] * terms.shape[1] > _DENSE_CELLS
    terms = (
        sparse.csr_array(terms, dtype=np.float64) if stays_sparse else np.asarray(dense(terms), np.float64)
    )
    with np.errstate(invalid="ignore", over="ignore"):
        differences = terms[controls] - terms[case_of_set[set_of_row[controls]]]
    return Contrasts(differences if stays_sparse else np.asfortranarray(differences), set_of_row[controls])


def _discordant_sets(sizes: Contrasts) -> NDArray[np.int64]:
    by_set = sizes.differences if sizes.are_pairs else sizes.sums(np.ones(len(sizes.sets)))
    return np.asarray((by_set != 0).sum(axis=0), dtype=np.int64)


def _divided(differences: Matrix, by: Floats) -> Matrix:
    return differences @ sparse.diags_array(1 / by) if sparse.issparse(differences) else differences / by


def _fit(
    contrasts: Contrasts, reduce_bias: bool, profiled: Flags
) -> tuple[NDArray[np.object_], Floats, float, Floats]:
    """The status and coefficient of each term, the log-likelihood and the covariance."""
    whole = span(contrasts)
    rest, summit = _maximum(contrasts, whole)
    status = np.full(len(whole.basis), "not_converged", dtype=object)
    values = np.full((len(status), len(Coefficient._fields)), np.nan)
    basis, reported = rest.basis, summit
    if reduce_bias and whole.basis.any():
        basis = whole.basis
        reported = climb(contrasts.terms(basis), np.zeros(basis.sum()), firth=True)
    covariance = np.full((len(status), len(status)), np.nan)
    if reported.settled:
        covariance[np.ix_(basis, basis)] = inverse(reported.point.information)
        values[basis] = _wald(reported.point.coefficients, np.sqrt(np.diag(covariance)[basis]))
        status[rest.identified] = "ok"
    is_separated = whole.identified & ~rest.identified
    status[is_separated & ~profiled], values[is_separated] = "separated", np.nan
    if len(separated := np.flatnonzero(is_separated & profiled)):
        places = (np.cumsum(whole.basis) - 1)[separated].tolist()
        for term, firth in zip(
            separated, firth_coefficients(contrasts.terms(whole.basis), places), strict=True
        ):
            if firth is not None:
                status[term], values[term] = "separated", firth
    status[~whole.identified] = "collinear"
    values[(status != "ok") & (status != "separated")] = np.nan
    return status, values, summit.point.log_likelihood if summit.settled else np.nan, covariance


def _maximum(contrasts: Contrasts, spanned: Span) -> tuple[Span, Summit]:
    """As separated terms run off to infinity, the controls that they separate drop out of the likelihood.

    The other terms' maximum-likelihood estimates are those of the controls that remain.
    """
    for find_separated in (separated_by_one_term, separated_by_any_terms):
        if (separated := find_separated(contrasts)).any():
            contrasts = contrasts.rows(~separated)
            spanned = span(contrasts)
        summit = climb(contrasts.terms(spanned.basis), np.zeros(spanned.basis.sum()))
        if summit.settled:
            break
    return spanned, summit


def _wald(estimates: Floats, errors: Floats) -> Floats:
    p_values = 2 * special.ndtr(-np.abs(estimates / errors))
    return np.column_stack([estimates, errors, estimates - Z * errors, estimates + Z * errors, p_values])
