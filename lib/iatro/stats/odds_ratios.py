"""The `odds_ratios` table: conditional logit on month 0's smoothed dose."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse, stats

from iatro.design.dose_caps import DOSE, capped, dose_caps
from iatro.design.tensors import SUBJECT
from iatro.settings.design import ANY
from iatro.settings.study import Study
from iatro.stats.conditional_logit import conditional_logit
from iatro.stats.firth import Coefficient
from iatro_schemas.results import ODDS_RATIOS

HOSPITAL_DAYS = ("days_1_30", "days_31_90", "days_91_180")
TOP_FEATURES = 10

_LARGEST_LOG = 700  # beyond it, exp is infinite or zero
_RATIOS = {"odds_ratio": "log_odds_ratio", "ci_low": "low", "ci_high": "high"}


class Exposure:
    """The matched sets with their subjects' capped doses. A drug has one cap and one unit in all fits."""

    def __init__(self, sets: pl.LazyFrame, doses: pl.LazyFrame, hospital: pl.LazyFrame, study: Study) -> None:
        self.study = study
        self.sets = (
            sets.select("outcome", "set_id", *SUBJECT, "is_case", "events")
            .join(hospital.select(*SUBJECT, *HOSPITAL_DAYS), on=SUBJECT, how="left", validate="m:1")
            .with_columns(pl.col(HOSPITAL_DAYS).fill_null(0))
            .sort("set_id", "person_id")
            .collect()
        )
        latest = doses.filter(pl.col("months_before") == 0).select(*SUBJECT, "atc", DOSE).collect()
        caps = dose_caps(latest, study.odds_ratios.dose_cap_quantile)
        listed = pl.Series([study.drug_unit(atc) for atc in caps["atc"]], dtype=pl.Float64)
        self.drugs = caps.select("atc", cap_mg_day="cap", unit_mg_day=listed.fill_null(caps["median"]))
        # Two routes to one dose can differ in the last digit, which must not make a set discordant.
        self.doses = capped(latest, caps).select(*SUBJECT, "atc", DOSE.round_sig_figs(10))

    def all_drugs(self) -> pl.DataFrame:
        """Every drug jointly, on each outcome's own sets."""
        covariates = HOSPITAL_DAYS if self.study.odds_ratios.adjust_for_hospital_days else ()
        fits = [
            self._fit(outcome, self.sets.filter(outcome=outcome), self.drugs, covariates)
            for outcome in (*self.study.outcome_names, ANY)
        ]
        return _table("all", fits)

    def top_drugs(self, shap_features: pl.DataFrame) -> pl.DataFrame:
        """The paper's: drugs among the ten strongest features, on pooled sets whose case had the outcome."""
        pooled, fits = self.sets.filter(outcome=ANY), []
        for outcome in self.study.outcome_names:
            top = shap_features.filter(pl.col("rank") <= TOP_FEATURES, outcome=outcome, kind="drug")
            drugs = self.drugs.filter(pl.col("atc").is_in(top["feature"].to_list()))
            had_it = pl.col("is_case") & pl.col("events").list.contains(outcome)
            fits.append(self._fit(outcome, pooled.filter(had_it.any().over("set_id")), drugs, ()))
        return _table("top10", fits)

    def _fit(
        self, outcome: str, sets: pl.DataFrame, drugs: pl.DataFrame, covariates: Sequence[str]
    ) -> pl.DataFrame | None:
        if sets.is_empty() or drugs.is_empty():
            return None
        rows = sets.select(SUBJECT).with_row_index("row")
        cells = self.doses.join(rows, on=SUBJECT).join(drugs.with_row_index("term"), on="atc")
        row, term = cells["row"].to_numpy(), cells["term"].to_numpy()
        doses = sparse.csr_array((cells["smoothed_mg_day"].to_numpy(), (row, term)), (len(sets), len(drugs)))
        others = [sparse.csr_array(sets.select(name).to_numpy()) for name in covariates]
        is_case = sets["is_case"].to_numpy()
        fit = conditional_logit(
            sparse.hstack([doses, *others], format="csr"),
            is_case,
            sets["set_id"].rle_id().to_numpy(),
            [self.study.odds_ratios.min_discordant_sets] * len(drugs) + [1] * len(covariates),
        )
        own = slice(len(drugs))
        return drugs.hstack(
            pl.DataFrame(fit.coefficients[own], Coefficient._fields, orient="row")
        ).with_columns(
            outcome=pl.lit(outcome),
            status=pl.Series(fit.status[own]),
            sets=int(is_case.sum()),
            discordant_sets=fit.discordant_sets[own],
            exposed_cases=np.bincount(term[is_case[row]], minlength=len(drugs)),
            exposed_controls=np.bincount(term[~is_case[row]], minlength=len(drugs)),
        )


def _table(model: str, fits: Sequence[pl.DataFrame | None]) -> pl.DataFrame:
    if not (made := [fit for fit in fits if fit is not None]):
        return ODDS_RATIOS.empty()
    per_unit = pl.col("estimate", "standard_error", "low", "high") * pl.col("unit_mg_day")
    overflows = pl.max_horizontal(pl.col("low", "high").abs()).fill_null(0) > _LARGEST_LOG
    table = (
        pl.concat(made)
        .fill_nan(None)
        .with_columns(per_unit)
        .rename({"estimate": "log_odds_ratio"})
        .with_columns(
            **{name: pl.when(~overflows).then(pl.col(log).exp()) for name, log in _RATIOS.items()},
            status=pl.when(overflows).then(pl.lit("overflow")).otherwise("status"),
            model=pl.lit(model),
        )
    )
    return ODDS_RATIOS.conform(table.with_columns(q_value=_q_values(table["p_value"])))


def _q_values(p_values: pl.Series) -> pl.Series:
    """Benjamini-Hochberg, over the terms that were tested."""
    tested = p_values.is_not_null().arg_true()
    return p_values.clone().scatter(tested, stats.false_discovery_control(p_values.drop_nulls().to_numpy()))


def notes_on(odds_ratios: pl.DataFrame, study: Study) -> list[str]:
    """What the user should hear about the `all` model."""
    if odds_ratios.is_empty():
        return ["No odds ratios: there are no matched sets, or no subject had a dose in the last month."]
    estimated = set(odds_ratios.drop_nulls("odds_ratio")["outcome"])
    lacking = [name for name in study.outcome_names if name not in estimated]
    failed = odds_ratios.filter(pl.col("status").is_in(["collinear", "not_converged", "overflow"]))
    notes = [f"Too few matched sets for any odds ratio on: {', '.join(lacking)}."] if lacking else []
    if len(failed):
        notes.append(f"{len(failed)} odds ratios could not be estimated; `odds_ratios.status` says why.")
    return notes
