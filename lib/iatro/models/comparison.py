"""Train the biGRU and the models that it is compared with, each with its five-fold search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from iatro.design.tensors import IS_TEST, Sample, inputs_of, labels_of, learn_features
from iatro.draws import seed_for
from iatro.models.folds import Fitted, Problem
from iatro.models.networks import fit_networks
from iatro.models.scoring import MIN_EVENTS, Search, enough_events, result_tables
from iatro.models.stored import StoredModel
from iatro.models.training import Fold
from iatro.models.trees import fit_forests, fit_xgboosts
from iatro.progress import say
from iatro.settings.models import Models
from iatro.settings.study import Study
from iatro_schemas.results import TRAIN_TABLES

FOLDS = 5

# From each candidate value's seed to its fit.
Fit = Callable[[Problem, Mapping[int, int], Models], dict[int, Fitted]]


@dataclass(frozen=True)
class Comparison:
    tables: dict[str, pl.DataFrame]
    model: StoredModel | None = None
    notes: list[str] = field(default_factory=list)


def compare_models(sample: Sample, study: Study) -> Comparison:
    subjects, names = sample.subjects, np.array(study.outcome_names)
    if subjects.is_empty():
        return _untrained("there are no pooled sets")
    test, folds = _split(subjects)
    if not len(test) or not all(len(fold.validation) for fold in folds):
        return _untrained("there are too few people to fill `test` and five folds")
    labels = labels_of(subjects, study.outcome_names)
    learnable = enough_events(np.delete(labels, test, axis=0))
    if not learnable.any():
        return _untrained(f"no outcome has {MIN_EVENTS} cases outside `test`")
    features = learn_features(sample, study.disorder_names, study.models.dose_cap_quantile)
    inputs = inputs_of(sample, features, study.window_months)
    problem = Problem(inputs, labels[:, learnable].astype(np.float32), folds, test)
    searches = _searches(problem, study.models, study.seed)
    network = searches[0].best.network
    assert network is not None
    model = StoredModel(network, features, names[learnable].tolist(), study.window_months)
    tables = result_tables(searches, model, subjects, study)
    unscored = tables["metrics"].filter(pl.col("status") != "ok")["outcome"].unique(maintain_order=True)
    notes = [f"Too few cases to score the models on: {', '.join(unscored)}."] if len(unscored) else []
    if any(curve.best_epoch + 1 == study.models.max_epochs for curve in searches[0].best.curves):
        notes.append("The biGRU was still improving when it reached `models.max_epochs`.")
    return Comparison(tables, model, notes)


def _untrained(reason: str) -> Comparison:
    return Comparison({table.name: table.empty() for table in TRAIN_TABLES}, notes=[f"No model: {reason}."])


def _split(subjects: pl.DataFrame) -> tuple[NDArray[np.intp], list[Fold]]:
    def rows(condition: pl.Expr) -> NDArray[np.intp]:
        return np.flatnonzero(subjects.select(condition).to_series().to_numpy())

    held_out = (pl.col("split") == f"fold{number + 1}" for number in range(FOLDS))
    return rows(IS_TEST), [Fold(rows(~IS_TEST & ~fold), rows(fold)) for fold in held_out]


def _searches(problem: Problem, settings: Models, seed: int) -> list[Search]:
    def search(model: str, setting: str, values: Sequence[int], fit: Fit, on: Problem = problem) -> Search:
        say(f"  {model}, {setting} {', '.join(map(str, values))}")
        fits = fit(on, {value: seed_for(seed, model, value) for value in values}, settings)
        return Search(model, setting, fits, {value: on.fold_aucs(fits[value].scores) for value in fits})

    searches = [search("bigru", "hidden_size", settings.hidden_sizes, fit_networks)]
    if "no_drugs" in settings.comparators:
        no_drugs = replace(problem, inputs=problem.inputs.only(problem.inputs.monthly_features - 1))
        searches.append(search("no_drugs", "hidden_size", [searches[0].chosen], fit_networks, no_drugs))
    if "xgboost" in settings.comparators:
        searches.append(search("xgboost", "depth", settings.xgboost_depths, fit_xgboosts))
    if "random_forest" in settings.comparators:
        searches.append(search("random_forest", "leaf_size", settings.forest_leaf_sizes, fit_forests))
    return searches
