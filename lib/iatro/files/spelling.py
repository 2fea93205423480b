"""The choices that a file's own text cannot always settle."""

from dataclasses import dataclass
from typing import Literal

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True)
class Spelling:
    encoding: str = "utf-8"
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None


USUAL = Spelling()


class AmbiguousError(Exception):
    """A value has two readings, and the spelling does not choose between them."""

    def __init__(self, column: str, row: int, cause: str) -> None:
        super().__init__(cause)
        self.column, self.row = column, row
