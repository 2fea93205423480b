"""The papers' table of BIC, WAIC and Bayes factors, on the test rows."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl

from iatro.models.stacking import ENSEMBLE, Models, Stack
from iatro.models.tree_kinds import TreeModel
from iatro.prognosis.scoring import Scored
from iatro.prognosis.study import Tested
from iatro.stats.curves import calibration_line
from iatro.stats.information import bic, log10_bayes_factor, waic
from iatro.stats.metrics import log_likelihoods

META_ONLY = "ensemble_meta_only"


def information_criteria(tested: Tested, scored: Scored, refits: Sequence[Models]) -> pl.DataFrame:
    """The folds' refits stand in for posterior draws; a saved model has none, and so no WAIC.

    The last row counts the stack as the papers do, by its meta-learner's coefficients alone.
    """
    counted = [(name, name, model.parameters()) for name, model in tested.models.items()]
    counted.append((META_ONLY, ENSEMBLE, cast(Stack, tested.models[ENSEMBLE]).meta.parameters()))
    rows = []
    for row_name, name, parameters in counted:
        fits = log_likelihoods(scored.labels, scored.risks[name])
        draws = [log_likelihoods(scored.labels, refit[name].risks(tested.samples)) for refit in refits]
        criteria = bic(fits, parameters), *(waic(np.array(draws)) if draws else (np.nan, np.nan))
        rows.append((row_name, parameters, float(fits.sum()), *criteria))
    table = pl.DataFrame(
        rows, ["model", "parameters", "log_likelihood", "bic", "waic", "p_waic"], orient="row"
    )
    stack = table.filter(model=ENSEMBLE)["bic"].item()
    evidence = [log10_bayes_factor(stack, other) for other in table["bic"]]
    return table.with_columns(log10_bayes_factor=pl.Series(evidence)).fill_nan(None)


def operating_points(tested: Tested, scored: Scored) -> pl.DataFrame:
    """Each model's threshold, calibration line, weight in the stack and chosen options."""
    stack = cast(Stack, tested.models[ENSEMBLE])
    weights = dict(zip(stack.bases, stack.meta.coefficients.tolist(), strict=True))

    def row(name: str) -> dict[str, object]:
        model, line = tested.models.get(name), calibration_line(scored.labels, scored.risks[name])
        options = model.options if isinstance(model, TreeModel) else {}
        return {
            "model": name,
            "threshold": scored.thresholds[name],
            "calibration_intercept": line.intercept,
            "calibration_slope": line.slope,
            "stack_weight": weights.get(name),
            "chosen": ", ".join(f"{option} = {value}" for option, value in options.items()),
        }

    return pl.DataFrame(map(row, scored.risks)).fill_nan(None)
