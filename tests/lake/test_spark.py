"""Real Spark and delta-spark. These tests share one JVM."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from deltalake import DeltaTable
from polars.testing import assert_frame_equal

from iatro import open_lake
from iatro.errors import InputError
from iatro.files.tables import read_table
from iatro.lake.engine import Engine
from iatro.lake.in_process import compute_here
from iatro.lake.on_spark import BUCKET_BYTES
from iatro.lake.spread import Spread
from lakes import attempt, iatro, results

pytestmark = pytest.mark.xdist_group("spark")
REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    engine = Engine(tmp_path_factory.mktemp("spark"), spark=True)
    yield engine
    engine.spark.stop()


@pytest.fixture(scope="module")
def on_spark(engine, first_run, tmp_path_factory):
    """The first run's lake, written in this process and then refreshed on Spark."""
    lake = tmp_path_factory.mktemp("on_spark") / "lake"
    assert engine.spark
    subprocess.run(["cp", "-a", first_run.lake, lake], check=True)
    with pytest.MonkeyPatch.context() as patch:
        # So that this lake too has tables on either side of the limit.
        patch.setattr("iatro.lake.on_spark.SMALL_TABLE_BYTES", 20_000)
        iatro(*replace(first_run, lake=lake).run("--spark"))
    return lake


def test_spark_gives_the_tables_of_a_run_without_it(on_spark, second_run):
    assert results(on_spark) == results(second_run.lake)
    for name, writer in ("dispensations", "Spark"), ("conditions", "delta-rs"):
        assert writer in next(DeltaTable(on_spark / "tables" / name).history(1))["engineInfo"]


def test_no_log_of_sparks_holds_an_id(on_spark):
    logs = "".join(path.read_text() for path in on_spark.glob("**/_delta_log/*.json"))
    assert not any(id in logs for id in open_lake(on_spark).read("persons")["person_id"])


@pytest.mark.parametrize(("run", "names"), [(1, ["stays"]), (2, ["stays", "persons", "odds_ratios"])])
def test_every_reader_gets_the_same_values(engine, on_spark, run, names):
    lake = open_lake(on_spark, run=run)
    lake.register(engine.spark)
    for name in names:
        path, version = str(lake.path(name)), lake.pins()[name].version
        readings = [
            pl.DataFrame(engine.spark.sql(f"SELECT * FROM {name}").toArrow()),
            pl.DataFrame(DeltaTable(path, version=version).to_pyarrow_table()),
            pl.read_delta(path, version=version),
            lake.sql(f"FROM {name}"),
        ]
        for reading in readings:
            assert_frame_equal(reading, lake.read(name), check_row_order=False)
    assert engine.spark.table("stays").schema["ward"].metadata["comment"] == "psychiatric or general"


def test_the_number_of_buckets_changes_nothing(engine):
    parts = [
        {"numbers": pl.DataFrame({"n": range(start, start + 100)}).with_columns(key=pl.col("n") % 13)}
        for start in (0, 100, 200)
    ]
    tasks = [partial(list, [part]) for part in parts]
    numbers = Spread(tasks, {"numbers": parts[0]["numbers"].clear()}, 7 * BUCKET_BYTES)
    spread = numbers.by("key", lambda numbers: {"sums": numbers.group_by("key").agg(pl.sum("n"))})
    expected = [(key, sum(range(key, 300, 13))) for key in range(13)]
    with engine.compute(spread) as result:
        assert (
            sorted(result.collect("sums").rows())
            == sorted(compute_here(spread).collect("sums").rows())
            == expected
        )


def test_a_table_passes_the_steps_that_do_not_read_it(engine):
    rows = pl.DataFrame({"n": range(300)})
    part = {
        "early": rows.with_columns(a=pl.col("n") % 13),
        "late": rows.with_columns(b=pl.col("n") % 5),
        "unread": rows,
    }
    spread = (
        Spread([partial(list, [part])], {name: frame.clear() for name, frame in part.items()}, 1 << 30)
        .by(
            "a",
            lambda early: {
                "late": early.group_by("a").len("n").select(pl.col("n").cast(int), b=pl.lit(0, int))
            },
        )
        .by("b", lambda late: {"sums": late.group_by("b").agg(pl.sum("n"))})
    )
    expected = [(b, sum(range(b, 300, 5)) + 300 * (b == 0)) for b in range(5)]
    with engine.compute(spread) as on_spark:
        for result in on_spark, compute_here(spread):
            assert sorted(result.collect("sums").rows()) == expected
            assert_frame_equal(result.collect("unread"), rows)


def test_a_users_mistake_on_an_executor_arrives_as_one_message(engine, tmp_path):
    reading = Spread([partial(read_table, tmp_path / "absent.csv", ["mg"])], {}, 0)
    with (
        pytest.raises(InputError, match=r"^\S+absent\.csv: No such file or directory$"),
        engine.compute(reading),
    ):
        pass


@pytest.mark.parametrize(
    ("banner", "cause"), [(None, "No Java runs"), ('java version "1.8.0_392"', "is Java 8")]
)
def test_a_missing_or_old_java_gets_one_message(tmp_path, monkeypatch, banner, cause):
    if banner:
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin" / "java").write_text(f"#!/bin/sh\necho '{banner}' >&2\n")
        (tmp_path / "bin" / "java").chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    outcome = attempt("demo", tmp_path / "demo")
    assert (outcome.code, cause in outcome.err, outcome.err.count("\n")) == (2, True, 1)


@pytest.mark.slow
def test_spark_submit_as_the_docs_give_it(scene, second_run):
    jars = iatro("jars").out.strip()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    submit = ["spark-submit", "--master", "local[2]", "--conf", "spark.ui.enabled=false"]
    job = [REPOSITORY / "jobs" / "submit.py", *scene.run()]
    environment = os.environ | {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"}
    without = subprocess.run([*submit, *job], env=environment, capture_output=True, text=True, check=False)
    assert (without.returncode, "iatro jars" in without.stdout + without.stderr) == (2, True)
    subprocess.run([*submit, "--jars", jars, *job], env=environment, check=True)
    assert results(scene.lake) == results(second_run.lake)
