import numpy as np
import pytest
import torch
from captum.attr import Saliency
from torch import nn

from iatro.explain.saliency import temporal_saliency
from iatro.models.layers import QuickDropout
from iatro.models.lstm import LSTM
from iatro.models.recipes import NetworkRecipe
from iatro.models.samples import Samples
from iatro.models.tcn import TCN, CausalConvolution
from iatro.models.training import seeded
from iatro.models.visit_network import VisitNetwork, tensors
from iatro.prognosis.settings import Destabilisation, shipped
from iatro.settings.section import load
from iatro.stats.metrics import auc

PAPER = load(Destabilisation, shipped("destabilisation")).network
QUICK = NetworkRecipe(**PAPER.model_dump() | {"width": 8, "learning_rate": 0.02, "max_epochs": 8})


@pytest.fixture(autouse=True)
def _seeded():
    with seeded(0):
        yield


def paper_tcn():
    return TCN(14, PAPER.width, PAPER.dilations, PAPER.dropout).eval()


@pytest.mark.parametrize("dilation", [1, 2, 4, 8])
@pytest.mark.parametrize("visits", [1, 5, 20])
def test_convolution_equals_torchs_with_left_padding(dilation, visits):
    ours, values = CausalConvolution(3, 5, dilation), torch.randn(visits, 4, 3)
    kernel = ours.weight.view(5, 3, 3).transpose(1, 2).flip(2)
    padded = nn.functional.pad(values.permute(1, 2, 0), (2 * dilation, 0))
    expected = nn.functional.conv1d(padded, kernel, ours.bias, dilation=dilation).permute(2, 0, 1)
    torch.testing.assert_close(ours(values), expected)


def test_a_visit_sees_itself_and_60_before_it_and_none_after():
    values = torch.randn(80, 1, 14, dtype=torch.float64, requires_grad=True)
    paper_tcn().double().blocks(values)[70].square().sum().backward()
    assert values.grad.abs().sum((1, 2)).nonzero().flatten().tolist() == list(range(10, 71))
    assert PAPER.receptive_fields() == [5, 13, 29, 61]


@pytest.mark.parametrize("build", [paper_tcn, lambda: LSTM(14, 16, 0.2).eval()])
@pytest.mark.parametrize("junk", [1e6, float("nan")])
def test_masked_visits_are_as_if_they_were_not_there(build, junk):
    network, values, lengths = build(), torch.randn(4, 12, 14), torch.tensor([1, 4, 11, 12])
    observed = torch.arange(12) < lengths[:, None]
    alone = [network(values[[row], :n], observed[[row], :n]) for row, n in enumerate(lengths)]
    torch.testing.assert_close(network(values.where(observed[..., None], junk), observed), torch.cat(alone))


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = QuickDropout(0.2)(torch.ones(200_001))
    assert (dropped == 0).float().mean() == pytest.approx(0.2, abs=0.004)
    assert dropped.unique().tolist() == [0, 1.25]


def rare_signal(rows, seed):
    """One row in five is a case, whose first feature is raised at each of 3 to 6 visits."""
    generator = np.random.default_rng(seed)
    labels, lengths = 1.0 * (np.arange(rows) % 5 == 0), generator.integers(3, 7, rows)
    visits = generator.normal(size=(rows, 6, 2)) + labels[:, None, None] * [1, 0]
    visits[np.arange(6) >= lengths[:, None]] = np.nan
    return Samples(np.arange(rows), labels, np.empty((rows, 0)), visits, lengths)


@pytest.mark.parametrize("name", ["tcn", "lstm"])
def test_a_network_learns_and_its_risks_average_to_the_prevalence(name):
    network, test = (
        VisitNetwork.fit(name, QUICK, rare_signal(300, 1), rare_signal(200, 2), 1),
        rare_signal(500, 3),
    )
    assert auc(test.labels, network.risks(test)) > 0.85
    assert network.risks(test).mean() == pytest.approx(0.2, abs=0.04)


def test_saliency_equals_captums():
    network, test = (
        VisitNetwork.fit("tcn", QUICK, rare_signal(60, 1), rare_signal(30, 2), 1),
        rare_signal(9, 3),
    )
    visits, observed = tensors(test, network.scaler)
    log_odds = Saliency(lambda values: network.module(values, observed) * network.calibration.slopes.item())
    expected = log_odds.attribute(visits.requires_grad_()).mean(-1).where(observed, torch.nan)
    np.testing.assert_allclose(temporal_saliency(network, test), expected, rtol=1e-4)


def test_the_thread_count_changes_no_weight():
    recipe, before, risks = PAPER.model_copy(update={"max_epochs": 1}), torch.get_num_threads(), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        network = VisitNetwork.fit("tcn", recipe, rare_signal(200, 1), rare_signal(30, 2), 1)
        risks.append(network.risks(rare_signal(50, 3)).tolist())
        assert torch.get_num_threads() == threads
    torch.set_num_threads(before)
    assert risks[0] == risks[1]
