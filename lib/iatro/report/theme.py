"""The look of every figure. Draw inside `with figure(...) as fig:`; pyplot is never used."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib import style
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

INK, MUTED, FAINT = "#1f2933", "#66727f", "#e3e7eb"
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
RAISES, LOWERS = VERMILION, BLUE
SEQUENTIAL, DIVERGING = "Blues", "RdBu_r"
PAGE_INCHES = 8.6

_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "figure.labelsize": 8.5,
    # Figures are laid out in the font that matplotlib ships, so they are the same on every machine.
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 8.5,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "iatro",
    "text.color": INK,
    # A user's label with dollar signs stays text.
    "text.parse_math": False,
    "xtick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.color": MUTED,
    "ytick.labelcolor": INK,
}


@contextmanager
def figure(height: float = 3.4, width: float = PAGE_INCHES) -> Iterator[Figure]:
    """A figure of that many inches. What is drawn after the block would lose the style."""
    with style.context(_STYLE, after_reset=True):
        yield Figure(figsize=(width, height), layout="constrained")


def plain_log_ticks(axis: Axis) -> None:
    """Label a log axis 0.5, 1, 2, 5. Matplotlib's own labels are mathtext, which is turned off."""
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def as_svg(drawing: Figure, stamp: str = "") -> str:
    """The same text for the same figure, with no date. `stamp` is written under its right corner."""
    out = io.StringIO()
    with style.context(_STYLE, after_reset=True):
        _pin_legends(drawing)
        mark = drawing.text(
            0.995,
            -0.04 / drawing.get_figheight(),
            stamp,
            ha="right",
            va="top",
            color=MUTED,
            size=7,
            style="italic",
        )
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        drawing.savefig(out, format="svg", metadata=blank, bbox_inches="tight", pad_inches=0.04)
        mark.remove()
    return out.getvalue()


def _pin_legends(drawing: Figure) -> None:
    """A figure's legend follows the edge of the saved picture, which would take it over the stamp."""
    if drawing.legends:
        drawing.draw_without_rendering()
        drawing.set_layout_engine("none")
        for legend in drawing.legends:
            legend.set_bbox_to_anchor((0, 0, 1, 1), drawing.transFigure)
