"""All that a report is made from. None of it has a row for a person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from iatro.settings.design import ANY
from iatro.settings.study import Study

TABLES = (
    "volumes",
    "accounts",
    "drug_quality",
    "attrition",
    "balance",
    "unmatched_balance",
    "odds_ratios",
    "checks",
    "dose_response",
    "training_curve",
    "metrics",
    "model_summary",
    "shap_features",
    "shap_levels",
    "shap_months",
    "shap_summary",
)
COMPARED = ("attrition", "odds_ratios")

Row = dict[str, Any]


@dataclass(frozen=True)
class Related:
    """Another study of the lake."""

    study: Study
    odds_ratios: pl.DataFrame
    stale: str | None = None
    """Why its results are not current."""

    @property
    def kind(self) -> str | None:
        return self.study.check.kind if self.study.check else None


@dataclass(frozen=True)
class Results:
    study: Study
    tables: Mapping[str, pl.DataFrame]
    simulated: bool = False
    run: int = 1
    notes: Sequence[str] = ()
    previous: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """The `COMPARED` tables as the last report saw them; none if this is the first."""
    deliveries: Sequence[str] = ()
    """Those loaded since the last report."""
    checks: Sequence[Related] = ()
    """The studies that check this one."""
    given: Study | None = None
    """The study before its period's end was filled in from the claims."""

    @property
    def as_given(self) -> Study:
        return self.given or self.study

    @property
    def current_checks(self) -> list[Related]:
        return [each for each in self.checks if not each.stale]

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.tables[name]

    @property
    def outcomes(self) -> tuple[str, ...]:
        """In the study file's order, then the pool of them if there are several."""
        names = self.study.outcome_names
        return (*names, ANY) if len(names) > 1 else names

    def by_outcome(self, table: pl.DataFrame) -> dict[str, pl.DataFrame]:
        """The rows of each outcome that has some, in order."""
        parts = {outcome: table.filter(outcome=outcome) for outcome in self.outcomes}
        return {outcome: rows for outcome, rows in parts.items() if rows.height}
