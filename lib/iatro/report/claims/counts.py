"""Counts as the report may show them. Sections share these, so that none undoes another's mask."""

from collections.abc import Iterable

import polars as pl

from iatro.disclosure import LIMIT, is_small, mask_parts, mask_steps
from iatro.settings.design import ANY


def mask_near(count: int | None, shown: Iterable[int | None]) -> int | None:
    """A count from which any of those shown can be subtracted."""
    others = (0, *(other for other in shown if other is not None))
    return None if count is None or any(is_small(abs(count - other)) for other in others) else count


def flow(attrition: pl.DataFrame) -> pl.DataFrame:
    """The steps to the pooled cases, with the people who remain and those who leave at each."""
    steps = attrition.filter(outcome=ANY).sort("position")
    persons = pl.Series(mask_steps(steps["persons"].to_list()), dtype=pl.Int64)
    return steps.select("step", persons=persons, left=persons.shift() - persons)


def cases(attrition: pl.DataFrame) -> pl.DataFrame:
    """For each outcome, the people `admitted` with it and those `matched`: the last two of its steps."""
    persons = pl.col("persons").sort_by("position")
    ends = attrition.group_by("outcome", maintain_order=True).agg(
        admitted=persons.get(-2), matched=persons.last()
    )
    own, pooled = ends.filter(pl.col("outcome") != ANY), flow(attrition)["persons"].to_list()
    # The outcomes' cases add up to about the pooled ones, so they are masked as the parts of a total.
    parts = (mask_parts(own[column].to_list()) for column in ("admitted", "matched"))
    rows = []
    for outcome, admitted, matched in zip(own["outcome"], *parts, strict=True):
        shown = mask_near(matched, pooled)
        rows.append((outcome, mask_near(admitted, [*pooled, shown]), shown))
    return pl.DataFrame([*rows, (ANY, *pooled[-2:])], schema=ends.schema, orient="row")


def matched_cases(attrition: pl.DataFrame) -> dict[str, int | None]:
    return dict(cases(attrition).select("outcome", "matched").iter_rows())


def rounded_up(count: pl.Expr) -> pl.Expr:
    return (count + LIMIT - 1) // LIMIT * LIMIT


def coarse(count: pl.Expr) -> pl.Expr:
    """Rows of claims add up in too many ways to mask each total, so all of them are rounded up to tens."""
    return pl.when(~count.is_between(1, LIMIT)).then(rounded_up(count))
