"""Each finding's odds ratio by dose, beside the straight line that the finding assumes."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from iatro.report.claims.estimates import tested
from iatro.report.claims.panels import PANELS_A_FIGURE, pair_title, panels
from iatro.report.claims.results import Results
from iatro.report.claims.survival import PAIR
from iatro.report.claims.wording import listed, probability, spaced
from iatro.report.page import Page
from iatro.report.theme import BLUE, INK, MUTED, plain_log_ticks
from iatro.stats.odds_ratios import IS_FINDING

_MOST_PLOTTED = 3 * PANELS_A_FIGURE
_WIDEST = 50.0


def add_dose_response(page: Page, results: Results) -> None:
    found = tested(results).filter(IS_FINDING).head(_MOST_PLOTTED)
    if found.is_empty() or not results.study.odds_ratios.refit:
        return
    found = pl.concat(results.by_outcome(found).values())
    curves = (
        found.select(*PAIR, "drug", slope=pl.col("log_odds_ratio") / pl.col("unit_mg_day"))
        .join(results["dose_response"].sort("mg_day"), on=PAIR, maintain_order="left_right")
        .with_columns(linear_odds_ratio=(pl.col("slope") * pl.col("mg_day")).exp())
        .drop("slope")
        .partition_by(PAIR, maintain_order=True)
    )
    page.section("Dose and response")
    page.paragraph(
        "A finding takes each further milligram to multiply the odds by the same amount. These curves drop "
        "that assumption for one drug at a time. A small p-value speaks against the straight line. It can "
        "also come from doses that claims measure poorly, or from an effect of long use; the p-values are "
        "not corrected for the number of curves."
    )
    for number, start in enumerate(range(0, len(curves), PANELS_A_FIGURE), 1):
        few = curves[start : start + PANELS_A_FIGURE]
        page.figure(
            "dose_response" + f"_{number}" * (number > 1),
            _drawing(few),
            "Odds ratio by dose, against no dose" + ", continued" * (number > 1),
            "Solid: a restricted cubic spline with its pointwise 95% interval, up to the users’ 95th "
            "percentile. Dashed: the finding’s straight line. p is for linearity, by likelihood ratio.",
            data=pl.concat(few),
        )
    if (lacking := found.join(results["dose_response"], on=PAIR, how="anti")).height:
        pairs = [f"{name} and {spaced(outcome)}" for name, outcome in lacking["drug", "outcome"].rows()]
        page.paragraph(f"The doses were too alike, or too sparse, for a curve of: {listed(pairs, 'or')}.")


def _drawing(curves: list[pl.DataFrame]) -> Figure:
    titled = {str(place): rows for place, rows in enumerate(curves)}
    with panels(titled, 1.75, "Dose in the latest month, mg a day", share_y=True, share_x=False) as (
        drawing,
        plots,
    ):
        for axes, rows in plots:
            axes.set_title(pair_title(rows["drug"][0], rows["outcome"][0]), size=8.5)
            axes.axhline(1, color=MUTED, linewidth=0.8)
            axes.fill_between(rows["mg_day"], rows["ci_low"], rows["ci_high"], color=BLUE, alpha=0.18, lw=0)
            axes.plot(rows["mg_day"], rows["odds_ratio"], color=BLUE)
            axes.plot(rows["mg_day"], rows["linear_odds_ratio"], "--", color=INK, linewidth=1)
            p_value = probability(rows["p_nonlinear"][0])
            axes.text(0.04, 0.9, f"p {'' if '<' in p_value else '= '}{p_value}", transform=axes.transAxes)
            axes.set(yscale="log", xlim=(0, rows["mg_day"][-1]))
            plain_log_ticks(axes.yaxis)
        ends = pl.concat(curves).select("ci_low", "ci_high").to_numpy()
        axes.set_ylim(np.clip([ends.min() / 1.1, ends.max() * 1.3], 1 / _WIDEST, _WIDEST).tolist())
        drawing.supylabel("Odds ratio")
    return drawing
