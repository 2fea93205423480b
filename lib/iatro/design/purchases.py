"""Pharmacy lines to purchases: the net mg of one substance that one person took home on one day."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from iatro.design.codes import listed
from iatro.design.timeline import EPOCH, STRIDE, Floats, Ints, moment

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
    substance = pl.col("atc").cast(pl.Enum(substances["atc"]), strict=False).to_physical()
    lines = (
        dispensations.lazy()
        .select("person_id", "date", "mg", "supply_days", substance=substance)
        .drop_nulls("substance")
        .join(people.lazy().select("person_id", "person"), on="person_id")
        .with_columns(series=pl.col("person") * len(substances) + pl.col("substance"))
        .select(
            moment=moment("date", "series"),
            amount=(pl.col("mg") * _NANOGRAMS).round(),
            supply=pl.col("supply_days").fill_null(0).clip(0, _LONGEST_SUPPLY),
        )
        .collect(engine="in-memory")
    )
    order = lines["moment"].arg_sort().to_numpy()
    moments, amounts, supplies = (column.to_numpy().take(order) for column in lines)
    return Purchases(*_net_by_day(moments, amounts, supplies), substances["atc"])


def purchase_days(
    dispensations: pl.DataFrame, people: pl.DataFrame, atc: Sequence[str], except_atc: Sequence[str]
) -> pl.DataFrame:
    """Each `person` and `date` on which any of the listed drugs was bought, in order."""
    purchases = find_purchases(dispensations, people, atc, except_atc)
    person = purchases.moment // STRIDE // max(len(purchases.substances), 1)
    days = pl.DataFrame({"person": person, "date": purchases.moment % STRIDE - EPOCH})
    return days.unique().sort("person", "date").cast({"date": pl.Date})


def _net_by_day(moments: Ints, amounts: Floats, supplies: Ints) -> tuple[Ints, Floats, Ints]:
    repeated = moments[1:] == moments[:-1]
    shared = np.flatnonzero(np.append(repeated, False) | np.append(False, repeated))
    lines = {"moment": moments[shared], "amount": amounts[shared], "supply": supplies[shared], "row": shared}
    totals = _totals(pl.DataFrame(lines))
    # Each shared day's total takes the place of its first line, and its other lines are emptied.
    first = totals["row"].to_numpy()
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
        .agg(pl.sum("amount"), pl.min("row"), lines=pl.len())
        .with_columns(supply=pl.col("supply") * remains)
        .group_by("moment")
        .agg(pl.sum("amount", "lines"), pl.min("row"), pl.max("supply"))
        .filter(remains)
    )
