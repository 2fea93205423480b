"""The cap on wild doses: half a percent of them can turn an odds ratio of 1.30 into 1.09."""

import polars as pl

DOSE = pl.col("smoothed_mg_day")


def dose_caps(doses: pl.DataFrame, quantile: float) -> pl.DataFrame:
    """By substance, from rows of `exposure_windows`: its `cap`, and its users' `median` and capped `mean`."""
    # "lower", because interpolating between a rare drug's two highest doses would let the wild one in.
    cap = DOSE.quantile(quantile, "lower")
    users = doses.filter(DOSE > 0).select("atc", DOSE).sort("atc", DOSE)
    return users.group_by("atc", maintain_order=True).agg(
        cap=cap, median=DOSE.median(), mean=DOSE.clip(upper_bound=cap).mean()
    )


def capped(doses: pl.DataFrame, caps: pl.DataFrame) -> pl.DataFrame:
    """The rows of the substances in `caps`, with its columns, and no dose above its cap."""
    return doses.join(caps, on="atc").with_columns(DOSE.clip(upper_bound=pl.col("cap")))
