"""The study file as a whole."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import Any, Self

from pydantic import Field, model_validator

from iatro.settings.checks import Check, by_key, extended
from iatro.settings.design import DesignSettings
from iatro.settings.models import INDICATIONS, ModelSettings
from iatro.settings.section import Section

_NO_EFFECT: dict[str, Any] = {
    **dict.fromkeys(("name", "simulated", "check", "models", "explanation", "indications"), True),
    "odds_ratios": {"refit"},
}


class Period(Section):
    start: date = Field(ge=date(1900, 1, 1), description="Claims are complete from this day")
    end: date | None = Field(
        default=None,
        le=date(2199, 12, 31),
        description="Default: the end of the last month that both pharmacy and hospital data reach",
    )

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end and self.end < self.start:
            raise ValueError("end is before start")
        return self

    @property
    def last_day(self) -> date:
        if self.end is None:
            raise ValueError("the period's end has not been filled in from the claims")
        return self.end


class _Identity(Section):
    name: str = Field(min_length=1, max_length=100, description="The study's name in the lake")
    seed: int = Field(default=1, description="Fixes every random choice")
    simulated: bool = Field(default=False, description="Label all results as simulated")
    check: Check | None = Field(
        default=None,
        description='"sensitivity" or "negative-controls": show it in the report of the study it extends',
    )
    period: Period = Field(description="The days under study")


# Pydantic lists the last base's fields first.
class Study(ModelSettings, DesignSettings, _Identity):
    @model_validator(mode="after")
    def _indications_name_outcomes(self) -> Self:
        if unknown := self.indications.keys() - self.outcomes.keys() - INDICATIONS.keys():
            raise ValueError(f"indications.{min(unknown)}: no outcome has this name")
        return self

    def is_given_for(self, atc: str, outcome: str) -> bool:
        """Whether a substance, or any member of a group, is listed as a treatment of the outcome."""
        listed = self.indications.get(outcome, ())
        if group := self.groups.get(atc):
            return any(map(group.holds, listed)) or any(prefix.startswith(listed) for prefix in group.atc)
        return atc.startswith(listed)

    @classmethod
    def extended(cls, base: Mapping[str, object], own: Mapping[str, object]) -> dict[str, object]:
        return extended(base, own)

    def differences(self, other: "Study") -> dict[str, object]:
        """This study's value of each section.key that can give it other odds ratios; None if it has none."""
        own, others = (
            dict(by_key(each.model_dump(mode="json", exclude=_NO_EFFECT))) for each in (self, other)
        )
        return {key: own.get(key) for key in own | others if own.get(key) != others.get(key)}

    def drift_from(self, checked: "Study") -> list[str]:
        """What differs from the study that this one checks, though its own file did not ask for it."""
        varies = self.check.varies if self.check else ()
        # Giving one list of these sections removes the default ones.
        replaced = {key.split(".")[0] for key in varies} & {"outcomes", "comorbidities"}
        return [
            key
            for key, value in self.differences(checked).items()
            if key not in varies and not (value is None and key.split(".")[0] in replaced)
        ]

    def only(self, sections: Collection[str]) -> Self:
        """What a stage is given, so that it cannot depend on a setting which its fingerprint lacks."""
        study = self.model_copy()
        for name in type(self).model_fields.keys() - set(sections):
            del study.__dict__[name]
        return study
