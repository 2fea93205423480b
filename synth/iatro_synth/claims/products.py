"""The packs on sale. Substances and strengths are real; product codes and weights are invented."""

from functools import cache
from pathlib import Path

import polars as pl

_FIRST_CIP7 = 8_000_001


@cache
def products() -> pl.DataFrame:
    """One row a pack, numbered by `product`. `mg_day` lists the daily doses that it is prescribed at."""
    types = {"weight": pl.Float64, "mg_per_pack": pl.Float64, "interval_days": pl.Int32}
    packs = pl.read_csv(Path(__file__).with_name("products.csv"), infer_schema=False, schema_overrides=types)
    cip7 = range(_FIRST_CIP7, _FIRST_CIP7 + packs.height)
    depot_dose = pl.concat_list(pl.col("mg_per_pack") / pl.col("interval_days"))
    return packs.with_row_index("product").with_columns(
        mg_day=pl.col("mg_day").str.split(" ").cast(pl.List(pl.Float64)).fill_null(depot_dose),
        cip7=pl.Series(cip7),
        cip13=pl.Series([_with_check_digit(f"34009{code}") for code in cip7]),
    )


def _with_check_digit(code: str) -> int:
    total = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(code))
    return int(f"{code}{-total % 10}")
