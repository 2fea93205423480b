"""Pharmacy lines to purchases: the net mg of one substance that one person took home on one day."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from iatro.design.codes import listed
from iatro.design.timeline import Floats, Ints, ints, moment, numbered

DISPENSATION_COLUMNS = ["person_id", "date", "atc", "mg", "supply_days"]

_NANOGRAMS = 1e6  # in a mg; sums of whole numbers do not depend on the order of the rows
_LONGEST_SUPPLY = 36500


@dataclass(frozen=True)
class Purchases:
    """Sorted by series, then day. A series is one person's purchases of one substance."""

    moment: Ints  # on a timeline of series, numbered person x substances + substance
    mg: Floats
    supply_days: Ints  # 0 if unknown
    substances: pl.Series


def find_purchases(
    dispensations: pl.DataFrame, people: pl.DataFrame, atc: Sequence[str], except_atc: Sequence[str]
) -> Purchases:
    """The listed drugs' purchases. `people` holds each `person_id` with its number, `person`."""
    substances = dispensations.select(pl.col("atc").unique().sort()).filter(
        listed(pl.col("atc"), atc, except_atc)
    )
    lines = (
        dispensations.lazy()
        .join(numbered(substances).lazy().rename({"person": "substance"}), on="atc")
        .join(people.lazy().select("person_id", "person"), on="person_id")
        .with_columns(series=pl.col("person") * len(substances) + pl.col("substance"))
        .select(
            moment=moment("date", "series"),
            amount=(pl.col("mg") * _NANOGRAMS).round(),
            supply=pl.col("supply_days").fill_null(0).clip(0, _LONGEST_SUPPLY),
        )
        .collect()
    )
    moments = lines["moment"].to_numpy()
    order = np.argsort(moments)
    days = _net_by_day(
        moments[order], lines["amount"].to_numpy()[order], ints(lines, pl.col("supply"))[order]
    )
    return Purchases(*days, substances["atc"])


def _net_by_day(moments: Ints, amounts: Floats, supplies: Ints) -> tuple[Ints, Floats, Ints]:
    repeated = np.flatnonzero(moments[1:] == moments[:-1])
    shared = np.union1d(repeated, repeated + 1)
    lines = pl.DataFrame({"moment": moments[shared], "amount": amounts[shared], "supply": supplies[shared]})
    totals = _totals(lines)
    # Each shared day's total takes the place of its first line, and its other lines are emptied.
    first = np.searchsorted(moments, totals["moment"].to_numpy())
    amounts[shared] = 0
    amounts[first], supplies[first] = totals["amount"].to_numpy(), totals["supply"].to_numpy()
    kept = amounts > 0
    return moments[kept], amounts[kept] / _NANOGRAMS, supplies[kept]


def _totals(lines: pl.DataFrame) -> pl.DataFrame:
    """Days with several lines. The supply is the longest that was not cancelled."""
    # Each line was rounded by up to half a unit, so a total within that of zero is a cancellation.
    remains = pl.col("amount") > pl.col("lines") / 2
    return (
        lines.group_by("moment", "supply")
        .agg(pl.sum("amount"), lines=pl.len())
        .with_columns(supply=pl.col("supply") * remains)
        .group_by("moment")
        .agg(pl.sum("amount", "lines"), pl.max("supply"))
        .filter(remains)
        .sort("moment")
    )
