"""A study that checks another: it extends that study's file, and says `check = "sensitivity"`."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import Field, model_validator

from iatro.settings.section import Section, merged

NEGATIVE_CONTROLS = "negative-controls"


class Check(Section):
    kind: Literal["sensitivity", "negative-controls"]
    of: str = Field(description="The name of the study that it checks")
    varies: tuple[str, ...] = Field(description="The settings that its own file gives, as section.key")

    @model_validator(mode="before")
    @classmethod
    def _has_a_base(cls, given: object) -> object:
        if not isinstance(given, dict | Check):
            raise ValueError(
                'give "sensitivity" or "negative-controls", in a file that `extends` a named study'
            )
        return given


def extended(base: Mapping[str, object], own: Mapping[str, object]) -> dict[str, object]:
    """A study file over the one that it extends."""
    # A variant under its base's name would replace the base's results.
    dropped = {"name", "check"}
    if (kind := own.get("check")) == NEGATIVE_CONTROLS:
        dropped |= {"outcomes", "indications"}  # real events among them would spoil the pooled one
    settings = merged({key: value for key, value in base.items() if key not in dropped}, own)
    if isinstance(kind, str) and "name" in base:
        varies = [key for key, _ in by_key(own) if key not in ("name", "check")]
        settings["check"] = {"kind": kind, "of": base["name"], "varies": varies}
    return settings


def by_key(settings: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    for section, values in settings.items():
        if isinstance(values, dict):
            yield from ((f"{section}.{key}", value) for key, value in values.items())
        else:
            yield section, values
