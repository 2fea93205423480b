"""From each subject's values to importance by feature and by month. Nothing here is one person's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from iatro.design.inputs import Feature
from iatro.design.tensors import AGE, SUBJECT
from iatro.disclosure import LIMIT
from iatro.explain.attribution import Task, shares
from iatro.explain.expected_gradients import draws_per_replica
from iatro.stats.metrics import Flags, Floats, ratio
from iatro_schemas.results import SHAP_FEATURES, SHAP_LEVELS, SHAP_MONTHS, SHAP_SUMMARY

Row = dict[str, Any]


def importance_tables(
    tasks: Sequence[Task], values: pl.DataFrame, cells: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """`values` and `cells` are what the tasks gave, in any order."""
    model, replicas = tasks[0].model, tasks[0].model.network.shape.replicas
    subjects = pl.concat(task.subjects for task in tasks)
    levels = np.concatenate([task.inputs.levels() for task in tasks]).astype(np.float64)
    cells = cells.sort("task")
    totals = _matrix(cells["shares"]).sum(axis=0).reshape(len(model.outcomes), -1, model.months)
    outcomes = [
        Explained(
            name,
            model.features,
            subjects.join(values.filter(outcome=name), on=SUBJECT, validate="1:1", maintain_order="left"),
            subjects["person_id"].rank("dense").to_numpy(),
            levels,
            totals[place],
        )
        for place, name in enumerate(model.outcomes)
    ]
    draws = replicas * draws_per_replica(tasks[0].draws, replicas)
    rows = {
        SHAP_FEATURES: [row for each in outcomes for row in each.by_feature()],
        SHAP_LEVELS: [row for each in outcomes for row in each.by_level()],
        SHAP_MONTHS: [row for each in outcomes for row in each.by_month()],
        SHAP_SUMMARY: [
            each.summary(draws, mean) for each, mean in zip(outcomes, cells["baseline"][0], strict=True)
        ],
    }
    return {table.name: pl.DataFrame(each, table.schema).fill_nan(None) for table, each in rows.items()}


@dataclass(frozen=True)
class Explained:
    """One outcome's explanation."""

    outcome: str
    features: Sequence[Feature]
    values: pl.DataFrame  # rows of `shap_values`
    people: NDArray[np.integer]  # who each of those subjects is
    levels: Floats  # (subjects, features): their inputs
    cells: Floats  # (monthly features, months): sums of the subjects' absolute shares

    def by_feature(self) -> Iterator[Row]:
        signed = self._signed_shares()
        importance = np.abs(signed).mean(axis=0)
        for rank, place in enumerate(np.argsort(-importance, kind="stable"), 1):
            feature, level = self.features[place], self.levels[:, place]
            yield {
                "outcome": self.outcome,
                "feature": feature.name,
                "kind": feature.kind,
                "importance": importance[place],
                "rank": rank,
                "direction": _correlation(level, signed[:, place]) if self._shown(level != 0) else None,
                "months_to_half": None if feature.kind == "static" else months_to_half(self.cells[place]),
            }

    def by_level(self) -> Iterator[Row]:
        for feature, level, signed in zip(self.features, self.levels.T, self._signed_shares().T, strict=True):
            names, positions = _binned(feature, level)
            for position, name in names.items():
                if self._shown(group := positions == position):
                    low, high = np.quantile(signed[group], [0.25, 0.75])
                    where = {
                        "outcome": self.outcome,
                        "feature": feature.name,
                        "position": position,
                        "level": name,
                    }
                    measures = {"share": signed[group].mean(), "share_low": low, "share_high": high}
                    yield where | measures | {"subjects": int(group.sum())}

    def by_month(self) -> Iterator[Row]:
        importance = shares(self.cells.sum(axis=0), axes=0)
        doses = self.cells[[each.kind == "drug" for each in self.features[: len(self.cells)]]].sum(axis=0)
        for month, of_doses in enumerate(ratio(doses, doses.sum())):
            yield {
                "outcome": self.outcome,
                "months_before": month,
                "importance": importance[month],
                "cumulative": importance[: month + 1].sum(),
                "drug_importance": of_doses,
            }

    def summary(self, draws: int, baseline: float) -> Row:
        gap = np.abs(self.values["gap"].to_numpy()).mean()
        return {
            "outcome": self.outcome,
            "subjects": len(self.values),
            "draws": draws,
            "months_to_half": months_to_half(self.cells.sum(axis=0)),
            "baseline": baseline,
            "additivity_gap": gap,
            "relative_gap": float(
                ratio(gap, np.abs(self.values["probability"].to_numpy() - baseline).mean())
            ),
        }

    def _signed_shares(self) -> Floats:
        return shares(_matrix(self.values["by_feature"]), axes=1)

    def _shown(self, group: Flags) -> bool:
        return len(np.unique(self.people[group])) > LIMIT


def months_to_half(by_month: Floats) -> int | None:
    """How many of the latest months together hold half of the total."""
    running = np.cumsum(by_month)
    return int(np.argmax(running >= running[-1] / 2 * (1 - 1e-12))) + 1 if running[-1] > 0 else None


def _binned(feature: Feature, level: Floats) -> tuple[dict[int, str], NDArray[np.intp]]:
    if feature.kind == "static" and feature.name != AGE:
        return {0: "no", 3: "yes"}, np.where(level > 0, 3, 0)
    some = np.full(len(level), True) if feature.name == AGE else level > 0
    cuts = np.quantile(level[some], [1 / 3, 2 / 3]) if some.any() else np.empty(0)
    return dict(enumerate(("none", "low", "middle", "high"))), some * (1 + np.searchsorted(cuts, level))


def _correlation(first: Floats, second: Floats) -> float | None:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) > 0 and np.ptp(second) > 0 else None


def _matrix(lists: pl.Series) -> Floats:
    return lists.explode().to_numpy().astype(np.float64).reshape(len(lists), -1)
