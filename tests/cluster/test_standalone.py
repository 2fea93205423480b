"""A real standalone master and two workers, driven through spark-submit with the shipped settings."""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from cluster.servers import LOOPBACK, free_port, kill, listens, running, wait_until
from iatro.lake.java import spark_environment
from lakes import iatro, results

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("standalone")]
REPOSITORY, BIN = Path(__file__).parents[2], Path(sys.executable).parent
STUDY = """
name = "main"
period.start = 2020-01-01
window.months = 6
matching = { age_tolerance_years = 10, exact = ["ward"] }
models = { hidden_sizes = [2], max_epochs = 1, comparators = [], resamples = 20 }
explanation.draws = 10
"""
# Spark hands out these numbers, and never asks whether such a card exists.
GPUS = {"first": 3, "second": 5}
NAMING_GPUS = """
from functools import partial
import polars as pl
from iatro.lake.engine import Engine
from iatro.lake.gpus import on_assigned_gpu
from iatro.lake.spread import Spread

def named(gpu):
    yield {"given": pl.DataFrame({"gpu": [gpu]})}

if __name__ == "__main__":
    import job  # executors find the function under this name
    with Engine().compute(Spread([partial(on_assigned_gpu, job.named)] * 4, {}, 0)) as result:
        print("GPUs:", sorted(set(result.collect("given")["gpu"])))
"""


class Cluster:
    def __init__(self, folder, stack):
        self.folder, port = folder, free_port()
        self.address = f"spark://{LOOPBACK}:{port}"
        self.environment = spark_environment() | {
            "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
            "SPARK_LOCAL_DIRS": str(folder / "spill"),
        }
        self._start(stack, "master", "master.Master", "--port", port)
        wait_until(lambda: listens(port))
        self.workers = {name: self._start_worker(stack, name) for name in GPUS}
        wait_until(lambda: (folder / "master.log").read_text().count("Registering worker") == 2)

    def _start_worker(self, stack, name):
        gpus, settings = self.folder / f"{name}.json", self.folder / f"{name}.conf"
        kind = {"componentName": "spark.worker", "resourceName": "gpu"}
        gpus.write_text(json.dumps([{"id": kind, "addresses": [str(GPUS[name])]}]))
        settings.write_text(f"spark.worker.resource.gpu.amount 1\nspark.worker.resourcesFile {gpus}\n")
        options = (
            "--cores",
            1,
            "--memory",
            "2g",
            "--work-dir",
            self.folder / name,
            "--properties-file",
            settings,
        )
        return self._start(stack, name, "worker.Worker", *options, self.address)

    def _start(self, stack, name, role, *options):
        command = [BIN / "spark-class", f"org.apache.spark.deploy.{role}", "--host", LOOPBACK]
        log = self.folder / f"{name}.log"
        return stack.enter_context(
            running([*command, "--webui-port", free_port(), *options], log, env=self.environment)
        )

    def submit(self, *arguments, job=REPOSITORY / "jobs" / "submit.py", more_settings=None):
        (events := self.folder / arguments[0]).mkdir()
        settings = {
            # The shipped file is for nodes larger than these.
            "spark.executor.cores": 1,
            "spark.executor.memory": "1g",
            "spark.cores.max": 2,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.driver.host": LOOPBACK,
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": events,
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
        } | (more_settings or {})
        command = [
            *(BIN / "spark-submit", "--master", self.address, "--jars", iatro("jars").out.strip()),
            *("--properties-file", REPOSITORY / "conf" / "spark" / "cluster.conf"),
            *(f"--conf={key}={value}" for key, value in settings.items()),
            *(job, *arguments),
        ]
        return running(command, self.folder / "driver.log", env=self.environment)

    def said(self):
        return (self.folder / "driver.log").read_text()

    def finish(self, driver):
        assert driver.wait(timeout=1200) == os.EX_OK, self.said()[-3000:]

    def tasks(self, command):
        [log] = (self.folder / command).glob("app-*")
        events = map(json.loads, log.read_text().splitlines())
        return [event for event in events if event["Event"] == "SparkListenerTaskEnd"]

    def is_busy(self, worker):
        log = "".join(path.read_text() for path in (self.folder / worker).glob("app-*/*/stderr"))
        return log.count("Running task") > log.count("Finished task")


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("standalone") / "made"
    iatro("simulate", folder, "--persons", 10_000, "--years", 3)
    (folder / "study.toml").write_text(STUDY)
    iatro("run", folder / "extract", "--lake", folder / "lake", "--study", folder / "study.toml")
    return folder


def test_the_tables_are_the_local_ones_and_both_workers_explain(cluster, made, tmp_path):
    study = ("--lake", tmp_path / "lake", "--study", made / "study.toml")
    for command in ("run", made / "extract", "--until", "train"), ("report",):
        with cluster.submit(*command, *study) as driver:
            cluster.finish(driver)
    assert results(tmp_path / "lake") == results(made / "lake")
    # With the model trained, SHAP is the first work that reaches Spark.
    explaining = {
        task["Task Info"]["Executor ID"] for task in cluster.tasks("report") if not task["Stage ID"]
    }
    assert len(explaining) == 2


def test_a_task_is_told_its_own_workers_gpu(cluster, tmp_path):
    (job := tmp_path / "job.py").write_text(NAMING_GPUS)
    one_each = {"spark.executor.resource.gpu.amount": 1, "spark.task.resource.gpu.amount": 1}
    with cluster.submit("gpus", job=job, more_settings=one_each | {"spark.submit.pyFiles": job}) as driver:
        cluster.finish(driver)
    assert f"GPUs: {sorted(GPUS.values())}" in cluster.said()


def test_a_worker_killed_mid_stage_changes_no_table(cluster, made, tmp_path):
    study = ("--lake", tmp_path / "lake", "--study", made / "study.toml")
    with cluster.submit("run", made / "extract", *study) as driver:
        wait_until(
            lambda: driver.poll() is not None or ("\ndoses" in cluster.said() and cluster.is_busy("second"))
        )
        kill(cluster.workers["second"])
        cluster.finish(driver)
    assert "ExecutorLostFailure" in {task["Task End Reason"]["Reason"] for task in cluster.tasks("run")}
    assert results(tmp_path / "lake") == results(made / "lake")
