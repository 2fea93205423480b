"""The tables of the `train` stage. Only here are the labels of `test` looked at."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from iatro.design.tensors import IS_TEST, SUBJECT, labels_of
from iatro.draws import seed_for
from iatro.models.folds import Fitted
from iatro.models.stored import StoredModel
from iatro.settings.study import Study
from iatro.stats.bootstrap import Band, Bootstrap
from iatro.stats.metrics import Flags, Floats, auc, best_threshold, sensitivity, specificity
from iatro_schemas import results
from iatro_schemas.table import Table

MIN_EVENTS = 5

Row = dict[str, Any]


@dataclass(frozen=True)
class Search:
    """One kind of model, fitted with each candidate value of one setting."""

    model: str
    setting: str
    fits: dict[int, Fitted]
    fold_aucs: dict[int, list[float]]

    def mean_auc(self, value: int) -> float:
        defined = [area for area in self.fold_aucs[value] if not math.isnan(area)]
        return float(np.mean(defined)) if defined else math.nan

    @property
    def chosen(self) -> int:
        return max(self.fits, key=self.mean_auc)

    @property
    def best(self) -> Fitted:
        return self.fits[self.chosen]


def enough_events(labels: Flags) -> Flags:
    """For each outcome."""
    return np.asarray(np.minimum(labels.sum(axis=0), (~labels).sum(axis=0)) >= MIN_EVENTS)


def result_tables(
    searches: Sequence[Search], model: StoredModel, subjects: pl.DataFrame, study: Study
) -> dict[str, pl.DataFrame]:
    test = _Test(searches, model.outcomes, subjects, study)
    inputs = (
        each._asdict() | {"feature": each.name, "position": at} for at, each in enumerate(model.features)
    )
    rows: dict[Table, Iterable[Row]] = {
        results.MODEL_INPUTS: inputs,
        results.MODEL_SEARCH: (row for search in searches for row in _search_rows(search)),
        results.TRAINING_CURVE: (row for search in searches for row in _curve_rows(search)),
        results.METRICS: (test.metrics(each, name) for each in searches for name in study.outcome_names),
        results.MODEL_SUMMARY: map(test.summary, searches),
    }
    tables = {
        table.name: pl.DataFrame(list(each), table.schema).fill_nan(None) for table, each in rows.items()
    }
    return tables | {"predictions": pl.concat(frame for each in searches for frame in test.predictions(each))}


def _search_rows(search: Search) -> Iterator[Row]:
    for value, areas in search.fold_aucs.items():
        candidate = {"model": search.model, "setting": search.setting, "value": value}
        verdict = {"mean_auc": search.mean_auc(value), "chosen": value == search.chosen}
        yield from (candidate | verdict | {"fold": fold, "auc": area} for fold, area in enumerate(areas, 1))


def _curve_rows(search: Search) -> Iterator[Row]:
    for fold, curve in enumerate(search.best.curves, 1):
        for epoch, loss in enumerate(curve.train_loss):
            yield {
                "model": search.model,
                "fold": fold,
                "epoch": epoch + 1,
                "train_loss": loss,
                "validation_loss": curve.validation_loss[epoch],
                "validation_auc": curve.validation_auc[epoch],
                "is_best": epoch == curve.best_epoch,
            }


class _Test:
    def __init__(
        self, searches: Sequence[Search], outcomes: list[str], subjects: pl.DataFrame, study: Study
    ) -> None:
        self.outcomes, self.subjects = outcomes, subjects.filter(IS_TEST)
        self.rows = subjects.select(IS_TEST).to_series().to_numpy()
        self.labels = dict(zip(study.outcome_names, labels_of(subjects, study.outcome_names).T, strict=True))
        self.scored = [name for name in outcomes if enough_events(self.labels[name][self.rows])]
        # A person can be in several sets, so people are resampled, and the same ones for every model.
        people = self.subjects["person_id"].rank("dense").to_numpy()
        bootstrap = Bootstrap(people, seed_for(study.seed, "test"), study.models.resamples)
        bands = bootstrap.band(lambda weights: self._areas(searches, weights)) if self.scored else None
        self.bands = {} if bands is None else _by_model(searches, bands)

    def _scores(self, search: Search, outcome: str) -> Floats:
        return search.best.scores[:, self.outcomes.index(outcome)]

    def _areas(self, searches: Sequence[Search], weights: Floats) -> Floats:
        """(resamples, models, scored outcomes + 2): each AUC, their mean, and its gain over no_drugs."""
        areas = np.array(
            [
                [
                    auc(self.labels[name][self.rows], self._scores(each, name)[self.rows], weights)
                    for name in self.scored
                ]
                for each in searches
            ]
        ).T.swapaxes(1, 2)
        mean = areas.mean(axis=2, keepdims=True)
        models = [search.model for search in searches]
        gain = mean - (mean[:, [models.index("no_drugs")]] if "no_drugs" in models else np.nan)
        return np.concatenate([areas, mean, gain], axis=2)

    def _interval(self, search: Search, place: int, column: str) -> Row:
        if not self.bands:
            return {}
        ends = self.bands[search.model][:, place].tolist()
        return dict(zip((column, f"{column}_low", f"{column}_high"), ends, strict=True))

    def metrics(self, search: Search, outcome: str) -> Row:
        labels = self.labels[outcome]
        row = {"model": search.model, "outcome": outcome, "subjects": len(self.subjects)}
        row["events"] = int(labels[self.rows].sum())
        if outcome not in self.scored:
            return row | {"status": "too_few_events"}
        scores = self._scores(search, outcome)
        threshold = best_threshold(labels[~self.rows], scores[~self.rows])
        at_threshold = {
            measure.__name__: float(measure(labels[self.rows], scores[self.rows], threshold=threshold))
            for measure in (sensitivity, specificity)
        }
        interval = self._interval(search, self.scored.index(outcome), "auc")
        return row | interval | at_threshold | {"threshold": threshold, "status": "ok"}

    def summary(self, search: Search) -> Row:
        network = search.best.network
        return {
            "model": search.model,
            **self._interval(search, -2, "auc"),
            **self._interval(search, -1, "gain"),
            "outcomes": len(self.scored),
            "setting": f"{search.setting} = {search.chosen}",
            "parameters": None if network is None else network.parameters_per_replica,
            "train_subjects": len(self.rows) - len(self.subjects),
            "test_subjects": len(self.subjects),
        }

    def predictions(self, search: Search) -> Iterator[pl.DataFrame]:
        for outcome in self.outcomes:
            yield self.subjects.select(
                *SUBJECT,
                model=pl.lit(search.model),
                outcome=pl.lit(outcome),
                has_event=self.labels[outcome][self.rows],
                probability=self._scores(search, outcome)[self.rows],
            )


def _by_model(searches: Sequence[Search], bands: Band) -> dict[str, Floats]:
    return {search.model: np.array(bands)[:, place] for place, search in enumerate(searches)}
