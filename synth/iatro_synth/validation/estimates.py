"""The odds ratios against the planted ones."""

from collections.abc import Mapping

import polars as pl

from iatro.settings.design import ANY
from iatro.stats.odds_ratios import IS_FINDING
from iatro.stats.verdicts import SURVIVED, verdict

POPULATION = ("experiment", "seed")
FIT = ("analysis", "model", "doses")

_PLANTED = pl.col("timing").is_not_null()
_COVERED = pl.col("truth").exp().is_between("ci_low", "ci_high")
_BIAS = pl.col("log_odds_ratio") / pl.col("truth") - 1
_FALSE = IS_FINDING & pl.col("harmless")
_RAISES = pl.col("log_odds_ratio") > 0


def with_truth(odds_ratios: pl.DataFrame, effects: pl.DataFrame) -> pl.DataFrame:
    """The rows that have an estimate, with its `truth`: the planted log odds ratio for the row's own unit.

    For `any`, a drug is `harmless` if it causes none of the outcomes. No odds ratio is planted there.
    """
    planted = effects.filter(pl.col("odds_ratio") != 1).select(
        *POPULATION, "outcome", "atc", "timing", per_mg=pl.col("odds_ratio").log() / pl.col("unit_mg_day")
    )
    causes = planted.select(*POPULATION, "atc", outcome=pl.lit(ANY), pooled=True).unique()
    pair = [*POPULATION, "outcome", "atc"]
    return (
        odds_ratios.drop_nulls("ci_low")
        .join(planted, on=pair, how="left", maintain_order="left")
        .join(causes, on=pair, how="left", maintain_order="left")
        .with_columns(
            truth=pl.col("per_mg") * pl.col("unit_mg_day"), harmless=~_PLANTED & pl.col("pooled").is_null()
        )
    )


def estimate_scores(estimates: pl.DataFrame) -> pl.DataFrame:
    """One row for each population's fit, and one column a measure."""
    by_timing = {}
    for timing in estimates["timing"].drop_nulls().unique().sort():
        own = pl.col("timing") == timing
        # Weighted by the truth's size, or the noise of one weak effect would swamp the rest.
        weight = pl.col("truth").abs().filter(own)
        by_timing[f"{timing}_bias"] = (_BIAS.filter(own) * weight).sum() / weight.sum()
        by_timing[f"{timing}_coverage"] = _COVERED.filter(own).mean()
    harmless_p = pl.col("p_value").filter("harmless")
    return estimates.group_by(*POPULATION, *FIT, maintain_order=True).agg(
        **by_timing,
        planted_estimated=_PLANTED.sum(),
        planted_found=(_PLANTED & IS_FINDING).sum(),
        false_findings=_FALSE.sum(),
        # With no finding, none is false: the mean of this is the false discovery rate.
        false_share=_FALSE.sum() / IS_FINDING.sum().clip(1),
        false_harm_share=(_FALSE & _RAISES).sum() / (IS_FINDING & _RAISES).sum().clip(1),
        harmless_significant=(harmless_p < 0.05).mean(),
    )


def survivor_scores(estimates: pl.DataFrame, checked_by: Mapping[str, str | None]) -> pl.DataFrame:
    """The findings that survive their analysis's check, by the report's own rule."""
    same = [*POPULATION, "model", "doses"]
    checks = estimates.select(*same, "outcome", "atc", "ci_low", "ci_high", check="analysis")
    kept = IS_FINDING & (verdict(is_negative_control=pl.lit(False)) == SURVIVED)
    return (
        estimates.drop("ci_low", "ci_high")
        .with_columns(
            check=pl.col("analysis").replace_strict(checked_by, default=None, return_dtype=pl.String),
            main_odds_ratio=pl.col("log_odds_ratio").exp(),
        )
        .join(checks, on=[*same, "check"], how="semi", maintain_order="left")
        .join(checks, on=[*same, "check", "outcome", "atc"], how="left", maintain_order="left")
        .group_by(*POPULATION, *FIT, maintain_order=True)
        .agg(
            survivors_planted=(kept & _PLANTED).sum(),
            survivors_false_share=(kept & pl.col("harmless")).sum() / kept.sum().clip(1),
        )
    )


def by_effect(estimates: pl.DataFrame) -> pl.DataFrame:
    """Each planted effect over the populations, for the study's dose unit."""
    return (
        estimates.filter(_PLANTED)
        .group_by("experiment", *FIT, "outcome", "atc", "timing", maintain_order=True)
        .agg(
            populations=pl.len(),
            sets=pl.mean("sets"),
            true_odds_ratio=pl.mean("truth").exp(),
            odds_ratio=pl.mean("log_odds_ratio").exp(),
            bias=_BIAS.mean(),
            bias_error=_BIAS.std() / pl.len().sqrt(),
            coverage=_COVERED.mean(),
            found=IS_FINDING.mean(),
        )
    )


def false_findings(estimates: pl.DataFrame) -> pl.DataFrame:
    """Each harmless pair that was ever a finding. One that recurs is a bias, not chance."""
    return (
        estimates.filter("harmless")
        .group_by("experiment", *FIT, "outcome", "atc")
        .agg(populations=pl.len(), findings=IS_FINDING.sum(), odds_ratio=pl.mean("log_odds_ratio").exp())
        .filter(pl.col("findings") > 0)
        .sort("experiment", *FIT, -pl.col("findings").cast(pl.Int64), "outcome", "atc")
    )
