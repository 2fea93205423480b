"""How a table is declared."""

from dataclasses import dataclass

import polars as pl

TEXT = pl.String()
DATE = pl.Date()
INT = pl.Int32()
LONG = pl.Int64()
REAL = pl.Float64()
FLAG = pl.Boolean()


@dataclass(frozen=True)
class Column:
    name: str
    dtype: pl.DataType
    meaning: str
    optional: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    meaning: str
    key: tuple[str, ...]
    columns: tuple[Column, ...]

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({column.name: column.dtype for column in self.columns})

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.schema)

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Exactly the declared columns, in their order and types."""
        frame = frame.select(pl.col(column.name).cast(column.dtype) for column in self.columns)
        for column in self.columns:
            if not column.optional and frame[column.name].has_nulls():
                raise ValueError(f"{self.name}.{column.name} has an empty value")
        return frame
