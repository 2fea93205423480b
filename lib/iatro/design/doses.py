"""Each member's daily dose of each substance, by calendar month."""

import numpy as np
import polars as pl

from iatro.design.purchases import find_purchases
from iatro.design.supply import MonthlyDoses, Months, durations, whole_series
from iatro.design.timeline import EPOCH, FOREVER, STRIDE, Ints, ints, numbered
from iatro.settings.design import DesignSettings
from iatro_schemas.design import MONTHLY_DOSES


def monthly_doses(
    cohort: pl.DataFrame, persons: pl.DataFrame, dispensations: pl.DataFrame, settings: DesignSettings
) -> dict[str, pl.DataFrame]:
    members = numbered(cohort.join(persons, on="person_id", how="left"))
    purchases = find_purchases(dispensations, members, settings.drugs.atc, settings.drugs.except_atc)
    if not len(purchases.mg):
        return {"monthly_doses": MONTHLY_DOSES.empty()}
    series, day = purchases.moment // STRIDE, purchases.moment % STRIDE - EPOCH
    days = durations(purchases, settings.doses).days
    first_days = _first_days(int(day.min()), int((day + days).max()))
    months = Months(first_days)
    blocks = [months.doses(series[b], day[b], purchases.mg[b], days[b]) for b in whole_series(series)]
    doses = MonthlyDoses(*map(np.concatenate, zip(*blocks, strict=True)))
    person, month = doses.series // len(purchases.substances), first_days[doses.month]
    columns = {
        "person_id": members["person_id"].rechunk().gather(person),
        "atc": purchases.substances.gather(doses.series - person * len(purchases.substances)),
        "month": pl.Series(month.astype(np.int32)).cast(pl.Date),
        "mg_day": doses.mg_day,
        "smoothed_mg_day": doses.smoothed_mg_day,
    }
    death = ints(members, pl.col("death_date").cast(pl.Int64).fill_null(FOREVER))
    return {"monthly_doses": pl.DataFrame(columns).filter(month <= death[person])}


def _first_days(first: int, last: int) -> Ints:
    """Of the calendar months from the one before day `first` to the one after day `last`."""
    first_month, last_month = np.array([first, last], "datetime64[D]").astype("datetime64[M]")
    return np.arange(first_month - 1, last_month + 2).astype("datetime64[D]").astype(np.int64)
