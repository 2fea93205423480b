"""What the benchmarks share. It needs only the standard library.

Run one from the repository's root, as `python -m benchmarks.logit`; `--quick` only shows that it works.
"""

import argparse
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

Answer = TypeVar("Answer")

_SAMPLING_SECONDS = 0.05


@dataclass(frozen=True)
class Run(Generic[Answer]):
    answer: Answer
    seconds: float
    cpu_seconds: float  # of this process, and of children that have ended
    peak_mb: float  # resident memory above that at the start, children included; sampled, and 0 off Linux


def is_quick(description: str | None) -> bool:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small input; its ratios mean little")
    return bool(parser.parse_args().quick)


def measure(work: Callable[[], Answer], repeats: int = 1) -> Run[Answer]:
    """The median of the repeats, by elapsed time."""
    return sorted((_once(work) for _ in range(repeats)), key=lambda run: run.seconds)[repeats // 2]


def report(work: str, ours: Run, peer_name: str, peer: Run, goal: float | None, agreement: str) -> None:
    aim = "" if goal is None else f", goal {goal:g}x"
    print(f"{work}: {peer.seconds / ours.seconds:.1f}x {peer_name}{aim}; {agreement}")
    for name, run in (("iatro", ours), (peer_name, peer)):
        print(
            f"  {name:<24}{run.seconds:10.3f} s {run.cpu_seconds:10.3f} s CPU {run.peak_mb:+8.0f} MB at peak",
            flush=True,
        )


def agreed(what: str, difference: float, tolerance: float) -> str:
    """Stops the benchmark if the answers differ: a faster wrong answer has no ratio."""
    if not difference <= tolerance:
        raise SystemExit(f"{what} differ by {difference:.2g}, more than {tolerance:.2g}")
    return f"{what} within {difference:.1g}"


def _once(work: Callable[[], Answer]) -> Run[Answer]:
    sizes, done = [resident_mb()], threading.Event()

    def watch() -> None:
        while not done.wait(_SAMPLING_SECONDS):
            sizes.append(resident_mb())

    watcher = threading.Thread(target=watch)
    watcher.start()
    started, cpu = time.perf_counter(), _cpu_seconds()
    try:
        answer = work()
        seconds, cpu = time.perf_counter() - started, _cpu_seconds() - cpu
    finally:
        done.set()
        watcher.join()
    return Run(answer, seconds, cpu, max(*sizes, resident_mb()) - sizes[0])


def _cpu_seconds() -> float:
    return time.process_time() + os.times().children_user + os.times().children_system


def resident_mb() -> float:
    """Of this process and its descendants."""
    parents, pages = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):  # the process has just ended
            fields, process = path.read_text().rpartition(")")[2].split(), int(path.parent.name)
            parents[process], pages[process] = int(fields[1]), int(fields[21])
    family = [os.getpid()]
    for member in family:
        family += [process for process, parent in parents.items() if parent == member]
    return sum(pages.get(member, 0) for member in family) * os.sysconf("SC_PAGE_SIZE") / 1e6
