"""The models and their SHAP values against the truth. Each score has one row a population and analysis."""

import polars as pl

from iatro.stats.odds_ratios import TOP_FEATURES
from iatro_synth.validation.estimates import POPULATION

RUN = (*POPULATION, "analysis")

# Standard errors from 0 at which a two-sided test at 5% has a power of 80%.
_WELL_POWERED = 2.8
_IN_TOP = pl.col("rank") <= TOP_FEATURES


def planted_ranks(features: pl.DataFrame, effects: pl.DataFrame, estimates: pl.DataFrame) -> pl.DataFrame:
    """Each planted effect in each training. One that the network never saw has no `rank`."""
    pair = ["outcome", "atc"]
    power = estimates.filter(model="all", doses="claims").select(
        *RUN, *pair, well_powered=pl.col("truth").abs() / pl.col("standard_error") >= _WELL_POWERED
    )
    return (
        features.select(*RUN, "training")
        .unique(maintain_order=True)
        .join(effects.select(*POPULATION, *pair, "timing"), on=POPULATION, maintain_order="left_right")
        .join(
            features.rename({"feature": "atc"}),
            on=[*RUN, "training", *pair],
            how="left",
            maintain_order="left",
        )
        .join(power, on=[*RUN, *pair], how="left", maintain_order="left")
        .with_columns(pl.col("well_powered").fill_null(False), in_top=_IN_TOP.fill_null(False))
    )


def rank_scores(ranks: pl.DataFrame) -> pl.DataFrame:
    months = {
        f"{timing}_months_to_half": pl.col("months_to_half").filter("well_powered", timing=timing).mean()
        for timing in ranks["timing"].unique().sort()
    }
    return ranks.group_by(RUN, maintain_order=True).agg(
        well_powered=pl.sum("well_powered") / pl.col("training").n_unique(),
        well_powered_in_top_ten=pl.col("in_top").filter("well_powered").mean(),
        planted_in_top_ten=pl.mean("in_top"),
        **months,
    )


def timing_scores(ranks: pl.DataFrame) -> pl.DataFrame:
    """Of pairs of well-powered effects, the share where the acute needs fewer months; ties count half."""
    acute, cumulative = (ranks.filter("well_powered", timing=each) for each in ("acute", "cumulative"))
    order = (pl.col("months_to_half_right") - pl.col("months_to_half")).sign()
    pairs = acute.join(cumulative, on=[*RUN, "training"], maintain_order="left")
    return pairs.group_by(RUN, maintain_order=True).agg(timings_told_apart=(order.mean() + 1) / 2)


def stability_scores(features: pl.DataFrame) -> pl.DataFrame:
    """The share of an outcome's top ten that a training from another seed has in its own."""
    top = features.filter(_IN_TOP).select(*RUN, "outcome", "feature", "training")
    others = features.select(*RUN, "outcome", "feature", other="training", kept=_IN_TOP)
    pairs = top.join(others, on=[*RUN, "outcome", "feature"], maintain_order="left")
    return (
        pairs.filter(pl.col("training") != pl.col("other"))
        .group_by(RUN, maintain_order=True)
        .agg(top_ten_kept=pl.mean("kept"))
    )


def month_profiles(months: pl.DataFrame, effects: pl.DataFrame) -> pl.DataFrame:
    """Each month's share of the doses' importance, over the outcomes whose effects all have one `timing`."""
    timings = effects.unique([*POPULATION, "outcome", "timing"]).unique([*POPULATION, "outcome"], keep="none")
    return (
        months.join(timings, on=[*POPULATION, "outcome"], maintain_order="left")
        .group_by(*RUN, "timing", "months_before", maintain_order=True)
        .agg(share=pl.mean("drug_importance"))
    )


def month_scores(profiles: pl.DataFrame) -> pl.DataFrame:
    measures = {}
    for timing in profiles["timing"].unique().sort():
        share = pl.col("share").filter(timing=timing)
        measures[f"{timing}_largest_over_smallest"] = share.max() / share.min()
        measures[f"{timing}_oldest_month"] = share.last()
    return profiles.sort(*RUN, "months_before").group_by(RUN, maintain_order=True).agg(**measures)


def auc_scores(metrics: pl.DataFrame) -> pl.DataFrame:
    """Each model's mean over the outcomes, in the training that has them all."""
    first = metrics.filter(training=0).with_columns(model="auc_" + pl.col("model"))
    return first.pivot("model", index=RUN, values="auc", aggregate_function="mean")
