"""The delivered lines as they are kept: typed, unjoined, under the provider's own ids."""

from dataclasses import replace

import polars as pl

from iatro_schemas import claims
from iatro_schemas.ledger import FILE_ID
from iatro_schemas.table import DATE, FLAG, INT, REAL, TEXT, Column, Table


def _lines(name: str, meaning: str, key: tuple[str, ...], *columns: Column) -> Table:
    """Within one delivery, different rows with one key are rejected. A filtered row is not validated."""
    filtered = Column("filtered", TEXT, "The standard filter that the row fails")
    return Table(
        name, meaning, key, (FILE_ID, *(replace(column, optional=True) for column in (*columns, filtered)))
    )


def _plain(table: Table, without: str = "") -> Table:
    """A claim or a stay is a `record` in either format."""
    names = {"claim_id": "record", "stay_id": "record"}
    columns = [replace(each, name=names.get(each.name, each.name)) for each in table.columns]
    key = tuple(names.get(name, name) for name in table.key)
    kept = (column for column in columns if column.name != without)
    return _lines(f"plain_{table.name}", f"Delivered rows of `{table.name}`", key, *kept)


def _text(**meanings: str) -> list[Column]:
    return [Column(name, pl.String(), meaning) for name, meaning in meanings.items()]


_NATIVE_ID = Column(
    "native_id", TEXT, "The pseudonym, of which a person may have several and twins share one"
)
_RANK = Column("rank", INT, "The birth rank, which tells twins apart")
_CLAIM = Column("record", TEXT, "The claim's nine keys")
_STAY = Column("record", TEXT, "The stay's field, year, establishment and number")

SNDS_PERSONS = _lines(
    "snds_persons",
    "The register of beneficiaries",
    (),
    _NATIVE_ID,
    _RANK,
    *claims.PERSONS.columns[:4],
    Column("updated", DATE, "When the row last changed"),
    Column("archived", FLAG, "From the archive, which is never the fresher"),
)
SNDS_CONDITIONS = _lines(
    "snds_conditions",
    "Long-term conditions, with their renewals and corrections",
    (),
    _NATIVE_ID,
    _RANK,
    *claims.CONDITIONS.columns[1:],
    Column("updated", DATE, "When the row was entered"),
)
SNDS_CLAIMS = _lines(
    "snds_claims",
    "Who received each service, and when",
    ("record",),
    _CLAIM,
    _NATIVE_ID,
    _RANK,
    Column("date", DATE, "The day of care"),
    Column("expects_drug", FLAG, "Its service code is a pharmacy's, or unknown"),
)
SNDS_DRUG_LINES = _lines(
    "snds_drug_lines",
    "The packs of each pharmacy claim",
    ("record", "number"),
    _CLAIM,
    Column("number", INT, "The line's number in its claim"),
    *_text(cip13="The pack", cip7="The pack's older code"),
    Column("packs", REAL, "Signed number of packs"),
    Column("units", REAL, "Signed number of tablets, where the pack was split"),
)
SNDS_FACILITIES = _lines("snds_facilities", "Claims for care given in an establishment", (), _CLAIM)
SNDS_STAYS = _lines(
    "snds_stays",
    "The patient and dates of each stay",
    ("record",),
    _STAY,
    _NATIVE_ID,
    *claims.STAYS.columns[2:4],
)
SNDS_STAY_DETAILS = _lines(
    "snds_stay_details",
    "The summaries and further diagnoses of each stay",
    (),
    _STAY,
    *_text(
        part="The sequence or week within the stay",
        kind="On a summary: inpatient, day or aftercare",
        primary="Primary diagnosis",
        related="Related diagnosis",
        associated="Associated diagnosis",
        also_associated="A second associated diagnosis",
    ),
)
SNDS_PRODUCTS = _lines(
    "snds_products",
    "The drug catalogue",
    ("cip13",),
    *_text(
        cip13="The pack",
        cip7="The pack's older code",
        atc="ATC code",
        substance="Its label",
        name="The product's short name",
        long_name="Its long name",
        strength="Strength",
        unit="The strength's unit",
        pack="The pack's content",
        atc_b="ATC code, in the second family of columns",
        strength_b="Strength, in the second family",
        unit_b="Unit, in the second family",
        pack_b="Content, in the second family",
    ),
)
DOSE_OVERRIDES = _lines(
    "dose_overrides",
    "The user's corrections to the catalogue",
    ("cip13",),
    *_text(cip13="The pack", atc="ATC code"),
    Column("mg_per_pack", REAL, "The mg in one pack"),
    Column("supply_days", INT, "A depot's interval"),
)

PLAIN_PERSONS = _plain(claims.PERSONS)
PLAIN_DISPENSATIONS = _plain(claims.DISPENSATIONS, without="mg_imputed")
PLAIN_STAYS = _plain(claims.STAYS)
PLAIN_DIAGNOSES = _plain(claims.DIAGNOSES, without="person_id")
PLAIN_CONDITIONS = _plain(claims.CONDITIONS)

SNDS_LINES = (
    SNDS_PERSONS,
    SNDS_CONDITIONS,
    SNDS_CLAIMS,
    SNDS_DRUG_LINES,
    SNDS_FACILITIES,
    SNDS_STAYS,
    SNDS_STAY_DETAILS,
)
PLAIN_LINES = (PLAIN_PERSONS, PLAIN_DISPENSATIONS, PLAIN_STAYS, PLAIN_DIAGNOSES, PLAIN_CONDITIONS)
TABLES = (*SNDS_LINES, SNDS_PRODUCTS, DOSE_OVERRIDES, *PLAIN_LINES)
