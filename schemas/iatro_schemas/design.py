"""A study's people, sets and exposure."""

import polars as pl

from iatro_schemas.claims import ATC, PERSON_ID
from iatro_schemas.table import DATE, FLAG, INT, LONG, REAL, TEXT, Column, Table

OUTCOME = Column("outcome", TEXT, "The adverse event; `any` pools them")
INDEX_DATE = Column("index_date", DATE, "The day of admission")
MONTHS_BEFORE = Column(
    "months_before", INT, "30-day months counted back; 0 ends the day before the index date"
)
SMOOTHED = Column("smoothed_mg_day", REAL, "(previous + 4 x this + next) / 6 of the months' mg a day")
SPLIT = Column("split", TEXT, "test, or fold1 to fold5; a hash of the person")

COHORT = Table(
    "cohort",
    "One row a member of the cohort",
    ("person_id",),
    (PERSON_ID, Column("entry_date", DATE, "The day of the period on which the person first qualified")),
)

COHORT_DISORDERS = Table(
    "cohort_disorders",
    "When and how each member met the definition of each disorder",
    ("person_id", "disorder"),
    (
        PERSON_ID,
        Column("disorder", TEXT, "Its name in the study file"),
        Column("met_date", DATE, "The day a route was first met, or the period's start if later"),
        Column("route", TEXT, "condition, stay or stay_and_purchases"),
    ),
)

_STEP = (
    Column("position", INT, "The order of the steps"),
    Column("step", TEXT, "What the people who remain have in common"),
    Column("persons", LONG, "People who remain"),
)
COHORT_ATTRITION = Table(
    "cohort_attrition", "From everyone in the claims to the cohort", ("position",), _STEP
)
ATTRITION = Table(
    "attrition",
    "From everyone in the claims to the matched cases",
    ("outcome", "position"),
    (OUTCOME, *_STEP),
)

MONTHLY_DOSES = Table(
    "monthly_doses",
    "Members' doses by calendar month, from all their purchases; months of no use have no row",
    ("person_id", "atc", "month"),
    (
        PERSON_ID,
        ATC,
        Column("month", DATE, "Its first day"),
        Column("mg_day", REAL, "The mg that fall in the month, divided by its days"),
        SMOOTHED,
    ),
)

MATCHED_SETS = Table(
    "matched_sets",
    "Each case with its controls, and what they were matched on",
    ("set_id", "person_id"),
    (
        OUTCOME,
        Column("set_id", TEXT, "The set, unique over outcomes"),
        PERSON_ID,
        Column("is_case", FLAG, "The stay carries the outcome"),
        INDEX_DATE,
        Column("stay_id", TEXT, "Empty for a control drawn from people out of hospital", optional=True),
        SPLIT,
        Column("ward", TEXT, "psychiatric or general; empty if out of hospital", optional=True),
        Column("sex", TEXT, "F or M"),
        Column("age", INT, "Completed years at the start of the window before the month's first day"),
        Column("charlson", INT, "Charlson index over the 365 days before"),
        Column("disorders", pl.List(TEXT), "The cohort's disorders met before the index date"),
        Column("comorbidities", pl.List(TEXT), "The comorbidities recorded before the index date"),
        Column("events", pl.List(TEXT), "The outcomes that the stay carries"),
    ),
)

BALANCE = Table(
    "balance",
    "Matched cases beside their controls",
    ("outcome", "variable"),
    (
        OUTCOME,
        Column("variable", TEXT, "A matching variable"),
        Column("cases", REAL, "Its mean or share among cases"),
        Column("controls", REAL, "Its mean or share among controls"),
        Column("smd", REAL, "Standardised mean difference", optional=True),
    ),
)

UNMATCHED_BALANCE = Table(
    "unmatched_balance",
    "Matched cases beside the cases who found no control",
    ("outcome", "variable"),
    (
        OUTCOME,
        Column("variable", TEXT, "A matching variable"),
        Column("matched", REAL, "Its mean or share among matched cases", optional=True),
        Column("unmatched", REAL, "Its mean or share among unmatched cases", optional=True),
        Column("smd", REAL, "Standardised mean difference", optional=True),
        Column("matched_cases", LONG, "The outcome's cases with a control"),
        Column("unmatched_cases", LONG, "The outcome's cases with none"),
    ),
)

EXPOSURE_WINDOWS = Table(
    "exposure_windows",
    "Matched subjects' doses, from purchases before the index date; months of no use have no row",
    ("person_id", "index_date", "atc", "months_before"),
    (
        PERSON_ID,
        INDEX_DATE,
        Column("atc", TEXT, "The substance's ATC code, or the name of its group in the study file"),
        MONTHS_BEFORE,
        SMOOTHED,
    ),
)

HOSPITAL_WINDOWS = Table(
    "hospital_windows",
    "Each matched subject's time in hospital, where drugs leave no claim",
    ("person_id", "index_date"),
    (
        PERSON_ID,
        INDEX_DATE,
        Column("days_1_30", INT, "Hospital days among days 1 to 30 before the index date"),
        Column("days_31_90", INT, "Hospital days among days 31 to 90 before"),
        Column("days_91_180", INT, "Hospital days among days 91 to 180 before"),
        Column("months", pl.List(INT), "The `months_before` of the window that hold a hospital day"),
    ),
)

COVARIATES = Table(
    "covariates",
    "The study file's covariates as known before the index date: a row for every subject and covariate",
    ("person_id", "index_date", "name"),
    (
        PERSON_ID,
        INDEX_DATE,
        Column("name", TEXT, "Its name in the study file"),
        Column("value", REAL, "1 or 0 from code lists; empty where a file gives none", optional=True),
    ),
)

TABLES = (
    COHORT,
    COHORT_DISORDERS,
    COHORT_ATTRITION,
    MONTHLY_DOSES,
    ATTRITION,
    MATCHED_SETS,
    BALANCE,
    UNMATCHED_BALANCE,
    EXPOSURE_WINDOWS,
    HOSPITAL_WINDOWS,
    COVARIATES,
)
