"""Patients with bipolar depression, and whether eight weeks of an antidepressant halve their MADRS."""

from pathlib import Path

import numpy as np
import polars as pl
from pydantic import Field, PositiveFloat
from scipy.special import expit, roots_hermitenorm

from iatro.settings.section import Section
from iatro.stats.metrics import Floats
from iatro_synth.cohorts.traits import Effects, Population, Share, Trait, intercept_for, rounded

DEFAULTS = Path(__file__).with_suffix(".toml")


class EarlyChange(Section):
    mean: float
    sd: PositiveFloat
    effects: Effects


class Outcome(Section):
    prevalence: float = Field(gt=0, lt=1)
    residual_sd: float = Field(ge=0)
    flipped: Share
    reduction_per_log_odds: PositiveFloat
    effects: Effects


class Parameters(Section):
    patients: int = Field(ge=100)
    missing: Share
    never_missing: list[str]
    traits: dict[str, Trait]
    week2: EarlyChange
    outcome: Outcome


def simulate(parameters: Parameters, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The cohort as a user would bring it, and each patient's true risk in each analysis."""
    generator, outcome = np.random.default_rng(seed), parameters.outcome
    people = Population(parameters.traits, parameters.patients, generator)
    expected_change = people.effect(parameters.week2.effects)
    change = expected_change + generator.standard_normal(people.size)
    log_odds = people.effect(outcome.effects, week2_change=change)
    liability = generator.logistic(generator.normal(log_odds, outcome.residual_sd))
    intercept = intercept_for(outcome.prevalence, -liability)
    liability = _with_flips(liability + intercept, outcome.flipped, generator)

    reduction = np.clip(parameters.week2.mean + parameters.week2.sd * change, -1, 1)
    baseline = people.recorded["madrs"].to_numpy()
    week2 = np.clip(baseline * (1 - reduction), 0, 60).round()
    features = people.recorded.with_columns(
        rounded("week2_change", 1 - week2 / baseline, 2), rounded("week2_madrs", week2, 0)
    )
    cohort = features.with_columns(
        column.scatter(np.flatnonzero(generator.random(people.size) < parameters.missing), None)
        for column in features.drop("patient_id", *parameters.never_missing).clone()
    ).with_columns(
        rounded("week8_madrs", _week8(baseline, liability, outcome), 0),
        rounded("non_response", (liability > 0).astype(float), 0),
    )

    def true_risk(early_change: Floats) -> Floats:
        known = intercept + people.effect(outcome.effects, week2_change=early_change)
        return _normal_mean(expit(known + outcome.residual_sd * _NODES[:, None]), outcome)

    risks = {
        "week2": true_risk(change),
        "baseline": _WEIGHTS @ [true_risk(expected_change + node) for node in _NODES],
    }
    truth = [cohort.select("patient_id", analysis=pl.lit(name), risk=risk) for name, risk in risks.items()]
    return cohort, pl.concat(truth)


# Gauss-Hermite quadrature: `_WEIGHTS @ f(_NODES)` is the mean of f over a standard normal.
_NODES, _WEIGHTS = roots_hermitenorm(21)
_WEIGHTS /= _WEIGHTS.sum()


def _normal_mean(risks: Floats, outcome: Outcome) -> Floats:
    """Over the residual, then over the flips."""
    risk = _WEIGHTS @ risks
    lost = outcome.flipped / 2 / outcome.prevalence
    gained = outcome.flipped / 2 / (1 - outcome.prevalence)
    return np.asarray(risk * (1 - lost) + (1 - risk) * gained)


def _with_flips(liability: Floats, share: float, generator: np.random.Generator) -> Floats:
    """Label noise. As many patients cross each way, which keeps the prevalence."""
    sides = np.flatnonzero(liability > 0), np.flatnonzero(liability <= 0)
    each_way = min(round(share * len(liability) / 2), *map(len, sides))
    flipped = np.concatenate([generator.choice(side, each_way, replace=False) for side in sides])
    return np.where(np.isin(np.arange(len(liability)), flipped), -liability, liability)


def _week8(baseline: Floats, liability: Floats, outcome: Outcome) -> Floats:
    """Above half the baseline exactly when the liability is positive, also once rounded."""
    score = baseline * (0.5 + outcome.reduction_per_log_odds * liability)
    return np.clip(np.where(liability > 0, np.ceil(score), np.floor(score)), 0, 60)
