"""How one kind of delivered file becomes rows of a source table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from iatro.files.header import Wanted
from iatro.files.spelling import DateOrder
from iatro.sources.fields import Kind
from iatro_schemas.table import Table


@dataclass(frozen=True)
class Field:
    kind: Kind
    headers: tuple[str, ...]
    needs: Literal["value", "column", "nothing"]


def needed(kind: Kind, *headers: str) -> Field:
    """The file must have the column, and each row a value."""
    return Field(kind, headers, "value")


def expected(kind: Kind, *headers: str) -> Field:
    """The file must have the column."""
    return Field(kind, headers, "column")


def optional(kind: Kind, *headers: str) -> Field:
    return Field(kind, headers, "nothing")


@dataclass(frozen=True)
class Layout:
    name: str
    """What the file is, with its year if it has one."""
    table: Table
    fields: Mapping[str, Field]
    derived: Mapping[str, pl.Expr] = field(default_factory=dict)
    """The table's columns that are not fields as they stand."""
    filters: Mapping[str, pl.Expr] = field(default_factory=dict)
    """Named rules that take a row out before it is validated."""
    faults: Mapping[str, pl.Expr] = field(default_factory=dict)
    dates: DateOrder | None = None

    @property
    def wanted(self) -> Wanted:
        required = [name for name, each in self.fields.items() if each.needs != "nothing"]
        return Wanted({name: each.headers for name, each in self.fields.items()}, required)


def first_that_holds(rules: Mapping[str, pl.Expr]) -> pl.Expr:
    named = (pl.when(rule).then(pl.lit(name)) for name, rule in rules.items())
    return pl.coalesce(*named, pl.lit(None, pl.String))
