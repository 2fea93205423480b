"""Bring a lake's tables up to date."""

from collections.abc import Sequence
from datetime import date
from importlib import import_module

import polars as pl

from iatro.errors import InputError
from iatro.lake.lake import Lake
from iatro.lake.manifest import StudyShelf
from iatro.lake.snapshot import Snapshot, study_folder
from iatro.progress import timed
from iatro.settings.study import Study
from iatro.sources.quality import PHARMACY, last_month_reached
from iatro_jobs.graph import CLAIMS, Stage, needed_for
from iatro_schemas.catalogue import TABLES


def build_claims(lake: Lake) -> list[str]:
    """Returns the stages that were rebuilt."""
    return [CLAIMS.name] if _build(lake, CLAIMS, None) else []


def build_study(lake: Lake, given: Study, until: Sequence[str]) -> list[str]:
    study = with_period(lake, given)
    _check_period(lake, study)
    _check_name(lake, study.name)
    lake.study = study.name
    shelf = lake.manifest.studies.setdefault(study.name, StudyShelf())
    shelf.settings = given.model_dump(mode="json", round_trip=True)
    rebuilt = [stage.name for stage in needed_for(*until) if _build(lake, stage, study)]
    if "report" in rebuilt:
        shelf.reported_tables = {name: pin.model_copy() for name, pin in lake.pins().items()}
        shelf.reported_run = lake.manifest.run
    return rebuilt


def _build(lake: Lake, stage: Stage, study: Study | None) -> bool:
    if not (why := stage.why_out_of_date(lake, study)):
        return False
    shelf = lake.manifest.claims if study is None else lake.shelf
    shelf.stages.pop(stage.name, None)
    lake.pending_notes, lake.readable = [], {*stage.reads, *stage.writes}
    with timed(f"{stage.name} ({why})"):
        settings = () if study is None else (study.only(stage.settings),)
        import_module(f"iatro_jobs.stages.{stage.name}").run(lake, *settings)
    lake.readable = TABLES
    # Taken afterwards, since a stage may add to a table that it reads.
    shelf.stages[stage.name] = stage.fingerprint(lake, study).model_copy(update={"notes": lake.pending_notes})
    return True


def with_period(lake: Snapshot, study: Study) -> Study:
    """The study with its period's end filled in from the claims."""
    if study.period.end is not None:
        return study
    month = last_month_reached(lake.scan("volumes").collect()) or study.period.start
    end: date = pl.Series([month]).dt.month_end().item()
    return study.model_copy(update={"period": study.period.model_copy(update={"end": end})})


def _check_period(lake: Lake, study: Study) -> None:
    start, end = study.period.start, study.period.last_day
    first = lake.scan("volumes").filter(source=PHARMACY).select(pl.min("month")).collect().item()
    if first and start < first:
        raise InputError(
            f"period.start: {start} is before the first dispensation, in {first:%Y-%m}, "
            "so the months between would pass for months with no drugs"
        )
    if end < start:
        raise InputError(f"period.start: {start} is after {end}, where the pharmacy or hospital data end")


def _check_name(lake: Lake, name: str) -> None:
    folder = study_folder(lake.root, name).name.casefold()
    for other in lake.manifest.studies.keys() - {name}:
        if study_folder(lake.root, other).name.casefold() == folder:
            raise InputError(f"name: {name!r} would share a folder with the study {other!r} on some systems")
