"""Matched cases beside their controls, variable by variable."""

import polars as pl

from iatro.settings.design import DesignSettings
from iatro_schemas.design import BALANCE

_NOISE = 1e-12


def balance(matched_sets: pl.DataFrame, settings: DesignSettings) -> pl.DataFrame:
    """A set's controls together weigh as much as its case, so uneven sets do not pass for imbalance."""
    variables = _variables(settings)
    size = pl.len().over("set_id", "is_case").alias("_size")
    members = matched_sets.select(size, pl.col("outcome", "is_case").name.prefix("_"), **variables)
    tables = [_compare(members, name) for name in variables]
    return BALANCE.conform(pl.concat(tables).sort("outcome", maintain_order=True))


def _variables(settings: DesignSettings) -> dict[str, pl.Expr]:
    variables = {"age": pl.col("age"), "sex": pl.col("sex") == "F"}
    if settings.matching.controls != "cohort":
        variables["ward"] = pl.col("ward") == "psychiatric"
    variables |= {name: pl.col("disorders").list.contains(name) for name in settings.disorder_names}
    variables["charlson"] = pl.col("charlson")
    for name in settings.comorbidity_names:
        variables[f"{name}_recorded" if name in variables else name] = pl.col("comorbidities").list.contains(
            name
        )
    return variables


def _compare(members: pl.DataFrame, name: str) -> pl.DataFrame:
    # Whole numbers are added first, in sets of each size, so that the order of the rows changes no digit.
    value = pl.col(name).cast(pl.Int64)
    sums = (
        members.group_by(outcome="_outcome", is_case="_is_case", size="_size")
        .agg(n=pl.len(), total=value.sum(), squares=(value * value).sum())
        .sort("outcome", "is_case", "size")
    )
    cases, case_variance = _moments(pl.col("is_case"))
    controls, control_variance = _moments(~pl.col("is_case"))
    spread = ((case_variance + control_variance) / 2).sqrt()
    smd = (
        pl.when((cases - controls).abs() < _NOISE)
        .then(0.0)
        .when(spread > 0)
        .then((cases - controls) / spread)
    )
    return sums.group_by("outcome").agg(variable=pl.lit(name), cases=cases, controls=controls, smd=smd)


def _moments(side: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    weight, total, squares = (
        (pl.col(name) / pl.col("size")).filter(side).sum() for name in ("n", "total", "squares")
    )
    mean = total / weight
    return mean, (squares / weight - mean**2).clip(lower_bound=0)
