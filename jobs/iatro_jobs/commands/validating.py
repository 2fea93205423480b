"""The command that checks the method against a known truth."""

from pathlib import Path


def validate(
    folder: Path, /, *, seed: int = 1, plan: str = "full", only: tuple[str, ...] = (), summary: bool = False
) -> None:
    """Run the pipeline on many simulated populations, and score it against what was planted in them.

    Parameters
    ----------
    folder
        Where the results go. Populations that are already there are not run again.
    seed
        The first population's seed; the others follow it.
    plan
        full, quick, or a plan file of your own.
    only
        Run only this experiment of the plan; may be repeated.
    summary
        Run nothing, and summarise the populations that have finished.
    """
    from iatro_jobs import validate as job
    from iatro_synth.validation.plan import load_plan

    chosen = load_plan(plan)
    if not summary:
        job.run_missing(folder, chosen.trials(seed, only))
    print(job.summarise(folder, chosen, seed))
