"""The destabilisation study's page."""

import polars as pl

from iatro.models.stacking import ENSEMBLE
from iatro.prognosis.running import Results
from iatro.prognosis.scoring import ORACLE
from iatro.prognosis.settings import Destabilisation
from iatro.report.page import Page, Strong
from iatro.report.prognosis import tables, visit_figures
from iatro.report.prognosis.architecture import architecture
from iatro.report.prognosis.report import Report

_METHODS = [
    "The TCN and the LSTM read the visits alone. They train with class-weighted cross-entropy, AdamW and "
    "cosine annealing, and stop on validation AUC. Their log odds are then rescaled on the validation set "
    "(Platt scaling).",
    "XGBoost and logistic regression read each feature's mean, standard deviation and trend (last three "
    "visits less first three), and the static features.",
    "The event's visit and all later ones are dropped when the cohort is read. A missing measure takes the "
    "patient's last known value, or else the training median. Nothing is oversampled.",
]


def destabilisation_page(results: Results[Destabilisation]) -> Page:
    question = "Will a patient with bipolar disorder have a hypomanic, manic or mixed episode on an SSRI?"
    report = Report(results, "Mood destabilisation", question)
    _findings(report)
    report.usefulness()
    report.page.section("The network")
    note = "A receptive field longer than the follow-up covers every earlier visit, and no later one."
    report.page.figure("architecture", architecture(results.settings), "The TCN", note)
    report.roc()
    _predictors(report)
    report.comparison()
    report.subgroups()
    _over_time(report)
    return report.closing(("With an episode", "None seen"), _METHODS)


def _findings(report: Report[Destabilisation]) -> None:
    page, protocol = report.page, report.settings.protocol
    report.opening(
        {
            "Ensemble's AUC at the landmarks": ("landmark", ENSEMBLE, "auc"),
            "Oracle's AUC at the landmarks": ("landmark", ORACLE, "auc"),
            "Ensemble's AUC, paper's protocol": ("paper", ENSEMBLE, "auc"),
            "Length alone, paper's protocol": ("paper", "length_only", "auc"),
        }
    )
    page.paragraph(
        Strong("The landmark analysis is the headline. "),
        f"Among patients still event-free at a landmark (visit {', '.join(map(str, protocol.landmarks))}), "
        f"it predicts an event in the next {protocol.horizon} visits from the visits so far.",
    )
    page.paragraph(
        Strong("The paper's protocol leaks. "),
        f"It gives a stable patient all {protocol.visits} visits and ends a case's at the visit before the "
        "event, so the number of visits gives the outcome away. The length-only model sees nothing else.",
    )
    if report.results.simulated:
        page.paragraph(
            Strong("The oracle "),
            "is the simulator's true risk, given the patient's hidden state at the landmark: the ceiling, "
            "but for chance. Under the paper's protocol it is the true risk at the first visit, and models "
            "pass it because they see later visits and where they end.",
        )
    report.performance("paper")
    areas = report.tables["landmarks"]
    shown = tables.by_model(areas, {visit: f"Visit {visit}" for visit in protocol.landmarks}, "landmark")
    note = "At one landmark all patients have as many visits, so length alone scores exactly one half."
    if not report.results.simulated:
        note += " A landmark with 10 or fewer patients of either outcome shows no estimate."
    page.table("landmarks", shown, "AUC at each landmark", note, areas)


def _predictors(report: Report[Destabilisation]) -> None:
    report.page.section("What predicts")
    courses, shap = report.tables["courses"], report.tables["shap"]
    note = (
        "Means of the whole cohort, normalised to each feature's range. Destabilised patients leave at "
        "their event, so later columns hold fewer of them."
    )
    if (titrated := report.settings.protocol.titrated_by) is not None:
        note += f" The dashed line follows visit {titrated}, by which the SSRI is titrated."
    report.page.figure(
        "trajectories", visit_figures.courses(courses, titrated), "Courses by visit", note, courses
    )
    note = (
        "Exact interventional SHAP values of the tested rows. Under the paper's protocol, a summary of "
        "anything that drifts, such as a titrated dose, also reveals how many visits there were."
    )
    report.page.figure("shap", visit_figures.importance(shap), "XGBoost's strongest features", note, shap)


def _over_time(report: Report[Destabilisation]) -> None:
    report.page.section("Risk over time")
    saliency, prefixes = report.tables["saliency"], report.tables["prefixes"]
    thresholds = dict(report.tables["operating"].filter(model="tcn").select("analysis", "threshold").rows())
    note = (
        "Above: the mean absolute gradient of the log odds; the landmark panel shows the last landmark's "
        "rows. Below: the same network run on each patient's visits so far, grouped by outcome over the "
        "whole follow-up. Under the paper's protocol a short record means a case, so early risks run high."
    )
    if report.results.simulated:
        note += " Thin lines are four patients: each group's tertiles of mean risk, among its longer records."
    drawing = visit_figures.over_time(saliency, prefixes, thresholds)
    data = pl.concat(
        [saliency.with_columns(of=pl.lit("saliency")), prefixes.with_columns(of=pl.lit("risk"))],
        how="diagonal",
    )
    report.page.figure("over_time", drawing, "The TCN's saliency, and its risk visit by visit", note, data)
