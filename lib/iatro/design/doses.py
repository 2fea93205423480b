"""Each member's daily dose of each substance, by calendar month."""

import numpy as np
import polars as pl

from iatro.design.purchases import find_purchases
from iatro.design.supply import Months, durations, whole_series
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
    death = ints(members, pl.col("death_date").cast(pl.Int64).fill_null(FOREVER))

    def table(block: slice) -> pl.DataFrame:
        doses = months.doses(series[block], day[block], purchases.mg[block], days[block])
        person, substance = np.divmod(doses.series, len(purchases.substances))
        month = first_days[doses.month]
        return pl.DataFrame(
            {
                "person_id": members["person_id"].gather(person),
                "atc": purchases.substances.gather(substance),
                "month": pl.Series(month, dtype=pl.Int32).cast(pl.Date),
                "mg_day": doses.mg_day,
                "smoothed_mg_day": doses.smoothed_mg_day,
            }
        ).filter(month <= death[person])

    return {"monthly_doses": pl.concat(map(table, whole_series(series)), rechunk=False)}


def _first_days(first: int, last: int) -> Ints:
    """Of the calendar months from the one before day `first` to the one after day `last`."""
    first_month, last_month = np.array([first, last], "datetime64[D]").astype("datetime64[M]")
    return np.arange(first_month - 1, last_month + 2).astype("datetime64[D]").astype(np.int64)
