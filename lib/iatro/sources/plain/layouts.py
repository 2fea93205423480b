"""The five plain files."""

import polars as pl

from iatro.sources.fields import ATC, COUNT, DATE, ICD10, ID, NUMBER, one_of
from iatro.sources.layout import Layout, expected, needed, optional
from iatro_schemas import sources

# Digits are left out on purpose: sources disagree on what 0, 1 and 2 mean.
_SEX = one_of(
    {"F": "f female femme w woman", "M": "m male homme h man", "?": "u unknown inconnu ?"}, "not F or M"
)
_YES_OR_NO = one_of({"yes": "true 1 yes oui vrai", "no": "false 0 no non faux"}, "not true or false")
_WARD = one_of({name: name for name in ("psychiatric", "general")}, "not psychiatric or general")
_KIND = one_of({name: name for name in ("inpatient", "day", "aftercare")}, "not inpatient, day or aftercare")
_ROLE = one_of(
    {name: name for name in ("primary", "related", "associated")}, "not primary, related or associated"
)
_PERSON = {"person_id": needed(ID, "person_id")}

PERSONS = Layout(
    "persons",
    sources.PLAIN_PERSONS,
    {
        **_PERSON,
        "sex": expected(_SEX, "sex"),
        "birth_date": expected(DATE, "birth_date"),
        "death_date": optional(DATE, "death_date"),
        "twin": optional(_YES_OR_NO, "twin"),
    },
    derived={"sex": pl.col("sex").replace("?", None), "twin": pl.col("twin").eq_missing("yes")},
    faults={"death_date: before birth_date": pl.col("death_date") < pl.col("birth_date")},
)
DISPENSATIONS = Layout(
    "dispensations",
    sources.PLAIN_DISPENSATIONS,
    {
        "record": needed(ID, "claim_id"),
        **_PERSON,
        "date": needed(DATE, "date"),
        "atc": needed(ATC, "atc"),
        "mg": needed(NUMBER, "mg"),
        "supply_days": optional(COUNT, "supply_days"),
    },
    # A cancellation may mirror the days as well as the mg.
    derived={"supply_days": pl.col("supply_days").abs().replace(0, None)},
    faults={"supply_days: negative": (pl.col("supply_days") < 0) & (pl.col("mg") > 0)},
)
STAYS = Layout(
    "stays",
    sources.PLAIN_STAYS,
    {
        "record": needed(ID, "stay_id"),
        **_PERSON,
        "admitted": needed(DATE, "admitted"),
        "discharged": expected(DATE, "discharged"),
        "ward": needed(_WARD, "ward"),
        "kind": optional(_KIND, "kind"),
    },
    derived={"kind": pl.col("kind").fill_null("inpatient")},
    faults={"discharged: before admitted": pl.col("discharged") < pl.col("admitted")},
)
DIAGNOSES = Layout(
    "diagnoses",
    sources.PLAIN_DIAGNOSES,
    {"record": needed(ID, "stay_id"), "icd10": needed(ICD10, "icd10"), "role": needed(_ROLE, "role")},
)
CONDITIONS = Layout(
    "conditions",
    sources.PLAIN_CONDITIONS,
    {
        **_PERSON,
        "icd10": needed(ICD10, "icd10"),
        "start_date": needed(DATE, "start_date"),
        "end_date": expected(DATE, "end_date"),
    },
    faults={"end_date: before start_date": pl.col("end_date") < pl.col("start_date")},
)


def plain_layout(name: str) -> Layout | None:
    layouts = (PERSONS, DISPENSATIONS, STAYS, DIAGNOSES, CONDITIONS)
    return next((layout for layout in layouts if name.lower().startswith(layout.name)), None)
