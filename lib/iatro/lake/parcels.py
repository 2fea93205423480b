"""What executors do. Frames travel as Parquet parcels, so the JVM moves blocks and never reads a row.

A finished table's parcels are already its files: saving it only writes them out.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from pyspark import Broadcast, TaskContext

from iatro.errors import InputError
from iatro.lake import delta
from iatro.lake.digest import Digest
from iatro.lake.encoding import for_keeping, for_moving
from iatro.lake.routing import Piece, Routes
from iatro.lake.spread import Task

ERROR = "!error"
SCHEMA = "stop int, bucket int, name string, types string, rows long, total string, content binary"
_TYPES = (pa.int32(), pa.int32(), pa.string(), pa.string(), pa.int64(), pa.string(), pa.binary())
_BATCH_BYTES = 4 << 20

Batches = Iterator[pa.RecordBatch]


class _Parcel(NamedTuple):
    stop: int
    bucket: int
    name: str
    types: str
    rows: int
    total: str
    content: bytes


def start(tasks: "Broadcast[Sequence[Task]]", routes: Routes, batches: Batches) -> Batches:
    numbers = [number for batch in batches for number in batch["id"].to_pylist()]
    pieces = routes.started(part for number in numbers for part in tasks.value[number]())
    return _batched(_packed(routes, pieces))


def go_on(routes: Routes, stop: int, batches: Batches) -> Batches:
    # Most parcels are small, and those of one form are read several times faster together.
    alike: dict[tuple[str, str], list[bytes]] = {}
    for batch in batches:
        is_due = batch["stop"].to_numpy() == stop
        yield batch.filter(~is_due)
        for parcel in batch.filter(is_due).to_pylist():
            alike.setdefault((parcel["name"], parcel["types"]), []).append(parcel["content"])
    parts = ({form[0]: pl.scan_parquet(alike.pop(form)).collect()} for form in list(alike))
    yield from _batched(_packed(routes, routes.regrouped(stop, parts)))


def write(path: Path, batches: Batches) -> Batches:
    for batch in batches:
        for parcel in batch.to_pylist():
            file = delta.write_file(path, parcel["content"], parcel["rows"])
            yield pa.RecordBatch.from_pylist([file._asdict()])


def _packed(routes: Routes, pieces: Iterable[Piece]) -> Iterator[_Parcel]:
    try:
        for piece in pieces:
            yield from _parcels(routes, piece)
    except InputError as error:
        # Raised here, it would be retried and then reach the user inside a JVM stack trace.
        yield from _parcels(routes, Piece(routes.end, 0, ERROR, pl.DataFrame({"message": [str(error)]})))


def _parcels(routes: Routes, piece: Piece) -> Iterator[_Parcel]:
    for frame in piece.frame.iter_slices(delta.ROWS_A_FILE):
        if piece.stop == routes.end:
            task = TaskContext.get()
            bucket = task.partitionId() % routes.buckets if task else 0
            digest, content = Digest.of(frame), for_keeping(frame)
        else:
            bucket, digest, content = piece.bucket, Digest(), for_moving(frame)
        types = str(frame.schema)
        yield _Parcel(piece.stop, bucket, piece.name, types, digest.rows, str(digest.total), content)


def _batched(parcels: Iterable[_Parcel]) -> Batches:
    held: list[_Parcel] = []
    size = 0
    for parcel in parcels:
        held.append(parcel)
        size += len(parcel.content)
        if size >= _BATCH_BYTES:
            yield _batch(held)
            held, size = [], 0
    if held:
        yield _batch(held)


def _batch(parcels: list[_Parcel]) -> pa.RecordBatch:
    return pa.record_batch(list(map(pa.array, zip(*parcels, strict=True), _TYPES)), _Parcel._fields)
