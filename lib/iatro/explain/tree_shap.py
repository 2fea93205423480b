"""Exact Shapley values of trees, and of a stack of them, against one background of real rows."""

from collections.abc import Mapping

import numpy as np
import shap

from iatro.models.samples import Samples
from iatro.models.stacking import Stack
from iatro.models.tree_kinds import TreeModel
from iatro.stats.metrics import Floats


def tree_shap(model: TreeModel, samples: Samples, background: Samples) -> Floats:
    """Shaped (rows, features). A row adds up to its score less the background's mean score."""
    reference = shap.maskers.Independent(model.inputs(background), max_samples=len(background))
    explainer = shap.TreeExplainer(model.native(), reference, feature_perturbation="interventional")
    explainer.model.thresholds = _rounded_down(explainer.model.thresholds)
    return np.asarray(explainer.shap_values(model.inputs(samples)), dtype=np.float64)


def stack_shap(stack: Stack, of_bases: Mapping[str, Floats]) -> Floats:
    """The stack's log odds are linear in its bases' scores, and Shapley values are linear in the model."""
    return np.tensordot(stack.meta.slopes, [of_bases[name] for name in stack.bases], axes=1)


def _rounded_down(thresholds: Floats) -> Floats:
    """To single precision. shap rounds to the nearest, which sends a value at a threshold the wrong way."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest).astype(thresholds.dtype)
