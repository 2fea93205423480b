"""Matched cases beside their controls, and beside the cases who found none, variable by variable."""

import polars as pl

from iatro.settings.design import DesignSettings
from iatro_schemas.design import BALANCE, UNMATCHED_BALANCE

_NOISE = 1e-12


def balance(matched_sets: pl.DataFrame, settings: DesignSettings) -> pl.DataFrame:
    """A set's controls together weigh as much as its case, so uneven sets do not pass for imbalance."""
    variables = _variables(settings)
    if settings.matching.controls == "cohort":
        del variables["ward"]
    members = matched_sets.with_columns(side="is_case", size=pl.len().over("set_id", "is_case"))
    return BALANCE.conform(_compare(members, variables).rename({"one": "cases", "other": "controls"}))


def unmatched_balance(
    matched_sets: pl.DataFrame, unmatched_cases: pl.DataFrame, settings: DesignSettings
) -> pl.DataFrame:
    """Shows whom the odds ratios do not speak for."""
    matched = matched_sets.filter("is_case").select(unmatched_cases.columns)
    sides = [matched.with_columns(side=True), unmatched_cases.with_columns(side=False)]
    cases = pl.concat(sides).with_columns(size=1)
    counts = cases.group_by("outcome").agg(
        matched_cases=pl.sum("side"), unmatched_cases=(~pl.col("side")).sum()
    )
    table = _compare(cases, _variables(settings)).rename({"one": "matched", "other": "unmatched"})
    return UNMATCHED_BALANCE.conform(table.join(counts, on="outcome", maintain_order="left"))


def _variables(settings: DesignSettings) -> dict[str, pl.Expr]:
    variables = {"age": pl.col("age"), "sex": pl.col("sex") == "F", "ward": pl.col("ward") == "psychiatric"}
    variables |= {name: pl.col("disorders").list.contains(name) for name in settings.disorder_names}
    variables["charlson"] = pl.col("charlson")
    for name in settings.comorbidity_names:
        label = f"{name}_recorded" if name in variables else name
        variables[label] = pl.col("comorbidities").list.contains(name)
    return variables


def _compare(members: pl.DataFrame, variables: dict[str, pl.Expr]) -> pl.DataFrame:
    """Means of `one` side and of the `other`, by outcome. A row weighs 1 / `size`."""
    # Whole numbers are added first, in sets of each size, so that the order of the rows changes no digit.
    value, groups = pl.col("value").cast(pl.Int64), ("outcome", "side", "size")
    sums = pl.concat(
        members.select(*groups, value=variable)
        .group_by(groups)
        .agg(variable=pl.lit(name), n=pl.len(), total=value.sum(), squares=(value * value).sum())
        .sort(groups)
        for name, variable in variables.items()
    )
    one, one_variance = _moments(pl.col("side"))
    other, other_variance = _moments(~pl.col("side"))
    spread = ((one_variance + other_variance) / 2).sqrt()
    smd = pl.when((one - other).abs() < _NOISE).then(0.0).when(spread > 0).then((one - other) / spread)
    table = sums.group_by("outcome", "variable", maintain_order=True).agg(one=one, other=other, smd=smd)
    return table.fill_nan(None).sort("outcome", maintain_order=True)


def _moments(side: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    weight, total, squares = (
        (pl.col(name) / pl.col("size")).filter(side).sum() for name in ("n", "total", "squares")
    )
    mean = total / weight
    return mean, (squares / weight - mean**2).clip(lower_bound=0)
