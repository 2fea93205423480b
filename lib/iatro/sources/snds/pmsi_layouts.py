"""The SNDS hospital tables, one set for each field of care and year: their columns and standard filters."""

import re
from collections.abc import Mapping

import polars as pl

from iatro.sources.fields import CODE, DATE, ICD10, ID
from iatro.sources.layout import Field, Layout, expected, needed, optional
from iatro_schemas import sources

NO_YEAR = 0
_NAME = re.compile(r"(?i)(?<![a-z])T_(MCO|RIP|SSR|HAD)(\d\d|aa)([a-z]+)")
_NUMBERS = {"MCO": "RSA_NUM", "RIP": "RIP_NUM", "SSR": "RHA_NUM", "HAD": "RHAD_NUM"}
_RETURN_CODES = [f"{test}_RET" for test in ("NIR", "NAI", "SEX", "SEJ", "FHO", "PMS", "DAT")]
_RETURN_CODES += ["COH_NAI_RET", "COH_SEX_RET"]
_PLACEHOLDER_ID = r"(?i)^B?X{15,}D?$"
_FIRST_DATED_YEAR = 2009
# Until this year the public hospitals of Paris, Lyon and Marseille filed each stay again under its site.
_LAST_DOUBLED_YEAR = 2017
_DOUBLED_SITES = """
    130780521 130783236 130783293 130784234 130804297 600100101 690783154 690784137 690784152 690784178
    690787478 750041543 750100018 750100042 750100075 750100083 750100091 750100109 750100125 750100166
    750100208 750100216 750100232 750100273 750100299 750801441 750803447 750803454 830100558 910100015
    910100023 920100013 920100021 920100039 920100047 920100054 920100062 930100011 930100037 930100045
    940100027 940100035 940100043 940100050 940100068 950100016
"""
_SEQUENCE, _WEEK = optional(CODE, "SEQ_SEQ_NUM"), optional(CODE, "RHS_NUM")
_GROUP = pl.col("group")


def _inpatient_unless(day: pl.Expr) -> pl.Expr:
    return pl.when(day).then(pl.lit("day")).otherwise(pl.lit("inpatient"))


# By table: its fields, the kind of stay if the table is the stay's summary, and its filters.
_DETAILS: dict[tuple[str, str], tuple[Mapping[str, Field], pl.Expr | None, Mapping[str, pl.Expr]]] = {
    ("MCO", "B"): (
        {
            "primary": expected(ICD10, "DGN_PAL"),
            "related": optional(ICD10, "DGN_REL"),
            "group": expected(CODE, "GRG_GHM"),
            "type": optional(CODE, "SEJ_TYP"),
        },
        _inpatient_unless(_GROUP.str.starts_with("28")),
        {
            "ungroupable stay (GRG_GHM 90)": _GROUP.str.starts_with("90"),
            "service done for another hospital (SEJ_TYP B)": pl.col("type") == "B",
        },
    ),
    ("MCO", "D"): ({"associated": expected(ICD10, "ASS_DGN")}, None, {}),
    ("MCO", "UM"): (
        {"associated": expected(ICD10, "DGN_PAL"), "also_associated": optional(ICD10, "DGN_REL")},
        None,
        {},
    ),
    ("RIP", "RSA"): (
        {
            "part": _SEQUENCE,
            "primary": expected(ICD10, "DGN_PAL"),
            "form": expected(CODE, "FOR_ACT", "NAT_PEC"),
            "indicator": optional(CODE, "SEQ_IND"),
            "generated": optional(CODE, "TYP_GEN_RSA"),
        },
        _inpatient_unless(pl.col("form").is_in(["20", "21", "22", "23"])),
        {
            "trial discharge (SEQ_IND E)": pl.col("indicator") == "E",
            "generated summary (TYP_GEN_RSA)": pl.col("generated") != "0",
        },
    ),
    ("RIP", "RSAD"): ({"part": _SEQUENCE, "associated": expected(ICD10, "ASS_DGN")}, None, {}),
    ("SSR", "B"): (
        {
            "part": _WEEK,
            "primary": expected(ICD10, "MOR_PRP"),
            "related": optional(ICD10, "ETL_AFF"),
            "associated": optional(ICD10, "FP_PEC"),
            "group": optional(CODE, "GRG_GME"),
        },
        pl.lit("aftercare"),
        {"ungroupable week (GRG_GME 90)": _GROUP.str.contains(r"^90\d\d")},
    ),
    ("SSR", "D"): ({"part": _WEEK, "associated": expected(ICD10, "DGN_COD")}, None, {}),
    ("HAD", "B"): ({"primary": optional(ICD10, "DGN_PAL")}, pl.lit("aftercare"), {}),
    ("HAD", "D"): ({"associated": expected(ICD10, "DGN_ASS")}, None, {}),
}


def table_year(name: str) -> tuple[str, int, str] | None:
    """The field, year and table that a name spells. Provisional in-year tables spell none."""
    if not (found := _NAME.search(name)):
        return None
    field, year, table = (part.upper() for part in found.groups())
    known = table == "C" or (field, table) in _DETAILS
    return (field, NO_YEAR if year == "AA" else 2000 + int(year), table) if known else None


def pmsi_layout(name: str) -> Layout | None:
    if not (spelt := table_year(name)):
        return None
    field, year, table = spelt
    name = f"T_{field}{'aa' if year == NO_YEAR else f'{year % 100:02}'}{table}"
    hospitals = ("ETA_NUM", "ETA_NUM_EPMSI") if field in ("MCO", "SSR") else ("ETA_NUM_EPMSI", "ETA_NUM")
    keys = {"hospital": needed(CODE, *hospitals), "number": needed(CODE, _NUMBERS[field])}
    record = pl.format(f"{field}{year:04}-{{}}-{{}}", pl.col("hospital").str.zfill(9), "number")
    if table == "C":
        return _patients(name, field, year, keys, record)
    fields, kind, filters = _DETAILS[field, table]
    derived = {"record": record} | ({} if kind is None else {"kind": kind})
    return Layout(name, sources.SNDS_STAY_DETAILS, {**keys, **fields}, derived, filters)


def _patients(name: str, field: str, year: int, keys: Mapping[str, Field], record: pl.Expr) -> Layout:
    is_dated = year >= _FIRST_DATED_YEAR
    date_column = expected if is_dated else optional
    fields = {
        **keys,
        **{code: optional(CODE, code) for code in _RETURN_CODES},
        "native_id": needed(ID, "NIR_ANO_17", "NUM_ENQ"),
        "admitted": date_column(DATE, "EXE_SOI_DTD", "ENT_DAT"),
        "discharged": date_column(DATE, "EXE_SOI_DTF", "SOR_DAT"),
        "entry": optional(DATE, "ENT_DAT"),
        "exit": optional(DATE, "SOR_DAT"),
    }
    admitted, discharged = pl.coalesce("admitted", "entry"), pl.coalesce("discharged", "exit")
    is_doubled = field == "MCO" and NO_YEAR < year <= _LAST_DOUBLED_YEAR
    filters = {
        "failed a linkage check (return codes)": pl.any_horizontal(pl.col(_RETURN_CODES) != "0"),
        "placeholder id (NIR_ANO_17)": pl.col("native_id").str.contains(_PLACEHOLDER_ID),
        "filed twice by Paris, Lyon or Marseille": pl.col("hospital").is_in(_DOUBLED_SITES.split())
        & is_doubled,
        "undated stay from before 2009": admitted.is_null() & (not is_dated),
    }
    faults = {
        "EXE_SOI_DTD: empty": admitted.is_null(),
        "EXE_SOI_DTF: empty": discharged.is_null() & (field == "MCO"),
        "EXE_SOI_DTF: before EXE_SOI_DTD": discharged < admitted,
    }
    derived = {"record": record, "admitted": admitted, "discharged": discharged}
    return Layout(name, sources.SNDS_STAYS, fields, derived, filters, faults, "day-first")
