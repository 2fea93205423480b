"""A finding's dose-response curve: the `all` model, with a restricted cubic spline for that one drug."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import stats

from iatro.stats.firth import Z
from iatro.stats.metrics import Floats
from iatro.stats.odds_ratios import IS_FINDING
from iatro.stats.terms import Terms
from iatro_schemas.results import DOSE_RESPONSE

KNOT_QUANTILES = (0.35, 0.65, 0.95)
_POINTS = 41
_LARGEST_LOG = 700


def dose_responses(terms: Terms, odds_ratios: pl.DataFrame) -> Iterator[pl.DataFrame]:
    found = odds_ratios.filter(IS_FINDING, outcome=terms.outcome, status="ok")
    drugs = terms.drugs.with_row_index("term").join(found, on="atc", how="semi")
    if len(drugs):
        straight = terms.fit(profiled=False).log_likelihood
        for term, atc in drugs["term", "atc"].rows():
            if (curve := _curve(terms, term, straight)) is not None:
                yield DOSE_RESPONSE.conform(
                    curve.with_columns(outcome=pl.lit(terms.outcome), atc=pl.lit(atc))
                )


def knots_of(doses: Floats) -> Floats:
    """No dose, and quantiles of the users' doses. Rounding merges those that nearly coincide."""
    return np.unique([0.0, *(float(f"{knot:.2g}") for knot in np.quantile(doses[doses > 0], KNOT_QUANTILES))])


def bends(doses: Floats, knots: Floats) -> Floats:
    """(doses, knots - 2): what the spline adds to a straight line. All are 0 at the first knot."""
    cubes = np.maximum(doses[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.asarray(slopes[:, :-1] - slopes[:, -1:])


def _curve(terms: Terms, drug: int, straight: float) -> pl.DataFrame | None:
    """None if users take too few different doses, or the spline has no maximum."""
    doses = terms.dose(drug)
    if (extra := len(knots := knots_of(doses)) - 2) < 1:
        return None
    fit = replace(terms, adjusters=np.hstack([terms.adjusters, bends(doses, knots)])).fit(profiled=False)
    own = [drug, *range(len(fit.status) - extra, len(fit.status))]
    if any(fit.status[term] != "ok" for term in own):
        return None
    grid = np.linspace(0, knots[-1], _POINTS)
    basis = np.column_stack([grid, bends(grid, knots)])
    logs = basis @ [fit.coefficients[term].estimate for term in own]
    margins = Z * np.sqrt(np.einsum("gi,ij,gj->g", basis, fit.covariance[np.ix_(own, own)], basis))
    if not (np.abs(logs) + margins < _LARGEST_LOG).all():
        return None
    ratios = {"odds_ratio": np.exp(logs), "ci_low": np.exp(logs - margins), "ci_high": np.exp(logs + margins)}
    p_value = float(stats.chi2.sf(2 * (fit.log_likelihood - straight), extra))
    return pl.DataFrame({"mg_day": grid, **ratios}).with_columns(p_nonlinear=p_value, knots=len(knots))
