"""Saving a table the way its provider does."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import polars as pl
import polars.selectors as cs

from iatro_synth.claims.forms.registries import NO_DATE

Format = Literal["snds", "plain"]
FileType = Literal["csv", "parquet"]

# One real delivery spells its dates in several ways, table by table.
_DATE_SPELLINGS = {"ER_PHA_F": "%d%b%Y:00:00:00", "IR_BEN_R": "%d%b%Y", "IR_IMB_R": "%d%b%Y:00:00:00"}
_USUAL_SPELLING = "%d/%m/%Y"
# Unused columns hold a constant of about the real width, chosen by the end of their name.
_FILLERS = {"DTD": NO_DATE, "DTF": NO_DATE, "DTE": NO_DATE, "MNT": 12.34, "PRU": 5.67, "BSE": 18.98}
_FILLERS |= dict.fromkeys(("NUM", "FIN", "NEW", "BEN"), "99999999") | dict.fromkeys(("AMD", "AMF"), "160001")


@dataclass(frozen=True)
class Layout:
    format: Format = "snds"
    file_type: FileType = "csv"
    full_width: bool = False

    def save(self, table: pl.DataFrame, folder: Path, name: str) -> None:
        path = folder / f"{name}.{self.file_type}"
        kind = name[: len("ER_PRS_F")]
        if self.full_width:
            unused = [
                column for column in _all_columns().get(kind, "").split() if column not in table.columns
            ]
            table = table.with_columns(
                pl.lit(_FILLERS.get(column[-3:], 0)).alias(column) for column in unused
            )
        if self.file_type == "parquet":
            table.write_parquet(path)
        elif self.format == "plain":
            table.write_csv(path)
        else:
            spelling = _DATE_SPELLINGS.get(kind, _USUAL_SPELLING)
            dates = [_spelt(column, spelling) for column in table.select(cs.date())]
            table.with_columns(dates).write_csv(path, separator=";")


@cache
def _all_columns() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("columns.toml").read_text(encoding="utf-8"))


def _spelt(dates: pl.Series, spelling: str) -> pl.Series:
    """Each distinct date is formatted once."""
    distinct = dates.drop_nulls().unique()
    text = distinct.dt.to_string(spelling).str.to_uppercase()
    return dates.replace_strict(distinct, text, default=None, return_dtype=pl.String)
