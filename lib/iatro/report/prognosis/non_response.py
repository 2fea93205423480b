"""The non-response study's page."""

import polars as pl

from iatro.models.stacking import ENSEMBLE
from iatro.prognosis.non_response import BOOSTED, EVERYONE, WEEK8
from iatro.prognosis.running import Results
from iatro.prognosis.scoring import ORACLE
from iatro.prognosis.settings import NonResponse
from iatro.report.page import Page, Strong
from iatro.report.prognosis import response_figures, tables
from iatro.report.prognosis.report import Report

_GAINS = {"auc_minus_baseline": "AUC", "brier_minus_baseline": "Brier", "log_loss_minus_baseline": "Log loss"}
_SIGNED = (
    "A solid bar is the signed mean: red raises the group's risk and blue lowers it, against the "
    "background rows. It is near zero when a feature pushes patients both ways, so the grey bar gives ± "
    "the mean absolute value."
)
_METHODS = [
    "SMOTE, where the settings ask for it, runs inside each fit on that fit's training rows, so no "
    "invented row is ever scored. It moves the trees' risks toward one half; the ensemble is fitted to "
    "real rows alone.",
    "SHAP values are exact and interventional. The ensemble's log odds are linear in its base learners' "
    "scores, so its SHAP values are the same weighted sum of theirs.",
]


def non_response_page(results: Results[NonResponse]) -> Page:
    question = "Will eight weeks of an antidepressant fail to halve the MADRS score in bipolar depression?"
    report = Report(results, "Antidepressant non-response", question)
    shap, domains = results.tables["shap"], results.tables["domains"]
    by_subtype = (pl.col("analysis") == "week2") & (pl.col("of") == BOOSTED) & (pl.col("subtype") != EVERYONE)
    colours = response_figures.domain_colours(results.settings)
    _findings(report)
    report.usefulness()
    report.page.section("Predictors by subtype")
    drawing = response_figures.signed_shap(shap.filter(by_subtype), "subtype", colours)
    report.page.figure(
        "shap_by_subtype",
        drawing,
        "Signed SHAP of the boosted trees at week 2",
        _SIGNED,
        shap.filter(by_subtype),
    )
    report.roc()
    _reductions(report)
    report.page.section("Domains")
    note = (
        "The boosted trees' mean |SHAP|, summed over each domain's features, as a share of the subtype's "
        "strongest domain."
    )
    drawing = response_figures.radar(domains.filter(by_subtype))
    report.page.figure("domains", drawing, "Feature domains at week 2", note, domains.filter(by_subtype))
    report.comparison()
    report.subgroups()
    _phenotypes(report, colours)
    report.page.section("The whole stack")
    stack = shap.filter(of=ENSEMBLE)
    drawing = response_figures.signed_shap(stack.filter(subtype=EVERYONE), "analysis", colours)
    note = (
        "All base learners and the meta-learner together. Bars are as in Figure 3; the CSV has each "
        "subtype too."
    )
    report.page.figure("shap_ensemble", drawing, "SHAP of the ensemble", note, stack)
    return report.closing(("Non-responders", "Responders"), _METHODS)


def _findings(report: Report[NonResponse]) -> None:
    report.opening(
        {
            "Ensemble's AUC at week 2": ("week2", ENSEMBLE, "auc"),
            "Oracle's AUC at week 2": ("week2", ORACLE, "auc"),
            "Ensemble's AUC at baseline": ("baseline", ENSEMBLE, "auc"),
            "AUC that week 2 adds": ("week2", ENSEMBLE, "auc_minus_baseline"),
        }
    )
    report.page.paragraph(
        Strong("Two decisions, two analyses. "),
        "The baseline models use only what is known before the antidepressant starts. The week-2 models, "
        "which are the paper's, also see the early change in MADRS, so they cannot inform the choice to "
        "start.",
    )
    if report.results.simulated:
        report.page.paragraph(
            Strong("The oracle "),
            "is the simulator's true risk, given the patient's true traits at that time: the ceiling, but "
            "for chance.",
        )
    report.performance("week2")
    gains = report.metrics.filter(pl.col("metric").is_in(list(_GAINS)))
    note = (
        "Week 2 less baseline, on the same patients and resamples. A lower Brier score or log loss is better."
    )
    report.page.table("week2_gain", tables.by_model(gains, _GAINS), "What week 2 adds", note, gains)


def _reductions(report: Report[NonResponse]) -> None:
    report.page.section("Risk and symptom change")
    table = report.tables["reductions"]
    if table.is_empty():
        report.page.paragraph(
            f"Too few tested patients have a {WEEK8} to draw risk against the fall in MADRS."
        )
        return
    thresholds = dict(
        report.tables["operating"].filter(model=ENSEMBLE).select("analysis", "threshold").rows()
    )
    points = "a patient" if report.results.simulated else "a group of similar risk, with its mean and SD"
    note = f"Each point is {points}. Dashed lines mark the ensemble's threshold, and response: a fall of 50%."
    drawing = response_figures.reductions(table, thresholds)
    report.page.figure("risk_and_madrs", drawing, "Predicted risk against the fall in MADRS", note, table)


def _phenotypes(report: Report[NonResponse], colours: dict[str, str]) -> None:
    report.page.section("Phenotypes")
    table = report.tables["phenotypes"]
    note = "Means, or shares, of the whole cohort."
    if not report.results.simulated:
        note += " A row is blank if a cell would describe, or count, 10 patients or fewer."
    report.page.figure(
        "phenotypes", response_figures.phenotypes(table, colours), "Subtype by response", note, table
    )
