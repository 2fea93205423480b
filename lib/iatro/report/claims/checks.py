"""Whether the findings hold when the analysis is done in other ways."""

import polars as pl

from iatro.report.cells import MISSING
from iatro.report.claims.estimates import IS_POOLED, masked, tested
from iatro.report.claims.forest import add_pair_forests
from iatro.report.claims.results import Related, Results
from iatro.report.claims.survival import FITS, INTERVAL, PAIR, label, survival
from iatro.report.claims.wording import (
    differences,
    drug,
    listed,
    odds_ratio,
    printable,
    spaced,
    title,
)
from iatro.report.page import Page
from iatro.settings.checks import NEGATIVE_CONTROLS
from iatro.settings.design import ANY
from iatro.stats.odds_ratios import IS_FINDING
from iatro.stats.verdicts import FAILED, INCONCLUSIVE, NOT_TESTED, SURVIVED

_MAIN = "this study"
_NOMINAL = 0.05
_VERDICTS = (
    "A finding survives a check whose 95% interval excludes 1 on the same side. Otherwise it fails if the "
    "interval excludes the finding’s own odds ratio (for any use: lies on the other side of 1), and the "
    "check is inconclusive if it does not. The checks share most of their data with the finding, so they "
    "test its assumptions and do not replicate it."
)
_MARKS = {
    _MAIN: ("D", "The finding"),
    SURVIVED: ("s", "Survived"),
    INCONCLUSIVE: ("o", "Inconclusive"),
    FAILED: ("X", "Failed"),
}


def add_checks(page: Page, results: Results) -> None:
    judged = survival(results)
    if judged.is_empty() and not results.checks:
        return
    page.section("Checks")
    if judged.height:
        page.paragraph(_VERDICTS)
        found = tested(results).join(judged, on=PAIR, how="semi", maintain_order="left")
        found = pl.concat(results.by_outcome(found).values())
        _add_fits(page, results, found, judged.filter(kind="fit"))
        main = found.select(*PAIR, "drug", *INTERVAL, check=pl.lit(_MAIN), verdict=pl.lit(_MAIN))
        rows = pl.concat([main, judged], how="diagonal").drop("main_odds_ratio")
        add_pair_forests(
            page, "checks", rows, ("check", "verdict"), _MARKS, "Each finding under each check", _note(rows)
        )
    _add_studies(page, results, judged)
    for other in results.current_checks:
        if other.kind == NEGATIVE_CONTROLS:
            _add_negative_controls(page, results, other)


def _note(rows: pl.DataFrame) -> str:
    return "The dotted line is the finding’s odds ratio." + (
        " Any use compares users with non-users, whatever the dose." * ("any use" in rows["check"])
        + " Negative controls should lie at 1." * (NEGATIVE_CONTROLS in rows["kind"])
        + " A line with no mark could not be tested." * (NOT_TESTED in rows["verdict"])
    )


def _add_fits(page: Page, results: Results, found: pl.DataFrame, fits: pl.DataFrame) -> None:
    if fits.is_empty():
        return
    cells = {
        (row["outcome"], row["atc"], row["check"]): odds_ratio(row)
        for row in fits.drop_nulls("odds_ratio").iter_rows(named=True)
    }
    names = [spaced(fit) for fit in FITS if spaced(fit) in fits["check"]]
    rows = [
        {"Drug and event": f"{row['drug']}, {spaced(row['outcome'])}", "Adjusted": odds_ratio(row)}
        | {title(name): cells.get((row["outcome"], row["atc"], name), MISSING) for name in names}
        for row in found.iter_rows(named=True)
    ]
    every = masked(results["checks"].filter(pl.col("outcome").is_in(results.outcomes)))
    page.table(
        "other_fits",
        pl.DataFrame(rows),
        "The findings’ odds ratios from other fits of the same sets",
        "Crude: the drug alone, in the matched sets. Any use: users against non-users, adjusted, with all "
        "drugs as yes or no. The others are for one unit of daily dose; a ward is the case’s. A dash marks "
        "too few sets. The CSV has every pair that was tested.",
        data=every.drop("sets", "discordant_sets").sort(*PAIR, "fit"),
    )


def _add_studies(page: Page, results: Results, judged: pl.DataFrame) -> None:
    if not results.checks:
        page.paragraph(
            "No sensitivity study or negative control of this study has been run. "
            "“iatro init --like checks” writes their files."
        )
        return
    rows = [
        {"Study": label(other, results), "What it changes": _changes(other, results)}
        | {"Findings": _tally(other, judged.filter(check=label(other, results)))}
        for other in results.checks
    ]
    page.table(
        "check_studies",
        pl.DataFrame(rows),
        "The studies that check this one",
        "Only one that was run on today’s claims, and on this study’s present settings, is counted.",
    )


def _changes(other: Related, results: Results) -> str:
    if other.stale:
        return MISSING
    if other.kind == NEGATIVE_CONTROLS:
        return "events that the drugs should not cause"
    return differences(other.study, results.as_given)


def _tally(other: Related, judged: pl.DataFrame) -> str:
    if other.stale:
        return f"Not counted: out of date ({printable(other.stale)})"
    counts = {
        each: judged.filter(verdict=each).height for each in (SURVIVED, INCONCLUSIVE, FAILED, NOT_TESTED)
    }
    return ", ".join(f"{count} {each}" for each, count in counts.items() if count) or "It bears on none"


def _add_negative_controls(page: Page, results: Results, other: Related) -> None:
    rows = masked(other.odds_ratios.filter(model="all")).drop_nulls("odds_ratio")
    page.subsection(f"Negative controls: {printable(other.study.name)}")
    events = listed(map(spaced, other.study.outcome_names))
    page.paragraph(
        f"The same analysis was run on events that the drugs should not cause: {events}. With no bias, about "
        f"{_NOMINAL:.0%} of the pairs have a p-value below {_NOMINAL}, and there is seldom a finding. A "
        "finding above fails this check if its drug’s interval for these events pooled excludes 1. It "
        "survives if that interval holds 1 and excludes the finding’s own odds ratio."
    )
    parts = {"Single events": rows.filter(~IS_POOLED), "Pooled": rows.filter(IS_POOLED)}
    counts = [
        {
            "Negative controls": name,
            "Pairs tested": part.height,
            f"With p below {_NOMINAL}": part.filter(pl.col("p_value") < _NOMINAL).height,
            "Expected by chance": f"{_NOMINAL * part.height:.1f}",
            "Findings": part.filter(IS_FINDING).height,
        }
        for name, part in parts.items()
    ]
    false = [
        f"{drug(other.study, row['atc'])} and "
        f"{'the pool' if row['outcome'] == ANY else spaced(row['outcome'])}, {odds_ratio(row)}"
        for row in rows.filter(IS_FINDING).sort("p_value").iter_rows(named=True)
    ]
    page.table(
        "negative_controls",
        pl.DataFrame(counts),
        "Associations where there should be none",
        f"These findings point to bias: {'; '.join(false)}." if false else "",
        data=rows.select(*PAIR, *INTERVAL, "p_value", "q_value").sort(PAIR),
    )
