"""From plain source rows to the claims tables: first by claim or stay, then by person."""

import polars as pl

from iatro.sources.fates import AWAITING, IS_LOADED, NO_PERSON, Order, follow, tally
from iatro.sources.quality import UNDOSED
from iatro_schemas import claims


def settle_records(
    order: Order, plain_dispensations: pl.DataFrame, plain_stays: pl.DataFrame, plain_diagnoses: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    dispensations, old_dispensations = order.latest(plain_dispensations, ["record"])
    stays, old_stays = order.latest(plain_stays, ["record"])
    diagnoses, repeated = order.latest(plain_diagnoses, ["record", "icd10", "role"])
    diagnoses = order.mark_earlier_deliveries(diagnoses, "record")
    diagnoses = follow(
        diagnoses, stays.select("record", "person_id", "filtered"), ["record"], f"{AWAITING}its stay"
    )
    return {
        "dispensations": dispensations.rename({"record": "claim_id"}).with_columns(mg_imputed=False),
        "stays": stays.rename({"record": "stay_id"}),
        "diagnoses": diagnoses.filter(IS_LOADED).rename({"record": "stay_id"}),
        "undosed": UNDOSED.to_frame(),
        "fates": tally([old_dispensations, old_stays, repeated, diagnoses.filter(~IS_LOADED)]),
    }


def settle_people(
    order: Order, plain_persons: pl.DataFrame, plain_conditions: pl.DataFrame, **linked: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    persons, old_persons = order.latest(plain_persons, claims.PERSONS.key)
    linked["conditions"], old_conditions = order.latest(plain_conditions, claims.CONDITIONS.key)
    known = persons.select("person_id", "filtered")
    rows = {name: follow(frame, known, ["person_id"], NO_PERSON) for name, frame in linked.items()}
    rows["persons"] = persons
    tables = {
        table.name: table.conform(rows[table.name].filter(IS_LOADED))
        for table in claims.TABLES
        if table.name in rows
    }
    return tables | {"fates": tally([old_persons, old_conditions, *rows.values()])}
