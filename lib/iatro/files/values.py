"""Text and numbers as people write them."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from iatro.errors import InputError
from iatro.files.spelling import USUAL, AmbiguousError, DecimalMark, Spelling

# What R, SAS, pandas, SQL and Excel write for an empty cell.
_EMPTY = ["", ".", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "NaT", "None", "<NA>", "\\N"]
_EXPONENT = r"([eE][+-]?\d+)?$"
_READS_WITH: dict[DecimalMark, str] = {
    "point": r"^[+-]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?" + _EXPONENT,
    "comma": r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?" + _EXPONENT,
}


def map_distinct(column: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert each distinct value once: dates and codes repeat thousands of times."""
    if column.null_count() == len(column):
        return convert(column.clear()).alias(column.name).extend_constant(None, len(column))
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        column = column.cast(pl.String)
    coded = column.to_arrow(compat_level=pl.CompatLevel.newest()).dictionary_encode()
    return (
        convert(pl.Series(column.name, coded.dictionary)).gather(pl.Series(coded.indices)).alias(column.name)
    )


def to_text(column: pl.Series) -> pl.Series:
    """Trimmed text, null where empty. A whole number stored as a float loses its `.0`."""
    cell = pl.first()
    if column.dtype.is_float():
        whole = cell.cast(pl.Int64, strict=False)
        text = pl.when(cell == whole).then(whole.cast(pl.String)).otherwise(cell.cast(pl.String))
    else:
        text = cell.cast(pl.String).str.strip_chars()
    trimmed = column.to_frame().select(text)
    return trimmed.select(pl.when(~cell.is_in(_EMPTY)).then(cell)).to_series().alias(column.name)


def to_numbers(column: pl.Series, decimal: DecimalMark | None) -> pl.Series:
    """Null where a value is no finite number."""

    def read(distinct: pl.Series) -> pl.Series:
        readings = _readings(distinct)
        two_ways = distinct.filter(readings["point"] != readings["comma"])
        if decimal is None and len(two_ways):
            cause = "a mark could be decimal or for thousands: give --decimal point or --decimal comma"
            raise AmbiguousError(column.name, column.is_in(two_ways.to_list()).arg_true()[0], cause)
        return readings.select(pl.coalesce(decimal or "point", "point", "comma")).to_series()

    numbers = column.cast(pl.Float64) if column.dtype.is_numeric() else map_distinct(column, read)
    return (
        numbers.to_frame()
        .select(pl.when(pl.first().is_finite()).then(pl.first()))
        .to_series()
        .alias(column.name)
    )


def decimal_marks_shown(column: pl.Series) -> set[DecimalMark]:
    """The decimal marks that some value of the column can only have."""
    readings = _readings(column.unique())
    point, comma = readings["point"].is_not_null(), readings["comma"].is_not_null()
    shown: dict[DecimalMark, bool] = {"point": (point & ~comma).any(), "comma": (comma & ~point).any()}
    return {mark for mark, is_shown in shown.items() if is_shown}


def parse_numbers(
    frame: pl.DataFrame, columns: Sequence[str], path: Path, spelling: Spelling = USUAL
) -> pl.DataFrame:
    """The columns of a table from `read_table` as numbers; any value that is none is an error."""
    shown = {mark for name in columns for mark in decimal_marks_shown(frame[name])}
    decimal = spelling.decimal or (shown.pop() if len(shown) == 1 else None)
    try:
        numbers = [to_numbers(frame[name], decimal) for name in columns]
    except AmbiguousError as error:
        raise InputError(
            f"{path}: line {frame['_line'][error.row]}, column {error.column}: {error}"
        ) from None
    for column in numbers:
        if (unread := frame.filter(column.is_null() & frame[column.name].is_not_null())).height:
            raise InputError(f"{path}: line {unread['_line'][0]}, column {column.name}: not a number")
    return frame.with_columns(numbers)


def _readings(column: pl.Series) -> pl.DataFrame:
    """Each value as a number under either decimal mark."""
    text = pl.first()
    bare = to_text(column).str.replace(r"^−", "-").str.replace_all(r"[\s'’](\d{3})", "$1")
    digits = {
        "point": text.str.replace_all(",", "", literal=True),
        "comma": text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True),
    }
    return bare.to_frame().select(
        pl.when(text.str.contains(pattern)).then(digits[mark].cast(pl.Float64, strict=False)).alias(mark)
        for mark, pattern in _READS_WITH.items()
    )
