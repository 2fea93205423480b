"""One Delta table at one path, with no JVM."""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import unquote

import polars as pl
from deltalake import DeltaTable
from deltalake.transaction import AddAction

from iatro.files.places import storage_options
from iatro.lake.encoding import for_keeping
from iatro_schemas.table import Table

if TYPE_CHECKING:
    import pyarrow as pa

Mode = Literal["append", "overwrite"]
ROWS_A_FILE = 1_000_000

_PROPERTIES = {
    # Manifests decide how long a version lives, so Delta must never expire one.
    "delta.logRetentionDuration": "interval 36500 days",
    "delta.deletedFileRetentionDuration": "interval 36500 days",
    # Column statistics would copy person ids into the log, where no rewrite of the data removes them.
    "delta.dataSkippingNumIndexedCols": "0",
}


class DataFile(NamedTuple):
    name: str
    size: int
    rows: int

    @property
    def stats(self) -> str:
        return json.dumps({"numRecords": self.rows})


def arrow_schema(table: Table) -> "pa.Schema":
    import pyarrow as pa  # a fifth of what a command that only reads would take

    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_large_list(kind):
            return pa.list_(plain(kind.value_type))
        return pa.string() if pa.types.is_large_string(kind) else kind

    kinds = table.empty().to_arrow(compat_level=pl.CompatLevel.oldest()).schema.types
    return pa.schema(
        pa.field(column.name, plain(kind), metadata={"comment": column.meaning})
        for column, kind in zip(table.columns, kinds, strict=True)
    )


def prepare(path: Path, table: Table) -> int:
    """Create the table, or empty it if its columns have changed. Returns its latest version."""
    exists = any(path.glob("_delta_log/*.json"))
    if exists and pl.Schema(_open(path).schema().to_arrow()) == table.schema:
        return latest_version(path)
    path.mkdir(parents=True, exist_ok=True)
    created = DeltaTable.create(
        str(path),
        arrow_schema(table),
        mode="overwrite" if exists else "error",
        name=table.name,
        description=table.meaning,
        configuration=_PROPERTIES,
        storage_options=storage_options(path),
    )
    return created.version()


def _open(path: Path, version: int | None = None) -> DeltaTable:
    return DeltaTable(str(path), version=version, storage_options=storage_options(path))


def latest_version(path: Path) -> int:
    return _open(path).version()


def write_file(path: Path, content: bytes, rows: int) -> DataFile:
    """One that is never committed is left for `vacuum`."""
    name = f"part-{uuid.uuid4()}.zstd.parquet"
    (path / name).write_bytes(content)
    return DataFile(name, len(content), rows)


def write(path: Path, frame: pl.DataFrame, mode: Mode) -> None:
    table = _open(path)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        pieces = frame.iter_slices(ROWS_A_FILE)
        files = list(pool.map(lambda rows: write_file(path, for_keeping(rows), rows.height), pieces))
    added = [AddAction(file.name, file.size, {}, now(), True, file.stats) for file in files]
    table.create_write_transaction([*added], mode, table.schema())


def now() -> int:
    return time.time_ns() // 1_000_000


def roll_back(path: Path, version: int) -> int:
    """Make a pinned version's rows the latest again, after a run that wrote and never finished."""
    if not (path / "_delta_log" / f"{version + 1:020}.json").exists():
        return version
    if set(data_files(path, version)) != set(data_files(path, None)):
        _open(path).restore(version)
    return latest_version(path)


def data_files(path: Path, version: int | None) -> list[Path]:
    # iatro's tables have no partitions, so every file lies in the table's own folder.
    return [path / unquote(Path(uri).name) for uri in _open(path, version).file_uris()]
