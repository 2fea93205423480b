"""A simulated population's claims, and the truth that its results are held against."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from iatro.design.tensors import SUBJECT
from iatro.settings.drugs import DrugList
from iatro_synth.claims.extract import Extract
from iatro_synth.claims.forms.delivery import schedule
from iatro_synth.claims.forms.saving import Layout
from iatro_synth.claims.scenario import Scenario
from iatro_synth.claims.treatment import MONTH_DAYS
from iatro_synth.claims.truth import true_doses, true_risks
from iatro_synth.claims.world import Block, paperwork_of

# Month 0's smoothed dose, which the odds ratios are fitted on, weighs it and month 1 so.
_SMOOTHING = (5 / 6, 1 / 6)


@dataclass(frozen=True)
class Population:
    doses: pl.DataFrame
    risks: pl.DataFrame

    @classmethod
    def simulate(cls, scenario: Scenario, folder: Path) -> Self:
        """Write to `folder` the plain Parquet files that `iatro simulate` would."""
        extract = Extract(scenario, Layout("plain", "parquet"), schedule(scenario, 1), folder)
        extract.prepare()
        doses: list[pl.DataFrame] = []
        risks: list[pl.DataFrame] = []
        for part in extract.parts():
            blocks = [Block(scenario, number) for number in part]
            extract.save(paperwork_of(blocks), part)
            doses += map(true_doses, blocks)
            risks += map(true_risks, blocks)
        return cls(pl.concat(doses), pl.concat(risks))

    def true_windows(self, matched_sets: pl.LazyFrame, drugs: DrugList) -> pl.LazyFrame:
        """Month 0 of `exposure_windows`, had the claims shown every dose taken."""
        studied = [atc for atc in self.doses["atc"].unique() if drugs.holds(atc)]
        days = sum(weight * _days_in_month(back) for back, weight in enumerate(_SMOOTHING))
        return (
            matched_sets.select(SUBJECT)
            .unique()
            .join(self.doses.lazy().filter(pl.col("atc").is_in(studied)), on="person_id")
            .select(*SUBJECT, "atc", smoothed_mg_day=pl.col("mg_day") * days / MONTH_DAYS)
            .filter(pl.col("smoothed_mg_day") > 0)
            .group_by(*SUBJECT, "atc")
            .sum()
            .with_columns(months_before=0)
        )


def _days_in_month(back: int) -> pl.Expr:
    """Of a dose's days, those in the 30-day month that is `back` months before the index date."""
    first, last = (pl.col(day).to_physical() for day in ("first_day", "last_day"))
    stop = pl.col("index_date").to_physical() - MONTH_DAYS * back
    return (pl.min_horizontal(last + 1, stop) - pl.max_horizontal(first, stop - MONTH_DAYS)).clip(0)
