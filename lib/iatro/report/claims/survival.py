"""Each finding beside its checks: other fits of the study's sets, and the studies that check it."""

from collections.abc import Iterator

import polars as pl

from iatro.report.claims.estimates import masked, tested
from iatro.report.claims.results import Related, Results
from iatro.report.claims.wording import capital, printable, spaced
from iatro.settings.checks import NEGATIVE_CONTROLS
from iatro.settings.design import ANY
from iatro.settings.study import Study
from iatro.stats.odds_ratios import IS_FINDING
from iatro.stats.verdicts import FAILED, INCONCLUSIVE, NOT_TESTED, SURVIVED, in_unit, verdict

PAIR = ("outcome", "atc")
INTERVAL = ("unit_mg_day", "odds_ratio", "ci_low", "ci_high")
FITS = ("crude", "any_use", "general_ward", "psychiatric_ward")
_EMPTY = {
    **dict.fromkeys((*PAIR, "drug", "check", "kind"), pl.String),
    **dict.fromkeys(("main_odds_ratio", *INTERVAL), pl.Float64),
}


def survival(results: Results) -> pl.DataFrame:
    """One row for each finding and each check that bears on it, with a `verdict`."""
    found = tested(results).filter(IS_FINDING)
    found = found.select(*PAIR, "drug", main_odds_ratio="odds_ratio", main_unit="unit_mg_day")
    parts = [pl.DataFrame(schema=_EMPTY), *(rows.select(*_EMPTY) for rows in _checks(results, found))]
    judged = pl.concat(parts).with_columns(verdict=verdict(pl.col("kind") == NEGATIVE_CONTROLS))
    return found.select(PAIR).join(judged, on=PAIR, maintain_order="left_right")


def _checks(results: Results, found: pl.DataFrame) -> Iterator[pl.DataFrame]:
    for fit in FITS:
        rows = masked(results["checks"].filter(fit=fit)).select(*PAIR, *INTERVAL)
        yield found.join(rows, on=PAIR).with_columns(check=pl.lit(spaced(fit)), kind=pl.lit("fit"))
    for other in results.current_checks:
        rows = masked(other.odds_ratios.filter(model="all")).select(*PAIR, *INTERVAL)
        if other.kind == NEGATIVE_CONTROLS:
            joined = found.join(rows.filter(outcome=ANY).drop("outcome"), on="atc", how="left")
        else:
            varied = [
                name for name in results.study.outcome_names if bears_on(other.study, results.as_given, name)
            ]
            joined = found.filter(pl.col("outcome").is_in(varied)).join(rows, on=PAIR, how="left")
        yield joined.with_columns(
            *in_unit(pl.col("main_unit")), check=pl.lit(label(other, results)), kind=pl.lit(other.kind)
        )


def bears_on(check: Study, main: Study, outcome: str) -> bool:
    """A study that repeats an outcome's analysis unchanged would pass for a check that it survived."""
    return any(
        key == f"outcomes.{outcome}" or not key.startswith("outcomes.") for key in check.differences(main)
    )


def label(other: Related, results: Results) -> str:
    """Its name, less the checked study's own unless another check has what is left."""
    short = other.study.name.removeprefix(f"{results.study.name}-")
    taken = {*map(spaced, FITS), *(each.study.name for each in results.checks)}
    return printable(other.study.name if short in taken else short)


def in_words(judged: pl.DataFrame) -> str:
    """Such as "Failed: lagged. Survived: crude, any use.", from one finding's rows."""
    names = {
        each: judged.filter(verdict=each)["check"] for each in (FAILED, SURVIVED, INCONCLUSIVE, NOT_TESTED)
    }
    return " ".join(f"{capital(each)}: {', '.join(checks)}." for each, checks in names.items() if len(checks))
