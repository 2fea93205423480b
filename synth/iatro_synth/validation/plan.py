"""What a validation runs: which worlds, how many populations of what size, and which studies on each."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from iatro.errors import InputError
from iatro.settings.section import CONF, Section, load, merged
from iatro.settings.study import Study
from iatro_synth.claims.parameters import load_parameters
from iatro_synth.claims.scenario import Scenario

_PLANS = Path(__file__).with_name("plans")

Label = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,39}$")]


class Analysis(Section):
    study: Label = "main"
    """A shipped study, unless `file` names another."""
    file: Path | None = None
    changes: dict[str, Any] = Field(default_factory=dict)
    trainings: NonNegativeInt = 0
    """How many times the network is trained, each from its own seed; with 0, only odds ratios are fitted."""
    judged: bool = False
    """The goals apply to it."""
    checked_by: Label | None = None
    """Another analysis. Where both are run, the findings that survive it are scored too."""

    def settings(self, common: dict[str, Any]) -> Study:
        given = load(Study, self.file or CONF / "studies" / f"{self.study}.toml")
        base = given.model_dump(exclude_unset=True, round_trip=True)
        study = Study.model_validate(merged(merged(base, common), self.changes))
        if study.groups:
            raise ValueError("effects are planted on substances, so a study with groups cannot be scored")
        return study


class Experiment(Section):
    file: Path | None = None
    """The simulator's parameters; by default its own."""
    persons: PositiveInt
    populations: PositiveInt
    analyses: tuple[Label, ...] = Field(min_length=1)


@dataclass(frozen=True)
class Trial:
    """One population of an experiment, and what is run on it."""

    experiment: str
    scenario: Scenario
    studies: dict[str, Study]
    trainings: dict[str, int]

    @property
    def name(self) -> str:
        return f"{self.experiment}_{self.scenario.seed}"

    def recipe(self) -> dict[str, Any]:
        """All the settings that its results depend on."""
        return {
            "persons": self.scenario.persons,
            "parameters": self.scenario.parameters.model_dump(mode="json"),
            "studies": {name: study.model_dump(mode="json") for name, study in self.studies.items()},
            "trainings": self.trainings,
        }


class Plan(Section):
    changes: dict[str, Any] = Field(default_factory=dict)
    """To every study, under each analysis's own."""
    analyses: dict[Label, Analysis]
    experiments: dict[Label, Experiment] = Field(min_length=1)

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        for name, experiment in self.experiments.items():
            if unknown := sorted(set(experiment.analyses) - self.analyses.keys()):
                raise ValueError(f"experiments.{name}: no analysis is named {unknown[0]}")
        for name, analysis in self.analyses.items():
            if analysis.checked_by not in (None, *self.analyses):
                raise ValueError(f"analyses.{name}.checked_by: no analysis is named {analysis.checked_by}")
            analysis.settings(self.changes)
        return self

    def trials(self, seed: int, only: Collection[str] = ()) -> list[Trial]:
        """Every experiment's populations have the seeds `seed`, `seed` + 1 and so on."""
        if unknown := sorted(set(only) - self.experiments.keys()):
            raise InputError(
                f"--only: no experiment {unknown[0]}; the plan has {', '.join(self.experiments)}"
            )
        return [
            trial for name in self.experiments if name in only or not only for trial in self._of(name, seed)
        ]

    def _of(self, name: str, seed: int) -> list[Trial]:
        experiment = self.experiments[name]
        parameters = load_parameters(experiment.file)
        seeds = range(seed, seed + experiment.populations)
        scenarios = [Scenario(experiment.persons, each, parameters=parameters) for each in seeds]
        period = {"start": scenarios[0].start, "end": scenarios[0].end}
        # One name for all, so that the stages which two studies share are built once.
        common = merged(self.changes, {"name": "validation", "simulated": True, "period": period})
        studies = {each: self.analyses[each].settings(common) for each in experiment.analyses}
        trainings = {each: self.analyses[each].trainings for each in experiment.analyses}
        return [Trial(name, scenario, studies, trainings) for scenario in scenarios]


def load_plan(name: str) -> Plan:
    """A shipped plan, or the path of another."""
    shipped = {path.stem: path for path in _PLANS.glob("*.toml")}
    return load(Plan, shipped.get(name, Path(name)))
