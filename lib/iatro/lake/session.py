"""Starting Spark, embedded or under spark-submit."""

import os
import shutil
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from iatro.errors import InputError
from iatro.lake.java import jars, require_java, spark_environment
from iatro.settings.section import CONF

_THREAD_COUNTS = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def start_spark(log: Path, scratch: Path, submitted: bool, s3: bool) -> SparkSession:
    if submitted:
        # Only a connection to the JVM shows what spark-submit was given.
        SparkContext._ensure_initialized()
        conf = SparkConf()
    else:
        conf = _launch_embedded(log, scratch, s3)
    is_local = (conf.get("spark.master") or "local").startswith("local")
    defaults = _read_conf("common") | (_read_conf("laptop") if is_local else {}) | (_s3_conf() if s3 else {})
    for key, value in defaults.items():
        conf.setIfMissing(key, value)
    for variable in _THREAD_COUNTS:
        conf.setIfMissing(f"spark.executorEnv.{variable}", conf.get("spark.task.cpus") or "1")
    context = SparkContext(appName="iatro", conf=conf.setIfMissing("spark.log.level", "WARN"))
    _require_jars(context, s3)
    return SparkSession(context)


def _launch_embedded(log: Path, scratch: Path, s3: bool) -> SparkConf:
    require_java()
    settings = _read_conf("laptop") | {
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars(s3))),
        "spark.local.dir": str(scratch),
    }
    # A killed run leaves its spill files.
    shutil.rmtree(scratch, ignore_errors=True)
    os.environ.update(spark_environment())
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as stream:
        launch = SparkConf(loadDefaults=False).setAll(list(settings.items()))
        gateway = launch_gateway(launch, {"stdout": stream, "stderr": stream})  # type: ignore[no-untyped-call]
    SparkContext._ensure_initialized(gateway=gateway)
    return SparkConf()


def _read_conf(name: str) -> dict[str, str]:
    lines = (CONF / "spark" / f"{name}.conf").read_text(encoding="utf-8").splitlines()
    pairs = (line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))
    return {key: value for key, value in pairs}  # noqa: C416


def _s3_conf() -> dict[str, str]:
    """Hadoop reads the keys from the environment, so they stay out of Spark's settings."""
    from iatro.files.s3 import endpoint, region

    conf = {"spark.hadoop.fs.s3a.endpoint.region": region()}
    if address := endpoint():
        conf |= {"spark.hadoop.fs.s3a.endpoint": address, "spark.hadoop.fs.s3a.path.style.access": "true"}
    return conf


def _require_jars(context: SparkContext, s3: bool) -> None:
    assert context._jvm is not None
    loader = context._jvm.Thread.currentThread().getContextClassLoader()
    try:
        loader.loadClass("io.delta.tables.DeltaTable")
        if s3:
            loader.loadClass("org.apache.hadoop.fs.s3a.S3AFileSystem")
    except Py4JError:
        command = "iatro jars --s3" if s3 else "iatro jars"
        raise InputError(f'Spark lacks jars: give spark-submit --jars "$({command})"') from None
