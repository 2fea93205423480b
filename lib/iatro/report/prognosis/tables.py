"""The studies' tables as a reader sees them. The CSV beside each holds the plain numbers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from iatro.disclosure import MASK, spell
from iatro.report.cells import MISSING, interval, number
from iatro.report.prognosis.names import ANALYSES, METRICS, MODELS
from iatro.report.prognosis.panels import groups

ANALYSIS = pl.col("analysis").replace(ANALYSES).alias("Analysis")
MODEL = pl.col("model").replace(MODELS).alias("Model")


def estimate(metrics: pl.DataFrame, digits: int = 3, **which: object) -> str:
    """The value and interval of the one row that matches, if there is one."""
    return next(iter(_intervals(metrics.filter(**which), digits)), MISSING)


def digits_for(mean: float) -> int:
    return 0 if abs(mean) >= 100 else 1 if abs(mean) >= 10 else 2


def by_model(metrics: pl.DataFrame, headings: Mapping[Any, str], across: str = "metric") -> pl.DataFrame:
    """One row a model, and one column of estimates for each of these values of `across`."""
    rows = [
        (MODELS[model], *(estimate(own, 3, **{across: value}) for value in headings))
        for model, own in groups(metrics.filter(pl.col(across).is_in(list(headings))), "model")
    ]
    return pl.DataFrame(rows, ["Model", *headings.values()], orient="row")


def subgroups(table: pl.DataFrame) -> pl.DataFrame:
    shown = {metric: METRICS[metric] for metric in ("auc", "sensitivity", "specificity")}
    rows = [
        (
            name,
            spell(own["patients"][0]),
            spell(own["events"][0]),
            *(estimate(own, 2, metric=m) for m in shown),
        )
        for name, own in groups(table, "subgroup")
    ]
    return pl.DataFrame(rows, ["Subgroup", "Patients", "Events", *shown.values()], orient="row")


def criteria(table: pl.DataFrame) -> pl.DataFrame:
    headings = {"log_likelihood": "Log likelihood", "bic": "BIC", "waic": "WAIC", "p_waic": "WAIC penalty"}
    numbers = _rounded(table, {**headings, "log10_bayes_factor": "log₁₀ BF"}, 1)
    return table.select(MODEL, pl.col("parameters").alias("Parameters"), *numbers)


def operating(table: pl.DataFrame) -> pl.DataFrame:
    headings = {
        "threshold": "Threshold",
        "calibration_intercept": "Calibration intercept",
        "calibration_slope": "Calibration slope",
        "stack_weight": "Weight in stack",
    }
    return table.select(ANALYSIS, MODEL, *_rounded(table, headings, 2), Tuned=pl.col("chosen"))


def spread(table: pl.DataFrame) -> pl.DataFrame:
    headings = {"mean": "Mean AUC", "sd": "SD", "lowest": "Lowest", "highest": "Highest"}
    areas = table.filter(metric="auc")
    return areas.select(ANALYSIS, MODEL, *_rounded(areas, headings, 3))


def parts(table: pl.DataFrame) -> pl.DataFrame:
    counts = {"with_event": "With the outcome", "without_event": "Without"}
    spelt = (pl.Series(heading, map(spell, table[name])) for name, heading in counts.items())
    return table.select(ANALYSIS, pl.col("part").alias("Set"), *spelt)


def characteristics(table: pl.DataFrame, outcomes: tuple[str, str]) -> pl.DataFrame:
    def cell(kind: str, value: float | None, sd: float | None) -> str:
        if value is None:
            return MASK if kind == "count" else MISSING
        digits = digits_for(value)
        return number(value, 0) if kind == "count" else f"{number(value, digits)} ({number(sd, digits)})"

    shown = {"Characteristic": table.filter(event=1)["characteristic"].to_list()}
    for event, heading in zip((1, 0), outcomes, strict=True):
        shown[heading] = [
            cell(*row) for row in table.filter(event=event).select("kind", "value", "sd").rows()
        ]
    return pl.DataFrame(shown)


def beside_paper(metrics: pl.DataFrame, study: str) -> pl.DataFrame:
    """Each figure that the paper's text gives, as `published`, beside ours."""
    published = (
        pl.read_csv(Path(__file__).with_name("published.csv"))
        .filter(study=study)
        .unpivot(list(METRICS), index="model", variable_name="metric", value_name="published")
        .drop_nulls()
    )
    return published.join(metrics, ["model", "metric"], maintain_order="left").drop("analysis")


def paper_shown(table: pl.DataFrame) -> pl.DataFrame:
    ours = pl.Series("Here", _intervals(table, 3))
    return table.select(pl.col("metric").replace(METRICS).alias("Metric"), MODEL, ours, Paper="published")


def _intervals(table: pl.DataFrame, digits: int) -> list[str]:
    rows = table.select("value", "ci_low", "ci_high").rows()
    return [interval(value, low, high, digits) for value, low, high in rows]


def _rounded(table: pl.DataFrame, headings: Mapping[str, str], digits: int) -> list[pl.Series]:
    return [
        pl.Series(heading, [number(v, digits) for v in table[name]]) for name, heading in headings.items()
    ]
