"""Forest plots of odds ratios."""

from collections.abc import Mapping

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from iatro.report.claims.estimates import IS_FINDING
from iatro.report.claims.panels import label_rows, panels
from iatro.report.claims.wording import clipped, dose, odds_ratio, title
from iatro.report.theme import FAINT, LOWERS, MUTED, RAISES, figure, plain_log_ticks

_WIDEST = 20.0
_MARGIN = 1.15
_ROW_INCHES = 0.25


def findings_forest(outcomes: Mapping[str, pl.DataFrame]) -> Figure:
    """One line an estimate, grouped by outcome, with its figures beside it."""
    rows = pl.concat(outcomes.values())
    with figure(0.75 + _ROW_INCHES * rows.height) as drawing:
        names, axes, values = drawing.subplots(1, 3, sharey=True, width_ratios=(4.5, 3.1, 1.3))
        _plot(axes, rows, _limits(rows, _WIDEST))
        axes.set(ylim=(rows.height - 0.5, -0.5), yticks=[], xlabel="Odds ratio for each unit of daily dose")
        axes.spines["left"].set_visible(False)
        for side in (names, values):
            side.set_axis_off()
        for line, row in enumerate(rows.with_columns(first=pl.col("outcome").is_first_distinct()).to_dicts()):
            if row["first"]:
                names.text(0, line, clipped(title(row["outcome"])), va="center", weight="bold")
                rule = {"color": FAINT, "linewidth": 0.8, "zorder": 0, "clip_on": False, "in_layout": False}
                names.axhline(line - 0.5, 0, 1.05, **rule)
                axes.axhline(line - 0.5, **rule)
                values.axhline(line - 0.5, -0.15, 1, **rule)
            names.text(0.5, line, clipped(row["drug"], 20), va="center")
            names.text(1, line, dose(row["unit_mg_day"]), va="center", ha="right", color=MUTED)
            values.text(1, line, odds_ratio(row), va="center", ha="right")
    return drawing


def panel_forest(outcomes: Mapping[str, pl.DataFrame]) -> Figure:
    room = max(rows.height for rows in outcomes.values())
    limits = _limits(pl.concat(outcomes.values()), widest=5)
    with panels(outcomes, 0.6 + 0.15 * room, "Odds ratio for each unit of daily dose") as (drawing, plots):
        for axes, rows in plots:
            _plot(axes, rows, limits)
            label_rows(axes, rows["drug"].to_list(), room)
    return drawing


def _limits(rows: pl.DataFrame, widest: float) -> tuple[float, float]:
    """Always around 1. One wild interval must not flatten the others."""
    low, high = min(1, *rows["ci_low"]), max(1, *rows["ci_high"])
    return max(low, 1 / widest) / _MARGIN, min(high, widest) * _MARGIN


def _plot(axes: Axes, rows: pl.DataFrame, limits: tuple[float, float]) -> None:
    """A value beyond the axis is drawn as an arrowhead at its end."""
    left, right = limits
    axes.set(xscale="log", xlim=limits)
    plain_log_ticks(axes.xaxis)
    if right / left < 6:
        axes.xaxis.set_major_locator(FixedLocator([0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5]))
    axes.xaxis.set_minor_locator(FixedLocator([]))
    axes.axvline(1, color=MUTED, linewidth=0.8)
    ratios = rows.select("odds_ratio", "ci_low", "ci_high", IS_FINDING)
    for line, (ratio, low, high, found) in enumerate(ratios.iter_rows()):
        colour = MUTED if not found else RAISES if ratio > 1 else LOWERS
        axes.plot([low, high], [line, line], color=colour, linewidth=1.3)
        axes.plot(
            ratio, line, "s", color=colour, markerfacecolor=colour if found else "white", markersize=4.5
        )
        for beyond, edge, head in ((low < left, left, "<"), (high > right, right, ">")):
            if beyond:
                axes.plot(edge, line, head, color=colour, clip_on=False)
