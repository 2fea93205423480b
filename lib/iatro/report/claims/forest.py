"""Forest plots of odds ratios."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator

from iatro.report.claims.panels import PANELS_A_FIGURE, label_rows, pair_title, panels
from iatro.report.claims.wording import clipped, dose, odds_ratio, title
from iatro.report.page import Page
from iatro.report.theme import BLUE, FAINT, INK, LOWERS, MUTED, RAISES, VERMILION, figure, plain_log_ticks
from iatro.stats.odds_ratios import IS_FINDING

_WIDEST = 20.0
_MARGIN = 1.15
_ROW_INCHES = 0.25
_PAGE_OF_PANELS = 9.0  # inches
_MARK_STYLES: dict[str, dict[str, Any]] = {
    "D": {"color": INK},
    "s": {"color": BLUE},
    "o": {"color": MUTED, "markerfacecolor": "white"},
    "X": {"color": VERMILION, "markersize": 7},
}

Marks = Mapping[str, tuple[str, str]]  # for each state of a line, its marker and its words in the legend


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


def add_pair_forests(
    page: Page, name: str, rows: pl.DataFrame, columns: tuple[str, str], marks: Marks, caption: str, note: str
) -> None:
    """A panel for each drug and event, a page at most in a figure. `columns`: a line's label and state."""
    pairs = rows.partition_by("outcome", "atc", maintain_order=True)
    height = 0.65 + 0.125 * max(map(len, pairs), default=0)
    step = min(PANELS_A_FIGURE, 3 * max(1, int(_PAGE_OF_PANELS / height)))
    for number, start in enumerate(range(0, len(pairs), step), 1):
        few = pairs[start : start + step]
        page.figure(
            name + f"_{number}" * (number > 1),
            _pair_forest(few, height, columns, marks),
            caption + ", continued" * (number > 1),
            note,
            data=pl.concat(few),
        )


def _pair_forest(pairs: list[pl.DataFrame], height: float, columns: tuple[str, str], marks: Marks) -> Figure:
    limits = _limits(pl.concat(pairs).drop_nulls("odds_ratio"), widest=8)
    numbered = {str(place): rows for place, rows in enumerate(pairs)}
    with panels(numbered, height, "Odds ratio for each unit of daily dose") as (drawing, plots):
        for axes, rows in plots:
            first = rows.row(0, named=True)
            axes.set_title(
                pair_title(first["drug"], first["outcome"], first["unit_mg_day"]),
                loc="right",
                size=8.5,
                weight="bold",
            )
            _log_axis(axes, limits)
            if first["odds_ratio"] is not None:
                axes.axvline(first["odds_ratio"], color=INK, linewidth=0.7, linestyle=":")
            lines = rows.select("odds_ratio", "ci_low", "ci_high", columns[1]).iter_rows()
            for line, (*values, state) in enumerate(lines):
                if state in marks:
                    _interval(axes, line, values, limits, marks[state][0], _MARK_STYLES[marks[state][0]])
            label_rows(axes, rows[columns[0]].to_list(), max(map(len, pairs)))
        keys = [
            Line2D([], [], marker=mark, label=words, **_MARK_STYLES[mark]) for mark, words in marks.values()
        ]
        drawing.legend(handles=keys, loc="outside upper right", ncols=len(keys))
    return drawing


def _limits(rows: pl.DataFrame, widest: float) -> tuple[float, float]:
    """Always around 1. One wild interval must not flatten the others."""
    low, high = min([1, *rows["ci_low"]]), max([1, *rows["ci_high"]])
    return max(low, 1 / widest) / _MARGIN, min(high, widest) * _MARGIN


def _plot(axes: Axes, rows: pl.DataFrame, limits: tuple[float, float]) -> None:
    _log_axis(axes, limits)
    for line, (*values, found) in enumerate(
        rows.select("odds_ratio", "ci_low", "ci_high", IS_FINDING).rows()
    ):
        colour = MUTED if not found else RAISES if values[0] > 1 else LOWERS
        style = {"color": colour, "markerfacecolor": colour if found else "white", "markersize": 4.5}
        _interval(axes, line, values, limits, "s", style)


def _log_axis(axes: Axes, limits: tuple[float, float]) -> None:
    axes.set(xscale="log", xlim=limits)
    plain_log_ticks(axes.xaxis)
    if limits[1] / limits[0] < 6:
        axes.xaxis.set_major_locator(FixedLocator([0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5]))
    axes.xaxis.set_minor_locator(FixedLocator([]))
    axes.axvline(1, color=MUTED, linewidth=0.8)


def _interval(
    axes: Axes, line: int, values: list[float], limits: tuple[float, float], mark: str, style: dict[str, Any]
) -> None:
    """A value beyond the axis is drawn as an arrowhead at its end."""
    (ratio, low, high), (left, right) = values, limits
    axes.plot([low, high], [line, line], color=style["color"], linewidth=1.3)
    axes.plot(ratio, line, mark, **style)
    for beyond, edge, head in ((low < left, left, "<"), (high > right, right, ">")):
        if beyond:
            axes.plot(edge, line, head, color=style["color"], clip_on=False)
