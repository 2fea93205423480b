"""One delivered file into typed source lines and rejects."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from iatro.errors import InputError
from iatro.files.dates import NO_DATE, date_orders_shown
from iatro.files.delimited import LINE, RAGGED
from iatro.files.spelling import AmbiguousError, Spelling
from iatro.files.tables import is_semicolon_separated, read_batches
from iatro.files.values import decimal_marks_shown, to_text
from iatro.sources.fields import DATE, NUMBER
from iatro.sources.layout import Layout, first_that_holds
from iatro_schemas.ledger import REJECTS

MOST_ROWS_A_PERSON = 1_000_000
_WORTH_COUNTING = 100


def parse_file(
    path: Path, file_id: int, layout: Layout, spelling: Spelling
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Batches of lines, each with its `line` number, and of rejects."""
    spelling = replace(spelling, dates=layout.dates or spelling.dates)
    rows_by_person: Counter[str] = Counter()
    for raw in read_batches(path, layout.wanted, spelling):
        if RAGGED in raw.columns:
            lines = layout.table.empty().with_columns(line=pl.lit(0, pl.Int64))
            rejects = raw.select(line=LINE, raw=RAGGED, reason=pl.lit("not as many fields as the header"))
        else:
            typed, spelling = _read_fields(raw, path, layout, spelling)
            lines, rejects = _sort_rows(raw, typed, layout, file_id)
            _check_ids(lines, path, spelling, rows_by_person)
        yield lines, REJECTS.conform(rejects.with_columns(file_id=file_id, file=pl.lit(str(path))))


def _read_fields(
    raw: pl.DataFrame, path: Path, layout: Layout, spelling: Spelling
) -> tuple[pl.DataFrame, Spelling]:
    absent = pl.Series(dtype=pl.String).extend_constant(None, raw.height)
    while True:
        try:
            columns = {
                name: field.kind.read(raw.get_column(name, default=absent), spelling)
                for name, field in layout.fields.items()
            }
            return pl.DataFrame(columns), spelling
        except AmbiguousError as error:
            settled = _settle(raw, path, layout, spelling)
            if settled == spelling:
                where = f"line {raw[LINE][error.row]}, column {layout.fields[error.column].headers[0]}"
                raise InputError(f"{path}: {where}: {error}") from None
            spelling = settled


def _settle(raw: pl.DataFrame, path: Path, layout: Layout, spelling: Spelling) -> Spelling:
    """Let the file's other values choose between two readings: 25/03/2019 shows how to read 04/03/2019."""

    def shown(batches: Iterable[pl.DataFrame]) -> Spelling:
        orders, marks, has_comma = set(), set(), False
        for column in (column for batch in batches for column in batch if column.name in layout.fields):
            if layout.fields[column.name].kind is DATE:
                orders |= date_orders_shown(column)
            elif layout.fields[column.name].kind is NUMBER:
                marks |= decimal_marks_shown(column)
                has_comma |= column.cast(pl.String).str.contains(",").any()
        if not (marks or has_comma or is_semicolon_separated(path, layout.wanted, spelling)):
            marks = {"point"}
        return replace(
            spelling,
            dates=spelling.dates or (orders.pop() if len(orders) == 1 else None),
            decimal=spelling.decimal or (marks.pop() if len(marks) == 1 else None),
        )

    near = shown([raw])
    return near if near != spelling else shown(read_batches(path, layout.wanted, spelling))


def _sort_rows(
    raw: pl.DataFrame, typed: pl.DataFrame, layout: Layout, file_id: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    faults: dict[str, pl.Expr] = {}
    for name, field in layout.fields.items():
        if field.kind.fault and name in raw.columns and typed[name].has_nulls():
            unread = typed[name].is_null() & to_text(raw[name]).is_not_null()
            faults[f"{field.headers[0]}: {field.kind.fault}"] = pl.lit(unread)
        if field.needs == "value":
            faults[f"{field.headers[0]}: empty"] = pl.col(name).is_null()
    rows = (
        typed.with_columns(pl.when(pl.col(pl.Date) != NO_DATE).then(pl.col(pl.Date)))
        .with_columns(filtered=first_that_holds(layout.filters), line=raw[LINE], file_id=file_id)
        .with_columns(reason=first_that_holds(faults | dict(layout.faults)))
    )
    rejected = rows["reason"].is_not_null() & rows["filtered"].is_null()
    given = (name for name in layout.fields if name in raw)
    as_given = {layout.fields[name].headers[0]: pl.col(name).cast(pl.String) for name in given}
    whole = pl.struct(value.alias(header) for header, value in as_given.items()).struct.json_encode()
    rejects = raw.filter(rejected).select(line=LINE, raw=whole)
    kept = rows.filter(~rejected).with_columns(**layout.derived)
    kept = kept.with_columns(pl.lit(None).alias(name) for name in layout.table.schema if name not in kept)
    lines = layout.table.conform(kept).with_columns(line=kept["line"].cast(pl.Int64))
    return lines, rejects.with_columns(rows["reason"].filter(rejected))


def _check_ids(lines: pl.DataFrame, path: Path, spelling: Spelling, rows_by_person: Counter[str]) -> None:
    ids = lines.filter(pl.col("filtered").is_null()).select("^(native_id|person_id|record)$")
    if any(column.str.contains("\ufffd", literal=True).any() for column in ids):
        raise InputError(f"{path}: an id is not {spelling.encoding} text: give the file's --encoding")
    if people := ids.drop("record", strict=False).get_columns():
        counts = people[0].value_counts().filter(pl.col("count") >= _WORTH_COUNTING)
        rows_by_person.update(dict(counts.iter_rows()))
    if max(rows_by_person.values(), default=0) > MOST_ROWS_A_PERSON:
        raise InputError(
            f"{path}: one person has more than {MOST_ROWS_A_PERSON:,} rows; is their id a filler?"
        )
