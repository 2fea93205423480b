"""Lays many people's days end to end on one line of integers, called moments.

"What held for this person on that day?" is then a binary search, where a join would pair each of a person's
admissions with each of their stays.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

# Room for every date from year 1 to FOREVER, and for a century's arithmetic on either side.
STRIDE = 1 << 23
EPOCH = 1 << 20
FOREVER = 1 << 22


def numbered(people: pl.DataFrame) -> pl.DataFrame:
    """Adds `person`, each row's place on the line."""
    return people.with_columns(person=pl.int_range(pl.len(), dtype=pl.Int64))


def numbered_subjects(matched_sets: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The sets' people and subjects. A subject is a person at an index date, in any number of sets."""
    people = numbered(matched_sets.select(pl.col("person_id").unique().sort()))
    subjects = matched_sets.select("person_id", "index_date").unique().join(people, on="person_id")
    return people, subjects.sort("person", "index_date")


def moment(date: str, person: str = "person") -> pl.Expr:
    """An empty date is the end of something still open."""
    return pl.col(person) * STRIDE + EPOCH + pl.col(date).cast(pl.Int64).fill_null(FOREVER)


def ints(frame: pl.DataFrame, values: pl.Expr) -> Ints:
    return frame.select(values.cast(pl.Int64)).to_series().to_numpy()


def ranges(first: Ints, counts: Ints) -> Ints:
    """first[0], first[0] + 1, ... for counts[0] values, then the same from first[1], and so on."""
    starts = np.cumsum(counts) - counts
    values: Ints = np.repeat(first - starts, counts) + np.arange(counts.sum())
    return values


@dataclass(frozen=True)
class Spans:
    """Sorted stretches that do not overlap, each from `start` up to but not including `stop`."""

    start: Ints
    stop: Ints

    @classmethod
    def merging(cls, start: Ints, stop: Ints) -> Self:
        # An empty span before all others gives every search something to land on.
        start, stop = (np.sort(np.append(edge[start < stop], -1)) for edge in (start, stop))
        gap = start[1:] > stop[:-1]
        return cls(start[np.append(True, gap)], stop[np.append(gap, True)])

    def cover(self, moments: Ints) -> NDArray[np.bool_]:
        return moments < self.stop[self._latest(moments)]

    def days_within(self, moments: Ints, nearest: int, furthest: int) -> Ints:
        """Covered days from `furthest` to `nearest` days before each moment, both included."""
        return self.days_before(moments - nearest + 1) - self.days_before(moments - furthest)

    def days_before(self, moments: Ints) -> Ints:
        """Covered days since the start of the line; a difference of two counts the days between them."""
        latest = self._latest(moments)
        totals = np.cumsum(self.stop - self.start)
        days: Ints = totals[latest] - np.maximum(self.stop[latest] - moments, 0)
        return days

    def _latest(self, moments: Ints) -> Ints:
        return np.searchsorted(self.start, moments, side="right") - 1


def bits_at(moments: Ints, bits: Ints, start: Ints, stop: Ints) -> Ints:
    """For each moment, the union of the bits of the records whose span covers it."""
    edges, changes = [np.array([-1])], [np.array([0])]
    for bit in range(int(bits.max(initial=0)).bit_length()):
        holds = (bits >> bit) & 1 == 1
        spans = Spans.merging(start[holds], stop[holds])
        edges += [spans.start, spans.stop]
        changes += [np.full(len(spans.start), sign << bit) for sign in (1, -1)]
    edge = np.concatenate(edges)
    order = np.argsort(edge)
    state: Ints = np.cumsum(np.concatenate(changes)[order])
    return state[np.searchsorted(edge[order], moments, side="right") - 1]
