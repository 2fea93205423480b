"""The people who were erased, kept as salted digests so that later deliveries can be screened for them."""

import secrets
from collections.abc import Iterable

import polars as pl
import polars_hash
from pydantic import BaseModel, Field


class Forgotten(BaseModel):
    salt: str = Field(default_factory=lambda: secrets.token_hex(16))
    digests: list[str] = []

    def add(self, ids: Iterable[str]) -> None:
        self.digests = sorted({*self.digests, *self._digest(pl.Series(list(ids), dtype=pl.String))})

    def among(self, ids: pl.Series) -> list[str]:
        """Those of the ids that were erased."""
        if not self.digests:
            return []
        distinct = ids.drop_nulls().unique()
        return distinct.filter(self._digest(distinct).is_in(self.digests)).to_list()

    def _digest(self, ids: pl.Series) -> pl.Series:
        salted = polars_hash.concat_str([pl.lit(self.salt), pl.first()])
        return ids.to_frame().select(salted.chash.sha2_256()).to_series()
