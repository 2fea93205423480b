"""Patients with bipolar disorder who start an SSRI: hidden states, what visits show of them, and a hazard.

The states never depend on whether or when the event comes, so a forecast can only use real warning signs.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import Field
from scipy.special import expit

from iatro.prognosis.settings import Protocol
from iatro.settings.section import Section
from iatro.stats.metrics import Floats
from iatro_synth.cohorts.traits import Effects, Population, Trait, intercept_for, rounded

DEFAULTS = Path(__file__).with_suffix(".toml")
States = dict[str, Floats]
_FUTURES = 400


class State(Section):
    start_sd: float = Field(ge=0)
    persistence: float
    noise_sd: float = Field(ge=0)
    effects: Effects = Field(default_factory=dict)


class Measure(Section):
    mean: float
    between_sd: float = Field(ge=0)
    noise_sd: float = Field(ge=0)
    range: tuple[float, float]
    digits: int = 0
    effects: Effects = Field(default_factory=dict)


class Parameters(Section):
    patients: int = Field(ge=100)
    prevalence: float = Field(gt=0, lt=1)
    titration: list[float] = Field(min_length=1)
    unrecorded: list[str]
    traits: dict[str, Trait]
    states: dict[str, State]
    measures: dict[str, Measure]
    hazard: Effects


@dataclass
class _World:
    parameters: Parameters
    people: Population
    generator: np.random.Generator

    def effect(self, effects: Effects, states: States, visit: int) -> Floats:
        steps = self.parameters.titration
        return self.people.effect(effects, titration=np.array(steps[min(visit, len(steps)) - 1]), **states)

    def after(self, states: States, visit: int) -> States:
        """The states at the visit after this one."""
        return {
            name: self.generator.normal(
                state.persistence * states[name] + self.effect(state.effects, states, visit), state.noise_sd
            )
            for name, state in self.parameters.states.items()
        }

    def hazard_log_odds(self, states: States, visit: int) -> Floats:
        """Of an event at the visit after this one, less the intercept."""
        return self.effect(self.parameters.hazard, states, visit)

    def true_risk(self, states: States, visit: int, horizon: int, intercept: float) -> Floats:
        """The chance of an event in the next visits, averaged over futures drawn from the present states."""
        states = {name: np.tile(values, (_FUTURES, 1)) for name, values in states.items()}
        spared = np.ones((_FUTURES, self.people.size))
        for now in range(visit, visit + horizon):
            spared *= expit(-intercept - self.hazard_log_odds(states, now))
            states = self.after(states, now)
        return np.asarray(1 - spared.mean(axis=0))

    def measured(self, name: str, course: list[States]) -> pl.Series:
        measure = self.parameters.measures[name]
        usual = self.generator.normal(measure.mean, measure.between_sd, self.people.size)
        true = [usual + self.effect(measure.effects, states, visit) for visit, states in enumerate(course, 1)]
        values = np.clip(self.generator.normal(np.transpose(true), measure.noise_sd), *measure.range)
        return rounded(name, values.ravel(), measure.digits)


def simulate(parameters: Parameters, protocol: Protocol, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One row for each visit before the event, and each patient's true risk in each analysis."""
    generator = np.random.default_rng(seed)
    people = Population(parameters.traits, parameters.patients, generator)
    world = _World(parameters, people, generator)
    course = [{name: generator.normal(0, s.start_sd, people.size) for name, s in parameters.states.items()}]
    for visit in range(1, protocol.visits):
        course.append(world.after(course[-1], visit))

    log_odds = [world.hazard_log_odds(states, visit) for visit, states in enumerate(course[:-1], 1)]
    intercept_needed = -generator.logistic(log_odds)
    intercept = intercept_for(parameters.prevalence, intercept_needed.min(axis=0))
    struck = intercept_needed < intercept
    event_visit = pl.Series(struck.argmax(axis=0) + 2).scatter(np.flatnonzero(~struck.any(axis=0)), None)

    visits = pl.select(visit=pl.int_range(1, protocol.visits + 1))
    cohort = (
        people.recorded.drop(parameters.unrecorded)
        .with_columns(event_visit=event_visit)
        .join(visits, how="cross", maintain_order="left_right")
        .with_columns(world.measured(name, course) for name in parameters.measures)
        .filter(pl.col("visit") < pl.col("event_visit").fill_null(protocol.visits + 1))
        .select("patient_id", "visit", "event_visit", pl.exclude("patient_id", "visit", "event_visit"))
    )

    def truth(analysis: str, visit: int, horizon: int) -> pl.DataFrame:
        risk = world.true_risk(course[visit - 1], visit, horizon, intercept)
        landmark = pl.lit(visit if analysis == "landmark" else None, dtype=pl.Int64)
        return people.recorded.select("patient_id", analysis=pl.lit(analysis), landmark=landmark, risk=risk)

    at_landmarks = [truth("landmark", visit, protocol.horizon) for visit in protocol.landmarks]
    return cohort, pl.concat([*at_landmarks, truth("paper", 1, protocol.visits - 1)])
