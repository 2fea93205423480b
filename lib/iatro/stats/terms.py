"""The terms of one conditional logit, and its drugs' estimates as rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from iatro.design.tensors import SUBJECT
from iatro.settings.models import OddsRatios
from iatro.stats.conditional_logit import Fit, conditional_logit
from iatro.stats.firth import Coefficient
from iatro.stats.metrics import Flags, Floats
from iatro.stats.set_likelihood import Matrix

_LARGEST_LOG = 700  # beyond it, exp is infinite or zero
_RATIOS = {"odds_ratio": "log_odds_ratio", "ci_low": "low", "ci_high": "high"}


@dataclass(frozen=True)
class Terms:
    outcome: str
    subjects: pl.DataFrame  # rows of `matched_sets`, set by set
    drugs: pl.DataFrame  # `atc` and `unit_mg_day` of each column of the doses
    doses: Matrix  # sparse (subjects, drugs)
    adjusters: Floats  # (subjects, other terms)
    settings: OddsRatios

    def of_subjects(self, kept: Flags) -> Self:
        """`kept` takes or leaves whole sets."""
        subjects = self.subjects.filter(kept)
        return replace(self, subjects=subjects, doses=self.doses[kept], adjusters=self.adjusters[kept])

    def dose(self, drug: int) -> Floats:
        return np.asarray(self.doses[:, [drug]].toarray().ravel())

    def fit(self, profiled: bool = True) -> Fit:
        """The drugs come first. Without `profiled`, a separated drug has its status and no estimate."""
        is_drug = np.arange(len(self.drugs) + self.adjusters.shape[1]) < len(self.drugs)
        return conditional_logit(
            sparse.hstack([self.doses, sparse.csr_array(self.adjusters)], format="csr"),
            self.subjects["is_case"].to_numpy(),
            self.subjects["set_id"].rle_id().to_numpy(),
            min_discordant=np.where(is_drug, self.settings.min_discordant_sets, 1),
            reduce_bias=self.settings.reduce_bias,
            profiled=is_drug & profiled,
        )

    def estimates(self) -> pl.DataFrame:
        """One row a drug, for each mg a day."""
        fit, own = self.fit(), slice(len(self.drugs))
        is_case, exposed = self.subjects["is_case"].to_numpy(), (self.doses > 0).T.astype(np.int64)
        return self.drugs.hstack(
            pl.DataFrame(fit.coefficients[own], Coefficient._fields, orient="row")
        ).with_columns(
            outcome=pl.lit(self.outcome),
            status=pl.Series(fit.status[own]),
            sets=int(is_case.sum()),
            discordant_sets=fit.discordant_sets[own],
            exposed_cases=exposed @ is_case,
            exposed_controls=exposed @ ~is_case,
        )


def per_unit(estimates: pl.DataFrame) -> pl.DataFrame:
    """Odds ratios for `unit_mg_day`; where that is empty, for the term as it is."""
    scaled = pl.col("estimate", "standard_error", "low", "high") * pl.col("unit_mg_day").fill_null(1)
    overflows = pl.max_horizontal(pl.col("low", "high").abs()).fill_null(0) > _LARGEST_LOG
    return (
        estimates.fill_nan(None)
        .with_columns(scaled)
        .rename({"estimate": "log_odds_ratio"})
        .with_columns(
            **{name: pl.when(~overflows).then(pl.col(log).exp()) for name, log in _RATIOS.items()},
            status=pl.when(overflows).then(pl.lit("overflow")).otherwise("status"),
        )
    )


def covariate_terms(subjects: pl.DataFrame, covariates: pl.DataFrame, names: Sequence[str]) -> list[Floats]:
    """Each covariate's values and, if some subjects have none, a flag for them.

    Beside that flag, the number that stands in for a missing value changes no drug's estimate.
    """
    terms = []
    for name in names:
        given = covariates.filter(name=name)
        values = subjects.select(SUBJECT).join(given, on=SUBJECT, validate="m:1", maintain_order="left")[
            "value"
        ]
        if len(values) != len(subjects):
            raise ValueError(f"covariates lacks rows for {name}")
        terms.append(values.fill_null(values.median() or 0.0).to_numpy())
        if values.has_nulls():
            terms.append(values.is_null().cast(pl.Float64).to_numpy())
    return terms
