"""What becomes of each source row. Its `filtered` column says why it is not loaded, and is empty if it is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from iatro.sources.deliveries import Register, files_of
from iatro.sources.snds.pmsi_layouts import table_year

AWAITING = "awaiting "
NO_PERSON = f"{AWAITING}its person"
REPLACED = "repeated, or replaced by a later row"
IS_LOADED = pl.col("filtered").is_null()


@dataclass(frozen=True)
class Order:
    """The order in which the files in force apply."""

    places: dict[int, int]
    outdated: list[int]
    """Files of a hospital table-year that was delivered again."""

    @classmethod
    def of(cls, register: Register) -> "Order":
        deliveries = register.in_force()
        yearly = {file.id: file for file in files_of(deliveries) if table_year(file.kind)}
        current: dict[str, set[int]] = {}
        for delivery in deliveries:
            present = [
                yearly[id] for id in (*delivery.known, *(file.id for file in delivery.files)) if id in yearly
            ]
            for kind in {file.kind for file in delivery.files if file.id in yearly and file.rows}:
                current[kind] = {file.id for file in present if file.kind == kind}
        places = {file.id: place for place, delivery in enumerate(deliveries) for file in delivery.files}
        return cls(places, [id for id, file in yearly.items() if id not in current.get(file.kind, ())])

    @property
    def place(self) -> pl.Expr:
        return pl.col("file_id").replace_strict(self.places, default=None, return_dtype=pl.Int32)

    def latest(
        self, rows: pl.DataFrame, key: Sequence[str], *first: pl.Expr
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The last row of each key, by `first` and then by delivery, and the rows that it replaces."""
        repeated = may_repeat(rows, key)
        if not repeated.any():
            return rows, rows.clear()
        values = [name for name in rows.columns if name != "file_id"]
        rivals = rows.filter(repeated).sort(*first, self.place, IS_LOADED, *values, "file_id")
        last = rivals.select(pl.struct(key).is_last_distinct()).to_series()
        winners = pl.concat([rows.filter(~repeated), rivals.filter(last)])
        return winners, mark(rivals.filter(~last), pl.lit(True), REPLACED)

    def mark_earlier_deliveries(self, rows: pl.DataFrame, key: str) -> pl.DataFrame:
        """Where a key has several rows, a later delivery replaces them all."""
        placed = rows.with_columns(place=self.place)
        return mark(placed, pl.col("place") < pl.col("place").max().over(key), REPLACED).drop("place")


def may_repeat(rows: pl.DataFrame, key: Sequence[str]) -> pl.Series:
    """Every row that shares its key, and by rare chance another."""
    hashes = rows.select(key).hash_rows()
    ordered = np.sort(hashes.to_numpy())
    return hashes.is_in(pl.Series(ordered[1:][ordered[1:] == ordered[:-1]]).implode())


def mark(rows: pl.DataFrame, where: pl.Expr, reason: str | pl.Expr) -> pl.DataFrame:
    """A row keeps the first reason that it is given."""
    text = pl.lit(reason) if isinstance(reason, str) else reason
    return rows.with_columns(filtered=pl.coalesce("filtered", pl.when(where).then(text)))


def follow(rows: pl.DataFrame, partners: pl.DataFrame, key: Sequence[str], if_absent: str) -> pl.DataFrame:
    """Give each row its partner's columns and its partner's fate."""
    partners = partners.drop("file_id", strict=False).rename({"filtered": "fate"}).with_columns(found=True)
    joined = rows.join(partners, on=key, how="left")
    joined = mark(mark(joined, pl.col("found").is_null(), if_absent), pl.lit(True), pl.col("fate"))
    return joined.drop("fate", "found")


def tally(frames: Iterable[pl.DataFrame], *by: str) -> pl.DataFrame:
    """Rows by file and fate. A frame that is already a tally brings its `rows`."""
    counted = (
        frame.group_by("file_id", "filtered", *by).agg(
            rows=(pl.sum("rows") if "rows" in frame else pl.len()).cast(pl.Int64)
        )
        for frame in frames
    )
    return pl.concat(counted)
