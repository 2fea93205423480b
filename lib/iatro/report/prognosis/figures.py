"""The figures that both studies have."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from iatro.models.stacking import ENSEMBLE
from iatro.prognosis.scoring import TREAT_ALL
from iatro.report.cells import number
from iatro.report.prognosis.names import ANALYSES, MODELS, colour, line
from iatro.report.prognosis.panels import groups, legend_below, name_rows, panels
from iatro.report.theme import MUTED, figure

_UNIT = (-0.01, 1.01)


def calibration(curves: pl.DataFrame, *, binned: bool) -> Figure:
    with figure(4.1) as drawing:
        for axes, rows in panels(drawing, curves):
            axes.axline((0, 0), slope=1, color=MUTED, ls=":", lw=1)
            for model, curve in groups(rows, "model"):
                marker = "o" if binned else ""
                axes.plot(
                    curve["predicted"], curve["observed"], marker=marker, label=MODELS[model], **line(model)
                )
            limits = -0.01, min(np.nanmax(rows.select("predicted", "observed").to_numpy()) + 0.05, 1.01)
            axes.set(xlabel="Predicted risk", ylabel="Observed share", xlim=limits, ylim=limits)
        legend_below(drawing)
    return drawing


def decision(curves: pl.DataFrame) -> Figure:
    with figure(3.6) as drawing:
        for axes, rows in panels(drawing, curves):
            for model, curve in groups(rows, "model"):
                axes.plot(curve["threshold"], curve["net_benefit"], label=MODELS[model], **line(model))
            axes.axhline(0, color=MUTED, lw=0.8, label="Treat none")
            top = 1.15 * max(rows.filter(model=TREAT_ALL)["net_benefit"][0], 0.02)
            axes.set(xlabel="Threshold probability", ylabel="Net benefit", ylim=(-top / 6, top))
        legend_below(drawing)
    return drawing


def roc(curves: pl.DataFrame, metrics: pl.DataFrame) -> Figure:
    with figure(4.1) as drawing:
        for axes, rows in panels(drawing, curves):
            axes.axline((0, 0), slope=1, color=MUTED, ls=":", lw=1)
            for model, curve in groups(rows, "model"):
                area = metrics.filter(analysis=rows["analysis"][0], model=model, metric="auc")["value"].item()
                rates, shade = curve["false_positive_rate"], 0.16 if model == ENSEMBLE else 0.05
                axes.fill_between(rates, curve["low"], curve["high"], color=colour(model), alpha=shade, lw=0)
                label = f"{MODELS[model]} {number(area, 3)}"
                axes.plot([0, *rates], [0, *curve["value"]], label=label, **line(model))
            axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=_UNIT, ylim=_UNIT)
            axes.legend(loc="lower right", title="AUC", markerfirst=False, alignment="right")
    return drawing


def criteria(table: pl.DataFrame) -> Figure:
    """Parameter counts span five orders of magnitude, so BIC and the Bayes factor need log scales."""
    scales = {
        "bic": ("BIC", "log"),
        "waic": ("WAIC", "linear"),
        "log10_bayes_factor": ("log₁₀ Bayes factor", "symlog"),
    }
    shown = {name: scale for name, scale in scales.items() if table[name].count()}
    with figure(4.6) as drawing:
        for part, (analysis, rows) in zip(
            drawing.subfigures(2, squeeze=False).flat, groups(table, "analysis"), strict=True
        ):
            part.suptitle(ANALYSES[analysis], x=0.005, ha="left", size=9.5, weight="bold")
            for axes, (name, (label, scale)) in zip(
                part.subplots(1, len(shown), sharey=True), shown.items(), strict=True
            ):
                bars = axes.barh(range(rows.height), rows[name], color=list(map(colour, rows["model"])))
                axes.bar_label(bars, [number(value, 0) for value in rows[name]], padding=2, size=7)
                axes.set(xlabel=label, xscale=scale)
                axes.margins(x=0.4)
                axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
                axes.tick_params(axis="x", which="both", bottom=False, labelbottom=False)
                name_rows(axes, [MODELS[model] for model in rows["model"]])
                axes.grid(visible=False)
    return drawing


def spread(seeds: pl.DataFrame) -> Figure:
    with figure(2.8) as drawing:
        for axes, rows in panels(drawing, seeds, sharex=True, sharey=True):
            by_model = groups(rows, "model")
            for place, (model, runs) in enumerate(by_model):
                axes.plot(runs["value"], [place] * runs.height, "o", color=colour(model), alpha=0.55)
                axes.plot(
                    runs.select(pl.mean("value")).item(), place, "|", color=colour(model), ms=13, mew=1.6
                )
            name_rows(axes, [MODELS[model] for model, _ in by_model])
            axes.set_xlabel("Test AUC")
    return drawing
