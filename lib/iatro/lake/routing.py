"""Where each frame of a spread goes next. Both engines follow these routes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from iatro.lake.spread import Frames, Regroup, merge
from iatro_schemas.catalogue import TABLES

# Frames are gathered up to this before they are cut, or many buckets would each get crumbs.
_ROWS_A_CUT = 1_000_000


class Piece(NamedTuple):
    stop: int
    """The number of the regroup that reads it; one past the last if it is finished."""
    bucket: int
    name: str
    frame: pl.DataFrame


@dataclass(frozen=True)
class Routes:
    regroups: Sequence[Regroup]
    buckets: int

    @property
    def end(self) -> int:
        return len(self.regroups)

    def started(self, parts: Iterable[Frames]) -> Iterator[Piece]:
        """The pieces of what tasks make."""
        held: dict[str, list[Frames]] = {}
        for part in parts:
            for name, frame in part.items():
                held.setdefault(name, []).append({name: frame})
                if sum(each[name].height for each in held[name]) >= _ROWS_A_CUT:
                    yield from self._cut(merge(held.pop(name)), 0)
        yield from self._cut(merge(part for rest in held.values() for part in rest), 0)

    def regrouped(self, stop: int, parts: Iterable[Frames]) -> Iterator[Piece]:
        """The pieces of what a regroup makes of one bucket."""
        yield from self._cut(self.regroups[stop].apply(merge(parts)), stop + 1)

    def _cut(self, frames: Frames, earliest: int) -> Iterator[Piece]:
        for name, frame in frames.items():
            readers = (stop for stop in range(earliest, self.end) if name in self.regroups[stop].inputs)
            stop = next(readers, self.end)
            if frame.is_empty():
                continue
            if stop == self.end:
                yield Piece(stop, 0, name, TABLES[name].conform(frame) if name in TABLES else frame)
            elif self.buckets == 1:
                yield Piece(stop, 0, name, frame)
            else:
                bucket = frame.select(self.regroups[stop].key).hash_rows() % self.buckets
                cut = frame.with_columns(_bucket=bucket).partition_by(
                    "_bucket", include_key=False, as_dict=True
                )
                yield from (Piece(stop, number, name, piece) for (number,), piece in cut.items())
