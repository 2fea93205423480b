"""The claims: the same five tables whatever format they were delivered in, and the drug catalogue."""

from iatro_schemas.table import DATE, FLAG, INT, REAL, TEXT, Column, Table

PERSON_ID = Column("person_id", TEXT, "The person")
ATC = Column("atc", TEXT, "The substance's ATC code")
ICD10 = Column("icd10", TEXT, "ICD-10 code, in capitals and without its dot")

PERSONS = Table(
    "persons",
    "One row a person",
    ("person_id",),
    (
        PERSON_ID,
        Column("sex", TEXT, "F or M; empty if unknown", optional=True),
        Column("birth_date", DATE, "Empty if unknown; from SNDS, the month's first day", optional=True),
        Column("death_date", DATE, "Empty while alive", optional=True),
        Column("twin", FLAG, "Shares a hospital id with someone else, so their stays cannot be told apart"),
    ),
)

DISPENSATIONS = Table(
    "dispensations",
    "One row a pharmacy line, cancellations included",
    ("claim_id",),
    (
        Column("claim_id", TEXT, "The line; from SNDS, the nine keys and the line number"),
        PERSON_ID,
        Column("date", DATE, "The day it was handed over"),
        ATC,
        Column("mg", REAL, "Total handed over; negative cancels"),
        Column("supply_days", INT, "Days that it is meant to last, if known", optional=True),
        Column("mg_imputed", FLAG, "The pack could not be dosed and took its substance's median"),
    ),
)

STAYS = Table(
    "stays",
    "One row a hospital stay",
    ("stay_id",),
    (
        Column("stay_id", TEXT, "The stay"),
        PERSON_ID,
        Column("admitted", DATE, "First day"),
        Column("discharged", DATE, "Last day; empty while open", optional=True),
        Column("ward", TEXT, "psychiatric or general"),
        Column("kind", TEXT, "inpatient, day or aftercare"),
    ),
)

DIAGNOSES = Table(
    "diagnoses",
    "The codes of each stay",
    ("stay_id", "icd10", "role"),
    (
        Column("stay_id", TEXT, "The stay"),
        ICD10,
        Column("role", TEXT, "primary, related or associated"),
        PERSON_ID,
    ),
)

CONDITIONS = Table(
    "conditions",
    "Long-term conditions",
    ("person_id", "icd10", "start_date"),
    (
        PERSON_ID,
        ICD10,
        Column("start_date", DATE, "First day"),
        Column("end_date", DATE, "Last day; empty while open", optional=True),
    ),
)

PRODUCTS = Table(
    "products",
    "The drug catalogue, with the mg in each pack",
    ("cip13",),
    (
        Column("cip13", TEXT, "The pack's 13-digit code"),
        Column("cip7", TEXT, "Its older 7-digit code", optional=True),
        Column("atc", TEXT, "The substance's ATC code", optional=True),
        Column("substance", TEXT, "The catalogue's label for that code", optional=True),
        Column("name", TEXT, "The product's name", optional=True),
        Column("mg_per_pack", REAL, "Empty if no pack of the substance could be dosed", optional=True),
        Column("mg_per_unit", REAL, "For packs that are split: mg in one tablet or vial", optional=True),
        Column("supply_days", INT, "A depot's labelled interval between injections", optional=True),
        Column("dosed_by", TEXT, "override, name, columns, both, median or none"),
    ),
)

TABLES = (PERSONS, DISPENSATIONS, STAYS, DIAGNOSES, CONDITIONS, PRODUCTS)
