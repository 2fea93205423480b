"""A whole cohort study: both analyses of each cohort, side by side on the cores there are."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic

import polars as pl
from sklearn.utils.parallel import Parallel, delayed

from iatro.models.samples import Arrays
from iatro.prognosis.analysis import Analysis, Outcome
from iatro.prognosis.description import characteristics
from iatro.prognosis.scoring import gains
from iatro.prognosis.study import Cohort, CohortStudy, StudySettings, Tables
from iatro.progress import say


@dataclass(frozen=True)
class Results(Generic[StudySettings]):
    """Of the first cohort, but for `seeds` and `spread`. Only `predictions` holds real patients' data."""

    settings: StudySettings
    simulated: bool
    external: bool
    seed: int
    notes: list[str]
    tables: Tables
    model: dict[str, Arrays]


def run_study(
    study: CohortStudy[StudySettings],
    cohorts: Mapping[int, Cohort],
    saved: Mapping[str, Arrays] | None = None,
    workers: int | None = None,
) -> Results[StudySettings]:
    """Fit and test on each seed's cohort; or only test, if the models are `saved`."""
    seed, cohort = next(iter(cohorts.items()))
    analyses = [
        Analysis(study, each, name, each_seed, saved[name] if saved else None)
        for each_seed, each in cohorts.items()
        for name in study.settings.analyses
    ]
    for analysis in analyses:
        analysis.parts()  # Refuses a cohort that is too small before anything is fitted.
    tasks = (delayed(analysis.run)(in_full=analysis.seed == seed) for analysis in analyses)
    outcomes: dict[int, dict[str, Outcome]] = {each_seed: {} for each_seed in cohorts}
    pool = Parallel(
        min(workers or os.cpu_count() or 1, len(analyses)), return_as="generator", max_nbytes=None
    )
    for outcome, analysis in zip(pool(tasks), analyses, strict=True):
        outcomes[analysis.seed][analysis.name] = outcome
        say(f"  seed {analysis.seed}: the {analysis.name} analysis is done")

    by_seed = {each_seed: _joined(pair) for each_seed, pair in outcomes.items()}
    tables = by_seed[seed] | study.describe(cohort)
    tables["cohort"] = characteristics(cohort, study.settings.columns)
    if len(cohorts) > 1:
        tables["seeds"] = pl.concat(
            t["metrics"].select(pl.lit(s).alias("seed"), pl.all()) for s, t in by_seed.items()
        )
        tables["spread"] = _spread(tables["seeds"])
    model = {name: outcome.model for name, outcome in outcomes[seed].items()}
    return Results(study.settings, cohort.simulated, saved is not None, seed, cohort.notes, tables, model)


def _joined(outcomes: Mapping[str, Outcome]) -> Tables:
    """Each table of both analyses as one, with an `analysis` column."""
    found = [
        (name, kind, table) for name, outcome in outcomes.items() for kind, table in outcome.tables.items()
    ]
    if "week2" in outcomes:
        found.append(
            ("week2", "metrics", gains(outcomes["week2"].scored, outcomes["baseline"].scored, "baseline"))
        )
    parts: dict[str, list[pl.DataFrame]] = {}
    for name, kind, table in found:
        parts.setdefault(kind, []).append(
            table.with_columns(analysis=pl.lit(name)).select("analysis", *table.columns)
        )
    return {kind: pl.concat(tables, how="diagonal_relaxed") for kind, tables in parts.items()}


def _spread(seeds: pl.DataFrame) -> pl.DataFrame:
    value = pl.col("value")
    return seeds.group_by("analysis", "model", "metric", maintain_order=True).agg(
        seeds=value.count(), mean=value.mean(), sd=value.std(), lowest=value.min(), highest=value.max()
    )
