"""Smoothed monthly doses of ten million dispensations, Delta to Delta, against Spark's windows and DuckDB."""

import shutil
import sys
from pathlib import Path

import polars as pl
from benchmarks.harness import agreed, is_quick, report
from benchmarks.programs import iatro, python, usual_spark, workplace

from iatro import open_lake

KEY = ["person_id", "atc", "month"]
QUERY = """
WITH lines AS (
    SELECT person_id, atc, unix_date(date) AS day, supply_days, sum(mg) AS mg
    FROM dispensations JOIN cohort USING (person_id)
    WHERE left(atc, 4) IN ('N03A', 'N04A', 'N06A') OR left(atc, 3) = 'N05' OR left(atc, 5) = 'N02BF'
    GROUP BY ALL
), purchases AS (
    SELECT person_id, atc, day, sum(mg) AS mg, max(CASE WHEN mg > 0 THEN supply_days END) AS supply
    FROM lines GROUP BY ALL HAVING sum(mg) > 1e-6
), neighbours AS (
    SELECT *, (lead(day) OVER w) - day AS gap,
        lag(day) OVER w AS d1, lag(day, 2) OVER w AS d2, lag(day, 3) OVER w AS d3
    FROM purchases WINDOW w AS (PARTITION BY person_id, atc ORDER BY day)
), spans AS (
    SELECT person_id, atc, day, mg, CAST(CASE
        WHEN gap <= 180 THEN gap
        WHEN supply IS NOT NULL THEN supply
        WHEN d1 IS NULL OR day - d1 > 180 THEN 30
        WHEN d2 IS NULL OR d1 - d2 > 180 THEN greatest(7, day - d1)
        WHEN d3 IS NULL OR d2 - d3 > 180 THEN greatest(7, ceil((day - d2) / 2))
        ELSE greatest(7, ceil((day - d3) / 3)) END AS INT) AS days
    FROM neighbours
), touched AS (
    SELECT *, {months} AS m FROM (
        SELECT *, date_from_unix_date(day) AS opens, date_from_unix_date(day + days - 1) AS closes FROM spans)
), monthly AS (
    SELECT person_id, atc, m, month,
        sum(mg / days * greatest(0, least(day + days, until) - greatest(day, since)) / (until - since))
            AS mg_day
    FROM touched JOIN calendar USING (m) GROUP BY ALL
), smoothed AS (
    SELECT person_id, atc, month, mg_day,
        (coalesce(lag(mg_day) OVER w, 0) + 4 * mg_day + coalesce(lead(mg_day) OVER w, 0)) / 6
            AS smoothed_mg_day
    FROM monthly WINDOW w AS (PARTITION BY person_id, atc ORDER BY m)
)
SELECT smoothed.* FROM smoothed JOIN persons USING (person_id)
WHERE smoothed_mg_day > 0 AND (death_date IS NULL OR month <= death_date)
"""
# A month of zeros on either side of each purchase makes the neighbouring row the neighbouring month.
MONTHS = (
    "CAST(year(opens) * 12 + month(opens) - 1 AS INT), CAST(year(closes) * 12 + month(closes) + 1 AS INT)"
)


def calendar():
    month = pl.col("month")
    months = pl.select(month=pl.date_range(pl.date(2015, 1, 1), pl.date(2030, 1, 1), "1mo"))
    return months.with_columns(
        m=month.dt.year() * 12 + month.dt.month(),
        since=month.cast(pl.Int32),
        until=month.dt.offset_by("1mo").cast(pl.Int32),
    )


def by_pyspark(folder):
    spark = usual_spark(folder / "spill")
    lake = open_lake(folder / "lake")
    for name in "dispensations", "cohort", "persons":
        spark.read.format("delta").load(str(lake.path(name))).createTempView(name)
    spark.createDataFrame(calendar().to_arrow()).hint("broadcast").createTempView("calendar")
    spark.sql(QUERY.format(months=f"explode(sequence({MONTHS}))")).write.format("delta").save(
        str(folder / "pyspark")
    )


def by_duckdb(folder):
    import duckdb
    from deltalake import write_deltalake

    lake, database = open_lake(folder / "lake"), duckdb.connect()
    for name in "dispensations", "cohort", "persons":
        database.read_parquet([str(file) for file in lake.files(name)]).create_view(name)
    database.register("calendar", calendar())
    database.execute("CREATE MACRO unix_date(d) AS d - DATE '1970-01-01'")
    database.execute("CREATE MACRO date_from_unix_date(n) AS DATE '1970-01-01' + CAST(n AS INT)")
    result = database.sql(QUERY.format(months=f"unnest(generate_series({MONTHS}))"))
    write_deltalake(folder / "duckdb", result.to_arrow_reader())


def main():
    persons = 2000 if is_quick(__doc__) else 95_000
    with workplace() as folder:
        made, lake, study = folder / "made", folder / "lake", ("--study", folder / "made" / "study.toml")
        iatro("simulate", made, "--persons", persons, "--format", "plain", "--file-type", "parquet")
        iatro("run", made / "extract", "--lake", lake, *study, "--until", "cohort", "--no-spark")
        ours = {
            engine: iatro("doses", "--lake", shutil.copytree(lake, folder / engine), *study, engine)
            for engine in ("--spark", "--no-spark")
        }
        mine = open_lake(folder / "--spark").scan("monthly_doses")
        work = f"Doses, {open_lake(lake).sql('SELECT count(*) FROM dispensations').item():,} dispensations"
        for name, goal in ("pyspark", 3), ("duckdb", 0.67):
            peer = python("-m", "benchmarks.doses", name, folder)
            both = mine.join(pl.scan_delta(str(folder / name)), on=KEY, how="full").fill_null(0)
            difference = both.select(
                (pl.col("smoothed_mg_day") - pl.col("smoothed_mg_day_right")).abs().max()
            )
            agreement = agreed("all smoothed doses", difference.collect().item(), 1e-6)
            for engine, run in ours.items():
                report(f"{work}, {engine}", run, name, peer, goal, agreement)


if __name__ == "__main__":
    peers = {"pyspark": by_pyspark, "duckdb": by_duckdb}
    peers[sys.argv[1]](Path(sys.argv[2])) if len(sys.argv) > 2 else main()
