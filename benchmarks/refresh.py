"""One month's delivery into a ten-year lake, through `match`, beside a full build from full-width CSV."""

import polars as pl
from benchmarks.harness import agreed, is_quick, report
from benchmarks.programs import iatro, workplace

from iatro import open_lake


def hold_back(extract, month):
    """The claims of December's flow, and the hospital tables of that year."""
    month.mkdir()
    for path in extract.glob("T_???22*"):
        path.rename(month / path.name)
    for path in extract.glob("ER_*_2022_*"):
        rows = pl.read_csv(path, separator=";", infer_schema=False)
        is_late = pl.col("FLX_DIS_DTD").str.contains("2023")
        rows.filter(is_late).write_csv(month / path.name, separator=";")
        rows.filter(~is_late).write_csv(path, separator=";")


def main():
    persons, years = (1000, 2) if is_quick(__doc__) else (50_000, 10)
    with workplace() as folder:
        made = folder / "made"
        iatro("simulate", made, "--persons", persons, "--years", years, "--full-width")
        earlier, month = made / "extract", made / "month"
        hold_back(earlier, month)

        def run(lake, *deliveries):
            return iatro(
                "run",
                *deliveries,
                "--lake",
                folder / lake,
                "--study",
                made / "study.toml",
                "--until",
                "match",
            )

        full = run("built", earlier, month)
        iatro("ingest", earlier, "--lake", folder / "refreshed")
        refresh = run("refreshed", earlier, month)
        idle = run("refreshed", earlier, month)
        built, refreshed = (open_lake(folder / lake).pins() for lake in ("built", "refreshed"))
        differing = sum(
            built[name].digest != refreshed[name].digest
            for name in ("dispensations", "stays", "matched_sets")
        )
        work = f"Refresh, {persons:,} people, {built['dispensations'].digest.rows:,} lines"
        report(work, refresh, "full build", full, 2, agreed("claims and sets", differing, 0))
        print(f"  With nothing new: {idle.seconds:.1f} s")


if __name__ == "__main__":
    main()
