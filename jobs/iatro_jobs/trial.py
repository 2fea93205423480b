"""The real pipeline on one simulated population, in a lake that is thrown away."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from iatro.lake.lake import Lake
from iatro.lake.writer import writing
from iatro.settings.study import Study
from iatro.sources.screening import Intake
from iatro.stats.odds_ratios import Exposure
from iatro_jobs.building import build_claims, build_study
from iatro_jobs.ingest import ingest
from iatro_synth.validation.ceiling import ceiling
from iatro_synth.validation.doses import dose_totals
from iatro_synth.validation.plan import Trial
from iatro_synth.validation.population import Population

Results = Iterator[tuple[str, pl.DataFrame]]


def run_trial(trial: Trial) -> Results:
    with tempfile.TemporaryDirectory(prefix="iatro-validate-") as scratch:
        extract = Path(scratch) / "extract"
        population = Population.simulate(trial.scenario, extract)
        with writing(Path(scratch) / "lake", create=True, spark=False) as lake:
            if failures := ingest(lake, [extract], Intake()).failures:
                raise RuntimeError("\n".join(failures.values()))
            build_claims(lake)
            for name, study in trial.studies.items():
                for table, rows in _analyse(lake, study, trial.trainings[name], population):
                    yield table, rows.with_columns(analysis=pl.lit(name))


def _analyse(lake: Lake, study: Study, trainings: int, population: Population) -> Results:
    build_study(lake, study, ["explain" if trainings else "estimate"])
    estimates = lake.scan("odds_ratios").collect()
    # An earlier study may have left its `top10` rows in a table that this one shares.
    own = estimates if trainings else estimates.filter(model="all")
    yield "odds_ratios", own.with_columns(doses=pl.lit("claims"))
    yield from _on_true_doses(lake, study, population)
    for training in range(trainings):
        if training:
            _retrain(lake, study, study.seed + training)
        for table, rows in _network_results(lake, population):
            yield table, rows.with_columns(training=training)


def _on_true_doses(lake: Lake, study: Study, population: Population) -> Results:
    sets, hospital, covariates = map(lake.scan, ("matched_sets", "hospital_windows", "covariates"))
    taken = population.true_windows(sets, study.drugs).collect().lazy()
    estimates = Exposure(sets, taken, hospital, study, covariates).all_drugs()
    yield "odds_ratios", estimates.with_columns(doses=pl.lit("true"))
    yield "dose_totals", dose_totals(lake.scan("exposure_windows"), taken, hospital)


def _retrain(lake: Lake, study: Study, seed: int) -> None:
    """The biGRU alone, on the same sets and split, which the study's own seed would change too."""
    from iatro_jobs.stages import attribute, train

    alone = study.models.model_copy(update={"comparators": ()})
    for name, stage in {"train": train, "attribute": attribute}.items():
        stage.run(lake, study.model_copy(update={"seed": seed, "models": alone}))
        lake.shelf.stages.pop(name, None)


def _network_results(lake: Lake, population: Population) -> Results:
    for name in ("shap_features", "shap_months", "metrics"):
        yield name, lake.scan(name).collect()
    metrics, predictions = (lake.scan(name).collect() for name in ("metrics", "predictions"))
    yield "metrics", ceiling(metrics, predictions, population.risks)
