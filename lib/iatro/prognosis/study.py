"""What the two cohort studies have in common: the evaluation is written against this alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np
import polars as pl

from iatro.disclosure import is_small, mask_part
from iatro.errors import InputError
from iatro.files.tables import read_table
from iatro.files.values import to_text
from iatro.models.samples import Samples
from iatro.models.stacking import Models
from iatro.prognosis.columns import ID, SIMULATED_ID, Source
from iatro.prognosis.settings import Settings
from iatro.stats.metrics import Floats

Tables = dict[str, pl.DataFrame]
StudySettings = TypeVar("StudySettings", bound=Settings, covariant=True)


@dataclass(frozen=True)
class Cohort:
    source: Source
    # One row a patient, in order of id: the id, `event` as 0 or 1, and the study's columns as numbers.
    patients: pl.DataFrame
    visits: Floats  # (patients, visits, features), normalised; NaN where there is none
    notes: list[str] = field(default_factory=list)
    # A simulator's risks. They are scored as the `oracle`, and no model sees them.
    truth: pl.DataFrame | None = None

    @property
    def simulated(self) -> bool:
        return self.truth is not None

    def may_show(self, patients: int) -> bool:
        return patients > 0 and (self.simulated or not is_small(patients))

    def group_mean(self, values: Floats) -> float | None:
        """Over one value a patient. None if it would describe a few real people, or count them."""
        known = values[~np.isnan(values)]
        is_a_count = not self.simulated and np.isin(known, (0, 1)).all()
        if not self.may_show(len(known)) or (is_a_count and mask_part(int(known.sum()), len(known)) is None):
            return None
        return float(known.mean())


@dataclass(frozen=True)
class Tested:
    """One analysis's models, and the rows on which they are judged."""

    analysis: str
    cohort: Cohort
    models: Models
    samples: Samples
    background: Samples


class CohortStudy(ABC, Generic[StudySettings]):
    # The column of the file that holds the outcome.
    outcome: str
    optional: tuple[str, ...] = ()

    def __init__(self, settings: StudySettings) -> None:
        self.settings = settings

    def read(self, source: Source) -> Cohort:
        text = read_table(source.path, self.required(), self.optional, source.spelling)
        if text.is_empty():
            raise InputError(f"{source.path}: there are no rows under the header")
        cohort = self.cohort(text, source)
        if text[ID].str.starts_with(SIMULATED_ID).all():
            cohort.notes.append(f"Every {ID} starts with {SIMULATED_ID}, so these patients look simulated.")
        return cohort

    def simulated(self, rows: pl.DataFrame, truth: pl.DataFrame, source: Source) -> Cohort:
        """A simulator's rows go through the same checks as a user's file."""
        text = pl.DataFrame([to_text(column) for column in rows]).with_row_index("_line", offset=2)
        if lacking := [name for name in self.required() if name not in rows.columns]:
            raise InputError(f"{source.path}: the simulator makes no column {lacking[0]}; give --data")
        return replace(self.cohort(text, source), truth=truth)

    @abstractmethod
    def required(self) -> list[str]: ...

    @abstractmethod
    def cohort(self, text: pl.DataFrame, source: Source) -> Cohort: ...

    @abstractmethod
    def samples(self, cohort: Cohort, analysis: str) -> Samples:
        """Every prediction that the analysis makes. The label is NaN where the outcome is not known."""

    @abstractmethod
    def describe(self, cohort: Cohort) -> Tables: ...

    @abstractmethod
    def explain(self, tested: Tested) -> Tables: ...
