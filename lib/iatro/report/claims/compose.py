"""The report as a whole."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from iatro.report.claims.changes import add_changes
from iatro.report.claims.checks import add_checks
from iatro.report.claims.dose_response import add_dose_response
from iatro.report.claims.findings import add_findings, findings_text
from iatro.report.claims.importance import add_importance
from iatro.report.claims.methods import add_methods, period
from iatro.report.claims.odds_ratios import add_odds_ratios
from iatro.report.claims.population import add_population
from iatro.report.claims.prediction import add_prediction
from iatro.report.claims.quality import add_quality
from iatro.report.claims.results import Results
from iatro.report.claims.wording import printable
from iatro.report.page import Page

SECTIONS: tuple[Callable[[Page, Results], None], ...] = (
    add_findings,
    add_population,
    add_checks,
    add_dose_response,
    add_odds_ratios,
    add_prediction,
    add_importance,
    add_quality,
    add_changes,
    add_methods,
)


def write_report(results: Results, folder: Path) -> None:
    """Write `report.html` and `report_files/`, which also gets the findings as plain text."""
    results = replace(results, notes=[printable(note) for note in results.notes])
    subtitle = f"Study “{printable(results.study.name)}”, claims {period(results.study)}, run {results.run}"
    page = Page("Drugs and adverse events in hospital", subtitle, simulated=results.simulated)
    for add_section in SECTIONS:
        add_section(page, results)
    page.write(folder / "report.html")
    (folder / "report_files" / "findings.txt").write_text(findings_text(results), encoding="utf-8")
