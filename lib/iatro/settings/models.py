"""Settings of the stages that learn from the matched sets: one section a stage."""

import tomllib
from typing import Literal

from pydantic import Field, PositiveInt

from iatro.settings.codes import Atc, Name
from iatro.settings.section import CONF, Section

_CAP = "Each substance's dose is capped at this quantile of its users' doses; 1 caps nothing"
INDICATIONS = tomllib.loads((CONF / "indications.toml").read_text(encoding="utf-8"))


class Models(Section):
    max_sets: PositiveInt | None = Field(
        default=None, description="The models draw at most this many pooled sets, by hash; by default all"
    )
    dose_cap_quantile: float = Field(default=0.99, gt=0.5, le=1, description=_CAP)
    hidden_sizes: tuple[PositiveInt, ...] = Field(
        default=(6, 12, 24), min_length=1, description="The biGRU's hidden sizes; five-fold AUC picks one"
    )
    embedding_size: PositiveInt = Field(
        default=32, description="Each month's inputs are reduced to this many"
    )
    readout: Literal["pooled", "final"] = Field(
        default="pooled",
        description="pooled: a learnt mean of every month's state; final: the two last states (the paper's), "
        "which favour the window's ends",
    )
    head_sizes: tuple[PositiveInt, ...] = Field(
        default=(32, 20), description="The layers between the biGRU and the outputs"
    )
    learning_rate: float = Field(default=0.0005, gt=0, le=1, description="Adam's step size")
    weight_decay: float = Field(default=0.0, ge=0, description="AdamW's decay; 0 is plain Adam")
    batch_size: PositiveInt = Field(default=128, description="Subjects in one step")
    dropout: float = Field(default=0.1, ge=0, lt=1, description="Share of units dropped in training")
    patience: PositiveInt = Field(
        default=15, description="Training stops after this many epochs with no lower validation loss"
    )
    max_epochs: PositiveInt = Field(default=200, description="Training stops here at the latest")
    comparators: tuple[Literal["no_drugs", "xgboost", "random_forest"], ...] = Field(
        default=("no_drugs", "xgboost", "random_forest"), description="The models shown beside the biGRU"
    )
    xgboost_trees: PositiveInt = Field(default=300, description="Most boosting rounds; validation stops them")
    xgboost_depths: tuple[PositiveInt, ...] = Field(
        default=(3,), min_length=1, description="XGBoost's tree depths; five-fold AUC picks one"
    )
    xgboost_learning_rate: float = Field(default=0.1, gt=0, le=1, description="XGBoost's shrinkage")
    forest_trees: PositiveInt = Field(default=300, description="The forest's trees, shared among the folds")
    forest_leaf_sizes: tuple[PositiveInt, ...] = Field(
        default=(20,), min_length=1, description="Fewest subjects in a forest's leaf; five-fold AUC picks one"
    )
    resamples: int = Field(default=1000, ge=20, description="Resamples of people for each AUC's interval")


class Explanation(Section):
    draws: int = Field(
        default=200,
        ge=10,
        le=10_000,
        description="Background subjects drawn for each explained one, over all five folds",
    )
    background: PositiveInt = Field(
        default=2000, description="Training subjects, taken by hash, from whom the draws come"
    )
    max_subjects: PositiveInt | None = Field(
        default=None, description="At most this many test subjects are explained, by hash; by default all"
    )


class OddsRatios(Section):
    dose_cap_quantile: float = Field(default=0.99, gt=0.5, le=1, description=_CAP)
    min_discordant_sets: PositiveInt = Field(
        default=20, description="A drug enters a fit if its dose differs within at least this many sets"
    )
    reduce_bias: bool = Field(
        default=True,
        description="Firth's estimate for every drug; maximum likelihood exaggerates when many are fitted",
    )
    adjust_for_hospital_days: bool = Field(
        default=True, description="Adjust the `all` model for hospital days 1-30, 31-90 and 91-180 before"
    )
    refit: bool = Field(
        default=True, description="Also fit crude, any use and by ward, and a spline for each finding"
    )


class ModelSettings(Section):
    models: Models = Field(default=Models(), description="The biGRU and the models that it is compared with")
    explanation: Explanation = Field(default=Explanation(), description="Expected gradients of the biGRU")
    odds_ratios: OddsRatios = Field(default=OddsRatios(), description="Conditional logistic regression")
    indications: dict[Name, tuple[Atc, ...]] = Field(
        default_factory=lambda: INDICATIONS,
        validate_default=True,
        description="ATC prefixes of drugs given for each outcome. Giving any replaces all the defaults",
    )
