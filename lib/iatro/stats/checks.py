"""The `checks` table: the same sets fitted in the other ways that a reviewer asks for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from iatro.stats.conditional_logit import conditional_logit
from iatro.stats.firth import Coefficient
from iatro.stats.terms import Terms, per_unit
from iatro_schemas.results import CHECKS


def checks(terms: Terms, odds_ratios: pl.DataFrame) -> pl.DataFrame:
    """For each of the outcome's drugs that has an odds ratio."""
    tested = odds_ratios.filter(outcome=terms.outcome).drop_nulls("odds_ratio").select("atc")
    if tested.is_empty():
        return CHECKS.empty()
    fits = {"crude": _crude(terms, tested), "any_use": _any_use(terms), **dict(_by_ward(terms))}
    return pl.concat(
        CHECKS.conform(per_unit(rows.join(tested, on="atc", how="semi")).with_columns(fit=pl.lit(name)))
        for name, rows in fits.items()
    )


def _crude(terms: Terms, tested: pl.DataFrame) -> pl.DataFrame:
    """Each drug alone, adjusted for nothing beyond the matching."""
    drugs = terms.drugs.with_row_index("term").join(tested, on="atc", how="semi")
    is_case, sets = terms.subjects["is_case"].to_numpy(), terms.subjects["set_id"].rle_id().to_numpy()
    fits = []
    for dose in map(terms.dose, drugs["term"]):
        # Most sets hold no user, and say nothing about the drug.
        used = np.bincount(sets, dose)[sets] > 0
        fits.append(
            conditional_logit(
                dose[used, None], is_case[used], sets[used], reduce_bias=terms.settings.reduce_bias
            )
        )
    coefficients = pl.DataFrame([fit.coefficients[0] for fit in fits], Coefficient._fields, orient="row")
    return drugs.hstack(coefficients).with_columns(
        outcome=pl.lit(terms.outcome),
        status=pl.Series(fit.status[0] for fit in fits),
        sets=int(is_case.sum()),
        discordant_sets=np.concatenate([fit.discordant_sets for fit in fits]),
    )


def _any_use(terms: Terms) -> pl.DataFrame:
    drugs = terms.drugs.with_columns(unit_mg_day=pl.lit(None, pl.Float64))
    return replace(terms, drugs=drugs, doses=(terms.doses > 0).astype(np.float64)).estimates()


def _by_ward(terms: Terms) -> Iterator[tuple[str, pl.DataFrame]]:
    """By the case's ward, which its controls need not share. With one ward, this would be the main fit."""
    wards = terms.subjects.select(pl.when("is_case").then("ward").max().over("set_id")).to_series()
    if wards.n_unique() > 1:
        for ward in wards.unique().sort():
            yield f"{ward}_ward", terms.of_subjects((wards == ward).to_numpy()).estimates()
