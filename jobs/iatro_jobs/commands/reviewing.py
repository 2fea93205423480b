"""The commands that look further into finished studies."""

from datetime import date
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from iatro.errors import InputError
from iatro_jobs.commands.options import LakeOption, RunChoice, StudyChoice
from iatro_jobs.commands.querying import chosen_study


def compare(
    *studies: Annotated[str, Parameter(help="Study files or names; by default all but negative controls.")],
    lake: LakeOption,
    out: Annotated[Path, Parameter(help="The page to write. Its SVG and CSV files go beside it.")] = Path(
        "comparison.html"
    ),
    drug: Annotated[
        tuple[str, ...], Parameter(help="Show this ATC code or group, found or not. May be repeated.")
    ] = (),
    run: RunChoice = None,
) -> None:
    """Put the findings of several studies of one lake in one forest plot."""
    from iatro.lake.reader import Reader
    from iatro.report.claims.comparison import write_comparison
    from iatro_jobs.related import compared

    reader = Reader.open(lake, None, run)
    _check_page(out, lake)
    others = compared(reader, [chosen_study(study) for study in studies])
    simulated = reader.manifest.inputs.simulated or any(each.study.simulated for each in others)
    write_comparison(others, drug, reader.run, simulated, out)
    print(f"Comparison: {out}")


def explain_person(
    person_id: Annotated[str, Parameter(help="A `person_id` of the study's `matched_sets`.")],
    /,
    *,
    lake: LakeOption,
    study: StudyChoice = None,
    index_date: Annotated[date | None, Parameter(help="One of their index dates; by default each.")] = None,
    outcome: Annotated[str | None, Parameter(help="By default the one with the highest score.")] = None,
    out: Annotated[Path | None, Parameter(help="Also write a page with figures, outside the lake.")] = None,
    run: RunChoice = None,
) -> None:
    """Show what moved one person's score. This is personal data, and no part of the report."""
    import polars as pl

    from iatro.lake.reader import Reader
    from iatro.report.claims.person import person_text, write_person
    from iatro_jobs.related import last_settings

    reader = Reader.open(lake, chosen_study(study)[0], run)
    if out is not None:
        _check_page(out, lake)
    explained = reader.explain_person(person_id, index_date)
    if outcome is not None and outcome not in (scored := explained["outcome"].unique(maintain_order=True)):
        raise InputError(f"--outcome: the model scores {', '.join(scored)}")
    highest = pl.col("outcome").sort_by("score").last().over("index_date")
    explained = explained.filter(outcome=highest if outcome is None else outcome)
    settings = last_settings(reader, str(reader.study))
    simulated = reader.manifest.inputs.simulated or settings.simulated
    print(person_text(explained, settings, simulated))
    if out is not None:
        write_person(explained, settings, simulated, out)
        print(f"Page: {out}")


def _check_page(out: Path, lake: Path) -> None:
    """A lake's report folders are what leaves an enclave, and only a run may write there."""
    if out.suffix != ".html" or out.is_dir():
        raise InputError(f"--out: {out} is not the name of an .html file")
    if out.resolve().is_relative_to(lake.resolve()):
        raise InputError(f"--out: {out} is inside the lake; write it somewhere else")
