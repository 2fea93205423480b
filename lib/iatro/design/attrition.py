"""How many people remain after each step. Buckets of people are counted apart and their counts added."""

from collections.abc import Mapping

import polars as pl

from iatro.settings.design import ANY, DesignSettings
from iatro_schemas.design import ATTRITION, COHORT_ATTRITION

MATCHED = "Matched to a control"


def remaining(rows: pl.DataFrame, steps: Mapping[str, pl.Expr]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows that pass every step, and the people with a row left after each."""
    counts = []
    for position, (step, passes) in enumerate(steps.items()):
        rows = rows.filter(passes)
        counts.append((position, step, rows["person_id"].n_unique()))
    return rows, pl.DataFrame(counts, schema=COHORT_ATTRITION.schema, orient="row")


def added_up(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by(pl.exclude("persons")).agg(pl.sum("persons")).sort("position")


def outcome_attrition(
    cohort_attrition: pl.DataFrame, counts: pl.DataFrame, matched_sets: pl.DataFrame, settings: DesignSettings
) -> pl.DataFrame:
    """For each outcome: the cohort's steps, the steps to its cases, and the cases who were matched."""
    tables = []
    for outcome in (*settings.outcome_names, ANY):
        own = pl.col("outcome") == outcome
        _, matched = remaining(matched_sets, {MATCHED: own & pl.col("is_case")})
        steps = [cohort_attrition.sort("position"), added_up(counts.filter(own).drop("outcome")), matched]
        table = pl.concat(map(COHORT_ATTRITION.conform, steps))
        tables.append(table.with_columns(outcome=pl.lit(outcome), position=pl.int_range(pl.len())))
    return ATTRITION.conform(pl.concat(tables))


def emptied_by(attrition: pl.DataFrame) -> str:
    step = attrition.filter(pl.col("persons") == 0).sort("position")["step"][0]
    return f'nobody remains after the step "{step}"'


def outcomes_without_sets(attrition: pl.DataFrame) -> list[str]:
    """One sentence for each reason that outcomes have no matched set."""
    outcomes: dict[str, list[str]] = {}
    for (outcome,), steps in attrition.group_by("outcome", maintain_order=True):
        if (steps["persons"] == 0).any():
            outcomes.setdefault(emptied_by(steps), []).append(outcome)
    return [f"No matched sets for {', '.join(names)}: {reason}." for reason, names in outcomes.items()]
