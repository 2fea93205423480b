"""Will a patient with bipolar disorder who takes an SSRI have a hypomanic, manic or mixed episode?"""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from iatro.models.samples import Samples
from iatro.prognosis.attribution import importance, shap_of
from iatro.prognosis.columns import ID, Source, feature_table, features
from iatro.prognosis.settings import Destabilisation
from iatro.prognosis.study import Cohort, CohortStudy, Tables, Tested
from iatro.prognosis.temporal import mean_courses, prefix_risks, saliency_by_visit
from iatro.prognosis.visits import EVENT_VISIT, VISIT, read_visits, summaries, summary_features
from iatro.stats.metrics import Floats


class DestabilisationStudy(CohortStudy[Destabilisation]):
    outcome = EVENT_VISIT

    def required(self) -> list[str]:
        return [ID, VISIT, EVENT_VISIT, *self.settings.columns, *self.settings.visit_columns]

    def cohort(self, text: pl.DataFrame, source: Source) -> Cohort:
        cohort = read_visits(text, source, self.settings)
        if np.isnan(self._labels(cohort, self.settings.protocol.visits)).any():
            cohort.notes.append(
                "Some patients' visits stop early with no episode. They are left out wherever their outcome "
                "is unknown, which makes the event look more common than it is."
            )
        return cohort

    def samples(self, cohort: Cohort, analysis: str) -> Samples:
        protocol, attended = self.settings.protocol, cohort.patients["length"].to_numpy().astype(np.intp)
        if analysis == "paper":
            everyone = np.arange(len(attended))
            return self._prefixes(cohort, everyone, attended, self._labels(cohort, protocol.visits))
        landmarks = np.array(protocol.landmarks)
        patients, which = np.nonzero(attended[:, None] >= landmarks)
        labels = np.column_stack([self._labels(cohort, visit + protocol.horizon) for visit in landmarks])
        return self._prefixes(cohort, patients, landmarks[which], labels[patients, which])

    def describe(self, cohort: Cohort) -> Tables:
        labels = self._labels(cohort, self.settings.protocol.visits)
        return {"courses": mean_courses(cohort, labels, self.settings.visit_columns)}

    def explain(self, tested: Tested) -> Tables:
        static = [feature._replace(domain="baseline") for feature, _ in features(self.settings.columns)]
        named = summary_features(self.settings) + static
        protocol, samples = self.settings.protocol, tested.samples
        if tested.analysis == "paper":
            visits, whole = range(1, protocol.visits + 1), samples
        else:
            # Pooling divides by the number of visits, so only rows of one length compare fairly.
            visits = range(protocol.landmarks[0], protocol.landmarks[-1] + 1)
            whole = samples[samples.lengths == visits[-1]]
        followed = self.samples(tested.cohort, "paper")
        followed = followed[np.isin(followed.patients, samples.patients) & ~np.isnan(followed.labels)]
        return {
            "shap": importance(shap_of(tested, "xgboost"), samples.table, named),
            "saliency": saliency_by_visit(replace(tested, samples=whole)),
            "prefixes": prefix_risks(replace(tested, samples=followed), visits),
        }

    @staticmethod
    def _labels(cohort: Cohort, by_visit: int) -> Floats:
        """Whether each patient has the event by that visit; NaN for one last seen, event-free, before it."""
        onset, attended = cohort.patients.select(EVENT_VISIT, "length").to_numpy().T
        return np.select([onset <= by_visit, (attended >= by_visit) | (onset > by_visit)], [1.0, 0.0], np.nan)

    def _prefixes(
        self, cohort: Cohort, patients: NDArray[np.intp], lengths: NDArray[np.intp], labels: Floats
    ) -> Samples:
        visits = cohort.visits[patients, : lengths.max(initial=1)]
        visits[np.arange(visits.shape[1]) >= lengths[:, None]] = np.nan
        static = feature_table(cohort.patients, self.settings.columns)[patients]
        return Samples(patients, labels, np.hstack([summaries(visits), static]), visits, lengths)
