"""Whole programs as their users start them, each in a new process, in a folder that is deleted afterwards."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import measure


@contextmanager
def workplace():
    with tempfile.TemporaryDirectory(prefix="iatro-bench-") as folder:
        yield Path(folder)


def python(*arguments):
    def run():
        done = subprocess.run(
            [sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise SystemExit(done.stderr[-3000:])
        return done.stdout

    return measure(run)


def iatro(*arguments):
    return python(Path(sys.executable).with_name("iatro"), *arguments)


def usual_spark(scratch):
    """A session tuned as a competent user would for this machine, and without iatro's settings."""
    import os

    from pyspark.sql import SparkSession

    from iatro.lake.java import jars, spark_environment

    os.environ.update(spark_environment())
    settings = {
        "spark.driver.memory": "8g",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars())),
        "spark.local.dir": str(scratch),
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": 8 * os.cpu_count(),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": 2,
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
