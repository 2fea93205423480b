"""The opening section: what the study found, in words and in one table."""

import polars as pl

from iatro.disclosure import spell
from iatro.report.cells import MISSING, interval
from iatro.report.claims.counts import flow
from iatro.report.claims.estimates import (
    IS_POOLED,
    estimates,
    findings,
    tested,
)
from iatro.report.claims.forest import findings_forest
from iatro.report.claims.quality import warnings
from iatro.report.claims.results import Results, Row
from iatro.report.claims.survival import PAIR, in_words, survival
from iatro.report.claims.wording import (
    capital,
    counted,
    dose,
    listed,
    odds_ratio,
    printable,
    probability,
    ratio,
    spaced,
    title,
)
from iatro.report.page import Page, Strong
from iatro.settings.checks import NEGATIVE_CONTROLS
from iatro.stats.odds_ratios import FALSE_DISCOVERY_RATE, IS_FINDING, TOP_FEATURES
from iatro.stats.verdicts import FAILED, NOT_TESTED, SURVIVED

_STRONGEST = 3
_MOST_PLOTTED = 40
_PLOTTED_WITHOUT_FINDINGS = 10
_RATE = f"a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}"
_CROWDED_CONTROLS = (
    "Lower odds need not mean protection: a drug that brings people to hospital for other reasons crowds the "
    "controls with its users. The cohort-controls check tells the two apart."
)
_INDICATED = (
    " †\N{NO-BREAK SPACE}The drug also treats this event or its first signs, which may explain the finding."
)
_CAUTION = (
    "These are associations, not proof of cause: the illness that a drug is given for can bring the event "
    "too. A drug with no finding is not thereby shown to be safe."
)


def add_findings(page: Page, results: Results) -> None:
    found = findings(results)
    page.section("Findings")
    for role in _role(results):
        page.notice(role)
    page.paragraph(Strong(_verdict(results, found)), " The strongest evidence:" if found.height else "")
    if tested(results).is_empty():
        page.bullets(results.notes)
        return
    if found.height:
        page.bullets(_in_words(row) for row in found.head(_STRONGEST).iter_rows(named=True))
        _add_table(page, results, found)
    _add_forest(page, results)
    page.paragraph(" ".join([*_context(results, found), _CAUTION]))
    for warning in warnings(results):
        page.notice(warning)


def findings_text(results: Results) -> str:
    """Every finding in words, for a terminal."""
    found = findings(results)
    label = "SIMULATED DATA: these results support no clinical decision."
    lines = [label] if results.simulated else []
    lines += [*_role(results), _verdict(results, found)]
    if tested(results).is_empty():
        lines += [f"- {note}" for note in results.notes]
    else:
        lines += [f"- {pair.strong}{rest}" for pair, rest in map(_in_words, found.iter_rows(named=True))]
        lines += [*_context(results, found), _CAUTION, *warnings(results)]
    return "\n".join(lines) + "\n"


def _role(results: Results) -> list[str]:
    if (check := results.study.check) is None:
        return []
    if check.kind == NEGATIVE_CONTROLS:
        return [
            f"These events are negative controls for “{printable(check.of)}”: a finding here measures bias."
        ]
    return [f"This is a sensitivity study of “{printable(check.of)}”."]


def _verdict(results: Results, found: pl.DataFrame) -> str:
    if not (count := tested(results).height):
        return f"No drug could be tested: {_why_untested(results)}."
    pairs = f"{counted(count, 'drug-event pair')} tested"
    if found.is_empty():
        return f"Of the {pairs}, none stands out at {_RATE}."
    return f"Of the {pairs}, {found.height:,} stand{'s' * (found.height == 1)} out at {_RATE}."


def _why_untested(results: Results) -> str:
    emptied = flow(results["attrition"]).filter(persons=0)
    if emptied.height and results["odds_ratios"].is_empty():
        return f'nobody remains after the step "{emptied["step"][0]}"'
    return "too few matched sets differ in the dose of any drug under study"


def _in_words(row: Row) -> tuple[Strong, str]:
    low, high = ratio(row["ci_low"]), ratio(row["ci_high"])
    return (
        Strong(f"{capital(row['drug'])} and {spaced(row['outcome'])}"),
        f": {ratio(row['odds_ratio'])} times the odds for each {dose(row['unit_mg_day'])} a day "
        f"(95% interval {low} to {high}{'; by profile likelihood' * (row['status'] == 'separated')})."
        + " The drug is also given for this event."
        * bool(row["is_indication"]),
    )


def _context(results: Results, found: pl.DataFrame) -> list[str]:
    """What the table does not say."""
    rows, sentences = estimates(results).drop_nulls("odds_ratio"), []
    if lower := found.filter(pl.col("odds_ratio") < 1).height:
        sentences.append(f"In {counted(lower, 'finding')}, a higher dose goes with lower odds.")
    if (
        results.study.matching.controls != "cohort"
        and rows.filter(IS_FINDING, pl.col("odds_ratio") < 1).height
    ):
        sentences.append(_CROWDED_CONTROLS)
    if failed := survival(results).filter(verdict=FAILED).select(PAIR).n_unique():
        sentences.append(f"{counted(failed, 'finding')} failed a check.")
    if stale := [printable(each.study.name) for each in results.checks if each.stale]:
        sentences.append(f"Checks that are out of date, and not counted: {listed(stale)}.")
    only_pooled = rows.filter(IS_FINDING, IS_POOLED).join(found, on="atc", how="anti", maintain_order="left")
    if only_pooled.height:
        drugs = (
            f"{row['drug']}, {odds_ratio(row)} for each {dose(row['unit_mg_day'])} a day"
            for row in only_pooled.iter_rows(named=True)
        )
        sentences.append(f"Found only with all events pooled: {'; '.join(drugs)}.")
    if untested := [name for name in results.study.outcome_names if name not in rows["outcome"]]:
        sentences.append(f"No drug could be tested for {listed(map(spaced, untested), 'or')}.")
    return [*sentences, _network(results)]


def _network(results: Results) -> str:
    scored = results["model_summary"].filter(model="bigru").drop_nulls("auc")
    if scored.is_empty():
        return "No network could be scored."
    row = scored.row(0, named=True)
    auc = interval(row["auc"], row["auc_low"], row["auc_high"])
    gain = interval(row["gain"], row["gain_low"], row["gain_high"])
    doses = "" if row["gain"] is None else f"; seeing the doses adds {gain}"
    events = counted(row["outcomes"], "event")
    return f"On people held out, over {events}, the network has a mean AUC of {auc}{doses}."


def _add_forest(page: Page, results: Results) -> None:
    pairs = tested(results)
    found = pairs.filter(IS_FINDING)
    plotted = found.head(_MOST_PLOTTED) if found.height else pairs.head(_PLOTTED_WITHOUT_FINDINGS)
    smallest = f"The {counted(plotted.height, 'pair')} with the smallest p-values"
    page.figure(
        "forest",
        findings_forest(results.by_outcome(plotted)),
        f"{'The findings' if plotted.height == found.height else smallest}, with their 95% intervals",
        "" if found.height else "None of these is a finding.",
        data=plotted,
    )


def _add_table(page: Page, results: Results, found: pl.DataFrame) -> None:
    lag = results.study.doses.lag_days
    month = f"that ends {counted(lag, 'day')} before admission" if lag else "before admission"
    found = pl.concat(results.by_outcome(found).values())
    judged = survival(results)
    own = [judged.filter(outcome=outcome, atc=atc) for outcome, atc in found[PAIR].rows()]
    found = found.with_columns(
        checks_survived=pl.Series(rows.filter(verdict=SURVIVED).height for rows in own),
        checks_tested=pl.Series(rows.filter(pl.col("verdict") != NOT_TESTED).height for rows in own),
        checks=pl.Series(map(in_words, own)),
    )
    page.table(
        "findings",
        pl.DataFrame([_cells(row) for row in found.iter_rows(named=True)]),
        "Drugs and events that go together",
        f"Odds ratios are for one more unit of daily dose in the month {month}, with all drugs in one "
        f"model. SHAP agrees if the drug is among the network’s {TOP_FEATURES} strongest inputs for the "
        "event, in the same direction. The months that matter hold half of the drug’s importance; an even "
        f"spread needs {-(-results.study.window_months // 2)}."
        + " * The dose separates cases from controls without exception." * ("separated" in found["status"])
        + _INDICATED * bool(found["is_indication"].any()),
        data=found,
        remarks=found["checks"].to_list(),
    )


def _cells(row: Row) -> dict[str, str]:
    months = row["months_to_half"]
    return {
        "Event": title(row["outcome"]),
        "Drug": row["drug"] + "†" * bool(row["is_indication"]),
        "Unit": dose(row["unit_mg_day"]).replace(" ", "\N{NO-BREAK SPACE}"),
        "Odds ratio (95%\N{NO-BREAK SPACE}interval)": odds_ratio(row) + "*" * (row["status"] == "separated"),
        "q\N{NON-BREAKING HYPHEN}value": probability(row["q_value"]),
        "Exposed cases / controls": f"{spell(row['exposed_cases'])} / {spell(row['exposed_controls'])}",
        "SHAP agrees": _agreement(row).replace(" ", "\N{NO-BREAK SPACE}"),
        "Months that matter": MISSING if months is None else f"last {months}",
        "Checks survived": f"{row['checks_survived']} of {row['checks_tested']}"
        if row["checks_tested"]
        else MISSING,
    }


def _agreement(row: Row) -> str:
    rank, direction = row["shap_rank"], row["direction"]
    if rank is None:
        return MISSING
    if rank > TOP_FEATURES or direction is None:
        return f"no, rank {rank}"
    return f"{'yes' if (direction > 0) == (row['odds_ratio'] > 1) else 'opposite'}, rank {rank}"
