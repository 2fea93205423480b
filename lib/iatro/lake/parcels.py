"""A spread on Spark. Frames cross the shuffle as Arrow parcels, so the JVM moves blocks and not rows."""

import io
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
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from iatro.errors import InputError
from iatro.lake import delta
from iatro.lake.commits import commit, write_file
from iatro.lake.digest import Digest
from iatro.lake.spread import Frames, Regroup, Spread, Task, merge
from iatro.progress import Ticker
from iatro_schemas.table import Table

BUCKET_BYTES = 256 << 20
_PARCEL_ROWS = 250_000
_ERROR = "!error"
_PARCEL = pa.schema(
    {
        "name": pa.string(),
        "bucket": pa.int32(),
        "rows": pa.int64(),
        "total": pa.string(),
        "parcel": pa.binary(),
    }
)


@dataclass(frozen=True)
class OnSpark:
    parcels: DataFrame
    empty: Frames
    digests: dict[str, Digest]

    def collect(self, name: str) -> pl.DataFrame:
        if name not in self.digests:
            return self.empty[name]
        return merge(_unpack(self._parcels_of(name).toArrow().to_batches()))[name]

    def digest(self, name: str) -> Digest:
        return self.digests.get(name, Digest())

    def save(self, table: Table, path: Path, mode: delta.Mode) -> None:
        written = self._parcels_of(table.name).mapInArrow(partial(_write, table, path), "action string")
        commit(self.parcels.sparkSession, path, [row.action for row in written.collect()], mode)

    def _parcels_of(self, name: str) -> DataFrame:
        return self.parcels.where(self.parcels["name"] == name)


@contextmanager
def compute_on_spark(spark: SparkSession, spread: Spread) -> Iterator[OnSpark]:
    buckets = max(spark.sparkContext.defaultParallelism, math.ceil(spread.size / BUCKET_BYTES))
    tasks = spark.sparkContext.broadcast(spread.tasks)
    schema = from_arrow_schema(_PARCEL)
    routes = [_Route(following, buckets) for following in (*spread.regroups, None)]
    starts = spark.range(len(spread.tasks), numPartitions=min(len(spread.tasks), 2 * buckets))
    parcels = starts.mapInArrow(partial(_start, tasks, routes[0]), schema)
    for regroup, route in zip(spread.regroups, routes[1:], strict=True):
        parcels = parcels.repartitionById(buckets, "bucket").mapInArrow(
            partial(_go_on, regroup, route), schema
        )
    parcels = parcels.persist(StorageLevel.DISK_ONLY)
    try:
        result = OnSpark(parcels, spread.empty, _sum_digests(spark, parcels))
        if _ERROR in result.digests:
            raise InputError(result.collect(_ERROR)["message"].min())
        yield result
    finally:
        parcels.unpersist()
        tasks.unpersist()


def _sum_digests(spark: SparkSession, parcels: DataFrame) -> dict[str, Digest]:
    """This is the action that does the work."""
    tracker, tick = spark.sparkContext.statusTracker(), Ticker()
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(parcels.select("name", "rows", "total").collect)
        try:
            while wait([work], timeout=1).not_done:
                for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())):
                    tick(f"Spark stage {stage.stageId}: {stage.numCompletedTasks} of {stage.numTasks} tasks")
        except KeyboardInterrupt:
            spark.sparkContext.cancelAllJobs()
            raise
    digests: dict[str, Digest] = {}
    for name, rows, total in work.result():
        digests[name] = digests.get(name, Digest()) + Digest(rows, int(total))
    return digests


@dataclass(frozen=True)
class _Route:
    """Packs frames for the step that follows, or for keeping if none does."""

    following: Regroup | None
    buckets: int

    def pack(self, parts: Iterable[Frames]) -> Iterator[pa.RecordBatch]:
        try:
            for part in parts:
                for name, frame in part.items():
                    for bucket, piece in self._split(name, frame):
                        yield from self._parcels(name, bucket, piece)
        except InputError as error:
            # Raised here, it would be retried and then reach the user inside a JVM stack trace.
            yield from self._parcels(_ERROR, 0, pl.DataFrame({"message": [str(error)]}))

    def _split(self, name: str, frame: pl.DataFrame) -> Iterable[tuple[int, pl.DataFrame]]:
        if self.following is None or name not in self.following.inputs:
            task = TaskContext.get()
            return [((task.partitionId() if task else 0) % self.buckets, frame)]
        bucket = frame.select(self.following.key).hash_rows() % self.buckets
        pieces = frame.with_columns(_bucket=bucket).partition_by("_bucket", include_key=False, as_dict=True)
        return [(number, piece) for (number,), piece in pieces.items()]

    def _parcels(self, name: str, bucket: int, frame: pl.DataFrame) -> Iterator[pa.RecordBatch]:
        for piece in frame.iter_slices(_PARCEL_ROWS):
            digest = Digest() if self.following else Digest.of(piece)
            parcel = piece.write_ipc_stream(None, compression="zstd", compat_level=pl.CompatLevel.oldest())
            row = [[name], [bucket], [digest.rows], [str(digest.total)], [parcel.getvalue()]]
            yield pa.record_batch(row, schema=_PARCEL)


def _unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[Frames]:
    for batch in batches:
        for name, parcel in zip(batch["name"], batch["parcel"], strict=True):
            yield {name.as_py(): pl.read_ipc_stream(io.BytesIO(parcel.as_py()))}


def _start(
    tasks: "Broadcast[Sequence[Task]]", route: _Route, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    numbers = [number for batch in batches for number in batch["id"].to_pylist()]
    return route.pack(part for number in numbers for part in tasks.value[number]())


def _go_on(regroup: Regroup, route: _Route, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return route.pack(map(regroup.apply, [merge(_unpack(batches))]))


def _write(table: Table, path: Path, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for frame in merge(_unpack(batches)).values():
        yield pa.record_batch({"action": [write_file(path, table.conform(frame))]})
