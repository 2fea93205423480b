"""The odds ratios that may be shown, and which of them are findings."""

import polars as pl

from iatro.disclosure import LIMIT, MASK, mask_part
from iatro.report.claims.counts import matched_cases
from iatro.report.claims.results import Results
from iatro.report.claims.wording import drug
from iatro.settings.design import ANY
from iatro.stats.odds_ratios import IS_FINDING
from iatro_schemas.results import ODDS_RATIOS

IS_POOLED = pl.col("outcome") == ANY
_MEASURES = (
    "odds_ratio",
    "ci_low",
    "ci_high",
    "p_value",
    "q_value",
    "log_odds_ratio",
    "standard_error",
    "detectable_odds_ratio",
)


def masked(fits: pl.DataFrame) -> pl.DataFrame:
    """Rows of `odds_ratios` or `checks`, with no estimate from a few sets."""
    few = (pl.col("discordant_sets") <= LIMIT) & pl.col("odds_ratio").is_not_null()
    shown = ~few & pl.col("odds_ratio").is_not_null()
    return fits.with_columns(
        *(pl.when(shown).then(name).alias(name) for name in _MEASURES if name in fits),
        status=pl.when(few).then(pl.lit(MASK)).otherwise("status"),
    )


def estimates(results: Results, model: str = "all", table: pl.DataFrame | None = None) -> pl.DataFrame:
    """One model's rows, strongest evidence first. They hold no count, and no estimate from a few sets."""
    rows = (results["odds_ratios"] if table is None else table).filter(
        pl.col("outcome").is_in(results.outcomes), model=model
    )
    # An earlier report's table may lack columns that were added since.
    rows = pl.concat([ODDS_RATIOS.empty(), rows], how="diagonal")
    return (
        masked(rows)
        .select(
            "outcome",
            "atc",
            pl.Series("drug", [drug(results.study, atc) for atc in rows["atc"]], pl.String),
            "unit_mg_day",
            *_MEASURES,
            "status",
            "is_indication",
        )
        .sort("p_value", "outcome", "atc", nulls_last=True)
    )


def tested(results: Results) -> pl.DataFrame:
    """The pairs of a drug and a single outcome that have an odds ratio."""
    return estimates(results).filter(~IS_POOLED).drop_nulls("odds_ratio")


def findings(results: Results) -> pl.DataFrame:
    """The findings on single outcomes, with their exposed subjects and what the network made of the drug."""
    exposed = results["odds_ratios"].filter(model="all")
    ranks = results["shap_features"].filter(pl.col("outcome").is_in(explained(results)), kind="drug")
    found = (
        tested(results)
        .filter(IS_FINDING)
        .join(
            exposed.select("outcome", "atc", "sets", "exposed_cases", "exposed_controls"),
            on=("outcome", "atc"),
            maintain_order="left",
        )
        .join(
            ranks.select("outcome", "months_to_half", atc="feature", shap_rank="rank", direction="direction"),
            on=("outcome", "atc"),
            how="left",
            maintain_order="left",
        )
    )
    cases = matched_cases(results["attrition"])
    return found.with_columns(
        *(
            pl.Series(name, map(mask_part, found[name], found["sets"]), pl.Int64)
            for name in ("exposed_cases", "exposed_controls")
        ),
        cases=pl.Series([cases[outcome] for outcome in found["outcome"]], dtype=pl.Int64),
    ).drop("sets")


def explained(results: Results) -> list[str]:
    """The outcomes whose explanation averages over enough subjects to be no one's own."""
    return results["shap_summary"].filter(pl.col("subjects") > LIMIT)["outcome"].to_list()
