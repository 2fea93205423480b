"""How long each purchase lasts, and the dose that it gives in each month. Doses and windows both use this."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from iatro.design.purchases import Purchases
from iatro.design.timeline import STRIDE, Floats, Ints, ranges
from iatro.settings.design import Doses

_LAST_INTERVALS = 3
BLOCK = 1 << 15  # purchases worked on at a time, so that the arrays stay in the processor's cache


class Durations(NamedTuple):
    days: Ints
    days_if_last: Ints  # had the next purchase not come; depends only on earlier ones


class MonthlyDoses(NamedTuple):
    series: Ints
    month: Ints
    mg_day: Floats
    smoothed_mg_day: Floats


def durations(purchases: Purchases, rules: Doses) -> Durations:
    blocks = [
        _durations(purchases.moment[block], purchases.supply_days[block], rules)
        for block in whole_series(purchases.moment // STRIDE)
    ]
    return Durations(*map(np.concatenate, zip(*blocks, strict=True)))


def _durations(moments: Ints, supply_days: Ints, rules: Doses) -> Durations:
    to_next = np.diff(moments, append=np.iinfo(np.int64).max)
    continues = to_next <= rules.max_gap_days  # never across series, which lie millennia apart
    place = np.arange(len(moments))
    episode_start = np.maximum.accumulate(np.where(np.roll(continues, 1), 0, place))
    intervals = np.minimum(place - episode_start, _LAST_INTERVALS)
    mean_rounded_up = -((moments[place - intervals] - moments) // np.maximum(intervals, 1))
    estimated = np.where(intervals > 0, np.maximum(mean_rounded_up, rules.min_last_days), rules.lone_days)
    if_last = np.where(supply_days > 0, supply_days, estimated)
    return Durations(np.where(continues, to_next, if_last), if_last)


def whole_series(series: Ints) -> Iterator[slice]:
    """Slices of about BLOCK rows that split no series; one empty slice if there are no rows."""
    cuts = np.unique(np.searchsorted(series, series[BLOCK::BLOCK]))
    return (slice(first, stop) for first, stop in pairwise([0, *cuts.tolist(), len(series)]))


class Months:
    """Consecutive months: month m runs from day `edges[m]` to the day before `edges[m + 1]`."""

    def __init__(self, edges: Ints) -> None:
        self._edges = edges
        self._month_of_day = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
        self._lengths = np.concatenate([[1], np.diff(edges), [1]])  # with a spare month at either end

    def doses(self, series: Ints, day: Ints, mg: Floats, days: Ints) -> MonthlyDoses:
        """Spread purchases, sorted by series and day, over these months; what falls outside is left out.

        There is a row for each month of use and for its neighbours, which may be the spare months -1 and n.
        """
        start, stop = np.maximum(day, self._edges[0]), np.minimum(day + days, self._edges[-1])
        inside = start < stop
        series, start, stop, mg_day = series[inside], start[inside], stop[inside], (mg / days)[inside]
        first = self._month_of_day[start - self._edges[0]]
        counts = self._month_of_day[stop - 1 - self._edges[0]] - first + 1
        row, row_series, row_month = self._rows(series, first, counts)

        # One piece for each month that a purchase touches.
        owner = np.repeat(np.arange(len(first)), counts)
        month = ranges(first, counts)
        overlap = np.minimum(stop[owner], self._edges[month + 1]) - np.maximum(
            start[owner], self._edges[month]
        )
        total = np.bincount((row - first)[owner] + month, mg_day[owner] * overlap, minlength=len(row_month))

        dose = total / self._lengths[row_month + 1]
        beside = np.pad(dose, 1)
        return MonthlyDoses(row_series, row_month, dose, (beside[:-2] + 4 * dose + beside[2:]) / 6)

    def _rows(self, series: Ints, first: Ints, counts: Ints) -> tuple[Ints, Ints, Ints]:
        """Each purchase's first row, and each row's series and month. Long gaps in use take no rows."""
        origin = series * len(self._lengths) + 1
        reached = np.maximum.accumulate(np.append(-1, origin + first + counts))
        added_from = np.maximum(origin + first - 1, reached[:-1] + 1)
        added = reached[1:] - added_from + 1
        row = np.cumsum(added) - added + (origin + first - added_from)
        return row, np.repeat(series, added), ranges(added_from - origin, added)
