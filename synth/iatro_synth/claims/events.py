"""The planted mechanism: at each inpatient admission, an event's log odds are linear in the true doses."""

import polars as pl

from iatro_synth.claims.admissions import hospital_days
from iatro_synth.claims.arrays import Reals
from iatro_synth.claims.scenario import YEAR_DAYS, Scenario
from iatro_synth.claims.treatment import exposure

_BANDS = ((0, 30), (30, 90), (90, 180))
_REFERENCE_AGE = 45


def draw_events(
    scenario: Scenario, block: int, people: pl.DataFrame, doses: pl.DataFrame, stays: pl.DataFrame
) -> pl.DataFrame:
    """For each inpatient stay and outcome, its true `risk` and whether it `occurred`."""
    rng, parameters = scenario.generator(block, "events"), scenario.parameters
    admissions = stays.filter(kind="inpatient")
    person, day = admissions["person"].to_numpy(), admissions["admitted"].to_numpy()
    decades = (people["age"].to_numpy()[person] + day / YEAR_DAYS - _REFERENCE_AGE) / 10
    female = people["female"].to_numpy()[person]
    shared = _shared_odds(scenario, people, stays, admissions)
    events = []
    for name, outcome in parameters.events.outcomes.items():
        odds = shared * outcome.risk / (1 - outcome.risk) * outcome.decade**decades * outcome.female**female
        for effect in parameters.effects:
            if effect.outcome == name:
                odds *= effect.odds_ratio ** exposure(scenario, doses, effect, person, day)
        risk = 1 - 1 / (1 + odds)
        occurred = rng.random(len(risk)) < risk
        events.append(
            admissions.select("stay").with_columns(outcome=pl.lit(name), risk=risk, occurred=occurred)
        )
    return pl.concat(events)


def _shared_odds(
    scenario: Scenario, people: pl.DataFrame, stays: pl.DataFrame, admissions: pl.DataFrame
) -> Reals:
    """What the admission, recent stays and hidden severity multiply the odds of every event by."""
    events = scenario.parameters.events
    person, day = admissions["person"].to_numpy(), admissions["admitted"].to_numpy()
    odds: Reals = scenario.parameters.severity.odds_ratio ** people["severity"].to_numpy()[person]
    odds *= events.psychiatric_ward ** (admissions["ward"] == "psychiatric").to_numpy()
    odds *= events.drug_admission ** admissions["by_drug"].to_numpy()
    in_hospital = hospital_days(scenario, stays)
    for (near, far), per_day in zip(_BANDS, events.hospital_day, strict=True):
        odds *= per_day ** in_hospital.total(person, day - far, day - near)
    return odds
