"""The commands that load claims and build studies."""

import json as json_text
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from iatro.errors import InputError
from iatro.files.places import place
from iatro.progress import say
from iatro_jobs.commands.options import USUAL_READING, Json, LakeOption, Place, Reading, Spark, StudyFile
from iatro_jobs.failures import described

StageName = Literal["cohort", "doses", "match", "windows", "estimate", "train", "explain", "report"]
Paths = Annotated[Place, Parameter(help="Claims files, or folders of them at any depth.")]


def ingest(
    *paths: Paths,
    lake: LakeOption,
    reading: Reading = USUAL_READING,
    spark: Spark = None,
    json: Json = False,
) -> None:
    """Load the claims files that are new."""
    if not paths:
        raise InputError("give the files or folders to load")
    _refresh(lake, paths, None, "report", reading, spark, json)


def run(
    *paths: Paths,
    lake: LakeOption,
    study: StudyFile,
    until: Annotated[StageName, Parameter(help="Build only this stage and what it needs.")] = "report",
    reading: Reading = USUAL_READING,
    spark: Spark = None,
    json: Json = False,
) -> None:
    """Load what is new and rebuild what is out of date. Also the scheduled refresh."""
    _refresh(lake, paths, study, until, reading, spark, json)


def stage_command(stage: StageName) -> Callable[..., None]:
    def command(*, lake: LakeOption, study: StudyFile, spark: Spark = None, json: Json = False) -> None:
        _refresh(lake, (), study, stage, USUAL_READING, spark, json)

    command.__doc__ = f"The same as `run --until {stage}`."
    return command


def _refresh(
    lake: Path,
    paths: Sequence[Path],
    study: Path | None,
    until: str,
    reading: Reading,
    spark: bool | None,
    json: bool,
) -> None:
    from iatro.settings.section import load
    from iatro.settings.study import Study
    from iatro.sources.screening import Intake
    from iatro_jobs.refresh import Summary, refresh

    summary, code, message = Summary(), 0, None
    try:
        intake = Intake(reading.spelling, reading.max_reject_share)
        summary = refresh(lake, paths, load(Study, study) if study else None, until, intake, spark)
        if summary.run:
            say(
                f"Run {summary.run} is finished."
                if summary.changed
                else f"Nothing new: run {summary.run} is up to date."
            )
        if summary.report and not json:
            if "report" in summary.stages:
                print(
                    (place(summary.report).parent / "report_files" / "findings.txt").read_text(
                        encoding="utf-8"
                    )
                )
            print(f"Report: {summary.report}")
        if summary.failed:
            raise InputError(
                "\n".join(
                    f"{cause} (nothing of its delivery was loaded)" for cause in summary.failed.values()
                )
            )
    except Exception as error:
        code, message = described(error)
        raise
    finally:
        if json:
            print(json_text.dumps({"exit_code": code, "error": message, **asdict(summary)}))
