"""The layout that most figures share: one panel for each group of a table's rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from iatro.report.prognosis.names import ANALYSES


def groups(table: pl.DataFrame, column: str) -> list[tuple[Any, pl.DataFrame]]:
    return [(key, rows) for (key,), rows in table.group_by(column, maintain_order=True)]


def panels(
    drawing: Figure, table: pl.DataFrame, by: str = "analysis", **sharing: Any
) -> Iterator[tuple[Axes, pl.DataFrame]]:
    """Side by side, each under its group's name."""
    found = groups(table, by)
    if not found:
        drawing.text(0.5, 0.5, "Too few patients to show.", ha="center")
        return
    for axes, (name, rows) in zip(
        drawing.subplots(1, len(found), squeeze=False, **sharing)[0], found, strict=True
    ):
        axes.set_title(ANALYSES.get(name, name))
        yield axes, rows


def legend_below(drawing: Figure, handles: Sequence[Any] = ()) -> None:
    """Of these handles, or else of every label in the panels, once."""
    if not handles:
        pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in drawing.axes)
        handles = list({label: handle for pair in pairs for handle, label in pair}.values())
    if handles:
        drawing.legend(handles=handles, loc="outside lower center", ncols=len(handles), columnspacing=1.2)


def swatches(colours: dict[str, str]) -> list[Patch]:
    return [Patch(color=colour, label=label) for label, colour in colours.items()]


def name_rows(axes: Axes, names: Sequence[str] | pl.Series) -> None:
    """Label the positions 0, 1, 2... from the top down."""
    axes.set_yticks(range(len(names)), list(names))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
