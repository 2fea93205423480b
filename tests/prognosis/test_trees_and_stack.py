from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from iatro.errors import InputError
from iatro.explain.tree_shap import stack_shap, tree_shap
from iatro.models.logistic import Logistic
from iatro.models.preparation import oversampled
from iatro.models.recipes import TreeRecipe
from iatro.models.samples import Samples
from iatro.models.stacking import ENSEMBLE, fit_stacked
from iatro.models.tree_kinds import TREE_KINDS, Forest
from iatro.models.tuning import fit_trees
from iatro.stats.splits import patient_folds

FEW = TreeRecipe(trees=10, options={})


def patients(rows, seed, missing=0.0):
    generator = np.random.default_rng(seed)
    table = generator.normal(size=(rows, 3)).round(2)
    labels = 1.0 * (generator.logistic(2 * table[:, 0] + table[:, 1] * table[:, 2]) > 1)
    table[generator.random(table.shape) < missing] = np.nan
    return Samples(np.arange(rows), labels, table, np.empty((rows, 0, 0)), np.zeros(rows, dtype=int))


def test_the_stored_forest_predicts_as_scikit_learns():
    training, test = patients(200, 1), patients(100, 2)
    peer = RandomForestClassifier(10, random_state=7).fit(training.table, training.labels)
    ours = Forest.restore(fit_trees(Forest, FEW, training, 7).arrays())
    assert ours.risks(test) == pytest.approx(peer.predict_proba(test.table)[:, 1])
    assert ours.parameters() == sum(tree.get_n_leaves() for tree in peer.estimators_)


def test_the_stack_equals_scikit_learns_with_preparation_inside_each_fold():
    training, test = patients(200, 1, missing=0.2), patients(50, 2, missing=0.2)
    folds = patient_folds(training.patients, training.labels, 5, 1)
    learners = {
        "line": lambda rows: Logistic.fit(rows.table, rows.labels),
        "forest": partial(fit_trees, Forest, FEW, seed=7),
    }
    models, _ = fit_stacked(learners, list(learners), training, folds)

    class LogOddsOnly(LogisticRegression):
        predict_proba = property()

    filled = partial(make_pipeline, SimpleImputer(strategy="median"))
    peer = StackingClassifier(
        [
            ("line", filled(StandardScaler(), LogOddsOnly(tol=1e-8))),
            ("forest", filled(RandomForestClassifier(10, random_state=7))),
        ],
        make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8)),
        cv=[(np.flatnonzero(~fold), np.flatnonzero(fold)) for fold in folds],
    ).fit(training.table, training.labels)
    assert models[ENSEMBLE].risks(test) == pytest.approx(peer.predict_proba(test.table)[:, 1], abs=1e-3)


def test_the_stacks_shap_values_equal_an_enumeration_of_feature_orders():
    training, rows, background = patients(200, 1), patients(4, 2, missing=0.2), patients(10, 3)
    learners = {name: partial(fit_trees, kind, FEW, seed=1) for name, kind in TREE_KINDS.items()}
    folds = patient_folds(training.patients, training.labels, 2, 1)
    stack = fit_stacked(learners, list(learners), training, folds)[0][ENSEMBLE]
    expected = np.zeros((4, 3))
    for row, values in enumerate(rows.table):
        for order in permutations(range(3)):
            mixed = replace(background, table=background.table.copy())
            for feature in order:
                before = stack.scores(mixed).mean()
                mixed.table[:, feature] = values[feature]
                expected[row, feature] += (stack.scores(mixed).mean() - before) / 6
    of_bases = {name: tree_shap(model, rows, background) for name, model in stack.bases.items()}
    assert stack_shap(stack, of_bases) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", TREE_KINDS.values())
def test_shap_values_add_up_for_values_that_lie_on_thresholds(kind):
    training, rows = patients(300, 1), patients(200, 2)
    training, rows = (
        replace(training, table=(5 * training.table).round() / 5),
        replace(rows, table=rows.table.round(1)),
    )
    model, background = fit_trees(kind, FEW, training, 1), rows[np.arange(20)]
    expected = model.scores(rows) - model.scores(background).mean()
    assert tree_shap(model, rows, background).sum(axis=1) == pytest.approx(expected, abs=1e-5)


def test_inner_folds_do_not_reward_memorising():
    noise = replace(patients(200, 1), labels=np.arange(200) % 2.0)
    recipe = TreeRecipe(trees=10, options={"min_samples_leaf": [1, 40]}, oversample=True)
    assert fit_trees(Forest, recipe, noise, 1).options == {"min_samples_leaf": 40}


def test_oversampling_balances_the_classes_and_invents_no_half_genotype():
    rows = patients(100, 1)
    table = np.column_stack([rows.table, np.arange(100) % 2])
    larger, labels = oversampled(table, rows.labels, 1)
    assert labels.mean() == 0.5
    assert (larger[:100] == table).all()
    assert set(larger[:, -1]) == {0, 1}


@pytest.mark.parametrize("kind", TREE_KINDS.values())
def test_an_option_that_the_library_refuses_is_the_users_error(kind):
    option = "num_leaves" if kind.__name__ == "LightGBM" else "max_depth"
    with pytest.raises(InputError, match=option):
        fit_trees(kind, TreeRecipe(trees=2, options={option: [-5]}), patients(50, 1), 1)
