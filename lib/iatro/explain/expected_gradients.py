"""Expected gradients: the mean of (input - background subject) x the slope at a point between the two.

The quantity is `shap.GradientExplainer`'s, estimated with less noise for each draw. Points are spread
evenly along the path. And most noise comes from which drugs the few drawn subjects happen to take, so the
sum is rearranged around the whole background's mean, which is known exactly. With n draws b and slopes g,

    (input - background mean) x mean(g)  -  sum(b x (g - mean(g))) / (n - 1)

has the same expectation. The score is the replicas' mean, so they share the draws among them.

Axes: N subjects, R replicas, D draws a replica, F features, T months, K outputs, E embedding, M courses.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from iatro.design.inputs import Inputs
from iatro.models.bigru import Batch, BiGru, DeviceInputs
from iatro.models.devices import with_rows_added

# Points in one pass: what the cache holds on a CPU, and what fills a GPU.
_POINTS = {"cpu": 400, "cuda": 20_000}


class Attributions(NamedTuple):
    monthly: NDArray[np.float32]  # (N, K, F, T)
    static: NDArray[np.float32]  # (N, K, static features)
    probabilities: NDArray[np.float32]  # (N, K)
    gap: NDArray[np.float32]  # (N, K): the values' sum, less the probability's distance from the baseline


def draws_per_replica(draws: int, replicas: int) -> int:
    return max(2, math.ceil(draws / replicas))


class Explainer:
    """It works on the device that the network is on."""

    def __init__(self, network: BiGru, background: Inputs, draws: int) -> None:
        if network.training:
            raise ValueError("the network must be in eval mode: dropout would change the values")
        self.network, self.device = network, network.embedding.device
        self.draws = network.shape.replicas, draws_per_replica(draws, network.shape.replicas)
        self.background = DeviceInputs(background, self.device)
        everyone = torch.arange(len(background), device=self.device)
        self.baseline = network.probabilities(self.background, everyone).mean(0)
        (_, feature, month), values = background.cells()
        mean = np.zeros((background.monthly_features, background.months))
        np.add.at(mean, (feature, month), values / len(background))
        self.mean_monthly = torch.tensor(mean).to(network.embedding.detach())
        self.mean_static = self.background.static.mean(0)

    def explain(self, subjects: Inputs, seeds: Sequence[int]) -> Iterator[Attributions]:
        """A few subjects at a time, in order. Each one's values depend on its own seed alone."""
        inputs = DeviceInputs(subjects, self.device)
        everyone = torch.arange(len(subjects), device=self.device)
        probabilities = self.network.probabilities(inputs, everyone)
        step = max(1, _POINTS[self.device.type] // math.prod(self.draws))
        for start in range(0, len(subjects), step):
            few = slice(start, start + step)
            monthly, static = self._values(inputs[everyone[few].expand(self.draws[0], -1)], seeds[few])
            gap = monthly.sum((2, 3)) + static.sum(2) - (probabilities[few] - self.baseline)
            yield Attributions(*(each.cpu().numpy() for each in (monthly, static, probabilities[few], gap)))

    def _draw(self, seed: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """(R, D) background rows, and how far from each towards the subject its point lies."""
        generator = np.random.default_rng(seed)
        replicas, draws = self.draws
        offsets = (generator.permutation(replicas)[:, None] + generator.random()) / replicas
        rows = generator.integers(len(self.background.slots), size=self.draws)
        return rows, (np.arange(draws) + offsets) / draws

    @torch.no_grad()
    def _values(self, subjects: Batch, seeds: Sequence[int]) -> tuple[Tensor, Tensor]:
        network, by_subject = self.network, (len(seeds), self.draws[1])
        rows, along = (
            torch.tensor(np.stack(each, axis=1), device=self.device)
            for each in zip(*map(self._draw, seeds), strict=True)
        )
        drawn = self.background[rows.flatten(1)]

        def between(start: Tensor, end: Tensor) -> Tensor:
            share = along.to(end).view(*along.shape, *[1] * (end.dim() - 2))
            return torch.unflatten(start, 1, by_subject).lerp(end.unsqueeze(2), share).flatten(1, 2)

        to_embedded, to_static = network.slopes(
            between(network.embed(drawn), network.embed(subjects)), between(drawn.static, subjects.static)
        )
        return (
            self._monthly(subjects, drawn, torch.unflatten(to_embedded, 1, by_subject)),
            self._static(subjects, drawn, torch.unflatten(to_static, 1, by_subject)),
        )

    def _static(self, subjects: Batch, drawn: Batch, slopes: Tensor) -> Tensor:
        mean = slopes.mean(2, keepdim=True)
        starts = torch.unflatten(drawn.static, 1, slopes.shape[1:3]).unsqueeze(3)
        covariance = (starts * (slopes - mean)).sum(2) / (self.draws[1] - 1)
        return ((subjects.static - self.mean_static).unsqueeze(2) * mean.squeeze(2) - covariance).mean(0)

    def _monthly(self, subjects: Batch, drawn: Batch, slopes: Tensor) -> Tensor:
        """`slopes` is (R, N, D, T, K, E). A single draw's is taken back only to that draw's own courses."""
        replicas, count, draws, months, outputs, _ = slopes.shape
        features = len(self.mean_monthly)
        first = torch.arange(count, device=self.device) * features
        own = slopes.new_zeros(count * features, months)
        own.index_add_(
            0, (first[:, None] + subjects.features[0]).flatten(), subjects.courses[0].flatten(0, 1)
        )
        distance = own.view(count, features, months) - self.mean_monthly

        mean = slopes.mean(2, keepdim=True)
        values = (
            torch.einsum("rfe,rntke->nftk", self.network.embedding, mean.squeeze(2)) * distance[..., None]
        )

        centred = slopes.sub_(mean).flatten(1, 2).flatten(2, 3)
        terms = torch.unflatten(self.network.embedding_of(drawn.features) @ centred.mT, -1, (months, outputs))
        terms *= drawn.courses.unsqueeze(-1) / (1 - draws)
        where = drawn.features + first.repeat_interleave(draws)[:, None]
        values = with_rows_added(values.reshape(-1, months, outputs), where.flatten(), terms.flatten(0, 2))
        return values.view(count, features, months, outputs).permute(0, 3, 1, 2) / replicas
