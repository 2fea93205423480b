"""A cohort study's columns, models and subgroups. The shipped ones are the TOML files beside this one."""

from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from iatro.models.recipes import NetworkRecipe, TreeRecipe
from iatro.settings.section import Section

TreeName = Literal["random_forest", "xgboost", "lightgbm"]
ModelName = Literal["tcn", "lstm", "logistic", "length_only", TreeName]
_RESERVED = {"patient_id", "visit", "event_visit", "non_response", "week8_madrs", "event", "length"}


def shipped(study: str) -> Path:
    return Path(__file__).with_name(f"{study.replace('-', '_')}.toml")


class Column(Section):
    """A number within `range`, one of `levels`, or else yes/no."""

    label: str
    domain: str = ""
    range: tuple[float, float] | None = None
    levels: list[str] | None = Field(default=None, min_length=2)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.range and (self.levels or self.range[0] >= self.range[1]):
            raise ValueError("give either levels, or a range from low to high")
        return self


class Protocol(Section):
    visits: int = Field(ge=2)
    landmarks: list[PositiveInt] = Field(min_length=1)
    horizon: PositiveInt
    titrated_by: PositiveInt | None = None

    @model_validator(mode="after")
    def _within_follow_up(self) -> Self:
        if self.landmarks != sorted(set(self.landmarks)) or self.landmarks[-1] + self.horizon > self.visits:
            raise ValueError("landmarks must rise, and the last one's horizon must end within the visits")
        return self


class Settings(Section):
    study: ClassVar[str]
    # The first is the headline.
    analyses: ClassVar[tuple[str, str]]

    models: list[ModelName]
    stacked: list[ModelName] = Field(min_length=1)
    folds: int = Field(ge=2, le=10)
    threshold_rule: Literal["youden", "f1"]
    resamples: int = Field(ge=100)
    subgroups: list[str]
    trees: dict[TreeName, TreeRecipe]
    columns: dict[str, Column] = Field(min_length=1)

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        if len(set(self.models)) < len(self.models) or len(set(self.stacked)) < len(self.stacked):
            raise ValueError("models and stacked must name each model once")
        if unknown := set(self.stacked) - set(self.models):
            raise ValueError(f"stacked: {min(unknown)} is not among the models")
        if strange := set(self.subgroups) - set(self.columns):
            raise ValueError(f"subgroups: {min(strange)} is not among the columns")
        if lacking := set(self.models) - {*self.trees, *self.models_without_trees()}:
            raise ValueError(f"models: {min(lacking)} needs a table under trees, or is not of this study")
        if "xgboost" not in self.models:
            raise ValueError("models: the explanations need xgboost")
        return self

    @field_validator("columns", "visit_columns", check_fields=False)
    @classmethod
    def _names_are_free(cls, columns: dict[str, Column]) -> dict[str, Column]:
        if taken := _RESERVED & set(columns):
            raise ValueError(f"{min(taken)} is a name that the study uses itself")
        if len({column.label for column in columns.values()}) < len(columns):
            raise ValueError("two columns have one label")
        return columns

    def models_without_trees(self) -> set[ModelName]:
        return {"logistic"}


class Destabilisation(Settings):
    study = "destabilisation"
    analyses = ("landmark", "paper")

    protocol: Protocol
    network: NetworkRecipe
    visit_columns: dict[str, Column] = Field(min_length=1)

    @model_validator(mode="after")
    def _fits_the_report(self) -> Self:
        if not {"tcn", "length_only"} <= set(self.models):
            raise ValueError("models: the report needs tcn and length_only")
        if any(column.levels or name in self.columns for name, column in self.visit_columns.items()):
            raise ValueError("visit_columns: each is a number or yes/no, under a name of its own")
        return self

    def models_without_trees(self) -> set[ModelName]:
        return {"logistic", "length_only", "tcn", "lstm"}


class NonResponse(Settings):
    study = "non-response"
    analyses = ("week2", "baseline")

    # The columns of this domain are left out of the baseline analysis.
    week2_domain: str
    phenotype: list[str] = Field(min_length=1)

    @model_validator(mode="after")
    def _fits_the_report(self) -> Self:
        if not set(self.stacked) <= set(self.trees):
            raise ValueError("stacked: the stack's SHAP values need every base learner to be trees")
        if not {"subtype", "madrs"} <= set(self.columns) or not self.columns["subtype"].levels:
            raise ValueError("columns: the report needs madrs, and subtype with its levels")
        if any(name not in self.columns or self.columns[name].levels for name in self.phenotype):
            raise ValueError("phenotype: each must be a column of numbers or yes/no")
        if self.week2_domain not in {column.domain for column in self.columns.values()}:
            raise ValueError("week2_domain: no column has this domain")
        return self
