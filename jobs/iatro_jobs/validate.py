"""Run a plan's populations, and score what has finished."""

import io
from collections.abc import Sequence
from contextlib import redirect_stderr
from importlib.metadata import version
from pathlib import Path

from iatro.errors import InputError
from iatro.progress import say, timed
from iatro.report.validation.months import months_svg
from iatro_jobs.graph import CLAIMS, STAGES
from iatro_jobs.trial import run_trial
from iatro_synth.validation.plan import Plan, Trial
from iatro_synth.validation.saved import Saved
from iatro_synth.validation.summary import as_text, summary_tables


def run_missing(folder: Path, trials: Sequence[Trial]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    saved = _saved(folder)
    missing = [trial for trial in trials if not saved.has(trial)]
    say(f"{len(trials) - len(missing)} of {len(trials)} populations are already in {folder}")
    for number, trial in enumerate(missing, 1):
        label = f"{number} of {len(missing)}: {trial.experiment}, seed {trial.scenario.seed}"
        with timed(label), redirect_stderr(io.StringIO()):
            saved.write(trial, run_trial(trial))


def summarise(folder: Path, plan: Plan, seed: int) -> str:
    """Writes the summary's tables to `folder`, and returns it as text."""
    saved, trials = _saved(folder), plan.trials(seed)
    if not (finished := list(filter(saved.has, trials))):
        raise InputError(f"{folder}: no population of this plan has finished there with --seed {seed}")
    tables = summary_tables(saved.read(finished), plan.analyses)
    for name, table in tables.items():
        table.with_columns(simulated=True).write_csv(folder / f"{name}.csv")
    (folder / "months.svg").unlink(missing_ok=True)
    if len(tables["months"]):
        (folder / "months.svg").write_text(months_svg(tables["months"]), encoding="utf-8")
    heading = f"SIMULATED: {len(finished)} of the plan's {len(trials)} populations, with seeds from {seed}."
    return f"{heading}\n{as_text(tables['summary'])}\nThe tables are in {folder}."


def _saved(folder: Path) -> Saved:
    stages = {stage.name: stage.method for stage in (CLAIMS, *STAGES) if stage.name != "report"}
    return Saved(folder, {"iatro": version("iatro"), **stages})
