"""How complete and how clean the claims are."""

from datetime import date

import polars as pl
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import StrMethodFormatter

from iatro.disclosure import LIMIT, MASK, spell
from iatro.report.claims.counts import coarse, rounded_up
from iatro.report.claims.results import Results, Row
from iatro.report.claims.wording import capital, drug, listed, printable
from iatro.report.page import Page
from iatro.report.theme import BLUE, INK, ORANGE, VERMILION, figure

# Each flag's colour, and a hatching that says the same without it.
_FLAGS = {
    "gap": (VERMILION, "xxxx", "Gap: under half the usual"),
    "incomplete": (ORANGE, "////", "Incomplete"),
}
_STATES = ("loaded", "filtered", "pending", "rejected")
_FAULTS = {
    "imputed_lines": "Took the median pack",
    "undosed_lines": "Not dosed",
    "implausible_lines": "Implausible dose",
    "lone_cancellations": "Lone cancellations",
}
_MOST_DRUGS = 15


def add_quality(page: Page, results: Results) -> None:
    page.section("Data quality")
    page.paragraph(
        f"Counts of 1 to {LIMIT} are masked in this section, and the others are rounded up to the next "
        f"{LIMIT} so that no total gives one back. The lake’s tables have the exact ones."
    )
    volumes = results["volumes"].with_columns(rows=coarse(pl.col("rows"))).sort("source", "month")
    if volumes.height:
        incomplete = _months(volumes.filter(flag="incomplete"))
        page.paragraph(
            f"Late claims are still due for {incomplete}." if incomplete else "No month awaits late claims."
        )
        page.figure("volumes", _volumes(volumes), "Claims by month of care", data=volumes)
    _add_accounts(page, results["accounts"])
    _add_drugs(page, results)


def warnings(results: Results) -> list[str]:
    """The flaws that touch the study's own period."""
    period = results.study.period
    within = results["volumes"].filter(
        pl.col("month").is_between(period.start.replace(day=1), period.end or date.max)
    )
    consequences = {
        "gap": "Claims seem to be missing within the study period, which can bias the results",
        "incomplete": "Late claims are still due within the study period, so the results may change",
    }
    flagged = {flag: _months(within.filter(flag=flag)) for flag in consequences}
    return [f"{consequences[flag]}: {months}." for flag, months in flagged.items() if months]


def _months(volumes: pl.DataFrame) -> str:
    """Such as: Mar 2020, Oct 2022 to Dec 2022 (dispensations and general stays)."""
    month = pl.col("month")
    breaks = (month != month.shift().dt.offset_by("1mo")).fill_null(True)
    sources: dict[str, list[str]] = {}
    for (source,), rows in volumes.sort("source", "month").group_by("source", maintain_order=True):
        runs = rows.group_by(breaks.cum_sum(), maintain_order=True).agg(first=month.min(), last=month.max())
        spans = [
            f"{first:%b %Y}" if first == last else f"{first:%b %Y} to {last:%b %Y}"
            for _, first, last in runs.iter_rows()
        ]
        sources.setdefault(", ".join(spans), []).append(source)
    return "; ".join(f"{spans} ({listed(names)})" for spans, names in sources.items())


def _volumes(volumes: pl.DataFrame) -> Figure:
    sources = volumes.partition_by("source")
    with figure(0.5 + 1.25 * len(sources)) as drawing:
        plots = drawing.subplots(len(sources), sharex=True, squeeze=False)[:, 0]
        for axes, rows in zip(plots, sources, strict=True):
            axes.bar(rows["month"], rows["rows"].fill_null(0), 24, align="edge", color=BLUE, alpha=0.7)
            for flag, (colour, hatch, _) in _FLAGS.items():
                # Behind the bars and at full height, so that a month with no rows shows too.
                band = {"fill": False, "hatch": hatch, "edgecolor": colour, "linewidth": 0, "zorder": 0.5}
                months = rows.filter(flag=flag)["month"]
                axes.bar(months, 1, 24, align="edge", transform=axes.get_xaxis_transform(), **band)
            masked = rows.filter(pl.col("rows").is_null())["month"].dt.offset_by("12d")
            axes.plot(masked, [0] * len(masked), "x", color=INK, clip_on=False, in_layout=False)
            axes.set(
                title=capital(rows["source"][0]), ylim=(0, 1.08 * max(LIMIT, *rows["rows"].drop_nulls(), 0))
            )
            axes.margins(x=0.01)
            axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ticks = _ticks(volumes["month"].unique().sort())
        plots[-1].set_xticks(ticks.to_numpy(), ticks.dt.to_string("%b %Y").to_list())
        keys = [Patch(fill=False, ec=c, hatch=h, lw=0, label=label) for c, h, label in _FLAGS.values()]
        keys += plots[0].plot([], [], "x", color=INK, label=capital(MASK))
        drawing.legend(handles=keys, loc="outside upper right", ncols=len(keys))
    return drawing


def _ticks(months: pl.Series) -> pl.Series:
    """About ten at most: every month, every quarter or half-year, or every so many Januaries."""
    step = next((step for step in (1, 3, 6) if len(months) <= 10 * step), 12 * (len(months) // 120 + 1))
    return months.filter((12 * months.dt.year() + months.dt.month() - 1) % step == 0)


def _add_accounts(page: Page, accounts: pl.DataFrame) -> None:
    if accounts.is_empty():
        return
    # A field of hospital care has several tables a year, which would fill pages.
    accounts = accounts.with_columns(pl.col("kind").str.replace(r"^(T_[A-Z]+)\d.*", "${1}*"))
    rows = pl.col("rows")
    states = accounts.group_by("kind").agg(
        coarse(rows.filter(state=state).sum()).alias(state) for state in _STATES
    )
    states = states.sort("kind")
    shown = [
        {"Source table": row["kind"]} | {capital(state): spell(row[state]) for state in _STATES}
        for row in states.iter_rows(named=True)
    ]
    note = "Filtered rows met a standard rule. Pending rows await a partner line, a person or a dose."
    page.table("rows", pl.DataFrame(shown), "What became of the delivered rows", note, data=states)
    reasons = (
        accounts.filter(pl.col("state") != "loaded")
        .group_by("state", "kind", pl.col("reason").fill_null(""))
        .agg(rows=coarse(rows.sum()))
        .sort("state", "kind", "reason", descending=(True, False, False))
    )
    shown = [
        {"State": state, "Source table": kind, "Reason": printable(reason), "Rows": spell(count)}
        for state, kind, reason, count in reasons.iter_rows()
    ]
    if shown:
        page.table("rows_by_reason", pl.DataFrame(shown), "Rows not loaded, by reason", data=reasons)


def _add_drugs(page: Page, results: Results) -> None:
    lines = pl.col("lines")
    without_dose = rounded_up(pl.col("imputed_lines") + pl.col("undosed_lines"))
    quality = results["drug_quality"].select(
        "atc",
        dosed_share=pl.when(lines > LIMIT).then(1 - without_dose / rounded_up(lines)),
        **{name: coarse(pl.col(name)) for name in ("lines", *_FAULTS)},
    )
    faults = pl.sum_horizontal(pl.col(*_FAULTS).fill_null(1))
    worst = quality.sort("dosed_share", -faults, -lines, "atc", nulls_last=True)
    studied = [row for row in worst.iter_rows(named=True) if results.study.drugs.holds(row["atc"])]
    if studied:
        page.table(
            "drug_quality",
            pl.DataFrame([_cells(results, row) for row in studied[:_MOST_DRUGS]]),
            "Pharmacy lines of the drugs under study, the worst dosed first",
            f"{min(len(studied), _MOST_DRUGS)} of {len(studied):,} drugs; the CSV has every drug in the "
            "claims. A line is dosed if its own pack’s mg are known, and implausible at over 20 times the "
            "drug’s median.",
            data=quality.sort("atc"),
        )


def _cells(results: Results, row: Row) -> dict[str, str]:
    share = MASK if row["dosed_share"] is None else f"{row['dosed_share']:.1%}"
    named = {"Drug": drug(results.study, row["atc"]), "Lines": spell(row["lines"]), "Dosed": share}
    return named | {heading: spell(row[name]) for name, heading in _FAULTS.items()}
