"""A spread in this process: a few buckets at a time, so that the steps' working copies stay small."""

import math
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from iatro.lake import delta
from iatro.lake.digest import Digest
from iatro.lake.routing import Piece, Routes
from iatro.lake.spread import Frames, Spread, Task, merge

BUCKET_BYTES = 64 << 20
# Polars has its own threads; these only keep them fed.
_MOST_THREADS = 8


@dataclass(frozen=True)
class InMemory:
    frames: Frames

    def collect(self, name: str) -> pl.DataFrame:
        return self.frames[name]

    def digest(self, name: str) -> Digest:
        return Digest.of(self.frames[name])

    def save(self, name: str, path: Path, mode: delta.Mode) -> None:
        delta.write(path, self.frames[name], mode)


def compute_here(spread: Spread) -> InMemory:
    routes = Routes(spread.regroups, max(1, math.ceil(spread.size / BUCKET_BYTES)))
    waiting: dict[tuple[int, int], list[Frames]] = defaultdict(list)

    def start(task: Task) -> list[Piece]:
        return list(routes.started(task()))

    def go_on(place: tuple[int, int]) -> list[Piece]:
        return list(routes.regrouped(place[0], waiting.pop(place, [])))

    def keep(results: Iterable[list[Piece]]) -> None:
        for pieces in results:
            for piece in pieces:
                waiting[piece.stop, piece.bucket].append({piece.name: piece.frame})

    with ThreadPoolExecutor(min(pl.thread_pool_size(), _MOST_THREADS)) as pool:
        keep((map if spread.heavy_tasks else pool.map)(start, spread.tasks))
        for stop in range(routes.end):
            keep(pool.map(go_on, [(stop, bucket) for bucket in range(routes.buckets)]))
    return InMemory({**spread.empty, **merge(waiting[routes.end, 0])})
