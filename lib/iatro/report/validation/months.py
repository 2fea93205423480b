"""Importance by month, where the timing of the effects is known."""

import polars as pl
from matplotlib.ticker import MultipleLocator, PercentFormatter

from iatro.report.theme import MUTED, as_svg, figure

_MARKERS = "os^Dv"


def months_svg(months: pl.DataFrame) -> str:
    """A panel for each `experiment` and `timing`, and in it a line for each `analysis`."""
    panels = months.partition_by("experiment", "timing", as_dict=True)
    with figure(3.0) as drawing:
        axes = drawing.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for ax, ((experiment, timing), rows) in zip(axes, panels.items(), strict=True):
            for place, own in enumerate(rows.sort("months_before").partition_by("analysis")):
                month, mean, reach = own["months_before"], own["mean"], 2 * own["error"].fill_null(0)
                ax.plot(month, mean, marker=_MARKERS[place % len(_MARKERS)], label=own["analysis"][0])
                ax.fill_between(month, mean - reach, mean + reach, alpha=0.2, linewidth=0)
            ax.axhline(1 / rows["months_before"].n_unique(), color=MUTED, linestyle=":", label="even")
            ax.set(title=f"{experiment}: {timing} effects", xlabel="Months before the index date")
            ax.xaxis.set_major_locator(MultipleLocator(3))
            ax.legend(loc="upper center")
        axes[0].set(ylabel="Share of the doses’ importance", ylim=(0, None))
        axes[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return as_svg(drawing, stamp="Simulated data")
