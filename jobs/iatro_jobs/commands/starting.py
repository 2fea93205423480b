"""The commands that get a newcomer going."""

from pathlib import Path
from typing import Literal

from iatro.errors import InputError
from iatro_jobs.commands.options import Spark
from iatro_jobs.commands.running import run

_DEMO_PERSONS = 40_000


def demo(folder: Path = Path("iatro-demo"), /, *, persons: int = _DEMO_PERSONS, seed: int = 1) -> None:
    """Simulate an SNDS extract and run the whole study on it, on embedded Spark.

    Parameters
    ----------
    folder
        Where the extract and the lake go. A demo that is already there is brought up to date.
    persons
        People to simulate.
    seed
        Fixes the simulation.
    """
    from iatro.lake.java import require_java

    require_java()
    if not (folder / "study.toml").exists():
        simulate(folder, persons=persons, seed=seed, spark=True)
    run(folder / "extract", lake=folder / "lake", study=folder / "study.toml", spark=True)
    print(f"The planted effects: {folder / 'truth.csv'}")


def simulate(
    folder: Path,
    /,
    *,
    persons: int = _DEMO_PERSONS,
    seed: int = 1,
    format: Literal["snds", "plain"] = "snds",
    years: int = 4,
    deliveries: int = 1,
    parameters: Path | None = None,
    file_type: Literal["csv", "parquet"] = "csv",
    full_width: bool = False,
    spark: Spark = None,
) -> None:
    """Write simulated claims with planted drug effects: extract/, study.toml and truth.csv.

    Parameters
    ----------
    folder
        A new or empty folder.
    persons
        People to simulate.
    seed
        Fixes every random choice.
    format
        The SNDS tables with their mess, or the same people as plain files.
    years
        Years of claims.
    deliveries
        Split the extract by flow month into this many folders.
    parameters
        A file of changes to the simulator's parameters.
    file_type
        How the tables are saved.
    full_width
        Give the claims tables all their real columns, used or not.
    """
    from iatro.lake.engine import Engine
    from iatro_jobs import simulate as job

    engine = Engine(spark=spark)
    job.simulate(folder, persons, seed, format, years, deliveries, parameters, file_type, full_width, engine)


def init(file: Path, /) -> None:
    """Write a commented study file with every default."""
    from iatro.settings.template import study_template

    if file.exists():
        raise InputError(f"{file}: already exists")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(study_template(), encoding="utf-8")
    print(f"Wrote {file}. Set its name and period.start.")


def jars() -> None:
    """Print Delta's jars as spark-submit's --jars takes them, fetching them on first use."""
    from iatro.lake.java import delta_jars

    print(",".join(map(str, delta_jars())))
