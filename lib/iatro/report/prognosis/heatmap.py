"""A grid of shaded cells, each with its number."""

import numpy as np
from matplotlib.axes import Axes

from iatro.report.theme import INK
from iatro.stats.metrics import Floats


def heatmap(axes: Axes, shades: Floats, values: Floats, colours: str) -> None:
    """`shades` run from 0 to 1. A cell whose value is NaN stays blank."""
    rows, columns = shades.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    axes.pcolormesh(*edges, shades, cmap=colours, vmin=-0.05, vmax=1.2, edgecolors="white", lw=0.5)
    for row, column in np.argwhere(~np.isnan(values)):
        value, ink = values[row, column], "white" if shades[row, column] > 0.7 else INK
        text = f"{value:.{2 if abs(value) < 10 else 1 if abs(value) < 100 else 0}f}"
        axes.text(column, row, text, ha="center", va="center", size=7, color=ink)
    axes.set_ylim(rows - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
