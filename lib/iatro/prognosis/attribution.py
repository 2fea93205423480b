"""SHAP values of the tested rows, and their summary by feature."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl

from iatro.models.preparation import Scaler
from iatro.prognosis.columns import Feature
from iatro.prognosis.study import Tested
from iatro.stats.metrics import Floats, ratio


def shap_of(tested: Tested, name: str) -> Floats:
    # Imported here because shap takes seconds to load, and a repeat over seeds never needs it.
    from iatro.explain.tree_shap import tree_shap
    from iatro.models.tree_kinds import TreeModel

    return tree_shap(cast(TreeModel, tested.models[name]), tested.samples, tested.background)


def importance(values: Floats, table: Floats, features: Sequence[Feature]) -> pl.DataFrame:
    """Strongest first. `direction` is the correlation of a feature with its own SHAP value."""
    agreement = (Scaler.learn(table).scaled(table) * values).mean(axis=0)
    return pl.DataFrame(
        {
            "feature": [feature.label for feature in features],
            "domain": [feature.domain for feature in features],
            "importance": np.abs(values).mean(axis=0),
            "signed_mean": values.mean(axis=0),
            "direction": ratio(agreement, values.std(axis=0)),
        },
        nan_to_null=True,
    ).sort("importance", descending=True, maintain_order=True)
