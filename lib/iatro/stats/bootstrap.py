"""Percentile intervals from resampling whole clusters, such as all the rows of one person.

    bootstrap = Bootstrap(person_ids, seed=1)
    value, low, high = bootstrap.estimate(partial(auc, labels, scores))

One `Bootstrap` gives every statistic the same resamples, so a difference of two is a paired comparison.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from iatro.stats.metrics import Floats

# From weights shaped (resamples, rows) to values shaped (resamples, ...).
Statistic = Callable[[Floats], Floats]

_WEIGHTS_A_BLOCK = 1_000_000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Band(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


class Bootstrap:
    def __init__(self, clusters: ArrayLike, seed: int, resamples: int = 1000) -> None:
        """`clusters` names each row's cluster; `np.arange(rows)` makes the rows independent."""
        names, cluster_of_row = np.unique(np.asarray(clusters), return_inverse=True)
        generator = np.random.default_rng(seed)
        # A byte is enough: a cluster is drawn about once, and 256 times with a chance below 1e-500.
        self._counts = np.empty((resamples, len(cluster_of_row)), dtype=np.uint8)
        for counts in self._counts:
            drawn = generator.integers(len(names), size=len(names))
            counts[:] = np.bincount(drawn, minlength=len(names))[cluster_of_row]

    def replicates(self, statistic: Statistic) -> Floats:
        step = max(1, _WEIGHTS_A_BLOCK // max(1, self._counts.shape[1]))
        blocks = (self._counts[start : start + step] for start in range(0, len(self._counts), step))
        return np.concatenate([statistic(block.astype(np.float64)) for block in blocks])

    def band(self, statistic: Statistic) -> Band:
        """A curve and its pointwise 95% band. Resamples on which a point is undefined are left out of it."""
        value = statistic(np.ones((1, self._counts.shape[1])))[0]
        replicates = self.replicates(statistic)
        never_defined = np.isnan(replicates).all(axis=0)
        ends = np.nanpercentile(np.where(never_defined, 0.0, replicates), [2.5, 97.5], axis=0)
        low, high = np.where(never_defined, np.nan, ends)
        return Band(value, low, high)

    def estimate(self, statistic: Statistic) -> Estimate:
        return Estimate(*map(float, self.band(statistic)))

    def difference(self, first: Statistic, second: Statistic) -> Estimate:
        return self.estimate(lambda weights: first(weights) - second(weights))
