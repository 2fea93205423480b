"""Will eight weeks of an antidepressant fail to halve a patient's bipolar depression score?"""

from typing import cast

import numpy as np
import polars as pl

from iatro.models.samples import Samples
from iatro.models.stacking import ENSEMBLE, Stack
from iatro.prognosis.attribution import importance, shap_of
from iatro.prognosis.columns import ID, Source, empty_columns, feature_table, features
from iatro.prognosis.description import standardised
from iatro.prognosis.settings import Column, NonResponse
from iatro.prognosis.study import Cohort, CohortStudy, Tables, Tested
from iatro.stats.curves import equal_bins
from iatro.stats.metrics import Floats

WEEK8 = "week8_madrs"
EVERYONE, BOOSTED = "All", "boosted"
_PHENOTYPES = {**dict.fromkeys(("subtype", "response", "feature", "domain"), pl.String), "mean": pl.Float64}
_REDUCTION = 1 - pl.col(WEEK8) / pl.col("madrs")
_PATIENTS_A_RISK_GROUP = 15


class NonResponseStudy(CohortStudy[NonResponse]):
    outcome = "non_response"
    optional = (WEEK8,)

    def required(self) -> list[str]:
        return [ID, *self.settings.columns, self.outcome]

    def cohort(self, text: pl.DataFrame, source: Source) -> Cohort:
        if WEEK8 not in text.columns:
            text = text.with_columns(pl.lit(None, pl.String).alias(WEEK8))
        results = {self.outcome: Column(label=""), WEEK8: Column(label="", range=(0, 60))}
        rows = source.numbers(text, self.settings.columns | results)
        source.refuse_empty(rows, ID)
        source.refuse(rows, ~pl.col(ID).is_first_distinct(), ID, "the patient has an earlier row")
        patients = rows.rename({self.outcome: "event"}).drop("_line").sort(ID)
        notes = empty_columns(patients, self.settings.columns)
        if patients["event"].has_nulls():
            notes.append(f"Patients whose {self.outcome} is empty are left out of fitting and scoring.")
        if patients.filter((_REDUCTION < 0.5) != (pl.col("event") == 1)).height:
            notes.append(
                f"For some patients {self.outcome} disagrees with {WEEK8}: it should be 1 where MADRS fell "
                f"by less than half. The study follows {self.outcome}."
            )
        return Cohort(source, patients, np.empty((patients.height, 0, 0)), notes)

    def samples(self, cohort: Cohort, analysis: str) -> Samples:
        patients = np.arange(cohort.patients.height)
        table = feature_table(cohort.patients, self._columns(analysis))
        return Samples(patients, cohort.patients["event"].to_numpy(), table, cohort.visits, 0 * patients)

    def describe(self, cohort: Cohort) -> Tables:
        return {"phenotypes": pl.concat(self._phenotypes(cohort, name) for name in self.settings.phenotype)}

    def explain(self, tested: Tested) -> Tables:
        shap = self._shap(tested)
        radar = shap.group_by("of", "subtype", "domain", maintain_order=True).agg(pl.col("importance").sum())
        strongest = pl.col("importance").max().over("of", "subtype")
        return {
            "shap": shap,
            "domains": radar.with_columns(normalised=pl.col("importance") / strongest),
            "reductions": _reductions(tested),
        }

    def _columns(self, analysis: str) -> dict[str, Column]:
        hidden = None if analysis == "week2" else self.settings.week2_domain
        return {name: column for name, column in self.settings.columns.items() if column.domain != hidden}

    def _phenotypes(self, cohort: Cohort, name: str) -> pl.DataFrame:
        """One feature's mean in each subtype's responders and non-responders."""
        column, patients = self.settings.columns[name], cohort.patients
        groups = {
            (subtype, response): patients.filter(subtype=place, event=event)[name].to_numpy()
            for place, subtype in enumerate(self.settings.columns["subtype"].levels or ())
            for event, response in enumerate(("responders", "non-responders"))
        }
        means = {key: cohort.group_mean(values) for key, values in groups.items()}
        # The cohort's table has the totals, so the other groups would give a hidden one back.
        hidden = any(means[key] is None and not np.isnan(values).all() for key, values in groups.items())
        rows = [(*key, column.label, column.domain, None if hidden else mean) for key, mean in means.items()]
        return standardised(pl.DataFrame(rows, _PHENOTYPES, orient="row"), patients[name].to_numpy())

    def _shap(self, tested: Tested) -> pl.DataFrame:
        """Of the whole stack, and of the mean of its boosted models, which is what the paper shows."""
        from iatro.explain.tree_shap import stack_shap

        stack = cast(Stack, tested.models[ENSEMBLE])
        of: dict[str, Floats] = {
            name: shap_of(tested, name) for name in self.settings.trees if name in tested.models
        }
        boosted = np.mean([of[name] for name in ("xgboost", "lightgbm") if name in of], axis=0)
        subtype = tested.cohort.patients["subtype"].to_numpy()[tested.samples.patients]
        groups = {
            level: subtype == at for at, level in enumerate(self.settings.columns["subtype"].levels or ())
        }
        named = [feature for feature, _ in features(self._columns(tested.analysis))]
        return pl.concat(
            importance(values[rows], tested.samples.table[rows], named).with_columns(
                of=pl.lit(model), subtype=pl.lit(group)
            )
            for model, values in {ENSEMBLE: stack_shap(stack, of), BOOSTED: boosted}.items()
            for group, rows in {EVERYONE: np.ones(len(subtype), dtype=bool), **groups}.items()
            if tested.cohort.may_show(int(rows.sum()))
        )


def _reductions(tested: Tested) -> pl.DataFrame:
    """The stack's risk against the fall in MADRS: each simulated patient, or groups of real ones by risk."""
    patients = (
        tested.cohort.patients[tested.samples.patients]
        .select(risk=tested.models[ENSEMBLE].risks(tested.samples), reduction=_REDUCTION, event="event")
        .drop_nulls()
    )
    if tested.cohort.simulated:
        return patients
    count = min(patients.height // _PATIENTS_A_RISK_GROUP, 10)
    groups = [patients[rows] for rows in equal_bins(patients["risk"].to_numpy(), count)] if count else []
    means = pl.col("risk", "reduction").mean(), pl.col("reduction").std().alias("reduction_sd")
    shown = [group.select(means) for group in groups if tested.cohort.may_show(group.height)]
    return pl.concat(shown) if shown else patients.select(means).clear()
