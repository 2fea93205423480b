"""From stays to the yearly records that hospitals file."""

import numpy as np
import polars as pl

from iatro_synth.claims.arrays import pick, sample
from iatro_synth.claims.people import identified
from iatro_synth.claims.scenario import TRAILING_MONTHS, Scenario

_BLOCK_RECORDS = 1_000_000
_LAST_YEAR_OF_DUPLICATED_SITES = 2017
_DUPLICATED_SITE = "750100125"
_ACUTE_JUNK = ("linkage_error", "placeholder_id", "ungroupable", "for_another_hospital", "duplicated_site")


def draw_records(scenario: Scenario, block: int, people: pl.DataFrame, stays: pl.DataFrame) -> pl.DataFrame:
    """One row for each year's table that holds a stay, and copies that the standard filters must remove.

    A psychiatric stay is in every year that it touches, open until its last; any other, in its last.
    """
    rng = scenario.generator(block, "records")
    stays = identified(stays, people, "admitted").with_columns(
        admitted=scenario.date_of("admitted"),
        discharged=scenario.date_of("discharged"),
        site=pl.Series(rng.integers(1, 9, stays.height)),
    )
    last_year = pl.col("discharged").dt.year()
    first_year = pl.when(field="RIP").then(pl.col("admitted").dt.year()).otherwise(last_year)
    records = (
        stays.with_columns(year=pl.int_ranges(first_year, last_year + 1), junk=pl.lit(None, pl.String))
        .explode("year")
        .filter(pl.col("year") <= scenario.end.year)
        .with_columns(
            discharged=pl.when(pl.col("year") == last_year).then("discharged"),
            establishment=pl.format("{}999000{}", pl.col("fund").cast(pl.String).str.zfill(2), "site"),
        )
    )
    records = pl.concat([records, _junk(rng, scenario, records)])
    records = records.with_columns(number=block * _BLOCK_RECORDS + 1 + np.arange(records.height))
    own_id = pl.format("{}{}-{}-{}", "field", "year", "establishment", "number")
    # A year's tables are published with the last flow of the following June.
    flow_month = 12 * (pl.col("year") - scenario.start.year) + 11 + TRAILING_MONTHS
    return records.with_columns(stay_id=own_id.first().over("stay", "junk"), flow_month=flow_month)


def _junk(rng: np.random.Generator, scenario: Scenario, records: pl.DataFrame) -> pl.DataFrame:
    copies = sample(rng, records, scenario.parameters.mess.junk)
    copies = copies.with_columns(junk=pick(rng, _ACUTE_JUNK, copies.height))
    duplicated = pl.col("junk") == "duplicated_site"
    possible = (pl.col("field") == "MCO") & ~(duplicated & (pl.col("year") > _LAST_YEAR_OF_DUPLICATED_SITES))
    return copies.with_columns(
        junk=pl.when(possible).then("junk").otherwise(pl.lit("linkage_error")),
        establishment=pl.when(possible & duplicated)
        .then(pl.lit(_DUPLICATED_SITE))
        .otherwise("establishment"),
    )
