"""Who was studied: the flowchart, each event's cases, and cases beside their controls."""

import math
from collections.abc import Mapping

import polars as pl
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from iatro.disclosure import MASK, RULE, is_small, mask_part, spell
from iatro.report.cells import MISSING, number
from iatro.report.claims.counts import cases, flow, matched_cases
from iatro.report.claims.results import Results, Row
from iatro.report.claims.wording import title
from iatro.report.page import Page
from iatro.report.theme import BLUE, FAINT, MUTED, figure
from iatro.settings.design import ANY
from iatro.settings.study import Study

_MEANS = {"age": "Age at the window’s start, mean years", "charlson": "Charlson index, mean"}
_SHARES = {"sex": "Female", "ward": "In a psychiatric ward"}


def add_population(page: Page, results: Results) -> None:
    steps = flow(results["attrition"])
    page.section("People")
    page.figure(
        "flowchart",
        _flowchart(steps),
        "From everyone in the claims to the matched cases of any event",
        f"Each box counts people, not admissions. {RULE}",
        data=steps,
    )
    _add_cases(page, results)
    if sets := matched_cases(results["attrition"])[ANY]:
        _add_balance(page, results, sets)
        _add_unmatched(page, results, sets)


def _flowchart(steps: pl.DataFrame) -> Figure:
    with figure(0.5 * steps.height, 7.6) as drawing:
        axes = drawing.add_subplot(xlim=(0, 1), ylim=(steps.height - 0.6, -0.4))
        axes.set_axis_off()
        arrow = {"arrowstyle": "-|>", "color": MUTED, "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
        for line, (step, persons, left) in enumerate(steps.iter_rows()):
            last = line == steps.height - 1
            box = Rectangle(
                (0, line - 0.3), 0.78, 0.6, fc="#f4f6f8", ec=BLUE if last else FAINT, clip_on=False
            )
            axes.add_patch(box)
            axes.text(0.02, line, step, va="center")
            axes.text(0.76, line, spell(persons), va="center", ha="right", weight="bold")
            if line:
                axes.annotate("", (0.39, line - 0.3), (0.39, line - 0.7), arrowprops=arrow)
            if line and left != 0:
                axes.annotate("", (0.82, line - 0.55), (0.39, line - 0.55), arrowprops=arrow)
                words = MASK if left is None else f"{left:,} left out"
                axes.text(0.83, line - 0.55, words, va="center", color=MUTED)
    return drawing


def _add_cases(page: Page, results: Results) -> None:
    counts = pl.concat(results.by_outcome(cases(results["attrition"])).values())
    rows = [
        {
            "Event": title(outcome),
            "People admitted with it": spell(admitted),
            "Matched to a control": spell(matched),
            "Share matched": f"{matched / admitted:.0%}" if admitted and matched is not None else MISSING,
        }
        for outcome, admitted, matched in counts.iter_rows()
    ]
    page.table(
        "cases",
        pl.DataFrame(rows),
        "Cases of each event",
        "Each event has its own sets, which give its odds ratios. The sets of any event train the models. "
        f"{RULE}",
        data=counts,
    )


def _add_balance(page: Page, results: Results, sets: int) -> None:
    study = results.study
    balance = _masked(
        results["balance"].filter(outcome=ANY).drop("outcome"), {"cases": sets, "controls": sets}, study
    )
    # With several controls a case, their shares are weighted and stand for no count.
    paired = study.matching.ratio == 1
    controls = f"Controls (n = {sets:,})" if paired else f"Controls (up to {study.matching.ratio} a case)"
    groups = {"cases": (f"Cases (n = {sets:,})", sets), "controls": (controls, sets if paired else None)}
    page.table(
        "characteristics",
        _side_by_side(balance, groups),
        "Matched cases of any event, and their controls",
        f"A standardised difference within 0.1 of zero is commonly taken as balance. {RULE}",
        data=balance,
    )


def _add_unmatched(page: Page, results: Results, sets: int) -> None:
    left = flow(results["attrition"])["left"][-1]
    rows = results["unmatched_balance"].filter(outcome=ANY).select("variable", "matched", "unmatched", "smd")
    if left == 0 or rows.is_empty():
        return
    if left is None:
        page.paragraph("The cases who found no control are not described, since their number is masked.")
        return
    balance = _masked(rows, {"matched": sets, "unmatched": left}, results.study)
    groups = {"matched": (f"Matched (n = {sets:,})", sets), "unmatched": (f"Unmatched (n = {left:,})", left)}
    page.table(
        "unmatched",
        _side_by_side(balance, groups),
        "Cases of any event who found a control, and those who found none",
        f"The odds ratios speak for people like the matched cases. {RULE}",
        data=balance,
    )


def _side_by_side(balance: pl.DataFrame, groups: Mapping[str, tuple[str, int | None]]) -> pl.DataFrame:
    """`groups` gives each column its heading and its number of people."""
    return pl.DataFrame(
        {"Characteristic": _characteristic(row)}
        | {heading: _value(row, column, size) for column, (heading, size) in groups.items()}
        | {"Standardised difference": number(row["smd"])}
        for row in balance.iter_rows(named=True)
    )


def _characteristic(row: Row) -> str:
    return (_MEANS | _SHARES).get(row["variable"]) or title(row["variable"])


def _masked(balance: pl.DataFrame, sizes: Mapping[str, int], study: Study) -> pl.DataFrame:
    """A mean or share times the number of sets is a count, and is masked like one."""
    for side, sets in sizes.items():
        counts = {name: _count(value, sets) for name, value in balance.select("variable", side).iter_rows()}
        hidden = [
            name
            for name, count in counts.items()
            if (is_small(count) if name in _MEANS else mask_part(count, sets) is None)
        ]
        # Everyone has a disorder, so what the disorders add up to beyond that counts people with several.
        if is_small(sum(counts[name] for name in study.disorder_names) - sets):
            hidden += study.disorder_names
        balance = balance.with_columns(pl.when(~pl.col("variable").is_in(hidden)).then(side).alias(side))
    return balance.with_columns(smd=pl.when(pl.all_horizontal(pl.col(*sizes).is_not_null())).then("smd"))


def _count(mean: float, sets: int) -> int:
    """Weighted shares are rounded away from none and all, which would pass unmasked."""
    exact = round(mean * sets, 6)
    return math.ceil(exact) if exact < sets / 2 else math.floor(exact)


def _value(row: Row, side: str, subjects: int | None) -> str:
    value = row[side]
    if value is None:
        return MASK
    if row["variable"] in _MEANS:
        return number(value, 1 if row["variable"] == "age" else 2)
    return f"{value:.1%}" if subjects is None else f"{round(value * subjects):,} ({value:.1%})"
