"""The GPU that Spark gives a task."""

import sys
from collections.abc import Callable, Iterable

from iatro.lake.spread import Frames


def on_assigned_gpu(task: Callable[[int | None], Iterable[Frames]]) -> Iterable[Frames]:
    return task(_assigned_gpu())


def _assigned_gpu() -> int | None:
    """None outside a Spark task, and in one that asked for no GPU."""
    if "pyspark" not in sys.modules:
        return None
    from pyspark import TaskContext

    task = TaskContext.get()
    gpus = task.resources().get("gpu") if task else None
    return int(gpus.addresses[0]) if gpus else None
