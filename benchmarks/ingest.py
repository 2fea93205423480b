"""Ten million pharmacy lines of full-width SNDS CSV into Delta, against plain PySpark.

The peer is given the mg of each pack, validates nothing, and keeps neither source lines nor accounts.
"""

import sys
from pathlib import Path

import polars as pl
from benchmarks.harness import agreed, is_quick, report
from benchmarks.programs import iatro, python, usual_spark, workplace

from iatro import open_lake

KEYS = [
    "FLX_EMT_TYP",
    "FLX_EMT_NUM",
    "FLX_EMT_ORD",
    "ORG_CLE_NUM",
    "DCT_ORD_NUM",
    "PRS_ORD_NUM",
    "REM_TYP_AFF",
]
FLOW_DATES = ["FLX_DIS_DTD", "FLX_TRT_DTD"]
PERSON = ["BEN_NIR_PSA", "BEN_RNG_GEM"]


def by_pyspark(folder):
    from pyspark.sql import functions as f

    spark = usual_spark(folder / "spill")

    def read(table, spelling=None):
        rows = spark.read.csv(f"{folder}/made/extract/{table}*", sep=";", header=True)
        return (
            rows.withColumns({name: f.to_date(name, spelling) for name in FLOW_DATES}) if spelling else rows
        )

    keys = FLOW_DATES + KEYS
    billed = read("ER_ETE_F", "dd/MM/yyyy").where("ETE_IND_TAA = '1'")
    claims = read("ER_PRS_F", "dd/MM/yyyy").where(
        "coalesce(DPN_QLF, '') NOT IN ('71', '72') AND coalesce(PRS_DPN_QLP, '') NOT IN ('71', '72')"
    )
    people = read("IR_BEN_R").where("BEN_CDI_NIR IN ('00', '03', '04')").select(*PERSON, "BEN_IDT_ANO")
    products = spark.read.format("delta").load(f"{folder}/default/tables/products")
    lines = (
        read("ER_PHA_F", "ddMMMyyyy:HH:mm:ss")
        .join(claims.join(f.broadcast(billed.select(keys)), keys, "left_anti"), keys)
        .join(f.broadcast(people), PERSON)
        .join(f.broadcast(products), f.col("PHA_PRS_C13") == f.col("cip13"))
    )
    lines.select(
        f.concat_ws("-", *keys, "PHA_ORD_NUM").alias("claim_id"),
        f.col("BEN_IDT_ANO").alias("person_id"),
        f.to_date("EXE_SOI_DTD", "dd/MM/yyyy").alias("date"),
        "atc",
        (f.col("PHA_ACT_QSN").cast("double") * f.col("mg_per_pack")).alias("mg"),
        "supply_days",
    ).write.format("delta").save(f"{folder}/peer")


def totals(lines):
    return (
        lines.group_by("person_id")
        .agg(pl.sum("mg"), pl.len(), pl.max("date").cast(pl.Int32))
        .sort("person_id")
        .collect()
    )


def main():
    persons = 2000 if is_quick(__doc__) else 93_000
    with workplace() as folder:
        iatro("simulate", folder / "made", "--persons", persons, "--full-width")
        for unrelated in (*folder.glob("made/extract/T_*"), *folder.glob("made/extract/IR_IMB_R*")):
            unrelated.unlink()
        ours = {
            lake: iatro("ingest", folder / "made" / "extract", "--lake", folder / lake, *options)
            for lake, options in {"default": [], "spark": ["--spark"]}.items()
        }
        peer = python("-m", "benchmarks.ingest", "peer", folder)
        theirs = totals(pl.scan_delta(str(folder / "peer")))
        size = sum(path.stat().st_size for path in folder.glob("made/extract/*")) / 1e9
        for lake, run in ours.items():
            mine = totals(open_lake(folder / lake).scan("dispensations"))
            difference = abs(mine.drop("person_id").to_numpy() - theirs.drop("person_id").to_numpy()).max()
            agreement = agreed("each person's lines, mg and last day", difference, 1e-6)
            work = f"SNDS ingest, {mine['len'].sum():,} lines, {size:.1f} GB, {lake}"
            report(work, run, "PySpark", peer, 4, agreement)


if __name__ == "__main__":
    by_pyspark(Path(sys.argv[2])) if sys.argv[1:2] == ["peer"] else main()
