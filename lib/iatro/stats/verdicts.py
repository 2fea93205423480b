"""What a check says about a finding. A wide interval is no evidence either way, and is called so."""

import polars as pl

SURVIVED, INCONCLUSIVE, FAILED, NOT_TESTED = "survived", "inconclusive", "failed", "not tested"

_LOW, _HIGH, _FOUND = pl.col("ci_low"), pl.col("ci_high"), pl.col("main_odds_ratio")
_SAME_SIDE = pl.when(_FOUND > 1).then(_LOW > 1).otherwise(_HIGH < 1)
_OTHER_SIDE = pl.when(_FOUND > 1).then(_HIGH < 1).otherwise(_LOW > 1)
# Any use has no unit, so its size cannot be set beside that of a dose.
_RULES_OUT_FINDING = pl.col("unit_mg_day").is_not_null() & ~_FOUND.is_between(_LOW, _HIGH)


def verdict(is_negative_control: pl.Expr) -> pl.Expr:
    """From a check's interval and `main_odds_ratio`, in one unit. A negative control should show nothing."""
    shows_effect = _SAME_SIDE | _OTHER_SIDE
    survived = pl.when(is_negative_control).then(~shows_effect & _RULES_OUT_FINDING).otherwise(_SAME_SIDE)
    failed = pl.when(is_negative_control).then(shows_effect).otherwise(_OTHER_SIDE | _RULES_OUT_FINDING)
    return (
        pl.when(_LOW.is_null())
        .then(pl.lit(NOT_TESTED))
        .when(survived)
        .then(pl.lit(SURVIVED))
        .when(failed)
        .then(pl.lit(FAILED))
        .otherwise(pl.lit(INCONCLUSIVE))
    )


def in_unit(unit: pl.Expr) -> list[pl.Expr]:
    """A row's odds ratio and interval for another unit, since a users' median differs between studies."""
    power = unit / pl.col("unit_mg_day")
    return [pl.col("odds_ratio", "ci_low", "ci_high") ** power, unit.alias("unit_mg_day")]
