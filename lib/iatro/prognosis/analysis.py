"""One analysis of one cohort, from its rows to its tables. This is the work of one process."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from iatro.disclosure import LIMIT
from iatro.errors import InputError
from iatro.models.samples import Arrays, Samples
from iatro.models.stacking import ENSEMBLE, Models
from iatro.prognosis import fitting, scoring
from iatro.prognosis.columns import ID
from iatro.prognosis.comparison import information_criteria, operating_points
from iatro.prognosis.description import part_sizes, patients_by_outcome
from iatro.prognosis.fitting import Locked, small_seed
from iatro.prognosis.scoring import ORACLE, Scored
from iatro.prognosis.settings import Settings
from iatro.prognosis.study import Cohort, CohortStudy, Tables, Tested
from iatro.prognosis.subgroups import by_landmark, subgroups
from iatro.stats.metrics import Floats, best_threshold
from iatro.stats.splits import PARTS, three_way

# Patients of each outcome: enough for the folds and for a test set above 10, though not for a good study.
_FEWEST_TO_DEVELOP = 40
_FEWEST = {"training": 10, "validation": 2, "test": 2, "external": LIMIT + 1}
_BACKGROUND_ROWS, _EXPLAINED_ROWS = 100, 2000


@dataclass(frozen=True)
class Outcome:
    scored: Scored
    tables: Tables
    model: Arrays


@dataclass(frozen=True)
class Analysis:
    study: CohortStudy[Settings]
    cohort: Cohort
    name: str
    seed: int
    saved: Arrays | None = None

    def parts(self) -> dict[str, Samples]:
        """The rows with a known outcome, split by patient; or all of them, to validate a saved model."""
        samples = self.study.samples(self.cohort, self.name)
        samples = samples[~np.isnan(samples.labels)]
        if self.saved is not None:
            parts = {"external": samples}
        else:
            self._require(samples, _FEWEST_TO_DEVELOP, "")
            # One split of the patients serves both analyses.
            events = self.cohort.patients["event"].to_numpy()
            known, part = ~np.isnan(events), np.full(len(events), "", dtype=object)
            part[known] = three_way(events[known], small_seed(self.seed, "split"))
            parts = {name: samples[part[samples.patients] == name] for name in PARTS}
        for name, rows in parts.items():
            self._require(rows, _FEWEST[name], f" in its {name} set")
        return parts

    def run(self, *, in_full: bool) -> Outcome:
        """On one thread, so that the figures are the same however many cores there are."""
        with threadpool_limits(1):
            parts = self.parts()
            locked, refits = self._locked(parts)
            scored = self._scored(locked, parts)
            tables = {"metrics": scoring.performance(scored)}
            if in_full:
                tables |= self._details(parts, locked, scored, refits)
        return Outcome(scored, tables, locked.arrays())

    def _require(self, samples: Samples, fewest: int, where: str) -> None:
        for count, kind in zip(patients_by_outcome(samples), ("events", "non-events"), strict=True):
            if count < fewest:
                raise InputError(
                    f"{self.cohort.source.path}: column {self.study.outcome}: too few {kind}: the "
                    f"{self.name} analysis needs {fewest} patients with the event and {fewest} without{where}"
                )

    def _locked(self, parts: dict[str, Samples]) -> tuple[Locked, list[Models]]:
        if self.saved is not None:
            return fitting.restore(self.study.settings, self.saved), []
        return fitting.fit(self.study.settings, parts["training"], parts["validation"], self.seed)

    def _scored(self, locked: Locked, parts: dict[str, Samples]) -> Scored:
        settings, (*_, test) = self.study.settings, parts.values()
        risks = {name: model.risks(test) for name, model in locked.models.items()}
        thresholds = dict(locked.thresholds)
        if (truth := self.cohort.truth) is not None:
            risks[ORACLE], validation = self._true_risks(truth, test), parts["validation"]
            true_risks = self._true_risks(truth, validation)
            thresholds[ORACLE] = best_threshold(validation.labels, true_risks, settings.threshold_rule)
        seed = small_seed(self.seed, "bootstrap")
        return Scored(test.patients, test.labels, risks, thresholds, seed, settings.resamples)

    def _details(
        self, parts: dict[str, Samples], locked: Locked, scored: Scored, refits: list[Models]
    ) -> Tables:
        *_, test = parts.values()
        background = self._at_most(_BACKGROUND_ROWS, parts.get("training", test))
        tested = Tested(self.name, self.cohort, locked.models, test, background)
        tables = {
            "parts": part_sizes(self.cohort, parts),
            "roc": scoring.roc_curves(scored),
            "decision": scoring.decision_curves(scored),
            "calibration": scoring.calibration_curves(scored, binned=self.cohort.simulated),
            "criteria": information_criteria(tested, scored, refits),
            "operating": operating_points(tested, scored),
            "subgroups": subgroups(scored, self.cohort, self.study.settings),
            # A saved model also predicts for those whose outcome is not known.
            "predictions": self._predictions(
                locked, test if self.saved is None else self.study.samples(self.cohort, self.name)
            ),
        }
        if self.name == "landmark":
            tables["landmarks"] = by_landmark(scored, test.lengths, self.cohort)
        return tables | self.study.explain(replace(tested, samples=self._at_most(_EXPLAINED_ROWS, test)))

    def _at_most(self, count: int, samples: Samples) -> Samples:
        drawn = np.random.default_rng(small_seed(self.seed, "rows")).permutation(len(samples))
        return samples[np.sort(drawn[:count])]

    def _keys(self, samples: Samples) -> pl.DataFrame:
        keys = self.cohort.patients.select(ID)[samples.patients]
        return keys.with_columns(landmark=samples.lengths) if self.name == "landmark" else keys

    def _true_risks(self, truth: pl.DataFrame, samples: Samples) -> Floats:
        keys = self._keys(samples)
        matched = keys.join(truth.filter(analysis=self.name), keys.columns, "left", maintain_order="left")
        return matched["risk"].to_numpy()

    def _predictions(self, locked: Locked, samples: Samples) -> pl.DataFrame:
        risks = {name: model.risks(samples) for name, model in locked.models.items()}
        return self._keys(samples).with_columns(
            outcome=pl.Series(samples.labels, nan_to_null=True).cast(pl.Int64),
            flagged=risks[ENSEMBLE] >= locked.thresholds[ENSEMBLE],
            **{name: risk.round(6) for name, risk in risks.items()},
        )
