"""Values as a reader or a spreadsheet should get them."""

import math
import re

import polars as pl

from iatro.disclosure import MASK

MISSING = "–"
_NUMBER_LIKE = re.compile(r"[<>≤≥]? ?[-+−]?\d[\d.,%e ()\[\]/–−+-]*( to [\d.,%)−+-]+)?|–|")
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^[-+]\d+(\.\d+)?(e[-+]?\d+)?%?$"


def cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number(value, 3)
    return f"{value:,}" if isinstance(value, int) else str(value)


def number(value: float | None, digits: int = 2) -> str:
    if value is None or math.isnan(value):
        return MISSING
    return f"{value:z,.{digits}f}".replace("-", "−")


def interval(value: float | None, low: float | None, high: float | None, digits: int = 2) -> str:
    """Such as 1.30 (1.10 to 1.54)."""
    middle, start, end = (number(each, digits) for each in (value, low, high))
    return middle if MISSING in (middle, start, end) else f"{middle} ({start} to {end})"


def is_numeric(column: pl.Series) -> bool:
    """Whether to align a column to the right: it holds numbers, or text made from them."""
    texts = (cell(value).replace(MASK, "0").removesuffix("*") for value in column)
    return column.dtype.is_numeric() or all(map(_NUMBER_LIKE.fullmatch, texts))


def as_csv(frame: pl.DataFrame) -> str:
    """CSV in which no text, header or value, is a formula to a spreadsheet."""
    texts = pl.col(pl.String, pl.Categorical, pl.Enum)
    headers = pl.DataFrame({"name": frame.columns}, schema={"name": pl.String}).select(_defused(pl.all()))
    safe = frame.with_columns(_defused(texts.cast(pl.String)))
    return safe.rename(dict(zip(frame.columns, headers["name"], strict=True))).write_csv()


def _defused(text: pl.Expr) -> pl.Expr:
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    return pl.when(is_formula).then(text.str.replace("^", "'")).otherwise(text)
