"""Dates in the spellings of SAS, ISO and French or American spreadsheets, the same in any locale."""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache

import polars as pl

from iatro.files.spelling import AmbiguousError, DateOrder
from iatro.files.values import map_distinct, to_text

# Sources write "no date" as year 1, 1600 or 9999; every such spelling is read as this one.
NO_DATE = date(1600, 1, 1)
_BELIEVABLE_YEARS = range(1850, 2200)

_TIME = r"(?i)[T: ]\s*\d{1,2}[:h]\d{2}(:\d{2}([.,]\d+)?)?\s*([AP]M)?\s*(Z|UTC|[+-]\d{2}:?(\d{2})?)?$"
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})|(\d{4})(0[1-9]|1[0-2])(\d{2})(?:\.0)?")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4})|(\d{1,2})(\d{2})(\d{4})(?:\.0)?")
_DAY_NAME = re.compile(r"(?P<day>\d{1,2})(?:er)?[-/ ]?(?P<month>[^\W\d]+)\.?[-/ ]?(?P<year>\d{4})")
_NAME_DAY = re.compile(r"(?P<month>[^\W\d]+)\.? (?P<day>\d{1,2}),? (?P<year>\d{4})")
_MONTH_NAMES = (
    ("jan",),
    ("feb", "fev", "fév"),
    ("mar",),
    ("apr", "avr"),
    ("may", "mai"),
    ("jun", "juin"),
    ("jul", "juil"),
    ("aug", "aou", "aoû"),
    ("sep",),
    ("oct",),
    ("nov",),
    ("dec", "déc"),
)


def to_dates(column: pl.Series, order: DateOrder | None) -> pl.Series:
    """Null where a value is no date, and `NO_DATE` where it says that there is none."""
    if column.dtype.is_temporal():
        days = column.dt.date()
        year = pl.first().dt.year()
        believable = year.is_between(_BELIEVABLE_YEARS[0], _BELIEVABLE_YEARS[-1])
        placeholder = (year <= NO_DATE.year) | (year % 1000 == 999)
        return (
            days.to_frame()
            .select(pl.when(believable).then(pl.first()).when(placeholder).then(NO_DATE))
            .to_series()
        )

    def read(text: str) -> date | None:
        readings = _readings(text)
        days = {day for its_order, day in readings.items() if order is None or its_order in (None, order)}
        if len(days) > 1:
            row = _without_time(column).index_of(text) or 0
            cause = "a date could be day first or month first: give --dates day-first or --dates month-first"
            raise AmbiguousError(column.name, row, cause)
        return days.pop() if days else None

    def read_all(distinct: pl.Series) -> pl.Series:
        return map_distinct(
            _without_time(distinct),
            lambda texts: pl.Series([text and read(text) for text in texts], dtype=pl.Date),
        )

    return map_distinct(column, read_all)


def date_orders_shown(column: pl.Series) -> set[DateOrder]:
    """The orders of day and month that some value of the column can only have."""
    texts: Iterable[str] = _without_time(column.unique()).drop_nulls().unique()
    only = [next(iter(readings)) for readings in map(_readings, texts) if len(readings) == 1]
    return {order for order in only if order}


def _without_time(column: pl.Series) -> pl.Series:
    return to_text(column).str.replace(_TIME, "")


@lru_cache(maxsize=1 << 16)
def _readings(text: str) -> dict[DateOrder | None, date]:
    parts: dict[DateOrder | None, tuple[int, int, int]] = {}
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = map(int, filter(None, found.groups()))
        parts = {None: (year, month, day)}
    elif found := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, filter(None, found.groups()))
        parts = {"day-first": (year, second, first), "month-first": (year, first, second)}
    elif found := _DAY_NAME.fullmatch(text) or _NAME_DAY.fullmatch(text):
        name = found["month"].casefold()
        month = next((number for number, names in enumerate(_MONTH_NAMES, 1) if name.startswith(names)), 0)
        parts = {None: (int(found["year"]), month, int(found["day"]))}
    return {order: valid for order, part in parts.items() if (valid := _calendar_day(*part))}


def _calendar_day(year: int, month: int, day: int) -> date | None:
    try:
        valid = date(year, month, day)
    except ValueError:
        return None
    if year in _BELIEVABLE_YEARS:
        return valid
    # Only the first of January marks "none" in early years, so that a mistyped 0219 is not swallowed.
    return NO_DATE if year % 1000 == 999 or (year <= NO_DATE.year and month == day == 1) else None
