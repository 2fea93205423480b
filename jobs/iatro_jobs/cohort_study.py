"""Run a cohort study: get its patients, fit or validate, and write the folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

import polars as pl

from iatro.errors import InputError
from iatro.files.spelling import USUAL, Spelling
from iatro.prognosis.columns import SIMULATED_ID, Source
from iatro.prognosis.destabilisation import DestabilisationStudy
from iatro.prognosis.non_response import NonResponseStudy
from iatro.prognosis.running import Results, run_study
from iatro.prognosis.saved import load_model, save_model
from iatro.prognosis.settings import Destabilisation, NonResponse, shipped
from iatro.prognosis.study import Cohort, CohortStudy, StudySettings
from iatro.progress import say
from iatro.report.cells import as_csv
from iatro.report.page import Page
from iatro.report.prognosis.destabilisation import destabilisation_page
from iatro.report.prognosis.non_response import non_response_page
from iatro.report.prognosis.summary import summary
from iatro.settings.section import load
from iatro_synth.cohorts import destabilisation, non_response
from iatro_synth.cohorts.traits import UnknownTermError

_COHORT, _MODEL = "cohort.csv", "model"


@dataclass(frozen=True)
class Request:
    out: Path
    seed: int
    seeds: int
    data: Path | None
    model: Path | None
    settings: Path | None
    parameters: Path | None
    spelling: Spelling
    workers: int | None

    def __post_init__(self) -> None:
        refitting = self.settings or self.seeds > 1
        faults = {
            "--seed must be 0 or more": self.seed < 0,
            "--seeds must be 1 or more": self.seeds < 1,
            "--workers must be 1 or more": self.workers is not None and self.workers < 1,
            "--model needs --data, the cohort to validate it on": self.model and not self.data,
            "--model is locked, so it takes neither --settings nor --seeds": self.model and refitting,
            "--parameters is for a simulated cohort, so it cannot go with --data": self.parameters
            and self.data,
            f"{self.out}: holds another run's model; give a new --out": self.model
            and (self.out / _MODEL).exists(),
        }
        if fault := next((message for message, found in faults.items() if found), None):
            raise InputError(fault)

    @property
    def each_seed(self) -> range:
        return range(self.seed, self.seed + self.seeds)


@dataclass(frozen=True)
class Job(Generic[StudySettings]):
    kind: type[StudySettings]
    study: Callable[[StudySettings], CohortStudy[StudySettings]]
    default_parameters: Path
    # From a parameters file, the settings and a seed, to a cohort's rows and their true risks.
    simulate: Callable[[Path, StudySettings, int], tuple[pl.DataFrame, pl.DataFrame]]
    page: Callable[[Results[StudySettings]], Page]

    def run(self, request: Request) -> None:
        try:
            results = self._validate(request, request.model) if request.model else self._develop(request)
            _write(request.out, results, self.page(results))
        except OSError as error:
            raise InputError(f"{error.filename or request.out}: {error.strerror}") from error
        print(summary(results), f"Report: {request.out / 'report.html'}", sep="\n")

    def _develop(self, request: Request) -> Results[StudySettings]:
        settings_file = request.settings or shipped(self.kind.study)
        study, settings_text = self.study(load(self.kind, settings_file)), settings_file.read_bytes()
        cohorts = self._cohorts(request, study)
        say(f"Fitting the {' and '.join(self.kind.analyses)} analyses ...")
        results = run_study(study, cohorts, workers=request.workers)
        (request.out / "settings.toml").write_bytes(settings_text)
        save_model(request.out / _MODEL, study.settings, results.model, cohorts[request.seed], request.seed)
        return results

    def _validate(self, request: Request, folder: Path) -> Results[StudySettings]:
        saved = load_model(folder, self.kind)
        study = self.study(saved.settings)
        cohorts = self._cohorts(request, study)
        cohorts[request.seed].notes.extend(saved.cautions(cohorts[request.seed]))
        return run_study(study, cohorts, saved.analyses, request.workers)

    def _cohorts(self, request: Request, study: CohortStudy[StudySettings]) -> dict[int, Cohort]:
        if request.data:
            cohort = study.read(Source(request.data, request.spelling))
            # The folder will hold real patients' predictions.
            request.out.mkdir(0o700, parents=True, exist_ok=True)
            return dict.fromkeys(request.each_seed, cohort)
        path = request.parameters or self.default_parameters
        try:
            drawn = {seed: self.simulate(path, study.settings, seed) for seed in request.each_seed}
        except UnknownTermError as error:
            raise InputError(
                f"{path}: {error} is used, and no earlier trait or state has that name"
            ) from None
        cohorts = {seed: study.simulated(*pair, Source(path, USUAL)) for seed, pair in drawn.items()}
        _write_simulated(request.out, drawn[request.seed][0], path)
        return cohorts


def _write_simulated(out: Path, rows: pl.DataFrame, parameters: Path) -> None:
    path = out / _COHORT
    if path.exists() and f"\n{SIMULATED_ID}".encode() not in path.read_bytes():
        raise InputError(
            f"{path}: not a simulated cohort, so it is not overwritten; give it as --data, or move it"
        )
    out.mkdir(parents=True, exist_ok=True)
    rows.write_csv(path)
    (out / "parameters.toml").write_bytes(parameters.read_bytes())


def _write(out: Path, results: Results[Any], page: Page) -> None:
    for name in ("metrics", "predictions", "seeds"):
        path = out / f"{name}.csv"
        path.unlink(missing_ok=True)
        if name in results.tables:
            path.touch(0o600 if name == "predictions" else 0o666)
            path.write_text(as_csv(results.tables[name]), encoding="utf-8", newline="")
    page.write(out / "report.html")


DESTABILISATION = Job(
    Destabilisation,
    DestabilisationStudy,
    destabilisation.DEFAULTS,
    lambda path, settings, seed: destabilisation.simulate(
        load(destabilisation.Parameters, path), settings.protocol, seed
    ),
    destabilisation_page,
)
NON_RESPONSE = Job(
    NonResponse,
    NonResponseStudy,
    non_response.DEFAULTS,
    lambda path, _, seed: non_response.simulate(load(non_response.Parameters, path), seed),
    non_response_page,
)
