"""The commands that read a lake."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from iatro.errors import InputError
from iatro.progress import say
from iatro_jobs.commands.options import LakeOption, RunChoice, StudyChoice

if TYPE_CHECKING:
    from iatro.lake.reader import Reader
    from iatro.settings.study import Study

_ROWS_SHOWN = 100


def sql(
    query: Annotated[
        str, Parameter(allow_leading_hyphen=True, help="One SELECT; `-` reads it from stdin.")
    ] = "-",
    /,
    *,
    lake: LakeOption,
    study: StudyChoice = None,
    run: RunChoice = None,
    csv: Annotated[bool, Parameter(help="Write every row, as CSV.")] = False,
) -> None:
    """Query the last finished run's tables by their bare names."""
    from iatro.report.cells import as_csv

    reader, given = _open(lake, study, run)
    text = sys.stdin.read() if query == "-" else query
    if csv:
        for number, batch in enumerate(reader.flat_batches(text)):
            header = len(as_csv(batch.clear())) if number else 0
            sys.stdout.write(as_csv(batch)[header:])
    else:
        with reader.querying(text) as result:
            result.show(max_rows=_ROWS_SHOWN, max_width=200, null_value="")
    _warn(reader, given, text)


def views(*, lake: LakeOption, study: StudyChoice = None, run: RunChoice = None) -> None:
    """Print Spark SQL that gives the tables their bare names, pinned to one run."""
    print("".join(f"{statement};\n" for statement in _open(lake, study, run)[0].spark_views()), end="")


def status(*, lake: LakeOption, study: StudyChoice = None) -> None:
    """Show the deliveries, the quality of the data, and what is out of date and why."""
    from iatro.lake.reader import Reader
    from iatro_jobs.status import describe

    name, given = chosen_study(study)
    print(*describe(Reader.open(lake, None if given else name), given), sep="\n")


def chosen_study(study: str | None) -> tuple[str | None, "Study | None"]:
    from iatro.settings.section import load
    from iatro.settings.study import Study

    if study is None or not (study.endswith(".toml") or Path(study).is_file()):
        return study, None
    given = load(Study, Path(study))
    return given.name, given


def _open(lake: Path, study: str | None, run: int | None) -> tuple["Reader", "Study | None"]:
    from iatro.lake.reader import Reader

    name, given = chosen_study(study)
    try:
        return Reader.open(lake, name, run), given
    except InputError:
        if given is None:
            raise
        # A study that has not run yet still has the lake's claims.
        return Reader(lake.resolve(), Reader.open(lake, None, run).manifest), given


def _warn(lake: "Reader", given: "Study | None", query: str) -> None:
    from iatro_jobs.graph import STAGES
    from iatro_jobs.status import stale_stages
    from iatro_schemas.catalogue import STUDY_TABLES

    if lake.manifest.inputs.simulated:
        say("These data are simulated.")
    if lake.study and (tables := STUDY_TABLES.keys() & lake.named_in(query)):
        stale = stale_stages(lake, lake.study, given)
        for stage in STAGES:
            if (
                stage.name in stale
                and stage.name in lake.shelf.stages
                and (old := tables & set(stage.writes))
            ):
                say(f"Out of date: {', '.join(sorted(old))} ({stale[stage.name]}). `iatro run` rebuilds it.")
