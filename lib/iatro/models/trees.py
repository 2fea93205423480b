"""XGBoost and a random forest on the biGRU's inputs, with each month of each feature as one column."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xgboost
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor

from iatro.design.inputs import Inputs
from iatro.models.folds import Fitted, Problem
from iatro.settings.models import Models

_SEEDS = 2**31  # both libraries take 32-bit seeds


def flattened(inputs: Inputs) -> Any:
    """A sparse (subjects, features x months + static features) matrix."""
    (subject, feature, month), values = inputs.cells()
    where = subject.astype(np.int32), (feature * inputs.months + month).astype(np.int32)
    monthly = sparse.csr_array((values, where), shape=(len(inputs), inputs.monthly_features * inputs.months))
    return sparse.hstack([monthly, sparse.csr_array(inputs.static)], format="csr")


def fit_xgboosts(problem: Problem, seeds: Mapping[int, int], settings: Models) -> dict[int, Fitted]:
    columns = flattened(problem.inputs)
    return {depth: _xgboost(problem, columns, depth, settings, seed) for depth, seed in seeds.items()}


def fit_forests(problem: Problem, seeds: Mapping[int, int], settings: Models) -> dict[int, Fitted]:
    columns = flattened(problem.inputs)
    return {size: _forest(problem, columns, size, settings, seed) for size, seed in seeds.items()}


def _xgboost(problem: Problem, columns: Any, depth: int, settings: Models, seed: int) -> Fitted:
    labels = problem.labels
    parameters = {
        "objective": "binary:logistic",
        "max_depth": depth,
        "learning_rate": settings.xgboost_learning_rate,
        "seed": seed % _SEEDS,
        # Neighbouring months are near copies, and a drug has few usual doses: neither of these loses much.
        "colsample_bytree": 0.3,
        "max_bin": 16,
    }
    scores = []
    for fold in problem.folds:
        booster = xgboost.train(
            parameters,
            xgboost.DMatrix(columns[fold.train], labels[fold.train]),
            settings.xgboost_trees,
            evals=[(xgboost.DMatrix(columns[fold.validation], labels[fold.validation]), "validation")],
            callbacks=[xgboost.callback.EarlyStopping(rounds=settings.patience, save_best=True)],
            verbose_eval=False,
        )
        scores.append(booster.predict(xgboost.DMatrix(columns[problem.unseen(fold)])))
    return Fitted(problem.scores(scores))


def _forest(problem: Problem, columns: Any, leaf_size: int, settings: Models, seed: int) -> Fitted:
    labels = problem.labels[:, 0] if problem.labels.shape[1] == 1 else problem.labels
    scores = []
    for number, fold in enumerate(problem.folds):
        # On 0/1 labels squared error is Gini's criterion, and a regressor copes with a single class.
        forest = RandomForestRegressor(
            math.ceil(settings.forest_trees / len(problem.folds)),
            min_samples_leaf=leaf_size,
            max_features="sqrt",
            n_jobs=-1,
            random_state=(seed + number) % _SEEDS,
        ).fit(columns[fold.train], labels[fold.train])
        # Threads would add the trees up in any order, and move the last digit.
        scores.append(forest.set_params(n_jobs=1).predict(columns[problem.unseen(fold)]))
    return Fitted(problem.scores(scores))
