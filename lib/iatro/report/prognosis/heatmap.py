"""A grid of shaded cells, each with its number."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from iatro.report.cells import number
from iatro.report.prognosis.tables import digits_for
from iatro.report.theme import DIVERGING, INK

_SHADING = ScalarMappable(Normalize(-1, 1), DIVERGING)


def heatmap(axes: Axes, table: pl.DataFrame, columns: pl.Expr) -> None:
    """One row for each `feature`, whose cells are consecutive in the table. A null `mean` stays blank."""
    features, names = (
        table.select(each).to_series().unique(maintain_order=True) for each in ("feature", columns)
    )
    shades, means = (table[name].to_numpy().reshape(-1, len(names)) for name in ("standardised", "mean"))
    edges = np.arange(len(names) + 1) - 0.5, np.arange(len(features) + 1) - 0.5
    axes.pcolormesh(*edges, shades, cmap=DIVERGING, vmin=-1, vmax=1, edgecolors="white", lw=0.5)
    for row, column in np.argwhere(~np.isnan(means)):
        mean, ink = means[row, column], "white" if abs(shades[row, column]) > 0.6 else INK
        axes.text(column, row, number(mean, digits_for(mean)), ha="center", va="center", size=7, color=ink)
    axes.set_xticks(range(len(names)), list(names.cast(pl.String)))
    axes.set_yticks(range(len(features)), list(features))
    axes.set_ylim(len(features) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def shading_key(drawing: Figure) -> None:
    label = "SDs from the feature's average"
    drawing.colorbar(
        _SHADING, ax=drawing.axes, label=label, shrink=0.5, pad=0.02, ticks=[-1, 0, 1], extend="both"
    )
