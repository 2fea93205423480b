"""What the network relies on: which inputs, in which direction, and how long before."""

from collections.abc import Mapping

import polars as pl
from matplotlib import colormaps
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from iatro.report.cells import MISSING, number
from iatro.report.claims.estimates import explained
from iatro.report.claims.panels import label_rows, panels
from iatro.report.claims.results import Results
from iatro.report.claims.wording import drug, spaced, title
from iatro.report.page import Page
from iatro.report.theme import BLUE, INK, LOWERS, MUTED, RAISES, SEQUENTIAL
from iatro.stats.odds_ratios import TOP_FEATURES

_WEAK_DIRECTION = 0.1
_DIRECTIONS = {
    1: (RAISES, "^", "More raises the score"),
    -1: (LOWERS, "v", "More lowers it"),
    0: (MUTED, "o", "No clear direction"),
}
_LEVELS = ("None or no", "Low", "Middle", "High or yes")
_FEATURES_WITH_LEVELS = 5
_READOUT_CAUTIONS = {
    "pooled": "The network blurs timing, and its events share one tilt: compare the panels, and read no "
    "delay from them.",
    "final": "This network favours the window’s two ends whatever the truth, so a rise at the far end means "
    "little.",
}


def add_importance(page: Page, results: Results) -> None:
    shown = pl.col("outcome").is_in(explained(results))
    features = results["shap_features"].filter(shown).sort("outcome", "rank")
    if features.is_empty():
        return
    labels = [
        drug(results.study, name) if kind == "drug" else spaced(name)
        for name, kind in features.select("feature", "kind").iter_rows()
    ]
    features = features.with_columns(label=pl.Series(labels))
    page.section("What the network relies on")
    page.paragraph(
        "SHAP values share out each test subject’s score among the inputs. They describe the network, not "
        "the drugs: a widely used drug ranks above a rare one with the same effect, and the ranking says "
        "little for an event whose AUC is near 0.5."
    )
    page.figure(
        "importance_by_feature",
        _by_feature(results.by_outcome(features.filter(pl.col("rank") <= TOP_FEATURES))),
        f"The {TOP_FEATURES} strongest inputs for each event",
        data=features,
    )
    _add_levels(page, results, features)
    months = results["shap_months"].filter(shown).sort("outcome", "months_before")
    page.figure(
        "importance_by_month",
        _by_month(results.by_outcome(months)),
        "Importance by month",
        "Bars: doses and time in hospital. Line: doses alone. Dotted: an even spread. "
        + _READOUT_CAUTIONS[results.study.models.readout],
        data=months,
    )
    _add_summary(page, results, results["shap_summary"].filter(shown).drop("subjects"))


def _by_feature(outcomes: Mapping[str, pl.DataFrame]) -> Figure:
    room = max(rows.height for rows in outcomes.values())
    clear = pl.col("direction").abs() >= _WEAK_DIRECTION
    with panels(outcomes, 0.6 + 0.15 * room, "Mean share of a subject’s SHAP values") as (drawing, plots):
        for axes, rows in plots:
            signs = rows.with_row_index().with_columns(
                sign=pl.when(clear).then(pl.col("direction").sign()).otherwise(0)
            )
            for sign, (colour, mark, _) in _DIRECTIONS.items():
                some = signs.filter(sign=sign)
                axes.barh(some["index"], some["importance"], 0.6, color=colour, alpha=0.35)
                axes.plot(some["importance"], some["index"], mark, color=colour, markersize=5)
            label_rows(axes, rows["label"].to_list(), room)
            _in_percent(axes.xaxis)
        keys = [Line2D([], [], color=c, marker=m, ls="", label=label) for c, m, label in _DIRECTIONS.values()]
        drawing.legend(handles=keys, loc="outside upper right", ncols=len(keys))
    return drawing


def _add_levels(page: Page, results: Results, features: pl.DataFrame) -> None:
    # Without their subjects, whose total would give back the size of a level that has no row.
    levels = results["shap_levels"].drop("subjects")
    levels = levels.join(features.select("outcome", "feature", "label", "rank"), on=("outcome", "feature"))
    levels = levels.sort("outcome", "rank", "position")
    if outcomes := results.by_outcome(levels.filter(pl.col("rank") <= _FEATURES_WITH_LEVELS)):
        page.figure(
            "importance_by_level",
            _by_level(outcomes),
            f"How the {_FEATURES_WITH_LEVELS} strongest inputs move the score at each level",
            "Users of a drug are split into thirds by dose. Marks are means, in place of a dot for each "
            "person; a level with few people has none.",
            data=levels,
        )


def _by_level(outcomes: Mapping[str, pl.DataFrame]) -> Figure:
    shades = colormaps[SEQUENTIAL]([0.0, 0.35, 0.65, 1.0])
    room = _FEATURES_WITH_LEVELS
    with panels(outcomes, 0.6 + 0.17 * room, "Signed share of a subject’s SHAP values") as (drawing, plots):
        for axes, levels in plots:
            rows = levels.with_columns(line=pl.col("feature").rle_id())
            axes.axvline(0, color=MUTED, linewidth=0.8)
            for position, (name, shade) in enumerate(zip(_LEVELS, shades, strict=True)):
                some = rows.filter(position=position)
                size = 3.5 + position
                axes.plot(some["share"], some["line"], "o", c=shade, mec=INK, mew=0.5, ms=size, label=name)
            label_rows(axes, rows.unique("line", maintain_order=True)["label"].to_list(), room)
            _in_percent(axes.xaxis)
            axes.grid(axis="y")
        drawing.legend(
            *plots[0][0].get_legend_handles_labels(), loc="outside upper right", ncols=len(_LEVELS)
        )
    return drawing


def _by_month(outcomes: Mapping[str, pl.DataFrame]) -> Figure:
    with panels(outcomes, 1.45, "Months back; 0 is the latest", share_y=True) as (drawing, plots):
        for axes, rows in plots:
            axes.bar(rows["months_before"], rows["importance"], color=BLUE, alpha=0.55)
            axes.plot(rows["months_before"], rows["drug_importance"].to_numpy(), color=INK, linewidth=1)
            axes.axhline(1 / rows.height, color=INK, linewidth=0.8, linestyle=":")
            axes.set_xlim(rows.height - 0.3, -0.7)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            _in_percent(axes.yaxis)
    return drawing


def _in_percent(axis: Axis) -> None:
    axis.set(major_formatter=PercentFormatter(1, 0), major_locator=MaxNLocator(4, steps=[1, 2, 5]))


def _add_summary(page: Page, results: Results, summary: pl.DataFrame) -> None:
    rows = [
        {
            "Event": title(row["outcome"]),
            "Latest months that hold half": row["months_to_half"],
            "Additivity gap": number(row["additivity_gap"], 4),
            "Relative gap": MISSING if row["relative_gap"] is None else f"{row['relative_gap']:.1%}",
        }
        for row in pl.concat(results.by_outcome(summary).values()).iter_rows(named=True)
    ]
    page.table(
        "explanation",
        pl.DataFrame(rows),
        "Timing, and the sampling error of the SHAP values",
        "Exact SHAP values add up to a score’s distance from the mean score. The gap is the mean amount by "
        f"which they miss it, here with {summary['draws'][0]:,} draws a subject; more draws shrink it. The "
        "relative gap is its share of the mean distance.",
        data=summary,
    )
