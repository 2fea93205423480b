"""A spread on Spark, as the driver sees it."""

import gc
import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
from pyspark import StorageLevel
from pyspark.sql import DataFrame, Row, SparkSession, functions

from iatro.errors import InputError
from iatro.lake import delta
from iatro.lake.commits import commit
from iatro.lake.digest import Digest
from iatro.lake.in_process import InMemory
from iatro.lake.parcels import ERROR, SCHEMA, go_on, start, write
from iatro.lake.routing import Routes
from iatro.lake.spread import Frames, Spread
from iatro.progress import Ticker

BUCKET_BYTES = 256 << 20
# A table of up to about this size comes to the driver at once, which spares it a job and a commit by Spark.
SMALL_TABLE_BYTES = 4 << 20


@dataclass(frozen=True)
class OnSpark:
    parcels: DataFrame
    digests: dict[str, Digest]
    small: InMemory

    def collect(self, name: str) -> pl.DataFrame:
        if name in self.small.frames:
            return self.small.collect(name)
        return _joined(row.content for row in self._parcels_of(name).collect())

    def digest(self, name: str) -> Digest:
        return self.digests.get(name, Digest())

    def save(self, name: str, path: Path, mode: delta.Mode) -> None:
        if name in self.small.frames:
            self.small.save(name, path, mode)
            return
        written = self._parcels_of(name).mapInArrow(partial(write, path), "name string, size long, rows long")
        commit(self.parcels.sparkSession, path, [delta.DataFile(*row) for row in written.collect()], mode)

    def _parcels_of(self, name: str) -> DataFrame:
        return self.parcels.where(self.parcels["name"] == name)


@contextmanager
def compute_on_spark(spark: SparkSession, spread: Spread) -> Iterator[OnSpark]:
    # Earlier spreads' shuffle files stay on disk for as long as a cycle here holds their plans.
    gc.collect()
    cores = spark.sparkContext.defaultParallelism
    # Whole rounds of the cores, so that none waits through the last.
    routes = Routes(spread.regroups, cores * max(1, math.ceil(spread.size / BUCKET_BYTES / cores)))
    tasks = spark.sparkContext.broadcast(spread.tasks)
    starts = spark.range(len(spread.tasks), numPartitions=min(len(spread.tasks), 2 * routes.buckets))
    parcels = starts.mapInArrow(partial(start, tasks, routes), SCHEMA)
    for stop in range(routes.end):
        parcels = parcels.repartitionById(routes.buckets, "bucket")
        parcels = parcels.mapInArrow(partial(go_on, routes, stop), SCHEMA)
    parcels = parcels.persist(StorageLevel.DISK_ONLY)
    try:
        result = _result(parcels, spread.empty, SMALL_TABLE_BYTES // routes.buckets)
        if ERROR in result.digests:
            raise InputError(result.collect(ERROR)["message"].min())
        yield result
    finally:
        parcels.unpersist()
        tasks.unpersist()


def _result(parcels: DataFrame, empty: Frames, small_bytes: int) -> OnSpark:
    if_small = functions.when(functions.length("content") <= small_bytes, parcels["content"])
    digests: dict[str, Digest] = {}
    brought: dict[str, list[bytes | None]] = {}
    for name, rows, total, content in _watched(parcels.select("name", "rows", "total", if_small)):
        digests[name] = digests.get(name, Digest()) + Digest(rows, int(total))
        brought.setdefault(name, []).append(content)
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


def _joined(contents: Iterable[bytes]) -> pl.DataFrame:
    return pl.concat(map(pl.read_parquet, contents), how="vertical_relaxed")
