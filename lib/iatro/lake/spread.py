"""Distributed work, described without Spark: tasks that make frames, then steps over buckets of a key."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

Frames = Mapping[str, pl.DataFrame]
Task = Callable[[], Iterable[Frames]]
Step = Callable[..., Frames]
BYTES_A_CELL = 16


@dataclass(frozen=True)
class Regroup:
    key: tuple[str, ...]
    step: Step
    inputs: Frames
    """The tables that the step is given, with no rows."""

    def apply(self, bucket: Frames) -> dict[str, pl.DataFrame]:
        made = self.step(**{name: bucket.get(name, empty) for name, empty in self.inputs.items()})
        passing = {name: frame for name, frame in bucket.items() if name not in self.inputs}
        return merge([passing, made])


@dataclass(frozen=True)
class Spread:
    tasks: Sequence[Task]
    empty: Frames
    """The tables that come out, with no rows."""
    size: int
    """About how many bytes the work goes through. It sets the number of buckets and never the result."""
    heavy_tasks: bool = False
    """One alone takes a process's cores or much of its memory."""
    regroups: tuple[Regroup, ...] = ()

    def by(self, key: str | tuple[str, ...], step: Step) -> "Spread":
        """Call `step` on buckets of the tables that have the key, each key whole. Other tables pass by."""
        columns = (key,) if isinstance(key, str) else key
        keyed = {name: frame for name, frame in self.empty.items() if set(columns) <= set(frame.columns)}
        regroup = Regroup(columns, step, keyed)
        empty = {name: frame.clear() for name, frame in regroup.apply(self.empty).items()}
        return replace(self, empty=empty, regroups=(*self.regroups, regroup))

    def keeping(self, rows: pl.Expr) -> "Spread":
        """Only these rows of what the tasks make."""
        return replace(self, tasks=[partial(_keeping, task, rows) for task in self.tasks])


def _keeping(task: Task, rows: pl.Expr) -> Iterator[Frames]:
    for part in task():
        yield {name: frame.filter(rows) for name, frame in part.items()}


def merge(parts: Iterable[Frames]) -> dict[str, pl.DataFrame]:
    """Join the parts of each table end to end."""
    pieces: dict[str, list[pl.DataFrame]] = {}
    for part in parts:
        for name, frame in part.items():
            pieces.setdefault(name, []).append(frame)
    return {name: pl.concat(frames, how="vertical_relaxed") for name, frames in pieces.items()}
