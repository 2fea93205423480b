"""A fingerprint of a table's content that row order and partitioning do not change."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Digest:
    rows: int = 0
    total: int = 0

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Digest":
        # Polars' hash may change with its version, which only costs a rebuild.
        return cls(frame.height, int(frame.hash_rows().to_numpy().sum()) if frame.height else 0)

    def __add__(self, other: "Digest") -> "Digest":
        return Digest(self.rows + other.rows, (self.total + other.total) % 2**64)
