"""The study file's sections on people, events, drugs and matching. The defaults are the paper's study."""

import csv
import tomllib
from functools import cache
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from iatro.settings.codes import Atc, CodeList, Name
from iatro.settings.section import CONF, Section

ANY = "any"
MAX_LISTS = 60  # each list of a section is one bit of an integer

Role = Literal["primary", "related", "associated"]
Route = Literal["condition", "stay", "stay_and_purchases"]
MatchingVariable = Literal["ward", "sex", "disorders", "comorbidities", "charlson"]

_ALL_ROLES: tuple[Role, ...] = ("primary", "related", "associated")
_BUILT_IN_VARIABLES = frozenset({"age", "sex", "ward", "charlson", "hospital"})
_CODES = tomllib.loads((CONF / "codes.toml").read_text(encoding="utf-8"))


def _lists(name: str, description: str, at_least: int = 0) -> Any:
    return Field(
        default_factory=lambda: _CODES[name],
        validate_default=True,
        min_length=at_least,
        max_length=MAX_LISTS,
        description=f"{description}. Giving any replaces all the defaults",
    )


class Disorder(CodeList):
    drugs: tuple[Atc, ...] = Field(default=(), description="ATC prefixes whose purchases confirm an old stay")
    except_drugs: tuple[Atc, ...] = Field(default=(), description="Longer prefixes to leave out of those")


class Cohort(Section):
    disorders: dict[Name, Disorder] = _lists("disorders", "Meeting any one lets a person in", at_least=1)
    routes: tuple[Route, ...] = Field(
        default=("condition", "stay", "stay_and_purchases"),
        min_length=1,
        description="Ways to meet a disorder: a long-term condition, a stay, an older stay with purchases",
    )
    stay_years: int = Field(default=2, ge=0, le=100, description="How long a stay counts on its own")
    old_stay_years: int = Field(default=5, ge=0, le=100, description="How long it counts with purchases")
    purchases: int = Field(default=3, ge=1, le=365, description="Purchases needed, on different dates")
    purchase_years: int = Field(default=1, ge=1, le=100, description="How long a purchase counts")
    general_roles: tuple[Role, ...] = Field(
        default=("primary", "related"), description="Diagnoses that count in a general ward"
    )
    psychiatric_roles: tuple[Role, ...] = Field(
        default=_ALL_ROLES,
        description="Diagnoses that count in a psychiatric ward, which codes no related one",
    )
    min_age: int = Field(default=18, ge=0, le=150, description="Youngest age at the index date")
    max_age: int = Field(default=65, ge=0, le=150, description="Oldest age there, in completed years")

    @model_validator(mode="after")
    def _ages_in_order(self) -> Self:
        if self.min_age > self.max_age:
            raise ValueError("min_age is above max_age")
        return self


class Drugs(Section):
    atc: tuple[Atc, ...] = Field(
        default=("N02BF", "N03A", "N04A", "N05", "N06A"),
        min_length=1,
        description="ATC prefixes of the drugs under study",
    )
    except_atc: tuple[Atc, ...] = Field(default=(), description="Longer prefixes to leave out of those")


class Substance(Section):
    name: str | None = Field(default=None, min_length=1, description="Its name in reports")
    unit_mg_day: float | None = Field(default=None, gt=0, description="The dose that an odds ratio is per")


class Outcome(CodeList):
    roles: tuple[Role, ...] | None = Field(
        default=None, min_length=1, description="Diagnoses that make a case; default: `cases.roles`"
    )


class Cases(Section):
    roles: tuple[Role, ...] = Field(
        default=_ALL_ROLES, min_length=1, description="Diagnoses that make a stay a case"
    )


class CharlsonCategory(CodeList):
    weight: int = Field(ge=0, le=100, description="Its points")
    replaces: Name | None = Field(default=None, description="A milder category that then scores nothing")


class Charlson(Section):
    days: int = Field(default=365, ge=1, le=36500, description="Days before the index date that count")
    categories: dict[Name, CharlsonCategory] = _lists("charlson", "Quan 2005 lists with the 1987 weights")

    @model_validator(mode="after")
    def _replaced_categories_exist(self) -> Self:
        for name, category in self.categories.items():
            if category.replaces is not None and category.replaces not in self.categories.keys() - {name}:
                raise ValueError(f"{name} replaces {category.replaces}, which is not another category")
        return self


class Doses(Section):
    max_gap_days: int = Field(
        default=180, ge=1, le=36500, description="A purchase lasts until the next, if that is no further off"
    )
    lag_days: int = Field(
        default=0, ge=0, le=3650, description="Cut purchases, and end the window, this long before the index"
    )
    lone_days: int = Field(default=30, ge=1, le=3650, description="How long an episode's only purchase lasts")
    min_last_days: int = Field(
        default=7, ge=1, le=3650, description="The least that an episode's last purchase is estimated to last"
    )


class Matching(Section):
    controls: Literal["risk-set", "never-case", "cohort"] = Field(
        default="risk-set",
        description="risk-set: admitted that month, free of the outcome so far; never-case: admitted that "
        "month, never has it (the paper's); cohort: out of hospital, free of it so far",
    )
    ratio: int = Field(default=1, ge=1, le=100, description="Most controls for one case")
    age_tolerance_years: int = Field(default=0, ge=0, le=150, description="Largest difference in age")
    exact: tuple[MatchingVariable, ...] = Field(
        default=("ward", "sex", "disorders", "comorbidities", "charlson"),
        description="Matched exactly, beside the calendar month",
    )


class Window(Section):
    months: int = Field(
        default=18,
        ge=1,
        le=120,
        description="Months of exposure before the index date, and so the months needed since cohort entry",
    )


class DesignSettings(Section):
    cohort: Cohort = Field(default_factory=Cohort, description="Who is studied")
    drugs: Drugs = Field(default_factory=Drugs, description="Which drugs are studied")
    substances: dict[Atc, Substance] = Field(
        default_factory=dict, description="Names and dose units by ATC code, over those of conf/drugs.csv"
    )
    outcomes: dict[Name, Outcome] = _lists("outcomes", "The adverse events", at_least=1)
    cases: Cases = Field(default_factory=Cases, description="What makes a stay a case")
    comorbidities: dict[Name, CodeList] = _lists("comorbidities", "Matched on, from any earlier record")
    charlson: Charlson = Field(default_factory=Charlson, description="The Charlson index")
    doses: Doses = Field(default_factory=Doses, description="How purchases become daily doses")
    matching: Matching = Field(default_factory=Matching, description="How controls are chosen")
    window: Window = Field(default_factory=Window, description="The exposure window")

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        if any(name.lower() == ANY for name in self.outcomes):
            raise ValueError(f"outcomes.{ANY}: this name is kept for the pooled outcomes")
        if taken := _BUILT_IN_VARIABLES & {*self.cohort.disorders, *self.comorbidities}:
            raise ValueError(
                f"{min(taken)} is a built-in variable, so no disorder or comorbidity has that name"
            )
        return self

    @property
    def outcome_names(self) -> tuple[str, ...]:
        """In the study file's order, without `any`."""
        return tuple(self.outcomes)

    @property
    def disorder_names(self) -> tuple[str, ...]:
        return tuple(self.cohort.disorders)

    @property
    def comorbidity_names(self) -> tuple[str, ...]:
        return tuple(self.comorbidities)

    @property
    def window_months(self) -> int:
        return self.window.months

    def drug_name(self, atc: str) -> str:
        """The code itself if no list names it."""
        return next((each.name for each in self._described(atc) if each.name), atc)

    def drug_unit(self, atc: str) -> float | None:
        """The clinical dose unit in mg a day, if a list gives one."""
        return next((each.unit_mg_day for each in self._described(atc) if each.unit_mg_day), None)

    def _described(self, atc: str) -> list[Substance]:
        return [listed[atc] for listed in (self.substances, _shipped_substances()) if atc in listed]


@cache
def _shipped_substances() -> dict[str, Substance]:
    with (CONF / "drugs.csv").open(encoding="utf-8", newline="") as file:
        rows = [{key: value or None for key, value in row.items()} for row in csv.DictReader(file)]
    return {str(row.pop("atc")): Substance.model_validate(row) for row in rows}
