"""From training and validation rows to locked models, and from saved arrays back to them."""

from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from iatro.draws import seed_for
from iatro.models.logistic import LengthOnly, Logistic
from iatro.models.samples import Arrays, Model, Samples, nested, part_of
from iatro.models.stacking import ENSEMBLE, Learner, Models, fit_stacked, with_stack
from iatro.models.tree_kinds import TREE_KINDS
from iatro.models.tuning import fit_trees
from iatro.prognosis.settings import Destabilisation, ModelName, Settings
from iatro.stats.metrics import best_threshold
from iatro.stats.splits import patient_folds

_LINEAR: dict[str, type[Logistic]] = {"logistic": Logistic, "length_only": LengthOnly}


@dataclass(frozen=True)
class Locked:
    """All that is fixed before a test patient is seen."""

    models: Models
    thresholds: dict[str, float]

    def arrays(self) -> Arrays:
        thresholds = {name: np.array([value]) for name, value in self.thresholds.items()}
        return nested({"thresholds": thresholds, **{name: m.arrays() for name, m in self.models.items()}})


def small_seed(seed: int, *purpose: object) -> int:
    """scikit-learn and the tree libraries take 32-bit seeds."""
    return seed_for(seed, *purpose) % 2**31


def fit(settings: Settings, training: Samples, validation: Samples, seed: int) -> tuple[Locked, list[Models]]:
    """The locked models, and the same models fitted without each fold."""
    learners: dict[str, Learner] = {
        name: _learner(name, settings, validation, small_seed(seed, name)) for name in settings.models
    }
    folds = patient_folds(training.patients, training.labels, settings.folds, small_seed(seed, "folds"))
    models, refits = fit_stacked(learners, settings.stacked, training, folds)
    thresholds = {
        name: best_threshold(validation.labels, model.risks(validation), settings.threshold_rule)
        for name, model in models.items()
    }
    return Locked(models, thresholds), refits


def restore(settings: Settings, arrays: Arrays) -> Locked:
    models: Models = {name: _restored(name, settings, part_of(arrays, name)) for name in settings.models}
    models = with_stack(models, settings.stacked, Logistic.restore(part_of(arrays, ENSEMBLE)))
    return Locked(models, {name: arrays[f"thresholds/{name}"].item() for name in models})


def _learner(name: ModelName, settings: Settings, validation: Samples, seed: int) -> Learner:
    if linear := _LINEAR.get(name):
        return lambda training: linear.fit(linear.inputs(training), training.labels)
    for tree_name, trees in settings.trees.items():
        if tree_name == name:
            return partial(fit_trees, TREE_KINDS[name], trees, seed=seed)
    from iatro.models.visit_network import VisitNetwork

    recipe = cast(Destabilisation, settings).network
    # Every fold's network stops on the validation set: its own fold would flatter it to the stack.
    return partial(VisitNetwork.fit, name, recipe, validation=validation, seed=seed)


def _restored(name: ModelName, settings: Settings, arrays: Arrays) -> Model:
    if kind := _LINEAR.get(name) or TREE_KINDS.get(name):
        return kind.restore(arrays)
    from iatro.models.visit_network import VisitNetwork

    return VisitNetwork.restore(name, cast(Destabilisation, settings).network, arrays)
