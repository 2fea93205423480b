"""The stages: what each reads and writes, and whether it is out of date."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from iatro.lake.manifest import Built
from iatro.lake.snapshot import Snapshot
from iatro.settings.study import Study
from iatro_schemas.catalogue import SOURCE_TABLES, STUDY_TABLES
from iatro_schemas.results import SHAP_TABLES, TRAIN_TABLES


@dataclass(frozen=True)
class Stage:
    name: str
    method: int
    """Raise it whenever the stage would make other tables from the same inputs."""
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    settings: tuple[str, ...] = ()
    """Sections of the study file. The stage is given no others."""
    ignores: tuple[str, ...] = ()
    """Keys of those sections that do not concern it."""
    shows_checks: bool = False
    """It also reads the odds ratios of the studies that check this one."""

    def fingerprint(self, lake: Snapshot, study: Study | None) -> Built:
        pins = lake.pins()
        inputs = {name: str(pins[name].digest) for name in self.reads if name in pins}
        if study is None:
            order = [(each.number, each.known) for each in lake.manifest.inputs.in_force()]
            return Built(method=self.method, settings={}, inputs=inputs | {"order": json.dumps(order)})
        ignored: dict[str, Any] = {}
        for section, key in (name.split(".") for name in self.ignores):
            ignored.setdefault(section, set()).add(key)
        sections = study.model_dump(mode="json", include=set(self.settings), exclude=ignored)
        settings = {name: json.dumps(value) for name, value in sections.items()}
        if self.shows_checks:
            inputs |= {f"check {name}": _estimated_from(lake, name) for name in checked_by(lake, study.name)}
        return Built(method=self.method, settings=settings, inputs=inputs)

    def why_out_of_date(self, lake: Snapshot, study: Study | None) -> str | None:
        built = (lake.manifest.claims if study is None else lake.shelf).stages.get(self.name)
        if built is None:
            return "never built"
        now = self.fingerprint(lake, study)
        if now.method != built.method:
            return "its method has changed"
        if changed := _differing(now.settings, built.settings):
            return f"settings changed: {changed}"
        if changed := _differing(now.inputs, built.inputs):
            return f"inputs changed: {changed}"
        return None


def checked_by(lake: Snapshot, name: str) -> list[str]:
    checks = {other: shelf.settings.get("check") for other, shelf in lake.manifest.studies.items()}
    return sorted(other for other, check in checks.items() if check and check["of"] == name != other)


def _estimated_from(lake: Snapshot, name: str) -> str:
    """Changes with a study's odds ratios, and with whether they are current."""
    shelf = lake.manifest.studies[name]
    built = [lake.manifest.claims.stages.get(CLAIMS.name)]
    built += [shelf.stages.get(stage.name) for stage in needed_for("estimate")]
    state = [shelf.settings, *(each and each.model_dump() for each in built)]
    return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()


def _differing(now: dict[str, str], then: dict[str, str]) -> str:
    return ", ".join(sorted({name for name, _ in now.items() ^ then.items()}))


_PEOPLE = ("persons", "conditions", "stays", "diagnoses")
_SUBJECTS = ("matched_sets", "exposure_windows", "hospital_windows")
_QUALITY = ("products", "accounts", "volumes", "drug_quality")
_ODDS_RATIOS = ("outcomes", "substances", "groups", "odds_ratios", "indications", "window", "doses")

CLAIMS = Stage("claims", 1, (*SOURCE_TABLES, "deliveries", "rejects"), (*_PEOPLE, "dispensations", *_QUALITY))
STAGES = (
    Stage(
        "cohort",
        method=1,
        reads=(*_PEOPLE, "dispensations"),
        writes=("cohort", "cohort_disorders", "cohort_attrition"),
        settings=("period", "cohort"),
    ),
    Stage(
        "doses",
        method=1,
        reads=("cohort", "persons", "dispensations"),
        writes=("monthly_doses",),
        settings=("drugs", "doses"),
        ignores=("doses.lag_days",),
    ),
    Stage(
        "match",
        method=1,
        reads=("cohort", "cohort_disorders", "cohort_attrition", *_PEOPLE),
        writes=("matched_sets", "attrition", "balance", "unmatched_balance"),
        settings=(
            "seed",
            "period",
            "cohort",
            "outcomes",
            "cases",
            "comorbidities",
            "charlson",
            "matching",
            "window",
        ),
    ),
    Stage(
        "windows",
        method=1,
        reads=("matched_sets", "conditions", "stays", "diagnoses", "dispensations"),
        writes=("exposure_windows", "hospital_windows", "covariates"),
        settings=("drugs", "groups", "substances", "doses", "window", "covariates"),
    ),
    Stage(
        "estimate",
        method=2,
        reads=(*_SUBJECTS, "covariates"),
        writes=("odds_ratios", "checks", "dose_response"),
        settings=(*_ODDS_RATIOS, "covariates"),
    ),
    Stage(
        "train",
        method=1,
        reads=_SUBJECTS,
        writes=tuple(table.name for table in TRAIN_TABLES),
        settings=("seed", "cohort", "outcomes", "window", "models"),
    ),
    Stage(
        "attribute",
        method=1,
        # The predictions stand for the model's weights, which are no table.
        reads=(*_SUBJECTS, "model_inputs", "predictions"),
        writes=tuple(table.name for table in SHAP_TABLES),
        settings=("seed", "models", "explanation"),
    ),
    Stage(
        "explain",
        method=2,
        reads=(*_SUBJECTS, "shap_features", "odds_ratios"),
        writes=("odds_ratios",),
        settings=_ODDS_RATIOS,
    ),
    Stage(
        "report",
        method=3,
        reads=(*STUDY_TABLES, *_QUALITY, "deliveries"),
        writes=(),
        settings=tuple(Study.model_fields),
        shows_checks=True,
    ),
)


def needed_for(*names: str) -> list[Stage]:
    """These stages and all that feed them, in the order to run them."""
    needed: list[Stage] = []
    for stage in reversed(STAGES):
        if stage.name in names or any(set(stage.writes) & set(later.reads) for later in needed):
            needed.insert(0, stage)
    return needed


def out_of_date(lake: Snapshot, study: Study) -> dict[str, str]:
    """Each stage that a full run would reconsider, with the reason."""
    stale = {CLAIMS: why} if (why := CLAIMS.why_out_of_date(lake, None)) else {}
    for stage in STAGES:
        waits = (f"follows {other.name}" for other in stale if set(other.writes) & set(stage.reads))
        if why := stage.why_out_of_date(lake, study) or next(waits, None):
            stale[stage] = why
    return {stage.name: why for stage, why in stale.items()}
