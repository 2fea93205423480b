"""Write a simulated extract, the study file that goes with it, and the truth."""

from functools import partial
from pathlib import Path

import polars as pl

from iatro.errors import InputError
from iatro.lake.engine import Engine
from iatro.lake.spread import Spread
from iatro.progress import say, timed
from iatro_synth.claims.extract import COUNTS, Extract
from iatro_synth.claims.forms.delivery import schedule
from iatro_synth.claims.forms.saving import FileType, Format, Layout
from iatro_synth.claims.parameters import load_parameters
from iatro_synth.claims.scenario import Scenario
from iatro_synth.claims.study_file import study_file
from iatro_synth.claims.truth import true_effects

_BYTES_A_PERSON_YEAR = 2000


def simulate(
    folder: Path,
    persons: int = Scenario.persons,
    seed: int = Scenario.seed,
    format: Format = "snds",
    years: int = Scenario.years,
    deliveries: int = 1,
    parameters: Path | None = None,
    file_type: FileType = "csv",
    full_width: bool = False,
    engine: Engine | None = None,
) -> pl.DataFrame:
    """Fill `folder` with `extract/`, `study.toml` and `truth.csv`. Returns the rows in each file written."""
    scenario = Scenario(persons, seed, years, load_parameters(parameters))
    layout = Layout(format, file_type, full_width)
    extract = Extract(scenario, layout, schedule(scenario, deliveries), folder.resolve() / "extract")
    _claim(folder)
    extract.prepare()
    tasks = [partial(extract.write_part, blocks) for blocks in extract.parts()]
    spread = Spread(
        tasks, {"counts": COUNTS.to_frame()}, persons * years * _BYTES_A_PERSON_YEAR, heavy_tasks=True
    )
    with timed(f"Simulating {persons:,} people"), (engine or Engine()).compute(spread) as result:
        counts = result.collect("counts")
    true_effects(scenario.parameters).write_csv(folder / "truth.csv")
    # Written last, so that a folder which has it is whole.
    (folder / "study.toml").write_text(study_file(scenario), encoding="utf-8")
    say(f"  {counts['rows'].sum():,} rows from {scenario.start} to {scenario.end} in {folder / 'extract'}")
    return counts


def _claim(folder: Path) -> None:
    """Simulated files must never mix with real ones, or with another simulation's."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder}: is not empty; simulate into a new folder")
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
