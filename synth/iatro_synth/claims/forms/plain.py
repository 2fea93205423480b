"""The five plain files: what is left of the SNDS form once its ids are resolved and its filters applied."""

import polars as pl

from iatro_synth.claims.forms.dcir import CLAIM_KEYS
from iatro_synth.claims.forms.delivery import Files
from iatro_synth.claims.products import products
from iatro_synth.claims.world import Paperwork


def plain_files(paperwork: Paperwork) -> Files:
    yield "persons", _persons(paperwork.people)
    yield "conditions", _conditions(paperwork.conditions)
    yield "dispensations", _dispensations(paperwork.lines)
    stays = paperwork.records.filter(pl.col("junk").is_null(), ~pl.col("twin"))
    stays = stays.unique("stay_id", keep="last", maintain_order=True)
    yield "stays", stays.select("stay_id", "person_id", "admitted", "discharged", "ward", "kind")
    diagnoses = stays.join(paperwork.diagnoses, on="number", maintain_order="left_right")
    yield "diagnoses", diagnoses.select("stay_id", "icd10", pl.col("role").cast(pl.String))


def _persons(people: pl.DataFrame) -> pl.DataFrame:
    sex = pl.when("female").then(pl.lit("F")).otherwise(pl.lit("M"))
    return people.select(
        "person_id",
        pl.when("sex_known").then(sex).alias("sex"),
        pl.when("birth_known").then("birth_date"),
        "death_date",
        "twin",
    )


def _conditions(conditions: pl.DataFrame) -> pl.DataFrame:
    key = ["person_id", "icd10", "start_date"]
    rows = conditions.filter(~pl.col("junk")).sort("recorded", maintain_order=True)
    return rows.unique(key, keep="last", maintain_order=True).select(*key, "end_date")


def _dispensations(lines: pl.DataFrame) -> pl.DataFrame:
    lines = lines.filter(pl.col("junk").is_null())
    packs = products().select("atc", "mg_per_pack", "interval_days")[lines["product"]]
    keys = [_compact(key) if name.endswith("_DTD") else key for name, key in CLAIM_KEYS.items()]
    return lines.hstack(packs).select(
        pl.concat_str(*keys, "line", separator="-").alias("claim_id"),
        "person_id",
        "date",
        "atc",
        mg=pl.col("packs") * pl.col("mg_per_pack"),
        supply_days="interval_days",
    )


def _compact(day: pl.Expr) -> pl.Expr:
    """yyyymmdd, by arithmetic, which is several times faster than formatting."""
    return (day.dt.year() * 100 + day.dt.month()) * 100 + day.dt.day()
