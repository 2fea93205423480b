"""The kinds of value that claims hold, and how each is read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import polars as pl

from iatro.files.dates import to_dates
from iatro.files.spelling import Spelling
from iatro.files.values import map_distinct, to_numbers, to_text

_VALUE = pl.first()
_LARGEST_COUNT = 2**31 - 1


@dataclass(frozen=True)
class Kind:
    read: Callable[[pl.Series, Spelling], pl.Series]
    """Gives null for a value that it cannot read."""
    fault: str = ""


def _each_distinct(reading: pl.Expr, fault: str = "") -> Kind:
    def read(distinct: pl.Series) -> pl.Series:
        return to_text(distinct).str.to_uppercase().to_frame().select(reading).to_series()

    return Kind(lambda column, _: map_distinct(column, read), fault)


def _matching(cleaned: pl.Expr, pattern: str) -> pl.Expr:
    return pl.when(cleaned.str.contains(f"^({pattern})$")).then(cleaned)


def _read_id(column: pl.Series, _: Spelling) -> pl.Series:
    text = to_text(column)
    if not text.str.contains_any([".", "E+"]).any():
        return text
    # A spreadsheet's 1.23457E+17 has lost digits, and would merge different people.
    whole = pl.when(~_VALUE.str.contains(r"^\d([.,]\d+)?[Ee]\+?\d\d$") | ~_VALUE.str.contains("[.,+]"))
    return text.to_frame().select(whole.then(_VALUE.str.replace(r"^(\d+)\.0$", "$1"))).to_series()


def _read_integer(largest: int, column: pl.Series, spelling: Spelling) -> pl.Series:
    whole = column.cast(pl.Int64, strict=False)
    if column.dtype.is_float() or whole.has_nulls():
        numbers = to_numbers(column, spelling.decimal or "point")
        whole = numbers.cast(pl.Int64, strict=False).set(numbers != numbers.floor(), None)
    return whole.set(whole.abs() > largest, None)


def one_of(spellings: Mapping[str, str], fault: str) -> Kind:
    """`spellings` gives each value with the words that stand for it."""
    words = {word: value for value, its_words in spellings.items() for word in its_words.upper().split()}
    return _each_distinct(_VALUE.replace_strict(words, default=None, return_dtype=pl.String), fault)


def digits(width: int) -> Kind:
    """A numeric code, given back the leading zeros that a spreadsheet drops."""
    code = _matching(_VALUE.str.replace(r"[.,]0+$", ""), rf"\d{{1,{width}}}").str.zfill(width)
    return _each_distinct(code, f"not a code of {width} digits")


TEXT = Kind(lambda column, _: to_text(column))
ID = Kind(_read_id, "an id that a spreadsheet has rounded")
DATE = Kind(lambda column, spelling: to_dates(column, spelling.dates), "not a date")
NUMBER = Kind(lambda column, spelling: to_numbers(column, spelling.decimal), "not a number")
INTEGER = Kind(partial(_read_integer, 2**53), "not a whole number")
COUNT = Kind(partial(_read_integer, _LARGEST_COUNT), "not a whole number")
# 01, 1 and 1.0 are one code.
CODE = _each_distinct(_VALUE.str.replace(r"^0*(\d+?)([.,]0+)?$", "$1"))
ICD10 = _each_distinct(
    _matching(_VALUE.str.replace_all(r"[.,\s*†-]", ""), r"[A-Z]\d[0-9A-Z][0-9A-Z+]{0,5}"),
    "not an ICD-10 code",
)
ATC = _each_distinct(
    _matching(_VALUE.str.replace_all(r"\s", ""), r"[A-Z]\d\d([A-Z]([A-Z](\d\d)?)?)?"), "not an ATC code"
)
