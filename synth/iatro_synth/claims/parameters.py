"""The parameters of the simulated world; parameters.toml gives their defaults and their meaning."""

import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from iatro.settings.section import Section, load, merged
from iatro_synth.claims.products import products

DEFAULTS = Path(__file__).with_name("parameters.toml")

Share = Annotated[float, Field(ge=0, le=1)]
Codes = Annotated[tuple[Annotated[str, Field(pattern=r"^[A-Z][0-9+]{2,5}$")], ...], Field(min_length=1)]


class DoseEffect(Section):
    atc: str
    unit_mg_day: PositiveFloat
    timing: str


class Effect(DoseEffect):
    outcome: str
    odds_ratio: PositiveFloat


class AdmissionEffect(DoseEffect):
    rate_ratio: PositiveFloat


class Companion(Section):
    atc: str
    companion: str
    share: Share


class People(Section):
    ages: tuple[PositiveInt, PositiveInt]
    diagnosed_before: Share
    registered: Share
    deaths_per_year: PositiveFloat


class Group(Section):
    share: Share
    female: Share
    codes: tuple[Codes, ...] = Field(min_length=1)


class Severity(Section):
    admission_ratio: PositiveFloat
    treatment_ratio: PositiveFloat
    odds_ratio: PositiveFloat


class Role(Section):
    users: dict[str, Share]
    active: Share
    visits: float = Field(ge=1)
    switch: Share


class Treatment(Section):
    visit_days: tuple[PositiveInt, PositiveInt]
    missed: Share
    roles: dict[str, Role] = Field(min_length=1)


class Care(Section):
    per_year: NonNegativeFloat
    mean_days: NonNegativeFloat


class Aftercare(Section):
    share: Share
    mean_days: NonNegativeFloat


class Hospital(Section):
    general: Care
    psychiatric: Care
    session: Care
    day_hospital: Care
    rehabilitation: Aftercare
    home_care: Aftercare
    reasons: Codes


class Outcome(Section):
    codes: Codes
    risk: float = Field(gt=0, lt=1)
    decade: PositiveFloat = 1
    female: PositiveFloat = 1


class Events(Section):
    psychiatric_ward: PositiveFloat
    drug_admission: NonNegativeFloat
    hospital_day: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    primary: Share
    outcomes: dict[str, Outcome] = Field(min_length=1)


class Comorbidity(Section):
    share: Share
    registered: Share


class Mess(Section):
    twins: Share
    second_id: Share
    unknown_sex_or_age: Share
    late: Share
    corrected: Share
    junk: Share
    doctor_visits: Share


class Parameters(Section):
    last_year: int = Field(ge=2013, le=2060)
    effects: tuple[Effect, ...]
    admission_effects: tuple[AdmissionEffect, ...]
    companions: tuple[Companion, ...]
    timings: dict[str, tuple[NonNegativeFloat, ...]]
    people: People
    groups: dict[str, Group]
    severity: Severity
    treatment: Treatment
    hospital: Hospital
    events: Events
    comorbidities: dict[str, Comorbidity]
    mess: Mess

    @model_validator(mode="before")
    @classmethod
    def _over_the_defaults(cls, given: dict[str, object]) -> dict[str, object]:
        return merged(tomllib.loads(DEFAULTS.read_text(encoding="utf-8")), given)

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        effects = (*self.effects, *self.admission_effects)
        drugs = {effect.atc for effect in effects}
        drugs |= {atc for pair in self.companions for atc in (pair.atc, pair.companion)}
        roles = self.treatment.roles
        for kind, used, known in (
            ("substance", drugs, set(products()["atc"])),
            ("role", set(roles), set(products()["role"])),
            ("group", {group for role in roles.values() for group in role.users}, set(self.groups)),
            ("timing", {effect.timing for effect in effects}, set(self.timings)),
            ("outcome", {effect.outcome for effect in self.effects}, set(self.events.outcomes)),
        ):
            if unknown := sorted(used - known):
                raise ValueError(f"the simulator has no {kind} {unknown[0]}")
        return self

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        for key, (low, high) in (("ages", self.people.ages), ("visit_days", self.treatment.visit_days)):
            if low > high:
                raise ValueError(f"{key}: the lower bound comes first")
        weights = {f"timings.{name}": sum(months) for name, months in self.timings.items()}
        for key, total in (weights | {"groups": sum(group.share for group in self.groups.values())}).items():
            if total == 0:
                raise ValueError(f"{key}: the weights add up to zero")
        return self


def load_parameters(path: Path | None = None) -> Parameters:
    """The defaults, changed by what the file holds."""
    return load(Parameters, path or DEFAULTS)
