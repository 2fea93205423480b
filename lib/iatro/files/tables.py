"""One door to every kind of table file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from iatro.errors import InputError
from iatro.files.delimited import (
    BATCH_ROWS,
    COMPRESSIONS,
    LINE,
    LONGEST_LINE,
    RAGGED,
    bytes_a_line,
    read_delimited,
    read_dialect,
)
from iatro.files.header import MOST_TITLE_ROWS, Wanted
from iatro.files.places import for_arrow, local_copy
from iatro.files.spelling import USUAL, Spelling
from iatro.files.values import to_text

_DELIMITED = (".csv", ".tsv", ".txt", *COMPRESSIONS)
_EXCEL = (".xlsx", ".xls", ".ods")
SUFFIXES = (*_DELIMITED, *_EXCEL, ".parquet", ".sas7bdat")
_USUAL_COMPRESSION = 8
_USUAL_BYTES_A_ROW = 100


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), spelling: Spelling = USUAL
) -> pl.DataFrame:
    """A small table as trimmed text, with each row's `_line`. An optional column that is absent stays so."""
    batches = list(
        read_batches(path, Wanted({name: [name] for name in (*required, *optional)}, required), spelling)
    )
    if RAGGED in batches[-1].columns:
        raise InputError(f"{path}: line {batches[-1][LINE][0]} has another number of fields than the header")
    frame = pl.concat(batches)
    frame = frame.with_columns(to_text(column) for column in frame.drop(LINE))
    return frame.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null()))


def read_batches(path: Path, wanted: Wanted, spelling: Spelling) -> Iterator[pl.DataFrame]:
    """At least one batch of the wanted columns, in the types that the file gives them."""
    suffix = path.suffix.lower()
    try:
        if not path.stat().st_size:
            raise InputError(f"{path}: the file is empty")
        if suffix == ".parquet":
            yield from _numbered(_read_parquet(path, wanted))
        elif suffix == ".sas7bdat":
            with local_copy(path) as copy:
                yield from _numbered(_read_sas(path, copy, wanted))
        elif suffix in _EXCEL:
            yield _read_excel(path, wanted)
        else:
            yield from read_delimited(path, wanted, spelling.encoding)
    except (FileNotFoundError, PermissionError, IsADirectoryError, ConnectionError) as error:
        raise InputError(f"{path}: {error.strerror or 'cannot be opened'}") from None
    except (UnicodeError, LookupError):
        raise InputError(f"{path}: not {spelling.encoding} text: give its --encoding") from None
    except (OSError, pa.ArrowInvalid, pl.exceptions.PolarsError) as error:
        # The libraries' own messages quote rows, which hold ids.
        too_long = "straddl" in str(error)
        cause = f"a line is longer than {LONGEST_LINE:,} bytes" if too_long else "it is cut short or damaged"
        raise InputError(f"{path}: {cause}") from None


def rows_guessed(path: Path) -> int:
    """Without reading the file through. 0 if it cannot be read, which reading it will report."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".parquet":
            return int(pyarrow.parquet.read_metadata(for_arrow(path, read_ahead=False)).num_rows)
        size = path.stat().st_size * (_USUAL_COMPRESSION if suffix in COMPRESSIONS else 1)
        return round(size / (max(bytes_a_line(path), 1) if suffix in _DELIMITED else _USUAL_BYTES_A_ROW))
    except (OSError, pa.ArrowException):
        return 0


def is_semicolon_separated(path: Path, wanted: Wanted, spelling: Spelling) -> bool:
    return (
        path.suffix.lower() in _DELIMITED and read_dialect(path, wanted, spelling.encoding).separator == ";"
    )


def _numbered(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    done = 0
    for batch in batches:
        yield batch.with_columns(pl.int_range(done + 1, done + 1 + batch.height).alias(LINE))
        done += batch.height


def _selection(names: Sequence[str], wanted: Wanted, path: Path) -> dict[str, str]:
    return {name: names[place] for name, place in wanted.locate([names], path)[1].items()}


def _read_parquet(path: Path, wanted: Wanted) -> Iterator[pl.DataFrame]:
    with pyarrow.parquet.ParquetFile(for_arrow(path, read_ahead=False)) as file:
        columns = _selection(file.schema_arrow.names, wanted, path)
        yield pl.DataFrame(file.schema_arrow.empty_table()).select(**columns)
        for batch in file.iter_batches(BATCH_ROWS, columns=list(columns.values()), use_threads=False):
            yield pl.DataFrame(batch).select(**columns)


def _read_sas(path: Path, copy: Path, wanted: Wanted) -> Iterator[pl.DataFrame]:
    from polars_readstat import scan_readstat

    try:
        scan = scan_readstat(copy, preserve_order=True)
        scan = scan.select(**_selection(scan.collect_schema().names(), wanted, path))
    except (RuntimeError, ValueError) as error:
        raise OSError from error
    yield pl.DataFrame(schema=scan.collect_schema())
    yield from scan.collect_batches(chunk_size=BATCH_ROWS)


def _read_excel(path: Path, wanted: Wanted) -> pl.DataFrame:
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        sheet = book.load_sheet(0, header_row=None, skip_rows=0, dtypes="string")
    except fastexcel.FastExcelError as error:
        raise OSError from error
    cells = sheet.to_polars()
    row, places = wanted.locate(cells.head(MOST_TITLE_ROWS + 1).rows(), path)
    columns = {name: pl.nth(place) for name, place in places.items()}
    return cells.select(**columns, **{LINE: pl.int_range(1, pl.len() + 1)}).slice(row + 1)
