"""The drugs under study, their names and dose units, and the groups that they are pooled in."""

import csv
from functools import cache
from itertools import combinations
from typing import Self

from pydantic import Field, model_validator

from iatro.settings.codes import Atc, Name, is_atc
from iatro.settings.section import CONF, Section


class DrugList(Section):
    atc: tuple[Atc, ...] = Field(min_length=1, description="ATC prefixes")
    except_atc: tuple[Atc, ...] = Field(default=(), description="Longer prefixes to leave out of those")

    def holds(self, atc: str) -> bool:
        return atc.startswith(self.atc) and not atc.startswith(self.except_atc)


class Drugs(DrugList):
    atc: tuple[Atc, ...] = Field(
        default=("N02BF", "N03A", "N04A", "N05", "N06A"),
        min_length=1,
        description="ATC prefixes of the drugs under study",
    )


class Group(DrugList):
    reference: Atc = Field(description="The member in whose mg the group's dose is expressed")


class Substance(Section):
    name: str | None = Field(default=None, min_length=1, description="Its name in reports")
    unit_mg_day: float | None = Field(default=None, gt=0, description="The dose that an odds ratio is per")


class DrugSettings(Section):
    drugs: Drugs = Field(default_factory=Drugs, description="Which drugs are studied")
    substances: dict[Atc, Substance] = Field(
        default_factory=dict, description="Names and dose units by ATC code, over those of conf/drugs.csv"
    )
    groups: dict[Name, Group] = Field(
        default_factory=dict, description="Drugs studied as one exposure, their doses added in dose units"
    )

    @model_validator(mode="after")
    def _groups_can_be_dosed(self) -> Self:
        for name, group in self.groups.items():
            if is_atc(name):
                raise ValueError(f"groups.{name}: a group's name is a word, not an ATC code")
            if outside := [prefix for prefix in group.atc if not self.drugs.holds(prefix)]:
                raise ValueError(f"groups.{name}.atc: {outside[0]} is not under study: see drugs.atc")
            if not group.holds(group.reference):
                raise ValueError(f"groups.{name}.reference: {group.reference} is not in the group")
            if self._listed_unit(group.reference) is None:
                raise ValueError(f"groups.{name}.reference: give substances.{group.reference}.unit_mg_day")
        return self

    @model_validator(mode="after")
    def _groups_do_not_overlap(self) -> Self:
        for (name, one), (other_name, other) in combinations(self.groups.items(), 2):
            if shared := [atc for atc in (*one.atc, *other.atc) if one.holds(atc) and other.holds(atc)]:
                raise ValueError(f"groups.{name} and groups.{other_name} both hold {shared[0]}")
        return self

    def group_of(self, atc: str) -> str | None:
        return next((name for name, group in self.groups.items() if group.holds(atc)), None)

    def drug_name(self, atc: str) -> str:
        """Of a substance or a group. The code itself if no list names it."""
        if group := self.groups.get(atc):
            return f"{atc.replace('_', ' ')} (as {self._listed_name(group.reference)})"
        return self._listed_name(atc)

    def drug_unit(self, atc: str) -> float | None:
        """The clinical dose unit in mg a day, if a list gives one. A group has its reference's."""
        return self._listed_unit(self.groups[atc].reference if atc in self.groups else atc)

    def _listed_name(self, atc: str) -> str:
        return next((each.name for each in self._described(atc) if each.name), atc)

    def _listed_unit(self, atc: str) -> float | None:
        return next((each.unit_mg_day for each in self._described(atc) if each.unit_mg_day), None)

    def _described(self, atc: str) -> list[Substance]:
        return [listed[atc] for listed in (self.substances, _shipped_substances()) if atc in listed]


@cache
def _shipped_substances() -> dict[str, Substance]:
    with (CONF / "drugs.csv").open(encoding="utf-8", newline="") as file:
        rows = [{key: value or None for key, value in row.items()} for row in csv.DictReader(file)]
    return {str(row.pop("atc")): Substance.model_validate(row) for row in rows}
