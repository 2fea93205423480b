"""Writing a table from Spark: executors write its files with Polars, and delta-spark commits them.

Spark's own writer would first turn every batch into JVM rows, which takes several times longer than the rest.
"""

import json
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from pyspark.sql import SparkSession

from iatro.files.places import spark_address
from iatro.lake import delta


def write_file(folder: Path, frame: pl.DataFrame) -> str:
    """Returns the Delta action that adds the file. One that is never committed is left for `vacuum`."""
    file = folder / f"part-{uuid.uuid4()}.zstd.parquet"
    with file.open("wb") as stream:
        frame.write_parquet(stream, compression_level=1, statistics=False)
        size = stream.tell()
    stats = json.dumps({"numRecords": frame.height})
    return _action("add", file, size=size, modificationTime=_now(), partitionValues={}, stats=stats)


def commit(spark: SparkSession, path: Path, added: Sequence[str], mode: delta.Mode) -> None:
    assert spark._jvm is not None
    jvm, package = spark._jvm, spark._jvm.org.apache.spark.sql.delta
    # These classes are not delta-spark's public API, which is one reason why its version is pinned exactly.
    transaction = package.DeltaLog.forTable(spark._jsparkSession, spark_address(path)).startTransaction()
    replaced = delta.data_files(path, transaction.readVersion()) if mode == "overwrite" else []
    removed = [_action("remove", file, deletionTimestamp=_now()) for file in replaced]
    actions = [package.actions.Action.fromJson(action) for action in (*added, *removed)]
    save_mode = jvm.org.apache.spark.sql.SaveMode.valueOf(mode.title())
    operation = getattr(package, "DeltaOperations$Write")(save_mode, *[jvm.scala.Option.empty()] * 8)
    transaction.commit(jvm.PythonUtils.toSeq(actions), operation)


def _action(kind: str, file: Path, **fields: object) -> str:
    return json.dumps({kind: {"path": file.name, "dataChange": True, **fields}})


def _now() -> int:
    return time.time_ns() // 1_000_000
