"""A spread on Spark. Frames travel as Parquet parcels, so the JVM moves blocks and never reads a row.

A finished table's parcels are already its files: saving it only writes them out.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa
from pyspark import Broadcast, StorageLevel, TaskContext
from pyspark.sql import DataFrame, Row, SparkSession, functions
from pyspark.sql.pandas.types import from_arrow_schema

from iatro.errors import InputError
from iatro.lake import delta
from iatro.lake.commits import commit
from iatro.lake.digest import Digest
from iatro.lake.encoding import for_keeping, for_moving
from iatro.lake.in_process import InMemory
from iatro.lake.routing import Piece, Routes
from iatro.lake.spread import Frames, Spread, Task
from iatro.progress import Ticker

BUCKET_BYTES = 256 << 20
# A table of up to about this size comes to the driver at once, which spares it a job and a commit by Spark.
SMALL_TABLE_BYTES = 4 << 20
_ERROR = "!error"
_PARCEL = pa.schema(
    {
        "stop": pa.int32(),
        "bucket": pa.int32(),
        "name": pa.string(),
        "rows": pa.int64(),
        "total": pa.string(),
        "parcel": pa.binary(),
    }
)


@dataclass(frozen=True)
class OnSpark:
    parcels: DataFrame
    digests: dict[str, Digest]
    small: InMemory

    def collect(self, name: str) -> pl.DataFrame:
        if name in self.small.frames:
            return self.small.collect(name)
        return _joined(row.parcel for row in self._parcels_of(name).collect())

    def digest(self, name: str) -> Digest:
        return self.digests.get(name, Digest())

    def save(self, name: str, path: Path, mode: delta.Mode) -> None:
        if name in self.small.frames:
            self.small.save(name, path, mode)
            return
        written = self._parcels_of(name).mapInArrow(
            partial(_write, path), "name string, size long, rows long"
        )
        commit(self.parcels.sparkSession, path, [delta.DataFile(*row) for row in written.collect()], mode)

    def _parcels_of(self, name: str) -> DataFrame:
        return self.parcels.where(self.parcels["name"] == name)


@contextmanager
def compute_on_spark(spark: SparkSession, spread: Spread) -> Iterator[OnSpark]:
    cores = spark.sparkContext.defaultParallelism
    # Whole rounds of the cores, so that none waits through the last.
    routes = Routes(spread.regroups, cores * max(1, math.ceil(spread.size / BUCKET_BYTES / cores)))
    tasks = spark.sparkContext.broadcast(spread.tasks)
    schema = from_arrow_schema(_PARCEL)
    starts = spark.range(len(spread.tasks), numPartitions=min(len(spread.tasks), 2 * routes.buckets))
    parcels = starts.mapInArrow(partial(_start, tasks, routes), schema)
    for stop in range(routes.end):
        parcels = parcels.repartitionById(routes.buckets, "bucket")
        parcels = parcels.mapInArrow(partial(_go_on, routes, stop), schema)
    parcels = parcels.persist(StorageLevel.DISK_ONLY)
    try:
        result = _result(parcels, spread.empty, SMALL_TABLE_BYTES // routes.buckets)
        if _ERROR in result.digests:
            raise InputError(result.collect(_ERROR)["message"].min())
        yield result
    finally:
        parcels.unpersist()
        tasks.unpersist()


def _result(parcels: DataFrame, empty: Frames, small_bytes: int) -> OnSpark:
    if_small = functions.when(functions.length("parcel") <= small_bytes, parcels["parcel"])
    digests: dict[str, Digest] = {}
    brought: dict[str, list[bytes | None]] = {}
    for name, rows, total, parcel in _watched(parcels.select("name", "rows", "total", if_small)):
        digests[name] = digests.get(name, Digest()) + Digest(rows, int(total))
        brought.setdefault(name, []).append(parcel)
    small = {name: _joined(filter(None, each)) for name, each in brought.items() if all(each)}
    unmade = {name: frame for name, frame in empty.items() if name not in digests}
    return OnSpark(parcels, digests, InMemory(small | unmade))


def _watched(rows: DataFrame) -> list[Row]:
    """This is the action that does the work."""
    context, tick = rows.sparkSession.sparkContext, Ticker()
    tracker = context.statusTracker()
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(rows.collect)
        try:
            while wait([work], timeout=1).not_done:
                for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())):
                    tick(f"Spark stage {stage.stageId}: {stage.numCompletedTasks} of {stage.numTasks} tasks")
        except KeyboardInterrupt:
            context.cancelAllJobs()
            raise
    return work.result()


def _start(
    tasks: "Broadcast[Sequence[Task]]", routes: Routes, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    numbers = [number for batch in batches for number in batch["id"].to_pylist()]
    return _packed(routes, routes.started(part for number in numbers for part in tasks.value[number]()))


def _go_on(routes: Routes, stop: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    parts = []
    for batch in batches:
        for row, (its_stop, name) in enumerate(zip(batch["stop"], batch["name"], strict=True)):
            if its_stop.as_py() == stop:
                parts.append({name.as_py(): pl.read_parquet(batch["parcel"][row].as_py())})
            else:
                yield batch.slice(row, 1)
    yield from _packed(routes, routes.regrouped(stop, parts))


def _packed(routes: Routes, pieces: Iterable[Piece]) -> Iterator[pa.RecordBatch]:
    try:
        for piece in pieces:
            yield from _parcels(routes, piece)
    except InputError as error:
        # Raised here, it would be retried and then reach the user inside a JVM stack trace.
        yield from _parcels(routes, Piece(routes.end, 0, _ERROR, pl.DataFrame({"message": [str(error)]})))


def _parcels(routes: Routes, piece: Piece) -> Iterator[pa.RecordBatch]:
    for frame in piece.frame.iter_slices(delta.ROWS_A_FILE):
        if piece.stop == routes.end:
            task = TaskContext.get()
            bucket = task.partitionId() % routes.buckets if task else 0
            digest, content = Digest.of(frame), for_keeping(frame)
        else:
            bucket, digest, content = piece.bucket, Digest(), for_moving(frame)
        row = piece.stop, bucket, piece.name, digest.rows, str(digest.total), content
        yield pa.record_batch([[value] for value in row], schema=_PARCEL)


def _joined(parcels: Iterable[bytes]) -> pl.DataFrame:
    return pl.concat(map(pl.read_parquet, parcels), how="vertical_relaxed")


def _write(path: Path, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for row in batch.to_pylist():
            file = delta.write_file(path, row["parcel"], row["rows"])
            yield pa.RecordBatch.from_pylist([file._asdict()])
