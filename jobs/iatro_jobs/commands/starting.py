"""The commands that get a newcomer going."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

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


def init(file: Path, /, *, like: str | None = None, base: Path | None = None) -> None:
    """Write a commented study file with every default, or a copy of a shipped one.

    Parameters
    ----------
    file
        The file to write; with `--like checks`, a folder.
    like
        A shipped study, such as paper, bleeding or lagged; `checks` writes every check of --base.
    base
        Your study file, for a check to extend.
    """
    from iatro.settings.shipped import shipped_files
    from iatro.settings.template import study_template

    if base is not None and like is None:
        raise InputError("--base: say which check of it to write, with --like")
    files = shipped_files(file, like, base) if like else {file: study_template()}
    if existing := [path for path in files if path.exists()]:
        raise InputError(f"{existing[0]}: already exists")
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        print(f"Wrote {path}." + ("" if base else " Set its name and period.start."))
    if base:
        print("Code lists in these files suit the default study. Run each with `iatro estimate`, then run")
        print(f"{base}: its report will show them.")


def jars(*, s3: Annotated[bool, Parameter(name="--s3")] = False) -> None:
    """Print Delta's jars as spark-submit's --jars takes them, fetching them on first use.

    Parameters
    ----------
    s3
        Add those that Spark needs for a lake on S3.
    """
    from iatro.lake import java

    print(",".join(map(str, java.jars(s3))))
