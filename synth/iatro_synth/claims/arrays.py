"""Operations on arrays that stand in for loops over people."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Reals = NDArray[np.float64]
Flags = NDArray[np.bool_]


def latest(marked: Flags) -> Ints:
    """For each position, the last marked one at or before it."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))


def pick(rng: np.random.Generator, options: Sequence[str], count: int) -> pl.Series:
    return pl.Series(options, dtype=pl.String).gather(rng.integers(len(options), size=count))


def sample(rng: np.random.Generator, rows: pl.DataFrame, share: float) -> pl.DataFrame:
    return rows.filter(rng.random(rows.height) < share)


class Timeline:
    """Sums, over any span of days, an amount that people have each day from `start` until before `stop`."""

    def __init__(self, spans: pl.DataFrame, amount: pl.Expr, days: int) -> None:
        self._days = days
        person = spans["person"].to_numpy()
        daily = spans.with_columns(amount=amount)["amount"].to_numpy()
        # People lie end to end on one axis, where the running total is piecewise linear.
        edges = [self._place(person, spans[edge].to_numpy()) for edge in ("start", "stop")]
        self._knots, knot = np.unique(np.concatenate([[0], *edges]), return_inverse=True)
        rate = np.cumsum(np.bincount(knot, np.concatenate([[0], daily, -daily])))
        self._totals = np.concatenate([[0], np.cumsum(rate[:-1] * np.diff(self._knots))])

    def _place(self, person: Ints, day: Ints) -> Ints:
        return person.astype(np.int64) * self._days + np.clip(day, 0, self._days)

    def total(self, person: Ints, start: Ints, stop: Ints) -> Reals:
        low, high = (np.interp(self._place(person, day), self._knots, self._totals) for day in (start, stop))
        return np.asarray(high - low)
