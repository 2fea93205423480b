"""The destabilisation study's own figures."""

from collections.abc import Mapping

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from iatro.report.prognosis.heatmap import heatmap, shading_key
from iatro.report.prognosis.names import ANALYSES
from iatro.report.prognosis.panels import groups, legend_below, name_rows, panels, swatches
from iatro.report.theme import BLUE, GREEN, LOWERS, MUTED, ORANGE, RAISES, VERMILION, figure

_STRONGEST = 15
_KINDS = {"mean": BLUE, "variability": GREEN, "trend": VERMILION, "baseline": ORANGE}
_GROUP_COLOURS = {"destabilised": RAISES, "stable": LOWERS}


def courses(table: pl.DataFrame, titrated_by: int | None) -> Figure:
    with figure(1 + 0.42 * table["feature"].n_unique()) as drawing:
        for axes, (group, rows) in zip(drawing.subplots(2), groups(table, "group"), strict=True):
            heatmap(axes, rows, pl.col("visit"))
            axes.set_title(group.capitalize())
            if titrated_by is not None:
                axes.axvline(titrated_by - 0.5, color=ORANGE, ls="--")
        axes.set_xlabel("Visit")
        shading_key(drawing)
    return drawing


def importance(table: pl.DataFrame) -> Figure:
    with figure(4.0) as drawing:
        for axes, rows in panels(drawing, table):
            top = rows.head(_STRONGEST)
            axes.barh(range(top.height), top["importance"], color=[_KINDS[kind] for kind in top["domain"]])
            name_rows(axes, top["feature"])
            axes.set_xlabel("Mean |SHAP|, log odds")
        legend_below(drawing, swatches({kind.capitalize(): colour for kind, colour in _KINDS.items()}))
    return drawing


def over_time(saliency: pl.DataFrame, prefixes: pl.DataFrame, thresholds: Mapping[str, float]) -> Figure:
    with figure(5.4) as drawing:
        for (above, below), (analysis, threshold) in zip(
            drawing.subplots(2, 2).T, thresholds.items(), strict=True
        ):
            above.set_title(ANALYSES[analysis])
            _means(above, saliency.filter(analysis=analysis))
            above.set(ylabel="Saliency", ylim=(0, None))
            risks = prefixes.filter(analysis=analysis)
            _means(below, risks.filter(pl.col("example").is_null()))
            for (group, _), one in risks.drop_nulls("example").group_by(
                "group", "example", maintain_order=True
            ):
                below.plot(
                    one["visit"], one["mean"].to_numpy(), color=_GROUP_COLOURS[group], lw=0.8, alpha=0.7
                )
            below.axhline(threshold, color=MUTED, ls="--", lw=1, label="Threshold")
            below.set_ylabel("Predicted risk")
        legend_below(drawing)
    return drawing


def _means(axes: Axes, table: pl.DataFrame) -> None:
    for group, rows in groups(table, "group"):
        label = f"{group.capitalize()}, mean"
        axes.plot(
            rows["visit"], rows["mean"].to_numpy(), "o-", color=_GROUP_COLOURS[group], lw=2, label=label
        )
    axes.set_xlabel("Visit")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
