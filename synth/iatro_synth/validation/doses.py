"""The doses rebuilt from claims against those taken. A dose that falls short inflates its odds ratio."""

import polars as pl

from iatro.design.tensors import SUBJECT
from iatro_synth.validation.estimates import POPULATION


def dose_totals(rebuilt: pl.LazyFrame, taken: pl.LazyFrame, hospital: pl.LazyFrame) -> pl.DataFrame:
    """Month 0's doses added up over the subjects, with and without a hospital day in the last 90."""
    stays = hospital.select(*SUBJECT, recent_stay=pl.col("days_1_30") + pl.col("days_31_90") > 0)
    both = (
        doses.filter(months_before=0).select(*SUBJECT, "atc", pl.col("smoothed_mg_day").alias(name))
        for name, doses in (("claims", rebuilt), ("true", taken))
    )
    return (
        pl.concat(both, how="diagonal")
        .join(stays, on=SUBJECT)
        .group_by("recent_stay", "atc")
        .agg(pl.sum("claims", "true"))
        .sort("recent_stay", "atc")
        .collect()
    )


def dose_scores(totals: pl.DataFrame, effects: pl.DataFrame) -> pl.DataFrame:
    """The share of the true dose that the claims give back, as a mean over the planted drugs."""
    planted = totals.join(effects, on=[*POPULATION, "atc"], how="semi", maintain_order="left")
    claims, true, at_home = pl.col("claims"), pl.col("true"), ~pl.col("recent_stay")
    by_drug = planted.group_by(*POPULATION, "analysis", "atc", maintain_order=True).agg(
        dose_rebuilt=claims.sum() / true.sum(),
        dose_rebuilt_without_stay=claims.filter(at_home).sum() / true.filter(at_home).sum(),
    )
    return by_drug.drop("atc").group_by(*POPULATION, "analysis", maintain_order=True).mean()
