"""Tests codes against code lists. Membership of several lists is held as one integer, a bit for each."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from iatro.settings.codes import CodeList

NO_BITS = pl.lit(0, pl.Int64)


def listed(code: pl.Expr, prefixes: Sequence[str], exceptions: Sequence[str] = ()) -> pl.Expr:
    return _starts_with_any(code, prefixes) & ~_starts_with_any(code, exceptions)


def _starts_with_any(code: pl.Expr, prefixes: Sequence[str]) -> pl.Expr:
    if not prefixes:
        return pl.lit(False)
    return code.str.contains(f"^(?:{'|'.join(map(re.escape, prefixes))})")


def in_lists(lists: Iterable[CodeList]) -> pl.Expr:
    """The lists that hold each row's `icd10`, as bits."""
    return as_bits(listed(pl.col("icd10"), each.codes, each.except_codes) for each in lists)


def with_lists(records: pl.DataFrame, **lists: pl.Expr) -> pl.DataFrame:
    """The records that are in any list, with a column of bits for each keyword. Each code is tested once."""
    codes = records.select(pl.col("icd10").unique()).with_columns(**lists)
    return records.join(codes.filter(pl.any_horizontal(pl.col(*lists) != 0)), on="icd10")


def as_bits(flags: Iterable[pl.Expr]) -> pl.Expr:
    return pl.sum_horizontal(NO_BITS, *(flag.cast(pl.Int64) * (1 << bit) for bit, flag in enumerate(flags)))


def has_any(column: str, bits: int) -> pl.Expr:
    return (pl.col(column) & pl.lit(bits, pl.Int64)) != 0


def as_names(column: str, names: Sequence[str]) -> pl.Expr:
    """The names whose bits are set, as a list."""
    present = (pl.when(has_any(column, 1 << bit)).then(pl.lit(name)) for bit, name in enumerate(names))
    return pl.concat_list([pl.lit(None, pl.String), *present]).list.drop_nulls().alias(column)
