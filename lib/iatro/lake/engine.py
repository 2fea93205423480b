"""Runs a spread: on Spark, or in this process when starting a JVM would take longer than the work."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import polars as pl

from iatro.lake import delta
from iatro.lake.digest import Digest
from iatro.lake.in_process import compute_here
from iatro.lake.spread import Spread
from iatro.progress import timed

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# This much work takes about 5 GB in one process, as embedded Spark would, and half the time.
IN_PROCESS_BYTES = 3 << 30
# Read before an embedded JVM exists: only spark-submit sets it.
_SUBMITTED = "PYSPARK_GATEWAY_PORT" in os.environ


class Result(Protocol):
    """The tables that a spread made."""

    def collect(self, name: str) -> pl.DataFrame: ...

    def digest(self, name: str) -> Digest: ...

    def save(self, name: str, path: Path, mode: delta.Mode) -> None: ...


class Engine:
    def __init__(self, home: Path | None = None, spark: bool | None = None, s3: bool = False) -> None:
        """Spark's log and spill files go under `home`, since they may hold claims.

        `spark` forces or forbids Spark; by default the size of the work decides. `s3` gives it S3's jars.
        """
        self._home, self._s3 = home, s3
        self._uses_spark = True if spark is None and _SUBMITTED else spark

    @cached_property
    def spark(self) -> "SparkSession":
        from pyspark.sql import SparkSession

        from iatro.lake.session import start_spark

        if session := SparkSession.getActiveSession():
            return session
        home = self._home or Path(tempfile.mkdtemp(prefix="iatro-"))
        with timed(f"Starting Spark (log: {'stderr' if _SUBMITTED else home / 'logs' / 'spark.log'})"):
            return start_spark(home / "logs" / "spark.log", home / "scratch", _SUBMITTED, self._s3)

    @contextmanager
    def compute(self, spread: Spread) -> Iterator[Result]:
        uses_spark = spread.size >= IN_PROCESS_BYTES if self._uses_spark is None else self._uses_spark
        if not (spread.tasks and uses_spark):
            yield compute_here(spread)
            return
        from iatro.lake.on_spark import compute_on_spark

        with compute_on_spark(self.spark, spread) as result:
            yield result
