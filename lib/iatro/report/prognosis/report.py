"""The parts of a cohort study's page that do not depend on the study."""

from typing import Generic

import polars as pl

from iatro.disclosure import RULE
from iatro.prognosis.running import Results
from iatro.prognosis.study import StudySettings
from iatro.prognosis.subgroups import SMALLEST
from iatro.report.cells import number
from iatro.report.page import Page
from iatro.report.prognosis import figures, tables
from iatro.report.prognosis.names import ANALYSES, METRICS, MODELS
from iatro.report.prognosis.panels import groups

_RULES = {"youden": "Youden's index", "f1": "F1"}
_PAIRED = {"log_loss": "Log loss", "log_loss_minus_ensemble": "Less the ensemble's"}


class Report(Generic[StudySettings]):
    """A study's page calls these in the order that numbers its figures as its paper does."""

    def __init__(self, results: Results[StudySettings], title: str, question: str) -> None:
        self.results, self.settings, self.tables = results, results.settings, results.tables
        self.metrics = results.tables["metrics"]
        self.page = Page(title, question, simulated=results.simulated)

    def opening(self, highlights: dict[str, tuple[str, str, str]]) -> None:
        """Each highlight is a label for an analysis, a model and a metric."""
        self.page.section("Findings")
        if self.results.external:
            self.page.notice("External validation of a locked model: nothing was fitted to these patients.")
        for note in self.results.notes:
            self.page.notice(note)
        if self.tables["parts"].filter(part="test").null_count().sum_horizontal().item():
            self.page.notice(
                "The test set has very few patients of one outcome. Its figures are unstable, and the steps "
                "of its curves can show a count that the tables mask: check before you share this report."
            )
        shown = {}
        for label, (analysis, model, metric) in highlights.items():
            row = self.metrics.filter(analysis=analysis, model=model, metric=metric)
            for value, low, high in row.select("value", "ci_low", "ci_high").rows():
                shown[f"{label}\n95% CI {number(low)} to {number(high)}"] = number(value)
        self.page.highlights(shown)

    def performance(self, paper_analysis: str) -> None:
        note = (
            f"95% intervals from {self.settings.resamples:,} resamples of the tested patients. Each "
            f"threshold maximises {_RULES[self.settings.threshold_rule]} on the validation set."
        )
        for analysis, rows in groups(self.metrics, "analysis"):
            shown, data = tables.by_model(rows, METRICS), rows.filter(pl.col("metric").is_in(list(METRICS)))
            self.page.table(
                f"performance_{analysis}", shown, f"{ANALYSES[analysis]}: performance", note, data
            )
        if self.results.simulated:
            data = tables.beside_paper(self.metrics.filter(analysis=paper_analysis), self.settings.study)
            note = (
                "The paper's simulator is unpublished. This one follows its description and is not tuned "
                "toward its figures, so a gap says little about the models."
            )
            caption = f"{ANALYSES[paper_analysis]}: beside the figures in the paper's text"
            self.page.table("beside_paper", tables.paper_shown(data), caption, note, data)

    def usefulness(self) -> None:
        self.page.section("Calibration and net benefit")
        curves, binned = self.tables["calibration"], self.results.simulated
        how = (
            "Points are groups of equal size."
            if binned
            else "Lines are logistic fits: bins would give small counts."
        )
        note = f"{how} The diagonal is perfect calibration. No model was recalibrated on these patients."
        self.page.figure(
            "calibration", figures.calibration(curves, binned=binned), "Calibration", note, curves
        )
        curves = self.tables["decision"]
        note = (
            "Net benefit is the share of true positives, less that of false positives times the "
            "threshold's odds."
        )
        self.page.figure("decision_curves", figures.decision(curves), "Decision curves", note, curves)
        table = self.tables["operating"]
        note = (
            "Perfect calibration has intercept 0 and slope 1; a dash means that the model separates the "
            "outcomes, so that no line fits. A weight is the stack's log odds for one standard deviation "
            "of a model's score."
        )
        self.page.table(
            "thresholds", tables.operating(table), "Thresholds, calibration and tuning", note, table
        )

    def roc(self) -> None:
        self.page.section("Discrimination")
        curves, note = self.tables["roc"], "Shading gives pointwise 95% bootstrap bands."
        self.page.figure("roc", figures.roc(curves, self.metrics), "ROC curves", note, curves)

    def comparison(self) -> None:
        self.page.section("Model comparison")
        self.page.paragraph(
            "The comparison to trust is the paired bootstrap of log loss: it scores every model on the "
            "same resampled patients and counts no parameters. A difference in log loss above zero favours "
            "the ensemble."
        )
        for analysis, rows in groups(self.metrics, "analysis"):
            headings = {**_PAIRED, "auc_minus_ensemble": "AUC less the ensemble's"}
            data = rows.filter(pl.col("metric").is_in(list(headings)))
            caption = f"{ANALYSES[analysis]}: paired differences, with 95% intervals"
            self.page.table(f"paired_{analysis}", tables.by_model(rows, headings), caption, data=data)
        self._criteria()

    def _criteria(self) -> None:
        self.page.paragraph(
            "The paper's criteria follow, computed on the tested rows. Parameters are a network's weights, "
            "a regression's coefficients or the trees' leaves. The ensemble is charged for its base "
            "learners; the last row charges its meta-learner alone, as the paper does. WAIC takes the "
            f"{self.settings.folds} models fitted without each fold as draws, which are no posterior (a "
            "saved model has none). The Bayes factor is Schwarz's approximation from BIC; above zero it "
            "favours the fully charged ensemble. Held-out rows need no penalty, so BIC here mostly ranks "
            "models by size."
        )
        table = self.tables["criteria"]
        for analysis, rows in groups(table, "analysis"):
            caption = f"{ANALYSES[analysis]}: BIC, WAIC and Bayes factors"
            self.page.table(f"criteria_{analysis}", tables.criteria(rows), caption, data=rows)
        note = "Lower BIC and WAIC are better. BIC and the Bayes factor are drawn on log scales."
        self.page.figure("criteria", figures.criteria(table), "Fit and parsimony", note, table)

    def subgroups(self) -> None:
        self.page.section("Subgroups")
        note = (
            f"The locked ensemble, not refitted, in each group of at least {SMALLEST} tested patients. "
            "Exploratory: the intervals are wide and not adjusted for multiplicity."
        )
        if not self.results.simulated:
            note += " A group with 1 to 10 patients of either outcome shows no estimate."
        for analysis in self.settings.analyses:
            rows = self.tables["subgroups"].filter(analysis=analysis)
            caption = f"{ANALYSES[analysis]}: subgroups"
            self.page.table(f"subgroups_{analysis}", tables.subgroups(rows), caption, note, rows)

    def closing(self, outcomes: tuple[str, str], methods: list[str]) -> Page:
        if "seeds" in self.tables:
            self._spread()
        self.page.section("Cohort and methods")
        rule = "" if self.results.simulated else f" {RULE}"
        parts, cohort = self.tables["parts"], self.tables["cohort"]
        self.page.table("sets", tables.parts(parts), "Patients in each set", rule.strip(), parts)
        shown = tables.characteristics(cohort, outcomes)
        self.page.table("characteristics", shown, "The cohort", f"A count, or a mean (SD).{rule}", cohort)
        self.page.bullets([*self._methods(), *methods])
        return self.page

    def _spread(self) -> None:
        areas, table = self.tables["seeds"].filter(metric="auc"), self.tables["spread"]
        what = (
            "simulates, splits and fits anew" if self.results.simulated else "splits and fits the cohort anew"
        )
        self.page.section("Spread over seeds")
        self.page.paragraph(
            f"Each of {areas['seed'].n_unique()} seeds {what}. The other sections show the first."
        )
        self.page.figure("seeds", figures.spread(areas), "AUC with each seed", "A bar marks the mean.", areas)
        self.page.table("spread", tables.spread(table), "AUC over seeds", "The CSV has every metric.", table)

    def _methods(self) -> list[str]:
        bases = ", ".join(MODELS[name] for name in self.settings.stacked)
        return [
            "The development cohort is split by patient, 70/15/15, stratified by outcome, once for both "
            f"analyses. This run's seed is {self.results.seed}.",
            "Every fit, in every fold, learns its own median imputation and scaling from its training rows.",
            f"The ensemble is a logistic regression (C = 1) on {self.settings.folds}-fold out-of-fold scores "
            f"of: {bases}. Where trees have options to choose, inner folds choose by log loss.",
        ]
