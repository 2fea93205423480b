"""The commands that take things out of a lake."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from iatro.errors import InputError
from iatro_jobs.commands.options import LakeOption, Spark


def withdraw(delivery: str, /, *, lake: LakeOption, spark: Spark = None) -> None:
    """Take back a wrong delivery.

    Parameters
    ----------
    delivery
        Its number in `iatro status`, or its folder.
    """
    from iatro_jobs import corrections

    gone = corrections.withdraw(lake, delivery, spark)
    print(f"Withdrew delivery {gone.number}, {gone.name}. `iatro run` brings the studies up to date.")


def forget(file: Path, /, *, lake: LakeOption, spark: Spark = None) -> None:
    """Erase people from every file of the lake, and keep them out of later deliveries.

    The studies are rebuilt without them, and all earlier runs are deleted.

    Parameters
    ----------
    file
        Their ids, one a line: `person_id`, or any SNDS pseudonym of theirs.
    """
    from iatro.sources.erasing import read_ids
    from iatro_jobs import corrections

    ids = read_ids(file)
    people = corrections.forget(lake, ids, spark)
    print(f"{len(ids)} ids listed, {people} people found and erased. All are kept out of later deliveries.")


def vacuum(
    *,
    lake: LakeOption,
    keep: Annotated[list[int] | None, Parameter(consume_multiple=True)] = None,
    keep_last: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
) -> None:
    """Free space. With neither option every finished run is kept, and only what failed runs left goes.

    Parameters
    ----------
    keep
        Keep these runs, and delete the others. The last is always kept.
    keep_last
        Keep this many of the latest runs, and delete the others.
    """
    from iatro.lake import vacuum as cleaning
    from iatro.lake.manifest import finished_runs
    from iatro.lake.writer import writing

    with writing(lake) as opened:
        runs = finished_runs(opened.root)
        if unknown := set(keep or ()) - set(runs):
            raise InputError(f"--keep: no run {min(unknown)}; the lake has {', '.join(map(str, runs))}")
        kept = {*(keep or ()), *runs[-(keep_last or 1) :]} if keep or keep_last else set(runs)
        freed = cleaning.vacuum(opened, kept)
    print(f"Freed {freed / 1e6:,.1f} MB. Runs kept: {', '.join(map(str, sorted(kept)))}.")
