"""The biGRU from torch's own layers, and made-up inputs: the reference of the tests and the benchmarks."""

import numpy as np
import torch
from torch import nn


class StockBiGru(nn.Module):
    """One replica of `model`, weights included. It takes (subjects, features, months) and static inputs."""

    def __init__(self, model, replica=0):
        super().__init__()
        shape = model.shape
        self.embedding = _linear(model.embedding[replica], model.embedding_bias[replica])
        self.gru = nn.GRU(shape.embedding_size, shape.hidden_size, batch_first=True, bidirectional=True)
        for name, weight in zip(("weight_ih", "bias_ih", "weight_hh", "bias_hh"), model.gru, strict=True):
            for direction, suffix in enumerate(("_l0", "_l0_reverse")):
                own = getattr(self.gru, name + suffix)
                own.data = weight[replica, direction].detach().reshape(own.shape).clone()
        layers = []
        for weight, bias in zip(model.head, model.head_biases, strict=True):
            layers += [nn.ReLU(), nn.Dropout(shape.dropout), _linear(weight[replica], bias[replica])]
        self.head = nn.Sequential(*layers[2:])
        self.train(model.training)

    def forward(self, monthly, static):
        _, states = self.gru(self.embedding(monthly.mT).relu())
        return self.head(torch.cat([states[0], states[1], static], dim=1))


class StockEnsemble(nn.Module):
    """The replicas' mean probability."""

    def __init__(self, model):
        super().__init__()
        self.members = nn.ModuleList(StockBiGru(model, replica) for replica in range(model.shape.replicas))
        self.eval()

    def forward(self, monthly, static):
        return torch.stack([member(monthly, static).sigmoid() for member in self.members]).mean(0)


def _linear(weight, bias):
    layer = nn.Linear(*weight.shape)
    layer.weight.data, layer.bias.data = weight.detach().T.contiguous().clone(), bias.detach()[0].clone()
    return layer


def made_up_subjects(subjects, features=88, months=18, outputs=9, seed=0):
    """A few courses a subject, a few drugs common and most rare; output k follows drug k's last month."""
    generator = np.random.default_rng(seed)
    use = 1 / np.arange(2, features + 2)
    subject, feature = np.nonzero(generator.random((subjects, features)) < use)
    first, last = np.sort(generator.integers(-months, 2 * months, (2, len(subject), 1)), axis=0)
    taken = (first <= np.arange(months)) & (np.arange(months) <= last)
    monthly = np.zeros((subjects, features, months), dtype=np.float32)
    monthly[subject, feature] = taken * generator.gamma(4, 0.25, (len(subject), 1))
    static = (generator.random((subjects, 4)) < 0.5).astype(np.float32)
    static[:, 0] = generator.normal(size=subjects)
    logits = 1.5 * monthly[:, :outputs, 0] + 0.3 * static[:, :1] - 2.5
    labels = generator.random(logits.shape) < 1 / (1 + np.exp(-logits))
    return monthly, static, labels.astype(np.float32)
