"""One run: ingest what is new, rebuild what is out of date, publish once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from iatro.errors import InputError
from iatro.lake.manifest import finished_runs
from iatro.lake.writer import finish, writing
from iatro.settings.study import Study
from iatro.sources.screening import Intake
from iatro_jobs.building import build_claims, build_study, with_period
from iatro_jobs.corrections import erase_if_stored
from iatro_jobs.ingest import Ingested, ingest


@dataclass
class Summary:
    """What a scheduler is told."""

    run: int | None = None
    changed: bool = False
    deliveries: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    stages: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    report: str | None = None


def refresh(
    root: Path,
    paths: Sequence[Path] = (),
    study: Study | None = None,
    until: str = "report",
    intake: Intake = Intake(),  # noqa: B008
    spark: bool | None = None,
) -> Summary:
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    with writing(root, create=bool(paths), spark=spark) as lake:
        done = ingest(lake, paths, intake) if paths else Ingested()
        summary = Summary(deliveries=[each.name for each in done.deliveries], failed=done.failures)
        if not lake.manifest.inputs.deliveries:
            return summary
        summary.stages = erase_if_stored(lake, done.revealed) + build_claims(lake)
        settings = None
        if study is not None:
            try:
                summary.stages += build_study(lake, study, [until])
            except InputError as error:
                # A failed delivery is the likelier cause, and must not go unreported.
                raise InputError("\n".join([*done.failures.values(), str(error)])) from None
            settings = with_period(lake, study).model_dump_json()
        if summary.stages:
            finish(lake, "ingest" if study is None else "run", summary.stages, settings)
        summary.run, summary.changed, summary.notes = (
            finished_runs(lake.root)[-1],
            bool(summary.stages),
            lake.notes(),
        )
        if study is not None and until == "report":
            summary.report = str(lake.home / "report.html")
    return summary
