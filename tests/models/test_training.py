import math

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch import nn

from iatro.models.training import Fold, Recipe, mean_auc, seeded, train

ROWS = np.arange(120)
FOLD = Fold(ROWS[:80], ROWS[80:])


def data(seed=0):
    with seeded(seed):
        inputs = torch.randn(120, 30)
        return inputs, (inputs[:, 0] + torch.randn(120) > 1).float()


def weighted_loss(logits, labels, prevalence):
    chances = logits.sigmoid()
    return -(
        (1 - prevalence) * labels * chances.log() + prevalence * (1 - labels) * (1 - chances).log()
    ).mean()


class Replicas(nn.Module):
    def __init__(self, count):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(count, 30, 1))

    def fit(self, folds, recipe, seed=1):
        inputs, labels = data()
        return train(self, lambda rows: inputs[rows] @ self.weight, labels, folds, recipe, seed)


def test_an_epoch_is_a_step_of_adam_on_the_class_weighted_loss():
    inputs, labels = data()
    model, weight = Replicas(1), torch.zeros(30, requires_grad=True)
    (curve,) = model.fit([FOLD], Recipe(0.01, batch_size=80, max_epochs=4, patience=9))
    optimiser, prevalence = torch.optim.Adam([weight], 0.01), labels[:80].mean()
    for epoch in range(4):
        optimiser.zero_grad()
        (loss := weighted_loss(inputs[:80] @ weight, labels[:80], prevalence)).backward()
        optimiser.step()
        held_out = weighted_loss(inputs[80:] @ weight, labels[80:], prevalence)
        assert curve.train_loss[epoch] == pytest.approx(loss.item(), rel=1e-5)
        assert curve.validation_loss[epoch] == pytest.approx(held_out.item(), rel=1e-5)


@pytest.mark.parametrize("stop_on", ["loss", "auc"])
def test_a_plain_module_stops_with_its_best_weights(stop_on):
    inputs, labels = data()
    with seeded(0):
        model = nn.Linear(30, 1)
    recipe = Recipe(0.05, 16, max_epochs=200, patience=4, stop_on=stop_on)
    (curve,) = train(model, lambda rows: model(inputs[rows]), labels, FOLD, recipe, seed=1)
    best = np.argmin(curve.validation_loss) if stop_on == "loss" else np.argmax(curve.validation_auc)
    assert curve.best_epoch == best == len(curve.train_loss) - 5
    kept = weighted_loss(model(inputs[80:])[:, 0], labels[80:], labels[:80].mean())
    assert kept.item() == pytest.approx(curve.validation_loss[best], rel=1e-5)
    assert not model.training


def test_replicas_trained_together_end_as_they_would_alone():
    folds = [FOLD, Fold(ROWS[40:], ROWS[:25])]
    recipe = Recipe(0.03, batch_size=80, max_epochs=100, patience=3)
    together = Replicas(2)
    curves = together.fit(folds, recipe)
    assert curves[0].best_epoch != curves[1].best_epoch
    for replica, fold in enumerate(folds):
        alone = Replicas(1)
        assert alone.fit([fold], recipe)[0].validation_loss == pytest.approx(curves[replica].validation_loss)
        torch.testing.assert_close(alone.weight[0], together.weight[replica])


def test_the_seed_fixes_the_fit_and_the_callers_generator_is_untouched():
    before, models = torch.get_rng_state(), [Replicas(1) for _ in range(3)]
    for model, seed in zip(models, (1, 1, 2), strict=True):
        model.fit([FOLD], Recipe(0.01, 16, 2, 2), seed)
    assert torch.equal(models[0].weight, models[1].weight)
    assert not torch.equal(models[0].weight, models[2].weight)
    assert torch.equal(torch.get_rng_state(), before)


def test_divergence_is_not_silent():
    with pytest.raises(FloatingPointError, match="diverged"):
        Replicas(1).fit([FOLD], Recipe(1e38, 16, 5, 5))


def test_mean_auc_equals_scikit_learns_over_the_outcomes_that_occur():
    generator = np.random.default_rng(0)
    labels, scores = generator.integers(2, size=(50, 3)) * [1, 1, 0], generator.integers(6, size=(50, 3))
    assert mean_auc(labels, scores) == pytest.approx(roc_auc_score(labels[:, :2], scores[:, :2]))
    assert math.isnan(mean_auc(labels[:, 2:], scores[:, 2:]))
