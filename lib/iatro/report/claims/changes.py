"""What is new since the study's last report."""

import polars as pl

from iatro.disclosure import spell
from iatro.report.claims.counts import mask_near, matched_cases
from iatro.report.claims.estimates import IS_POOLED, estimates
from iatro.report.claims.results import Results, Row
from iatro.report.claims.wording import dose, listed, odds_ratio, printable, probability, title
from iatro.report.page import Page, Strong
from iatro.stats.odds_ratios import IS_FINDING

_NAMED_DELIVERIES = 12
_COMPARED = ("unit_mg_day", "odds_ratio", "ci_low", "ci_high", "q_value")


def add_changes(page: Page, results: Results) -> None:
    page.section("Changes")
    if results.previous:
        page.paragraph(_deliveries(results))
        _add_findings(page, results)
        _add_cases(page, results)
    else:
        page.paragraph("This is the study’s first report, so there is nothing to compare it with.")
    page.notice(
        Strong("Repeated looks inflate false findings."),
        " The q-values allow for the many pairs of one run, not for running the study again as data come "
        "in. Fix the date of the deciding analysis in advance, and treat a finding that comes and goes as "
        "unconfirmed.",
    )


def _deliveries(results: Results) -> str:
    names = [printable(name) for name in results.deliveries]
    if not names:
        return "No delivery has been added since the previous report."
    if len(names) > _NAMED_DELIVERIES:
        return f"Loaded since the previous report: {len(names)} deliveries, {names[0]} to {names[-1]}."
    return f"Loaded since the previous report: {listed(names)}."


def _add_findings(page: Page, results: Results) -> None:
    now, before = (
        estimates(results, table=table)
        .filter(~IS_POOLED)
        .select("outcome", "atc", "drug", *_COMPARED, found=IS_FINDING)
        for table in (results["odds_ratios"], results.previous["odds_ratios"])
    )
    pairs = now.join(before, on=("outcome", "atc", "drug"), how="full", coalesce=True, suffix="_before")
    is_found, was_found = (pl.col(name).fill_null(False) for name in ("found", "found_before"))
    change = pl.when(~was_found).then(pl.lit("new")).when(is_found).then(pl.lit("still found"))
    pairs = (
        pairs.filter(is_found | was_found)
        .with_columns(change=change.otherwise(pl.lit("no longer found")))
        .drop("found", "found_before")
        .sort("change", "outcome", "atc")
    )
    if pairs.is_empty():
        page.paragraph("Neither report has a finding on these events.")
        return
    rows = [
        {"Change": row["change"], "Event": title(row["outcome"]), "Drug": row["drug"]}
        | {"Before": _estimate(row, "_before"), "Now": _estimate(row, "")}
        | {"q before": probability(row["q_value_before"]), "q now": probability(row["q_value"])}
        for row in pairs.iter_rows(named=True)
    ]
    page.table("changed_findings", pl.DataFrame(rows), "Findings then and now", data=pairs)


def _estimate(row: Row, suffix: str) -> str:
    """With its unit if that has changed, as it can where the users' median stands in for one."""
    values = {name: row[name + suffix] for name in _COMPARED}
    if values["odds_ratio"] is None:
        return "not tested"
    changed = len({row["unit_mg_day"], row["unit_mg_day_before"]} - {None}) > 1
    return odds_ratio(values) + (f" per {dose(values['unit_mg_day'])}" if changed else "")


def _add_cases(page: Page, results: Results) -> None:
    before, now = matched_cases(results.previous["attrition"]), matched_cases(results["attrition"])
    counts = pl.DataFrame(
        [
            (name, mask_near(before[name], [now[name]]), now[name])
            for name in results.outcomes
            if name in before
        ],
        schema={"outcome": pl.String, "before": pl.Int64, "now": pl.Int64},
        orient="row",
    )
    rows = [
        {"Event": title(outcome), "Before": spell(then), "Now": spell(today)}
        for outcome, then, today in counts.iter_rows()
    ]
    if rows:
        note = "The earlier count is masked also where it differs little from today’s."
        page.table("changed_cases", pl.DataFrame(rows), "Matched cases then and now", note, data=counts)
