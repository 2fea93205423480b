import numpy as np
import pytest
import shap
import torch

from iatro.design.inputs import Inputs
from iatro.explain.expected_gradients import Attributions, Explainer
from iatro.models.bigru import Architecture, BiGru
from iatro.models.training import seeded
from models.stock import StockEnsemble, made_up_subjects


def network_of(features, outputs, replicas=2):
    """With weights large enough to be far from linear."""
    with seeded(0):
        network = BiGru(Architecture(features, 4, outputs, 3, replicas, embedding_size=6)).eval()
    for weight in network.parameters():
        weight.data *= 2
    return network


def explained(network, subjects, background, draws, seeds=None):
    explainer = Explainer(network, Inputs.from_dense(*background), draws)
    pieces = explainer.explain(Inputs.from_dense(*subjects), seeds or range(len(subjects[0])))
    return Attributions(*map(np.concatenate, zip(*pieces, strict=True)))


def joined(monthly, static):
    return np.concatenate([monthly.reshape(*static.shape[:-1], -1), static], axis=-1)


def made_up(count, seed, features=4):
    return made_up_subjects(count, features, months=3, outputs=1, seed=seed)[:2]


def test_agrees_with_shap_within_sampling_error():
    network, subjects, background = network_of(4, 2), made_up(3, seed=1), made_up(30, seed=2)
    values = explained(network, subjects, background, draws=40_000)
    ours = joined(values.monthly, values.static)
    peer = shap.GradientExplainer(
        StockEnsemble(network), list(map(torch.tensor, background)), batch_size=1500
    )
    *theirs, variances = peer.shap_values(
        list(map(torch.tensor, subjects)), 1500, rseed=1, return_variances=True
    )
    theirs = joined(*(np.moveaxis(each, -1, 1) for each in theirs[0]))
    # shap returns the variance over the root of the draws, by output and then by input.
    errors = np.sqrt(np.stack([joined(*each) for each in variances], axis=1) / np.sqrt(1500))
    assert (np.abs(ours - theirs) <= 4.5 * errors + 1e-7).all()
    assert np.linalg.norm(ours - theirs) < 0.1 * np.linalg.norm(theirs)


def test_few_draws_are_unbiased():
    """The reference takes every background subject at 200 points of its path, by autograd."""
    network, subject, background = network_of(4, 1), made_up(1, seed=3), made_up(6, seed=2)
    along = (torch.arange(200) + 0.5).repeat_interleave(6) / 200
    distances = [torch.cat([torch.tensor(x - b)] * 200) for x, b in zip(subject, background, strict=True)]
    points = [
        (torch.tensor(x) - distance * along.view(-1, *[1] * (x.ndim - 1))).requires_grad_()
        for x, distance in zip(subject, distances, strict=True)
    ]
    slopes = torch.autograd.grad(StockEnsemble(network)(*points).sum(), points)
    exact = joined(*((a * b).mean(0).numpy() for a, b in zip(slopes, distances, strict=True)))
    values = explained(network, [each.repeat(3000, axis=0) for each in subject], background, draws=4)
    repeats = joined(values.monthly, values.static)[:, 0]
    assert (np.abs(repeats.mean(0) - exact) <= 4 * repeats.std(0) / np.sqrt(3000) + 1e-6).all()


def test_a_worked_example():
    """f0 = 2a + 3b and f1 = -b at (1, 2) from (0, 0): the weights are so small that the sigmoid is a line."""
    small = 1e-3
    network = BiGru(Architecture(1, 2, 2, hidden_size=1, head_sizes=())).eval()
    network.head[0].data[0] = small * torch.tensor([[0, 0], [0, 0], [2, 0], [3, -1]])
    network.head_biases[0].data.zero_()
    no_drug = np.zeros((1, 1, 3))
    values = explained(network, (no_drug, np.array([[1, 2]])), (no_drug, np.zeros((1, 2))), draws=10)
    np.testing.assert_allclose(values.static[0] * 4 / small, [[2, 6], [0, -2]], atol=1e-3)


def test_axes_are_told_apart_when_all_are_nine_long():
    network = network_of(9, 9)
    network.head[-1].data[:, :, np.arange(9) != 4] = 0
    monthly, static = np.zeros((9, 9, 9)), np.zeros((9, 4))
    monthly[2, 7, 1] = 1
    values = explained(network, (monthly, static), (monthly[:1], static[:1]), draws=400)
    assert np.argwhere(values.monthly).tolist() == [[2, 4, 7, 1]]
    change = values.probabilities[2, 4] - values.probabilities[0, 4]
    assert values.monthly[2, 4, 7, 1] == pytest.approx(change, rel=0.02)


def test_the_gap_is_what_it_says_and_shrinks_with_draws():
    network, subjects, background = network_of(4, 9), made_up(9, seed=1), made_up(30, seed=2)
    few, many = (explained(network, subjects, background, draws) for draws in (20, 5000))
    own, others = (
        StockEnsemble(network)(*map(torch.tensor, each)).detach() for each in (subjects, background)
    )
    expected = few.monthly.sum((2, 3)) + few.static.sum(2) - (own - others.mean(0)).numpy()
    np.testing.assert_allclose(few.gap, expected, atol=1e-6)
    assert np.abs(many.gap).mean() < np.abs(few.gap).mean() / 5


def test_a_subjects_values_depend_on_no_other_subject_and_on_no_dropout():
    network, subjects, background = network_of(4, 2), made_up(4, seed=1), made_up(30, seed=2)
    together = explained(network, subjects, background, 50)
    for rows in ([3, 0], [1], [2, 2]):
        apart = explained(network, [each[rows] for each in subjects], background, 50, seeds=rows)
        for found, expected in zip(apart, together, strict=True):
            np.testing.assert_allclose(found, expected[rows], atol=1e-6)
    assert not network.training
    with pytest.raises(ValueError, match="eval mode"):
        explained(network.train(), subjects, background, 50)
