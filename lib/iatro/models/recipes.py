"""The choices behind the cohort studies' models. Reading them imports no model library."""

from itertools import accumulate, product
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from iatro.settings.section import Section

KERNEL = 3
Options = dict[str, int | float]


class NetworkRecipe(Section):
    width: int = Field(ge=2)
    dilations: list[PositiveInt] = Field(min_length=1)
    dropout: float = Field(ge=0, lt=1)
    learning_rate: PositiveFloat
    weight_decay: float = Field(ge=0)
    batch_size: PositiveInt
    max_epochs: PositiveInt
    patience: PositiveInt

    def receptive_fields(self) -> list[int]:
        """How many visits an output of the TCN can depend on, after each block of two convolutions."""
        return [1 + 2 * (KERNEL - 1) * reach for reach in accumulate(self.dilations)]


class TreeRecipe(Section):
    trees: PositiveInt
    # A forest's best settings hardly depend on its size, so its search can use a smaller one.
    trees_in_search: PositiveInt | None = None
    # The library's own option names. Where several values are listed, inner folds choose among them.
    options: dict[str, Annotated[list[int | float], Field(min_length=1)]]
    inner_folds: int = Field(default=3, ge=2)
    oversample: bool = False

    def candidates(self) -> list[Options]:
        return [dict(zip(self.options, values, strict=True)) for values in product(*self.options.values())]
