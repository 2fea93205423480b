"""Committing, through delta-spark, the files that executors wrote.

Spark's own writer would first turn every batch into JVM rows, which takes several times longer than the rest.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from pyspark.sql import SparkSession

from iatro.files.places import spark_address
from iatro.lake import delta


def commit(spark: SparkSession, path: Path, files: Sequence[delta.DataFile], mode: delta.Mode) -> None:
    assert spark._jvm is not None
    jvm, package, now = spark._jvm, spark._jvm.org.apache.spark.sql.delta, delta.now()
    # These classes are not delta-spark's public API, which is one reason why its version is pinned exactly.
    transaction = package.DeltaLog.forTable(spark._jsparkSession, spark_address(path)).startTransaction()
    replaced = delta.data_files(path, transaction.readVersion()) if mode == "overwrite" else []
    added = [
        _action("add", file.name, size=file.size, modificationTime=now, partitionValues={}, stats=file.stats)
        for file in files
    ]
    removed = [_action("remove", file.name, deletionTimestamp=now) for file in replaced]
    actions = [package.actions.Action.fromJson(action) for action in (*added, *removed)]
    save_mode = jvm.org.apache.spark.sql.SaveMode.valueOf(mode.title())
    operation = getattr(package, "DeltaOperations$Write")(save_mode, *[jvm.scala.Option.empty()] * 8)
    transaction.commit(jvm.PythonUtils.toSeq(actions), operation)


def _action(kind: str, name: str, **fields: object) -> str:
    return json.dumps({kind: {"path": name, "dataChange": True, **fields}})
