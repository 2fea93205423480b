import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from iatro.design.inputs import Inputs
from iatro.models.bigru import Architecture, BiGru, DeviceInputs
from iatro.models.training import seeded
from models.stock import StockBiGru, made_up_subjects

CPU = torch.device("cpu")


def example(months=7, hidden=3, replicas=2, subjects=11, seed=0):
    """A network with weights large enough for every gate to matter, and its inputs in both forms."""
    monthly, static, _ = made_up_subjects(subjects, 6, months, outputs=2, seed=seed)
    with seeded(seed):
        network = BiGru(Architecture(6, 4, 2, hidden, replicas, embedding_size=5)).eval()
    for weight in network.parameters():
        weight.data *= 2
    batch = DeviceInputs(Inputs.from_dense(monthly, static), CPU)[torch.arange(subjects).expand(replicas, -1)]
    return network, batch, torch.tensor(monthly), torch.tensor(static)


def close(found, expected):
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)


@settings(max_examples=25)
@given(st.integers(1, 8), st.integers(1, 5), st.integers(1, 3), st.integers(1, 9), st.integers(0, 99))
def test_values_and_gradients_equal_torchs_own_layers(months, hidden, replicas, subjects, seed):
    network, batch, monthly, static = example(months, hidden, replicas, subjects, seed)
    logits = network(batch)
    logits.sin().sum().backward()
    stocks = [StockBiGru(network, replica) for replica in range(replicas)]
    for weight in network.parameters():  # to have the gradients laid out as the stock weights are
        weight.data = weight.grad
    for replica, stock in enumerate(stocks):
        expected = stock(monthly, static)
        expected.sin().sum().backward()
        close(logits[replica], expected)
        for found, weight in zip(StockBiGru(network, replica).parameters(), stock.parameters(), strict=True):
            close(found.data, weight.grad)


def test_slopes_of_all_outputs_equal_autograds():
    network, batch, monthly, static = example()
    to_embedded, to_static = network.slopes(network.embed(batch), batch.static)
    inputs = monthly.requires_grad_(), static.requires_grad_()
    for output in range(2):
        expected = torch.autograd.grad(StockBiGru(network, 1)(*inputs)[:, output].sigmoid().sum(), inputs)
        close(network.embedding[1] @ to_embedded[1, :, :, output].mT, expected[0])
        close(to_static[1, :, output], expected[1])


def pooled_example(months=5):
    network, batch, monthly, static = example(months)
    with seeded(1):
        pooled = BiGru(replace(network.shape, pooled_months=months)).eval()
        pooled.load_state_dict(network.state_dict(), strict=False)
        pooled.tilt.data.normal_(std=0.05)
    return pooled, batch, monthly, static


def stock_pooled(stock, tilt, monthly, static):
    """`nn.GRU`'s outputs, weighted by month. The backward direction's steps run against the months."""
    shares = (20 * tilt * torch.linspace(-1, 1, monthly.shape[2])).softmax(-1)
    by_month = torch.cat([shares[0], shares[1].flip(-1)]).T
    states, _ = stock.gru(stock.embedding(monthly.mT).relu())
    return stock.head(torch.cat([(states * by_month).sum(1), static], 1))


def test_the_pooled_readout_and_its_slopes_equal_torchs_own_layers():
    network, batch, monthly, static = pooled_example()
    stock, tilt = StockBiGru(network, 1), network.tilt[1].detach().requires_grad_()
    expected = stock_pooled(stock, tilt, monthly.requires_grad_(), static)
    logits = network(batch)
    close(logits[1], expected)

    to_embedded, _ = network.slopes(network.embed(batch), batch.static)
    [to_monthly] = torch.autograd.grad(expected[:, 1].sigmoid().sum(), monthly, retain_graph=True)
    close(network.embedding[1] @ to_embedded[1, :, :, 1].mT, to_monthly)

    logits.sin().sum().backward()
    expected.sin().sum().backward()
    close(network.tilt.grad[1], tilt.grad)
    close(network.gru[2].grad[1, 0], stock.gru.weight_hh_l0.grad)


def test_the_backward_direction_has_read_every_month():
    """`output[:, -1]` has read only one. With both directions alike, time can be turned round."""
    network, batch, _, _ = example()
    for weight in network.gru:
        weight.data[:, 1] = weight.data[:, 0]
    network.head[0].data[:, 3:6] = network.head[0].data[:, :3]
    close(network(batch._replace(courses=batch.courses.flip(-1))), network(batch))
    assert not torch.allclose(network(batch._replace(courses=batch.courses.roll(2, -1))), network(batch))


def test_no_hidden_size_gives_the_papers_parameter_count():
    networks = {size: BiGru(Architecture(88, 4, 9, size, replicas=5)) for size in range(1, 9)}
    counts = {size: network.parameters_per_replica for size, network in networks.items()}
    assert counts[5] < 5601 < counts[6] == 5681
    assert sum(weight.numel() for weight in StockBiGru(networks[6]).parameters()) == 5681


def test_dropout_acts_in_training_alone():
    network, batch, _, _ = example()
    assert torch.equal(network(batch), network(batch))
    assert not torch.equal(network.train()(batch), network(batch))


@given(st.integers(0, 99), st.lists(st.integers(0, 7), max_size=5))
def test_compact_inputs_hold_what_the_dense_ones_do(seed, rows):
    monthly, static, _ = made_up_subjects(8, 5, 3, outputs=1, seed=seed)
    taken = Inputs.from_dense(monthly, static).take(np.array(rows, dtype=np.intp))
    for inputs, expected in ((taken, monthly[rows]), (taken.only(1), monthly[rows, 1:2])):
        found = np.zeros_like(expected)
        where, values = inputs.cells()
        found[where] = values
        np.testing.assert_array_equal(found, expected)
        np.testing.assert_allclose(inputs.levels(), np.hstack([expected.mean(2), static[rows]]), rtol=1e-6)


def test_the_torch_code_needs_only_torch_and_numpy():
    banned = [
        "pyspark",
        "polars",
        "pyarrow",
        "pandas",
        "scipy",
        "sklearn",
        "xgboost",
        "lightgbm",
        "shap",
        "pydantic",
        "safetensors",
    ]
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({banned}));"
        "import iatro.explain.expected_gradients, iatro.models.folds, iatro.models.training"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("subjects", [1, 600])
def test_probabilities_are_the_replicas_mean(subjects):
    network, _, monthly, static = example(subjects=subjects)
    inputs = DeviceInputs(Inputs.from_dense(monthly.numpy(), static.numpy()), CPU)
    expected = sum(StockBiGru(network, replica)(monthly, static).sigmoid() for replica in range(2)) / 2
    close(network.probabilities(inputs, torch.arange(subjects)), expected)


class HostTensors(TorchDispatchMode):
    """Notes each operation that is handed a CPU array."""

    def __init__(self):
        super().__init__()
        self.used_by = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if any(torch.is_tensor(each) and each.is_cpu and each.dim() for each in tree_leaves((args, kwargs))):
            self.used_by.append(operation)
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize("pooled_months", [0, 7])
def test_a_pass_off_the_cpu_needs_nothing_that_a_cuda_graph_refuses(pooled_months):
    """A meta tensor has no value, so waiting for one raises."""
    meta = torch.device("meta")
    monthly, static, _ = made_up_subjects(11, 6, 7, outputs=2)
    inputs = DeviceInputs(Inputs.from_dense(monthly, static), meta)
    network = BiGru(Architecture(6, 4, 2, 3, replicas=2, pooled_months=pooled_months)).to(meta)
    rows = torch.zeros(2, 11, dtype=torch.long, device=meta)
    with HostTensors() as host:
        network(inputs[rows]).sum().backward()
    assert not host.used_by
    assert all(weight.grad.shape == weight.shape for weight in network.parameters())
