"""The non-response study's own figures."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import ScaledTranslation

from iatro.prognosis.settings import NonResponse
from iatro.report.prognosis.heatmap import heatmap, shading_key
from iatro.report.prognosis.panels import groups, legend_below, name_rows, panels, swatches
from iatro.report.theme import FAINT, INK, LOWERS, MUTED, PALETTE, RAISES, figure

_STRONGEST = 12


def domain_colours(settings: NonResponse) -> dict[str, str]:
    domains = dict.fromkeys(column.domain for column in settings.columns.values())
    return dict(zip(domains, cycle((MUTED, *PALETTE))))


def signed_shap(table: pl.DataFrame, by: str, colours: dict[str, str]) -> Figure:
    with figure(3.8) as drawing:
        for axes, rows in panels(drawing, table, by, sharex=True):
            top = rows.head(_STRONGEST)
            places, signs = range(top.height), [RAISES if mean > 0 else LOWERS for mean in top["signed_mean"]]
            axes.use_sticky_edges = False
            axes.barh(places, 2 * top["importance"], left=-top["importance"], color=FAINT)
            axes.barh(places, top["signed_mean"], color=signs)
            axes.axvline(0, color=MUTED, lw=0.7)
            axes.set_xlabel("SHAP, log odds")
            name_rows(axes, top["feature"])
            axes.grid(visible=False)
            _mark_domains(axes, [colours[domain] for domain in top["domain"]])
        legend_below(drawing, swatches(colours))
    return drawing


def radar(table: pl.DataFrame) -> Figure:
    domains = table["domain"].unique().sort()
    angles = np.linspace(0, 2 * np.pi, len(domains), endpoint=False)
    with figure(4.0, 5.6) as drawing:
        axes = drawing.add_subplot(projection="polar", theta_offset=np.pi / 2, theta_direction=-1)
        for subtype, rows in groups(table, "subtype"):
            shares = rows.sort("domain")["normalised"].to_list()
            (outline,) = axes.plot([*angles, 0], [*shares, shares[0]], "o-", label=subtype)
            axes.fill(angles, shares, color=outline.get_color(), alpha=0.1)
        axes.set_xticks(angles, [domain.replace(" ", "\n") for domain in domains])
        axes.set(ylim=(0, 1.05), yticks=[0.25, 0.5, 0.75, 1])
        axes.tick_params(axis="x", pad=24)
        axes.tick_params(axis="y", labelsize=7, labelcolor=MUTED)
        legend_below(drawing)
    return drawing


def reductions(table: pl.DataFrame, thresholds: Mapping[str, float]) -> Figure:
    with figure(3.8) as drawing:
        for axes, rows in panels(drawing, table, sharey=True):
            threshold = thresholds[rows["analysis"][0]]
            if "event" in rows.columns:
                _patients(axes, rows, threshold)
            else:
                axes.errorbar(rows["risk"], rows["reduction"], rows["reduction_sd"], fmt="o", color=INK)
            axes.axvline(threshold, color=MUTED, ls="--", lw=1)
            axes.axhline(0.5, color=MUTED, ls="--", lw=1)
            axes.set(xlabel="Predicted risk of non-response", ylabel="Fall in MADRS by week 8", xlim=(0, 1))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.margins(y=0.14)
    return drawing


def _patients(axes: Axes, rows: pl.DataFrame, threshold: float) -> None:
    quadrants = {
        (0, 0): "True responders",
        (0, 1): "False alarms",
        (1, 0): "Missed",
        (1, 1): "True non-responders",
    }
    for (event, flagged), name in quadrants.items():
        own = rows.filter((pl.col("risk") >= threshold) == bool(flagged), event=event)
        marker = "o" if event == flagged else "x"
        axes.plot(own["risk"], own["reduction"], marker, color=RAISES if event else LOWERS, alpha=0.75)
        corner, side = (0.99 if flagged else 0.01, 0.02 if event else 0.95), "right" if flagged else "left"
        axes.annotate(f"{name}: {own.height}", corner, xycoords="axes fraction", ha=side, size=7.5)


def phenotypes(table: pl.DataFrame, colours: dict[str, str]) -> Figure:
    features = table.unique("feature", maintain_order=True)
    with figure(1 + 0.22 * features.height) as drawing:
        axes = drawing.subplots()
        heatmap(axes, table, pl.format("{}\n{}", "subtype", "response"))
        shading_key(drawing)
        axes.tick_params(labeltop=True, labelbottom=False)
        for edge in np.flatnonzero(features["domain"] != features["domain"].shift(fill_value="")):
            axes.axhline(edge - 0.5, color="white", lw=4)
        _mark_domains(axes, [colours[domain] for domain in features["domain"]])
        legend_below(drawing, swatches({d: colours[d] for d in features["domain"]}))
    return drawing


def _mark_domains(axes: Axes, colours: list[str]) -> None:
    """A square between each row's name and the panel."""
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", pad=14)
    edge = axes.get_yaxis_transform() + ScaledTranslation(-0.1, 0, axes.figure.dpi_scale_trans)
    axes.scatter(
        [0] * len(colours), range(len(colours)), 28, colours, marker="s", transform=edge, clip_on=False
    )
