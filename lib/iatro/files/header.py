"""Finding the header row, under any title and in any letter case."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from iatro.errors import InputError

MOST_TITLE_ROWS = 30


@dataclass(frozen=True)
class Wanted:
    """The columns to read: our name for each, with the headers it may have, best first."""

    headers: Mapping[str, Sequence[str]]
    required: Collection[str]

    def positions(self, cells: Sequence[str | None]) -> dict[str, list[int]]:
        """Where each column that is present stands; in two places if its header is repeated."""
        folded = [_fold(cell or "") for cell in cells]
        found = {}
        for name, headers in self.headers.items():
            if header := next((_fold(header) for header in headers if _fold(header) in folded), None):
                found[name] = [place for place, cell in enumerate(folded) if cell == header]
        return found

    def locate(
        self, rows: Iterable[Sequence[str | None]], path: Path, hint: str = ""
    ) -> tuple[int, dict[str, int]]:
        """Which of the rows is the header, and the place of each column in it."""
        readings = [self.positions(row) for row in rows]
        best = max(readings, key=len, default={})
        if missing := [" or ".join(self.headers[name]) for name in self.required if name not in best]:
            raise InputError(f"{path}: no column {', '.join(missing)}{hint}")
        if repeated := [self.headers[name][0] for name, places in best.items() if len(places) > 1]:
            raise InputError(f"{path}: column {repeated[0]} stands twice in the header")
        return readings.index(best), {name: places[0] for name, places in best.items()}


@lru_cache(maxsize=4096)
def _fold(header: str) -> str:
    return re.sub(r"[\s_-]+", "_", header.replace("\ufeff", "").strip().strip('"').casefold())
