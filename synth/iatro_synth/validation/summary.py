"""Each measure's mean over the populations, with its Monte Carlo error, against the goals."""

from collections.abc import Collection, Iterator, Mapping

import polars as pl

from iatro_synth.validation import networks
from iatro_synth.validation.doses import dose_scores
from iatro_synth.validation.estimates import (
    FIT,
    POPULATION,
    by_effect,
    estimate_scores,
    false_findings,
    survivor_scores,
    with_truth,
)
from iatro_synth.validation.plan import Analysis

_GOALS = pl.DataFrame(
    [
        ("all", "true", "acute_coverage", 0.92, 1),
        ("all", "claims", "false_share", 0.05, -1),
        ("network", "claims", "well_powered_in_top_ten", 0.8, 1),
    ],
    schema=["model", "doses", "measure", "goal", "better"],
    orient="row",
)
# A goal is missed if the mean falls short of it by more than this many Monte Carlo errors.
_ERRORS = 2


def summary_tables(
    saved: Mapping[str, pl.DataFrame], analyses: Mapping[str, Analysis]
) -> dict[str, pl.DataFrame]:
    """`saved` is what `Saved.read` gives."""
    judged = [name for name, each in analyses.items() if each.judged]
    estimates = with_truth(saved["odds_ratios"], saved["effects"])
    ranks = networks.planted_ranks(saved["shap_features"], saved["effects"], estimates)
    profiles = networks.month_profiles(saved["shap_months"], saved["effects"])
    of_networks = (
        networks.rank_scores(ranks),
        networks.stability_scores(saved["shap_features"]),
        networks.timing_scores(ranks),
        networks.month_scores(profiles),
        networks.auc_scores(saved["metrics"]),
    )
    labelled = (each.with_columns(model=pl.lit("network"), doses=pl.lit("claims")) for each in of_networks)
    rebuilt = dose_scores(saved["dose_totals"], saved["effects"])
    of_fits = (
        estimate_scores(estimates),
        survivor_scores(estimates, {name: each.checked_by for name, each in analyses.items()}),
        rebuilt.with_columns(model=pl.lit("all"), doses=pl.lit("claims")),
    )
    scores = pl.concat(map(_stacked, (*of_fits, *labelled)))
    return {
        "summary": judge(_averaged(scores, "value", *FIT, "measure"), judged),
        "scores": scores,
        "effects": by_effect(estimates),
        "false_findings": false_findings(estimates),
        "ranks": ranks,
        "months": _averaged(profiles, "share", "analysis", "timing", "months_before"),
    }


def _stacked(scores: pl.DataFrame) -> pl.DataFrame:
    rows = scores.unpivot(index=[*POPULATION, *FIT], variable_name="measure")
    return rows.with_columns(pl.col("value").cast(pl.Float64).fill_nan(None)).drop_nulls("value")


def _averaged(rows: pl.DataFrame, value: str, *by: str) -> pl.DataFrame:
    """Populations are independent, and the estimates within one are not, so the error is over populations."""
    return rows.group_by("experiment", *by, maintain_order=True).agg(
        mean=pl.mean(value), error=pl.std(value) / pl.len().sqrt(), populations=pl.len()
    )


def judge(means: pl.DataFrame, judged: Collection[str]) -> pl.DataFrame:
    goals = _GOALS.join(pl.DataFrame({"analysis": list(judged)}, {"analysis": pl.String}), how="cross")
    shortfall = (pl.col("goal") - pl.col("mean")) * pl.col("better")
    verdict = (
        pl.when(shortfall <= 0)
        .then(pl.lit("met"))
        .when(shortfall <= _ERRORS * pl.col("error"))
        .then(pl.lit("within error"))
        .when(shortfall > 0)
        .then(pl.lit("missed"))
    )
    rows = means.join(goals, on=[*FIT, "measure"], how="left", maintain_order="left")
    return rows.with_columns(verdict=verdict).drop("better")


def as_text(summary: pl.DataFrame) -> str:
    if summary.is_empty():
        return "Nothing could be scored: the populations are too small for any estimate."
    lines = [
        "Each figure is a mean over populations +- its Monte Carlo standard error,",
        "on the doses rebuilt from `claims` or on the `true` ones.",
    ]
    for (experiment,), of_experiment in summary.group_by("experiment", maintain_order=True):
        for (analysis,), rows in of_experiment.group_by("analysis", maintain_order=True):
            lines += [
                "",
                f"{experiment}, {analysis}: populations: {rows['populations'].max()!s}",
                *_lines(rows),
            ]
    return "\n".join(lines)


def _lines(rows: pl.DataFrame) -> Iterator[str]:
    for (model, measure), own in rows.sort("model", maintain_order=True).group_by(
        "model", "measure", maintain_order=True
    ):
        cells = []
        for row in own.iter_rows(named=True):
            error = "" if row["error"] is None else f" +- {row['error']:.3f}"
            goal = "" if row["goal"] is None else f" (goal {row['goal']}: {row['verdict']})"
            cells.append(f"{row['doses']} {row['mean']:6.3f}{error}{goal}")
        yield f"  {model:8}{measure:34}{'   '.join(cells)}"
