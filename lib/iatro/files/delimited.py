"""CSV, plain or compressed, in batches. Every row's fields are counted, also in columns that are not read."""

import codecs
import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from iatro.errors import InputError
from iatro.files.header import MOST_TITLE_ROWS, Wanted
from iatro.files.places import for_arrow

LONGEST_LINE = 1 << 20
BATCH_ROWS = 400_000
LINE = "_line"
RAGGED = "_ragged"
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Dialect:
    separator: str
    header_line: int
    width: int
    places: dict[str, int]
    quoted: bool
    has_rows: bool


def read_dialect(path: Path, wanted: Wanted, encoding: str) -> Dialect:
    with _open(path) as stream:
        head = stream.read(LONGEST_LINE).decode(encoding, errors="replace")
    if not head.strip("\ufeff \r\n\t"):
        raise InputError(f"{path}: the file is empty")
    lines = re.split(r"\r\n|\n|\r", head, maxsplit=MOST_TITLE_ROWS + 1)
    rows = [
        next(csv.reader([line[: csv.field_size_limit()].lstrip("\ufeff")], delimiter=separator), [])
        for line in lines[: MOST_TITLE_ROWS + 1]
        for separator in _SEPARATORS
    ]
    hint = f" (it is not {encoding} text: give --encoding)" if {"\ufffd", "\0"} & set(lines[0]) else ""
    row, places = wanted.locate(rows, path, hint)
    line, separator = divmod(row, len(_SEPARATORS))
    return Dialect(
        _SEPARATORS[separator], line + 1, len(rows[row]), places, '"' in head, any(lines[line + 1 :])
    )


def bytes_a_line(path: Path) -> float:
    with _open(path) as stream:
        head: bytes = stream.read(LONGEST_LINE)
    return len(head) / max(head.count(b"\n"), head.count(b"\r"), 1)


def read_delimited(path: Path, wanted: Wanted, encoding: str) -> Iterator[pl.DataFrame]:
    """The wanted columns as text. A row with too many or too few fields comes last, whole, in `_ragged`."""
    dialect = read_dialect(path, wanted, encoding)
    ragged: dict[int, str] = {}
    done, last_line = 0, 0
    for table in _tables(path, dialect, encoding, ragged):
        lines = _line_numbers(done, table.num_rows, dialect.header_line, list(ragged))
        frame = pl.DataFrame(table.combine_chunks()).select(
            **{name: str(at) for name, at in dialect.places.items()}
        )
        frame = frame.with_columns(pl.Series(LINE, lines)).filter(
            pl.any_horizontal(pl.col(dialect.places) != "")
        )
        done, last_line = done + table.num_rows, frame[LINE][-1] if frame.height else last_line
        yield frame
    ragged = {line: text for line, text in ragged.items() if text.strip(f'{_SEPARATORS} "')}
    if ragged:
        line, text = max(ragged.items())
        if line > last_line and (text.count(dialect.separator) + 1 < dialect.width or text.count('"') % 2):
            raise InputError(f"{path}: the file is cut short: its last row, line {line}, lacks fields")
        yield pl.DataFrame({LINE: list(ragged), RAGGED: list(ragged.values())})


def _tables(path: Path, dialect: Dialect, encoding: str, ragged: dict[int, str]) -> Iterator[pa.Table]:
    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    schema = pa.schema({str(place): pa.string() for place in dialect.places.values()})
    if not dialect.has_rows:
        yield schema.empty_table()
        return
    # A stray accent in a label must not stop a delivery; ids are checked for the mark that replaces it.
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    reader = pyarrow.csv.open_csv(
        pa.TransformInputStream(_open(path), lambda block: decoder.decode(block, not len(block)).encode()),
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=LONGEST_LINE,
            skip_rows=dialect.header_line,
            column_names=[str(place) for place in range(dialect.width)],
        ),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            newlines_in_values=dialect.quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(include_columns=schema.names, column_types=schema, check_utf8=False),
    )
    batches, rows = [], 0
    for batch in reader:
        batches.append(batch)
        rows += batch.num_rows
        if rows >= BATCH_ROWS:
            yield pa.Table.from_batches(batches)
            batches, rows = [], 0
    yield pa.Table.from_batches(batches, reader.schema)


def _line_numbers(done: int, rows: int, header_line: int, skipped: list[int]) -> np.ndarray:
    lines = np.arange(done, done + rows) + header_line + 1
    return lines + np.searchsorted(np.array(skipped) - np.arange(len(skipped)), lines, side="right")


def _open(path: Path) -> pa.NativeFile:
    return pa.input_stream(for_arrow(path), COMPRESSIONS.get(path.suffix.lower()))
