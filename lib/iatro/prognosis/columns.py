"""From a cohort file's text to checked numbers, and from those to a model's features."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from iatro.errors import InputError
from iatro.files.spelling import Spelling
from iatro.files.values import parse_numbers
from iatro.prognosis.settings import Column
from iatro.stats.metrics import Floats

ID = "patient_id"
SIMULATED_ID = "SIM-"
_YES_NO = {
    **dict.fromkeys(("0", "no", "n", "false", "non", "faux"), 0.0),
    **dict.fromkeys(("1", "yes", "y", "true", "oui", "vrai"), 1.0),
}


@dataclass(frozen=True)
class Source:
    """Where a cohort's text came from, for the messages that refuse it."""

    path: Path
    spelling: Spelling

    def refuse(self, frame: pl.DataFrame, fault: pl.Expr, column: str, cause: str) -> None:
        if (lines := frame.filter(fault)["_line"]).len():
            others = f" (and on {len(lines) - 1:,} more)" if len(lines) > 1 else ""
            raise InputError(f"{self.path}: line {lines.sort()[0]}{others}, column {column}: {cause}")

    def refuse_empty(self, frame: pl.DataFrame, *columns: str) -> None:
        for column in columns:
            self.refuse(frame, pl.col(column).is_null(), column, "it is empty")

    def numbers(self, text: pl.DataFrame, columns: Mapping[str, Column]) -> pl.DataFrame:
        """Those columns as floats. A level becomes its place in the list, and yes/no becomes 1/0."""
        ranges = {name: column.range for name, column in columns.items() if column.range}
        frame = parse_numbers(text, list(ranges), self.path, self.spelling)
        for name, (low, high) in ranges.items():
            cause = f"not from {low:g} to {high:g}; leave a value that is unknown empty"
            self.refuse(frame, ~pl.col(name).is_between(low, high), name, cause)
        return frame.with_columns(self._coded(frame, name, c) for name, c in columns.items() if not c.range)

    def _coded(self, frame: pl.DataFrame, name: str, column: Column) -> pl.Expr:
        places = {level.lower(): float(place) for place, level in enumerate(column.levels or ())}
        folded = pl.col(name).str.to_lowercase().str.replace(r"^(\d+)[.,]0+$", "$1")
        code = folded.replace_strict(places or _YES_NO, default=None, return_dtype=pl.Float64)
        allowed = ", ".join(column.levels or ("1", "0", "yes", "no"))
        self.refuse(frame, code.is_null() & pl.col(name).is_not_null(), name, f"not one of {allowed}")
        return code


class Feature(NamedTuple):
    label: str
    domain: str


def features(columns: Mapping[str, Column]) -> list[tuple[Feature, pl.Expr]]:
    """A column with levels gives one 0/1 feature for each but the first."""
    found = []
    for name, column in columns.items():
        if column.levels is None:
            found.append((Feature(column.label, column.domain), pl.col(name)))
        for place, level in enumerate((column.levels or [])[1:], 1):
            found.append((Feature(f"{column.label}: {level}", column.domain), pl.col(name) == place))
    return found


def feature_table(patients: pl.DataFrame, columns: Mapping[str, Column]) -> Floats:
    named = (value.cast(pl.Float64).alias(str(place)) for place, (_, value) in enumerate(features(columns)))
    return patients.select(named).to_numpy(order="c")


def empty_columns(frame: pl.DataFrame, columns: Mapping[str, Column]) -> list[str]:
    return [
        f"Column {name} is empty, so it informs no prediction." for name in columns if not frame[name].count()
    ]
