"""Metrics and curves of test predictions, with intervals from resampling patients."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from iatro.models.stacking import ENSEMBLE
from iatro.stats import metrics
from iatro.stats.bootstrap import Bootstrap, Estimate, Statistic
from iatro.stats.curves import calibration_line, equal_bins, net_benefit, roc
from iatro.stats.metrics import Flags, Floats

ORACLE, TREAT_ALL = "oracle", "treat_all"
_FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)
_DECISION_THRESHOLDS = np.arange(2, 76) / 100
_ROWS_A_BIN = 25


@dataclass(frozen=True)
class Scored:
    """Each model's risks for the same rows."""

    patients: np.ndarray
    labels: Floats
    risks: Mapping[str, Floats]
    thresholds: Mapping[str, float]
    seed: int
    resamples: int

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.patients, self.seed, self.resamples)

    def among(self, rows: Flags) -> "Scored":
        risks = {name: risk[rows] for name, risk in self.risks.items()}
        return Scored(
            self.patients[rows], self.labels[rows], risks, self.thresholds, self.seed, self.resamples
        )

    def statistics(self, model: str) -> dict[str, Statistic]:
        given, threshold = (self.labels, self.risks[model]), self.thresholds[model]
        return {
            "auc": partial(metrics.auc, *given),
            "f1": partial(metrics.f1, *given, threshold=threshold),
            "sensitivity": partial(metrics.sensitivity, *given, threshold=threshold),
            "specificity": partial(metrics.specificity, *given, threshold=threshold),
            "brier": partial(metrics.brier, *given),
            "log_loss": partial(metrics.log_loss, *given),
        }


def performance(scored: Scored) -> pl.DataFrame:
    """Each model's metrics, and how its AUC and log loss differ from the stack's on the same resamples."""
    rows, stack = [], scored.statistics(ENSEMBLE)
    for model in scored.risks:
        own = scored.statistics(model)
        rows += [(model, name, scored.bootstrap.estimate(statistic)) for name, statistic in own.items()]
        if model != ENSEMBLE:
            rows += [
                (model, f"{name}_minus_{ENSEMBLE}", scored.bootstrap.difference(own[name], stack[name]))
                for name in ("auc", "log_loss")
            ]
    return estimates(rows)


def gains(richer: Scored, poorer: Scored, poorer_name: str) -> pl.DataFrame:
    """What more features add to each model, on the same patients and resamples."""
    difference = richer.bootstrap.difference
    return estimates(
        (
            model,
            f"{name}_minus_{poorer_name}",
            difference(richer.statistics(model)[name], poorer.statistics(model)[name]),
        )
        for model in richer.risks
        for name in ("auc", "brier", "log_loss")
    )


def estimates(rows: Iterable[tuple[str, str, Estimate]], key: str = "model") -> pl.DataFrame:
    schema = {
        key: pl.String,
        "metric": pl.String,
        **dict.fromkeys(("value", "ci_low", "ci_high"), pl.Float64),
    }
    flat = [(name, metric, *estimate) for name, metric, estimate in rows]
    # The last digits of a sum depend on how memory happens to be aligned.
    return pl.DataFrame(flat, schema, orient="row").with_columns(pl.col(pl.Float64).fill_nan(None).round(6))


def roc_curves(scored: Scored) -> pl.DataFrame:
    def curve(model: str) -> pl.DataFrame:
        band = scored.bootstrap.band(
            partial(roc, scored.labels, scored.risks[model], at=_FALSE_POSITIVE_RATES)
        )
        return pl.DataFrame({"model": model, "false_positive_rate": _FALSE_POSITIVE_RATES, **band._asdict()})

    return pl.concat(map(curve, scored.risks))


def decision_curves(scored: Scored) -> pl.DataFrame:
    def curve(model: str, risks: Floats) -> pl.DataFrame:
        benefit = net_benefit(scored.labels, risks, at=_DECISION_THRESHOLDS)
        return pl.DataFrame({"model": model, "threshold": _DECISION_THRESHOLDS, "net_benefit": benefit})

    policies = {**scored.risks, TREAT_ALL: np.ones(len(scored.labels))}
    return pl.concat(curve(*policy) for policy in policies.items())


def calibration_curves(scored: Scored, *, binned: bool) -> pl.DataFrame:
    """Shares by bin of risk, as in the papers; or else a fitted line, which gives no small count away."""

    def curve(model: str, risks: Floats) -> pl.DataFrame:
        if binned:
            bins = equal_bins(risks, min(max(len(risks) // _ROWS_A_BIN, 5), 10))
            predicted, observed = np.array([(risks[b].mean(), scored.labels[b].mean()) for b in bins]).T
        else:
            low, high = np.quantile(risks, [0.05, 0.95]).round(2)
            predicted = np.linspace(low, high, 40)
            observed = calibration_line(scored.labels, risks).observed(predicted)
        return pl.DataFrame({"model": model, "predicted": predicted, "observed": observed})

    return pl.concat(curve(*pair) for pair in scored.risks.items())
