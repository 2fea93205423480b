"""Every drug against every event, and the odds ratios that follow the network's ranking."""

import statistics
import textwrap
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from iatro.report.claims.estimates import estimates
from iatro.report.claims.forest import panel_forest
from iatro.report.claims.results import Results
from iatro.report.claims.wording import clipped, counted, dose, ratio, title
from iatro.report.page import Page
from iatro.report.theme import DIVERGING, INK, MUTED, figure
from iatro.stats.odds_ratios import FALSE_DISCOVERY_RATE, IS_FINDING, POWER, TOP_FEATURES

_MOST_DRUGS = 50
_RATIOS_OF_INTEREST = (1.5, 2)
_FULL_COLOUR = 8  # standard errors
_LEVEL_HEADINGS = 10  # more outcomes than this get upright headings


def add_odds_ratios(page: Page, results: Results) -> None:
    every, top = estimates(results), estimates(results, "top10")
    tested = every.drop_nulls("odds_ratio")
    if tested.is_empty():
        return
    page.section("All odds ratios")
    drugs = tested["atc"].unique(maintain_order=True)
    which = (
        f"The {counted(len(drugs), 'drug')} tested"
        if len(drugs) <= _MOST_DRUGS
        else f"The {_MOST_DRUGS} drugs with the smallest p-values, of {len(drugs):,} tested"
    )
    page.figure(
        "odds_ratios",
        _heatmap(tested.filter(pl.col("atc").is_in(drugs.head(_MOST_DRUGS).to_list())), results.outcomes),
        f"{which}, event by event",
        "Findings carry their odds ratio. Colour shows the strength of the evidence, not the size of the "
        "effect. A dot marks a pair that could not be tested; the CSV has every pair, and says why.",
        data=every.sort("outcome", "atc"),
    )
    _add_power(page, results, tested.drop_nulls("detectable_odds_ratio"))
    if outcomes := results.by_outcome(top.drop_nulls("odds_ratio").sort("odds_ratio", descending=True)):
        page.figure(
            "top10_odds_ratios",
            panel_forest(outcomes),
            f"The drugs among the network’s {TOP_FEATURES} strongest inputs for each event",
            f"Filled marks have a q-value of {FALSE_DISCOVERY_RATE} or less. These fits use the pooled "
            "sets, whose controls are free of every event, and the same data chose the drugs. They can "
            "show effects that are not there, so the findings do not rest on them.",
            data=top.sort("outcome", "atc"),
        )


def _add_power(page: Page, results: Results, tested: pl.DataFrame) -> None:
    rows = [
        {
            "Event": title(outcome),
            "Drugs tested": len(smallest := part["detectable_odds_ratio"]),
            "Best": ratio(min(smallest)),
            "Median": ratio(statistics.median(smallest)),
            "Worst": ratio(max(smallest)),
            **{
                f"Drugs with power for {limit}": int((smallest <= limit).sum())
                for limit in _RATIOS_OF_INTEREST
            },
        }
        for outcome, part in results.by_outcome(tested).items()
    ]
    if rows:
        page.table(
            "detectable",
            pl.DataFrame(rows),
            "The smallest odds ratio that the study could detect, over each event’s drugs",
            f"For one unit of daily dose, with {POWER:.0%} power at a two-sided p of 0.05, from each "
            "estimate’s standard error; the reciprocal holds for lower odds. A finding must also pass the "
            "false discovery rate, which asks for more. The CSV has each drug’s.",
            data=tested.select("outcome", "atc", "drug", "unit_mg_day", "detectable_odds_ratio").sort(
                "outcome", "atc"
            ),
        )


def _heatmap(tested: pl.DataFrame, outcomes: Sequence[str]) -> Figure:
    drugs = tested.select("atc", "drug", "unit_mg_day").unique("atc").sort("atc").with_row_index("line")
    cells = tested.join(drugs.select("atc", "line"), on="atc", maintain_order="left").select(
        "line",
        pl.col("outcome").replace_strict(outcomes, range(len(outcomes))),
        (pl.col("log_odds_ratio") / pl.col("standard_error")).fill_null(0),
        "odds_ratio",
        IS_FINDING,
    )
    strength = np.full((drugs.height, len(outcomes)), np.nan)
    with figure(1.5 + 0.16 * drugs.height) as drawing:
        axes = drawing.subplots()
        for line, column, z, value, found in cells.iter_rows():
            strength[line, column] = z
            if found:
                colour = "white" if abs(z) > 0.55 * _FULL_COLOUR else INK
                axes.text(
                    column, line, ratio(value), ha="center", va="center", size=7, weight="bold", c=colour
                )
        edges = (np.arange(count + 1) - 0.5 for count in strength.T.shape)
        mesh = axes.pcolormesh(
            *edges,
            strength,
            cmap=DIVERGING,
            vmin=-_FULL_COLOUR,
            vmax=_FULL_COLOUR,
            edgecolors="white",
            lw=0.5,
        )
        axes.plot(*np.nonzero(np.isnan(strength.T)), ".", color=MUTED, markersize=1.5)
        labels = [f"{clipped(row['drug'])}, {dose(row['unit_mg_day'])}" for row in drugs.to_dicts()]
        axes.set_yticks(range(drugs.height), labels, size=7.5)
        upright = len(outcomes) > _LEVEL_HEADINGS
        width = 40 if upright else 110 // len(outcomes)
        headings = [
            textwrap.fill(clipped(title(name), 33), width, break_long_words=False) for name in outcomes
        ]
        axes.set_xticks(range(len(outcomes)), headings, size=7.5, rotation=90 * upright)
        axes.set_ylim(drugs.height - 0.5, -0.5)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        scale = drawing.colorbar(mesh, location="bottom", shrink=0.55, aspect=40, pad=0.015, extend="both")
        scale.set_label("Log odds ratio, in standard errors: blue for lower odds, red for higher")
        if scale.solids is not None:
            # A bitmap would blur in print.
            scale.solids.set(rasterized=False, edgecolor="face")
    return drawing
