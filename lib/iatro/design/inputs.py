"""The models' inputs as compact arrays. NumPy only, so that the torch code needs no Polars."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Feature(NamedTuple):
    """One input: (its value, at most `cap`, less `centre`) / `scale`."""

    name: str
    kind: Literal["drug", "hospital", "static"]
    cap: float | None = None
    centre: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Inputs:
    """A subject takes few of the drugs, so only those *courses* are kept: one feature over the months.

    Course 0 is all zeros, and pads each subject's line of `slots` on the right.
    """

    slots: NDArray[np.int32]  # (subjects, most courses of one subject): rows of `courses`
    courses: NDArray[np.float32]  # (courses, months), month 0 first
    course_features: NDArray[np.int64]  # (courses,)
    static: NDArray[np.float32]  # (subjects, static features)
    monthly_features: int

    @classmethod
    def from_cells(
        cls,
        cells: tuple[NDArray[np.integer], NDArray[np.integer], NDArray[np.integer]],
        values: NDArray[np.floating],
        static: NDArray[np.floating],
        months: int,
        monthly_features: int,
    ) -> Self:
        """`cells` is the subject, feature and month of each value."""
        subject, feature, month = cells
        keys, course = np.unique(subject.astype(np.int64) * monthly_features + feature, return_inverse=True)
        courses = np.zeros((len(keys) + 1, months), dtype=np.float32)
        courses[course + 1, month] = values
        owner, features = np.divmod(keys, monthly_features)
        place = np.arange(len(keys)) - np.searchsorted(owner, owner)
        slots = np.zeros((len(static), place.max(initial=0) + 1), dtype=np.int32)
        slots[owner, place] = np.arange(1, len(keys) + 1)
        return cls(slots, courses, np.append(0, features), static.astype(np.float32), monthly_features)

    @classmethod
    def from_dense(cls, monthly: NDArray[np.floating], static: NDArray[np.floating]) -> Self:
        """`monthly` is shaped (subjects, features, months)."""
        subject, feature, month = np.nonzero(monthly)
        values = monthly[subject, feature, month]
        return cls.from_cells((subject, feature, month), values, static, monthly.shape[2], monthly.shape[1])

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def months(self) -> int:
        return int(self.courses.shape[1])

    def cells(
        self,
    ) -> tuple[tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]], NDArray[np.float32]]:
        """The subject, feature and month of each value that is not zero, and those values."""
        subject, place = np.nonzero(self.slots)
        used = self.slots[subject, place]
        course, month = np.nonzero(self.courses[used])
        return (subject[course], self.course_features[used[course]], month), self.courses[used[course], month]

    def take(self, rows: NDArray[np.intp]) -> Self:
        """These subjects, without the others' courses."""
        slots = self.slots[rows]
        slots = slots[:, : np.count_nonzero(slots, axis=1).max(initial=1)]
        kept = np.union1d(0, slots)
        renumbered = np.searchsorted(kept, slots).astype(np.int32)
        courses, features = self.courses[kept], self.course_features[kept]
        return type(self)(renumbered, courses, features, self.static[rows], self.monthly_features)

    def only(self, feature: int) -> Self:
        """The static inputs with one monthly feature."""
        (subject, features, month), values = self.cells()
        kept = features == feature
        cells = subject[kept], np.zeros_like(features[kept]), month[kept]
        return self.from_cells(cells, values[kept], self.static, self.months, 1)

    def levels(self) -> NDArray[np.float32]:
        """(subjects, all features): each monthly feature's mean over the months, then the static ones."""
        subject, place = np.nonzero(self.slots)
        used = self.slots[subject, place]
        means = np.zeros((len(self), self.monthly_features), dtype=np.float32)
        means[subject, self.course_features[used]] = self.courses[used].mean(axis=1)
        return np.hstack([means, self.static])
