"""What a cohort study's models read, and what each of them can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from iatro.stats.metrics import Floats

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Samples:
    """One row a prediction; a patient can have several. Missing values are NaN."""

    patients: NDArray[np.intp]
    labels: Floats
    table: Floats  # (rows, features)
    visits: Floats  # (rows, visits, features), NaN past each row's length; no visits in a study without
    lengths: NDArray[np.intp]

    @classmethod
    def joined(cls, *several: Self) -> Self:
        return cls(*(np.concatenate([getattr(each, part.name) for each in several]) for part in fields(cls)))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, part.name)[rows] for part in fields(self)))

    @property
    def observed(self) -> NDArray[np.bool_]:
        return np.arange(self.visits.shape[1]) < self.lengths[:, None]


class Model(ABC):
    """A fitted model, with the imputation and scaling that it learnt."""

    @abstractmethod
    def scores(self, samples: Samples) -> Floats:
        """The output on the scale where the model's parts add up: log odds, unless `risks` says otherwise."""

    def risks(self, samples: Samples) -> Floats:
        return np.asarray(expit(self.scores(samples)))

    @abstractmethod
    def parameters(self) -> int:
        """How many numbers were fitted to the outcome: weights, coefficients or leaves."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """All that it takes to restore the model, as plain numbers."""


def nested(parts: Mapping[str, Arrays]) -> Arrays:
    return {f"{part}/{name}": array for part, arrays in parts.items() for name, array in arrays.items()}


def part_of(arrays: Arrays, part: str) -> Arrays:
    """The inverse of `nested`, for one part."""
    start = f"{part}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}
