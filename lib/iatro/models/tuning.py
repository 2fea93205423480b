"""Fitting trees with their options chosen by inner folds. Nothing sees a row that it is scored on."""

from collections.abc import Iterator, Sequence

import numpy as np

from iatro.errors import InputError
from iatro.models.preparation import Scaler, oversampled
from iatro.models.recipes import Options, TreeRecipe
from iatro.models.samples import Samples
from iatro.models.tree_kinds import REFUSALS, TreeModel
from iatro.stats.metrics import Floats, log_loss
from iatro.stats.splits import patient_folds


def fit_trees(kind: type[TreeModel], recipe: TreeRecipe, training: Samples, seed: int) -> TreeModel:
    candidates = recipe.candidates()
    best = candidates[int(_inner_losses(kind, recipe, training, seed).argmin()) if candidates[1:] else 0]
    return next(_fit_each(kind, recipe, [best], training, seed))


def _inner_losses(kind: type[TreeModel], recipe: TreeRecipe, training: Samples, seed: int) -> Floats:
    search = recipe.model_copy(update={"trees": recipe.trees_in_search or recipe.trees})
    candidates = recipe.candidates()
    unseen = np.empty((len(candidates), len(training)))
    for fold in patient_folds(training.patients, training.labels, recipe.inner_folds, seed):
        models = _fit_each(kind, search, candidates, training[~fold], seed)
        unseen[:, fold] = [model.risks(training[fold]) for model in models]
    return np.array([log_loss(training.labels, risks) for risks in unseen])


def _fit_each(
    kind: type[TreeModel], recipe: TreeRecipe, candidates: Sequence[Options], training: Samples, seed: int
) -> Iterator[TreeModel]:
    scaler = Scaler.learn(training.table)
    table, labels = scaler.filled(training.table), training.labels
    if recipe.oversample:
        table, labels = oversampled(table, labels, seed)
    for options in candidates:
        chosen = {name: value for name, value in options.items() if len(recipe.options[name]) > 1}
        try:
            grown = kind.grow(table, labels, recipe.trees, options, seed)
        except REFUSALS as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"--settings: {kind.__name__} refuses the options {options}: {cause}") from error
        yield kind(scaler, grown, chosen)
