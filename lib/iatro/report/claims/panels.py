"""Figures that hold one small plot for each outcome."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from iatro.report.claims.wording import clipped, dose, title
from iatro.report.theme import PAGE_INCHES, figure

_COLUMNS = 3
PANELS_A_FIGURE = 12  # what a printed page holds


@contextmanager
def panels(
    outcomes: Mapping[str, pl.DataFrame],
    height: float,
    x_label: str,
    share_y: bool = False,
    share_x: bool = True,
) -> Iterator[tuple[Figure, list[tuple[Axes, pl.DataFrame]]]]:
    """The figure, and each outcome's titled axes with its rows. `height` is that of one panel."""
    columns = min(_COLUMNS, len(outcomes))
    rows = -(-len(outcomes) // columns)
    with figure(0.6 + rows * height, PAGE_INCHES * (columns + 1) / (_COLUMNS + 1)) as drawing:
        made: list[tuple[Axes, pl.DataFrame]] = []
        for place, (outcome, values) in enumerate(outcomes.items(), 1):
            first = made[0][0] if made else None
            axes = drawing.add_subplot(
                rows, columns, place, sharex=first if share_x else None, sharey=first if share_y else None
            )
            # Titles end with the axes, which leaves long ones the room above the labels.
            axes.set_title(
                clipped(title(outcome)), loc="left" if share_y else "right", size=8.5, weight="bold"
            )
            made.append((axes, values))
        drawing.set_layout_engine("constrained", hspace=0.07, wspace=0.05)
        drawing.supxlabel(x_label)
        yield drawing, made


def pair_title(drug: str, outcome: str, unit: float | None = None) -> str:
    return f"{clipped(title(outcome))}\n{clipped(drug, 20)}" + (f", {dose(unit)}" if unit else "")


def label_rows(axes: Axes, labels: list[str], room: int) -> None:
    """The first label at the top, in a panel with room for that many."""
    axes.set_yticks(range(len(labels)), [clipped(label, 22) for label in labels], size=7.5)
    axes.set_ylim(room - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
