"""What one simulation is: how many people, for how long, under which parameters."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import polars as pl

from iatro.draws import seed_for
from iatro.errors import InputError
from iatro_synth.claims.parameters import Parameters, load_parameters

# People are drawn in blocks of a fixed size, each from its own generator, so no partitioning changes them.
BLOCK_PERSONS = 2_000
# The extract is taken this long after the last day; later claims never reach it.
TRAILING_MONTHS = 6
YEAR_DAYS = 365.25
_EARLIEST_YEAR = 2009  # hospital tables have had full dates since then


@dataclass(frozen=True)
class Scenario:
    """Inside the simulator a date is a `day`, counted from `start`."""

    persons: int = 40_000
    seed: int = 1
    years: int = 4
    parameters: Parameters = field(default_factory=load_parameters)

    def __post_init__(self) -> None:
        if self.persons < 1:
            raise InputError("persons: must be at least 1")
        most = self.parameters.last_year - _EARLIEST_YEAR + 1
        if not 1 <= self.years <= most:
            raise InputError(f"years: must be from 1 to {most}")

    @property
    def start(self) -> date:
        return date(self.parameters.last_year - self.years + 1, 1, 1)

    @property
    def end(self) -> date:
        return date(self.parameters.last_year, 12, 31)

    @property
    def days(self) -> int:
        return (self.end - self.start).days + 1

    @property
    def flow_months(self) -> int:
        return 12 * self.years + TRAILING_MONTHS

    @property
    def blocks(self) -> range:
        return range(-(-self.persons // BLOCK_PERSONS))

    def members(self, block: int) -> range:
        return range(block * BLOCK_PERSONS, min((block + 1) * BLOCK_PERSONS, self.persons))

    def generator(self, block: int, purpose: str) -> np.random.Generator:
        """One for each purpose, so that changing the effects, say, keeps the people and their treatment."""
        return np.random.default_rng(seed_for(self.seed, "claims", block, purpose))

    def date_of(self, day: str | pl.Expr) -> pl.Expr:
        days = pl.col(day) if isinstance(day, str) else day
        return (days + (self.start - date(1970, 1, 1)).days).cast(pl.Int32).cast(pl.Date)

    def month_of(self, when: pl.Expr) -> pl.Expr:
        """Months since the first."""
        return (when.dt.year() - self.start.year) * 12 + when.dt.month() - 1
