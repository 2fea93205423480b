"""The study file's sections on people, events, drugs and matching. The defaults are the paper's study."""

import tomllib
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from iatro.settings.codes import Atc, CodeList, Name
from iatro.settings.covariates import Covariate
from iatro.settings.drugs import DrugList, DrugSettings
from iatro.settings.section import CONF, Section

ANY = "any"
MAX_LISTS = 60  # each list of a section is one bit of an integer

Role = Literal["primary", "related", "associated"]
Route = Literal["condition", "stay", "stay_and_purchases"]
MatchingVariable = Literal["ward", "sex", "disorders", "comorbidities", "charlson"]

_ALL_ROLES: tuple[Role, ...] = ("primary", "related", "associated")
_BUILT_IN_VARIABLES = frozenset({"age", "sex", "female", "ward", "charlson", "hospital"})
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


class NewUsers(DrugList):
    washout_days: int = Field(
        default=365, ge=1, le=36500, description="Days of the period with no such purchase before the first"
    )


class Cohort(Section):
    disorders: dict[Name, Disorder] = _lists("disorders", "Meeting any one lets a person in")
    new_users: NewUsers | None = Field(
        default=None, description="Entry waits for a first purchase of these drugs after a washout"
    )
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
    run_in_months: int | None = Field(
        default=None,
        ge=0,
        le=120,
        description="Least months from entry to the index date; default: the window's",
    )
    no_stay_days: int = Field(
        default=0, ge=0, le=36500, description="Days before the index date that must hold no hospital day"
    )

    @model_validator(mode="after")
    def _someone_can_enter(self) -> Self:
        if not self.disorders and self.new_users is None:
            raise ValueError("give at least one of disorders and new_users")
        if self.min_age > self.max_age:
            raise ValueError("min_age is above max_age")
        return self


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
        description="Months of exposure before the index date, which must all lie in the period",
    )


class DesignSettings(DrugSettings):
    cohort: Cohort = Field(default_factory=Cohort, description="Who is studied")
    outcomes: dict[Name, Outcome] = _lists("outcomes", "The adverse events", at_least=1)
    cases: Cases = Field(default_factory=Cases, description="What makes a stay a case")
    comorbidities: dict[Name, CodeList] = _lists("comorbidities", "Matched on, from any earlier record")
    charlson: Charlson = Field(default_factory=Charlson, description="The Charlson index")
    doses: Doses = Field(default_factory=Doses, description="How purchases become daily doses")
    matching: Matching = Field(default_factory=Matching, description="How controls are chosen")
    window: Window = Field(default_factory=Window, description="The exposure window")
    covariates: dict[Name, Covariate] = Field(
        default_factory=dict, description="The user's own variables, as known before the index date"
    )

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        if any(name.lower() == ANY for name in self.outcomes):
            raise ValueError(f"outcomes.{ANY}: this name is kept for the pooled outcomes")
        if taken := _BUILT_IN_VARIABLES & {*self.cohort.disorders, *self.comorbidities, *self.groups}:
            raise ValueError(f"{min(taken)} is a built-in variable: name the list something else")
        if shared := self.groups.keys() & self.cohort.disorders.keys():
            raise ValueError(f"groups.{min(shared)}: a disorder has this name too")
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
