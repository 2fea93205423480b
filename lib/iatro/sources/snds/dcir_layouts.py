"""The SNDS registries and pharmacy claims: their columns and standard filters."""

import re
from dataclasses import replace

import polars as pl

from iatro.sources.fields import ATC, CODE, COUNT, DATE, ICD10, ID, INTEGER, NUMBER, TEXT, digits
from iatro.sources.layout import Layout, expected, needed, optional
from iatro_schemas import sources

_BENEFICIARY = {"native_id": needed(ID, "BEN_NIR_PSA", "NUM_ENQ"), "rank": needed(COUNT, "BEN_RNG_GEM")}
_KEY_KINDS = {
    "FLX_DIS_DTD": DATE,
    "FLX_TRT_DTD": DATE,
    "FLX_EMT_TYP": INTEGER,
    "FLX_EMT_NUM": INTEGER,
    "FLX_EMT_ORD": INTEGER,
    "ORG_CLE_NUM": CODE,
    "DCT_ORD_NUM": INTEGER,
    "PRS_ORD_NUM": INTEGER,
    "REM_TYP_AFF": INTEGER,
}
_KEYS = {name: needed(kind, name) for name, kind in _KEY_KINDS.items()}
_FOR_INFORMATION = ["71", "72"]
_PHARMACY_SERVICES = r"^33\d\d$"


def _yyyymmdd(day: pl.Expr) -> pl.Expr:
    return (day.dt.year() * 100 + day.dt.month()) * 100 + day.dt.day()


def _unless_zero(code: str) -> pl.Expr:
    return pl.when(pl.col(code).str.strip_chars("0") != "").then(code)


_RECORD = pl.concat_str(
    (_yyyymmdd(pl.col(name)) if kind is DATE else pl.col(name) for name, kind in _KEY_KINDS.items()),
    separator="-",
)
_BIRTH_MONTH = pl.when(pl.col("month").is_between(1, 12)).then("month").otherwise(7)
_DEATH_MONTH = (pl.col("death_month") + "01").str.to_date("%Y%m%d", strict=False)

PERSONS = Layout(
    "IR_BEN_R",
    sources.SNDS_PERSONS,
    {
        **_BENEFICIARY,
        "person_id": optional(ID, "BEN_IDT_ANO", "NUM_ENQ_IDT"),
        "lifelong_id": optional(ID, "BEN_NIR_ANO", "NUM_ENQ_ANO", "NUM_ANO"),
        "quality": optional(CODE, "BEN_CDI_NIR"),
        "sex": expected(CODE, "BEN_SEX_COD"),
        "year": expected(COUNT, "BEN_NAI_ANN"),
        "month": optional(COUNT, "BEN_NAI_MOI"),
        "death_date": optional(DATE, "BEN_DCD_DTE"),
        "death_month": optional(CODE, "BEN_DCD_AME"),
        "updated": optional(DATE, "BEN_DTE_MAJ"),
    },
    derived={
        "person_id": pl.coalesce("person_id", "lifelong_id", pl.format("{}-{}", "native_id", "rank")),
        "sex": pl.col("sex").replace_strict({"1": "M", "2": "F"}, default=None),
        "birth_date": pl.date(pl.when(pl.col("year").is_between(1850, 2199)).then("year"), _BIRTH_MONTH, 1),
        # Some projects are granted only the month of a death. Its last day cuts off no care.
        "death_date": pl.coalesce(
            "death_date", pl.when(_DEATH_MONTH.dt.year() >= 1850).then(_DEATH_MONTH.dt.month_end())
        ),
        "archived": pl.lit(False),
    },
    filters={"fictitious or special id (BEN_CDI_NIR)": ~pl.col("quality").is_in(["0", "3", "4"])},
    faults={"BEN_SEX_COD: not 0, 1, 2 or 9": ~pl.col("sex").is_in(["0", "1", "2", "9"])},
)
ARCHIVED_PERSONS = replace(
    PERSONS, name="IR_BEN_R_ARC", derived={**PERSONS.derived, "archived": pl.lit(True)}
)
CONDITIONS = Layout(
    "IR_IMB_R",
    sources.SNDS_CONDITIONS,
    {
        **_BENEFICIARY,
        "icd10": needed(ICD10, "MED_MTF_COD"),
        "code": expected(CODE, "MED_MTF_COD"),
        "start_date": needed(DATE, "IMB_ALD_DTD"),
        "end_date": expected(DATE, "IMB_ALD_DTF"),
        "nature": expected(CODE, "IMB_ETM_NAT"),
        "updated": optional(DATE, "INS_DTE"),
    },
    filters={
        "not a long-term condition (IMB_ETM_NAT)": ~pl.col("nature").fill_null("").is_in(["41", "43", "45"]),
        "no diagnosis recorded (MED_MTF_COD)": pl.col("code").fill_null("0").str.contains("^(0|9+)$"),
    },
    faults={"IMB_ALD_DTF: before IMB_ALD_DTD": pl.col("end_date") < pl.col("start_date")},
)
CLAIMS = Layout(
    "ER_PRS_F",
    sources.SNDS_CLAIMS,
    {
        **_KEYS,
        **_BENEFICIARY,
        "date": needed(DATE, "EXE_SOI_DTD"),
        "service": optional(CODE, "PRS_NAT_REF"),
        "qualifier": optional(CODE, "DPN_QLF"),
        "second_qualifier": optional(CODE, "PRS_DPN_QLP"),
    },
    derived={
        "record": _RECORD,
        "expects_drug": pl.col("service").str.contains(_PHARMACY_SERVICES).fill_null(True),
    },
    filters={
        "sent by a hospital for information (DPN_QLF, PRS_DPN_QLP)": pl.any_horizontal(
            pl.col("qualifier", "second_qualifier").is_in(_FOR_INFORMATION)
        )
    },
)
DRUG_LINES = Layout(
    "ER_PHA_F",
    sources.SNDS_DRUG_LINES,
    {
        **_KEYS,
        "number": needed(COUNT, "PHA_ORD_NUM"),
        "cip13": expected(digits(13), "PHA_PRS_C13"),
        "cip7": optional(digits(7), "PHA_PRS_IDE"),
        "packs": expected(NUMBER, "PHA_ACT_QSN"),
        "split": optional(CODE, "PHA_DEC_TOP"),
        "units": optional(NUMBER, "PHA_DEC_QSU"),
    },
    derived={
        "record": _RECORD,
        "cip13": _unless_zero("cip13"),
        "cip7": _unless_zero("cip7"),
        "units": pl.when(pl.col("split").is_in(["D", "1"])).then("units"),
    },
    faults={
        "PHA_ACT_QSN: empty": pl.col("packs").is_null() & ~pl.col("split").fill_null("").is_in(["D", "1"]),
        "PHA_DEC_QSU: no units for a split pack": pl.col("split").is_in(["D", "1"])
        & (pl.col("units").fill_null(0) == 0),
    },
)
FACILITIES = Layout(
    "ER_ETE_F",
    sources.SNDS_FACILITIES,
    {**_KEYS, "billing": expected(CODE, "ETE_IND_TAA")},
    derived={"record": _RECORD},
    filters={"billed directly by a public hospital (ETE_IND_TAA)": pl.col("billing") == "1"},
)
PRODUCTS = Layout(
    "IR_PHA_R",
    sources.SNDS_PRODUCTS,
    {
        "cip13": needed(digits(13), "PHA_CIP_C13"),
        "cip7": optional(digits(7), "PHA_PRS_IDE"),
        "atc": expected(TEXT, "PHA_ATC_C07", "PHA_ATC_CLA"),
        "substance": optional(TEXT, "PHA_ATC_L07", "PHA_ATC_LIB"),
        "name": optional(TEXT, "PHA_MED_NOM"),
        "long_name": optional(TEXT, "PHA_PRD_LIB1"),
        "strength": optional(TEXT, "PHA_DOS_PRA_DSES"),
        "unit": optional(TEXT, "PHA_DOS_UNT_DSES"),
        "pack": optional(TEXT, "PHA_UNT_NBR_DSES"),
        "atc_b": optional(TEXT, "PHA_ATC_CLA"),
        "strength_b": optional(TEXT, "PHA_SUB_DOS"),
        "unit_b": optional(TEXT, "PHA_DOS_UNI"),
        "pack_b": optional(TEXT, "PHA_UPC_NBR"),
    },
    derived={"cip7": _unless_zero("cip7")},
)
DOSE_OVERRIDES = Layout(
    "dose_overrides",
    sources.DOSE_OVERRIDES,
    {
        "cip13": needed(digits(13), "cip13"),
        "mg_per_pack": expected(NUMBER, "mg_per_pack"),
        "atc": optional(ATC, "atc"),
        "supply_days": optional(COUNT, "supply_days"),
    },
    faults={
        "mg_per_pack: not above zero": pl.col("mg_per_pack") <= 0,
        "supply_days: not above zero": pl.col("supply_days") <= 0,
    },
)
_LAYOUTS = (ARCHIVED_PERSONS, PERSONS, CONDITIONS, CLAIMS, DRUG_LINES, FACILITIES, PRODUCTS, DOSE_OVERRIDES)


def dcir_layout(name: str) -> Layout | None:
    named = (each for each in _LAYOUTS if re.search(rf"(?i)(?<![a-z]){each.name}(?![a-z])", name))
    return next((replace(layout, dates="day-first") for layout in named), None)
