"""Other studies of the same lake, each with the reason if it cannot be taken as current."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import ValidationError

from iatro.errors import InputError
from iatro.lake.snapshot import Snapshot
from iatro.report.claims.results import Related
from iatro.settings.checks import NEGATIVE_CONTROLS
from iatro.settings.study import Study
from iatro_jobs.graph import checked_by
from iatro_jobs.status import stale_stages
from iatro_schemas.results import ODDS_RATIOS


def checks_of(lake: Snapshot, name: str) -> list[Related]:
    """A check counts only if it is the study as it is now, with nothing changed but what its file varies."""
    main, checks = last_settings(lake, name), []
    for other in checked_by(lake, name):
        try:
            check = _related(lake, other)
        except InputError:
            check = Related(
                main.model_copy(update={"name": other}), ODDS_RATIOS.empty(), "its settings are invalid"
            )
        if not check.stale and (drifted := check.study.drift_from(main)):
            check = replace(check, stale=f"it also differs from this study in {', '.join(drifted)}")
        checks.append(check)
    return checks


def compared(lake: Snapshot, chosen: Sequence[tuple[str | None, Study | None]]) -> list[Related]:
    """Those chosen, by name or with their file. By default all but negative controls, with checks last."""
    known = lake.manifest.studies
    if chosen:
        if unknown := [name for name, _ in chosen if name not in known]:
            raise InputError(f"{lake.root}: no study {unknown[0]!r}; it has {', '.join(known) or 'none'}")
        studies = [_related(lake, str(name), given) for name, given in dict(chosen).items()]
    else:
        studies = sorted((_related(lake, name) for name in known), key=lambda each: bool(each.study.check))
        studies = [each for each in studies if each.kind != NEGATIVE_CONTROLS]
    if len(studies) < 2:
        raise InputError(
            f"{lake.root}: give two studies or more to compare; it has {', '.join(known) or 'none'}"
        )
    return studies


def _related(lake: Snapshot, name: str, given: Study | None = None) -> Related:
    other = Snapshot(lake.root, lake.manifest, name)
    odds_ratios = other.scan("odds_ratios").collect() if other.has("odds_ratios") else ODDS_RATIOS.empty()
    stale = stale_stages(other, name, given)
    # The first stage that is out of date has the cause; later ones only follow it.
    why = next(f"{stage}: {cause}" for stage, cause in stale.items()) if "estimate" in stale else None
    return Related(last_settings(lake, name), odds_ratios, why)


def last_settings(lake: Snapshot, name: str) -> Study:
    try:
        return Study.model_validate(lake.manifest.studies[name].settings)
    except ValidationError:
        raise InputError(
            f"{lake.root}: the last settings of {name!r} are no longer valid; run it again"
        ) from None
