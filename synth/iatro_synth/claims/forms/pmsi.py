"""The SNDS hospital tables: acute care (MCO), psychiatry (RIP), rehabilitation (SSR) and home care (HAD)."""

from collections.abc import Callable

import polars as pl

from iatro_synth.claims.forms.delivery import Files
from iatro_synth.claims.world import Paperwork

_KEYS = {
    "MCO": ("ETA_NUM", "RSA_NUM"),
    "RIP": ("ETA_NUM_EPMSI", "RIP_NUM"),
    "SSR": ("ETA_NUM", "RHA_NUM"),
    "HAD": ("ETA_NUM_EPMSI", "RHAD_NUM"),
}
_RETURN_CODES = ("NIR_RET", "NAI_RET", "SEX_RET", "SEJ_RET", "FHO_RET", "PMS_RET", "DAT_RET")
_COHERENCE_CODES, _COHERENCE_SINCE = ("COH_NAI_RET", "COH_SEX_RET"), 2013
_OFFSET_RENAMED_IN = 2020
_KEY = ("establishment", "number")

Tables = dict[str, pl.DataFrame]


def pmsi_files(paperwork: Paperwork) -> Files:
    for (field, year), records in paperwork.records.group_by("field", "year", maintain_order=True):
        codes = records.select(_KEY).join(paperwork.diagnoses, on="number", maintain_order="left_right")
        for role in ("primary", "related"):
            main = codes.filter(role=role).select("number", pl.col("icd10").alias(role))
            records = records.join(main, on="number", how="left", maintain_order="left")
        tables = _FIELDS[field](records, codes.filter(role="associated"), year)
        for suffix, table in ({"C": _patients(records, year)} | tables).items():
            table = table.with_columns(pl.col("number").cast(pl.String).str.zfill(10))
            yield (
                f"T_{field}{year % 100:02}{suffix}",
                table.rename(dict(zip(_KEY, _KEYS[field], strict=True))),
            )


def _either(chosen: pl.Expr, value: str, otherwise: str | None) -> pl.Expr:
    return pl.when(chosen).then(pl.lit(value)).otherwise(pl.lit(otherwise, pl.String))


def _patients(records: pl.DataFrame, year: int) -> pl.DataFrame:
    codes = _RETURN_CODES + (_COHERENCE_CODES if year >= _COHERENCE_SINCE else ())
    failed = pl.when(junk="linkage_error").then(pl.col("number") % len(codes))
    return records.select(
        *_KEY,
        *(_either(failed == n, "1", "0").alias(code) for n, code in enumerate(codes)),
        NIR_ANO_17=pl.when(junk="placeholder_id").then(pl.lit("x" * 17)).otherwise("pseudonym"),
        EXE_SOI_DTD="admitted",
        EXE_SOI_DTF="discharged",
        ENT_DAT=pl.col("admitted").dt.to_string("%d%m%Y"),
        SOR_DAT=pl.col("discharged").dt.to_string("%d%m%Y"),
    )


def _acute(records: pl.DataFrame, associated: pl.DataFrame, year: int) -> Tables:
    group = _either(pl.col("kind") == "day", "28Z17Z", "23M20Z")
    summaries = records.select(
        *_KEY,
        DGN_PAL="primary",
        DGN_REL="related",
        GRG_GHM=pl.when(junk="ungroupable").then(pl.lit("90Z00Z")).otherwise(group),
        SEJ_TYP=_either(pl.col("junk") == "for_another_hospital", "B", None),
        SEJ_NBJ=(pl.col("discharged") - pl.col("admitted")).dt.total_days(),
    )
    # Some codes are only the diagnosis of a second unit, never copied to the table of associated ones.
    second_unit = pl.col("number") % 10 == 0
    units = [
        summaries.select(*_KEY, "DGN_PAL", "DGN_REL"),
        associated.filter(second_unit).select(*_KEY, DGN_PAL="icd10"),
    ]
    return {
        "B": summaries,
        "D": associated.filter(~second_unit).select(*_KEY, ASS_DGN="icd10"),
        "UM": pl.concat(units, how="diagonal"),
    }


def _psychiatry(records: pl.DataFrame, associated: pl.DataFrame, year: int) -> Tables:
    """A stay is cut into one sequence a quarter."""
    first = pl.max_horizontal("admitted", pl.date(year, 1, 1))
    last = pl.col("discharged").fill_null(pl.date(year, 12, 31))
    quarters = records.with_columns(quarter=pl.int_ranges(first.dt.quarter(), last.dt.quarter() + 1))
    opens = pl.max_horizontal(first, pl.date(year, 3 * pl.col("quarter") - 2, 1))
    closes = pl.min_horizontal(last, pl.date(year, 3 * pl.col("quarter"), 1).dt.month_end())
    offset = "ENT_DEL_DAT" if year >= _OFFSET_RENAMED_IN else "DEL_DAT"
    sequences = quarters.explode("quarter").select(
        *_KEY,
        (opens - pl.col("admitted")).dt.total_days().alias(offset),
        SEQ_SEQ_NUM=pl.col("quarter") - first.dt.quarter() + 1,
        SEQ_COU_NBJ=(closes - opens).dt.total_days() + 1,
        FOR_ACT=_either(pl.col("kind") == "day", "20", "01"),
        TYP_GEN_RSA=pl.lit("0"),
        DGN_PAL="primary",
    )
    return {"RSA": sequences, "RSAD": associated.select(*_KEY, SEQ_SEQ_NUM=1, ASS_DGN="icd10")}


def _rehabilitation(records: pl.DataFrame, associated: pl.DataFrame, year: int) -> Tables:
    weeks = records.select(*_KEY, RHS_NUM=1, MOR_PRP="primary", ETL_AFF="related", GRG_GME=pl.lit("2303A1"))
    return {"B": weeks, "D": associated.select(*_KEY, RHS_NUM=1, DGN_COD="icd10")}


def _home_care(records: pl.DataFrame, associated: pl.DataFrame, year: int) -> Tables:
    return {"B": records.select(*_KEY, DGN_PAL="primary"), "D": associated.select(*_KEY, DGN_ASS="icd10")}


_FIELDS: dict[str, Callable[[pl.DataFrame, pl.DataFrame, int], Tables]] = {
    "MCO": _acute,
    "RIP": _psychiatry,
    "SSR": _rehabilitation,
    "HAD": _home_care,
}
