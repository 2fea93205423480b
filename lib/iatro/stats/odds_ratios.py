"""The `odds_ratios` table: conditional logit on month 0's smoothed dose."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy import sparse, special, stats

from iatro.design.dose_caps import DOSE, capped, dose_caps
from iatro.design.tensors import SUBJECT
from iatro.settings.design import ANY
from iatro.settings.study import Study
from iatro.stats.firth import Z
from iatro.stats.metrics import Floats
from iatro.stats.terms import Terms, covariate_terms, per_unit
from iatro_schemas.design import COVARIATES
from iatro_schemas.results import ODDS_RATIOS

HOSPITAL_DAYS = ("days_1_30", "days_31_90", "days_91_180")
TOP_FEATURES = 10
POWER = 0.8
FALSE_DISCOVERY_RATE = 0.05
IS_FINDING = (pl.col("q_value") <= FALSE_DISCOVERY_RATE).fill_null(False)


class Exposure:
    """The matched sets with their subjects' capped doses. A drug has one cap and one unit in all fits."""

    def __init__(
        self,
        sets: pl.LazyFrame,
        doses: pl.LazyFrame,
        hospital: pl.LazyFrame,
        study: Study,
        covariates: pl.LazyFrame | None = None,
    ) -> None:
        self.study = study
        self.covariates = COVARIATES.empty() if covariates is None else covariates.collect()
        self.sets = (
            sets.select("outcome", "set_id", *SUBJECT, "is_case", "events", "ward")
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

    def adjusted(self) -> Iterator[Terms]:
        """The `all` model of each outcome that has sets."""
        days = HOSPITAL_DAYS if self.study.odds_ratios.adjust_for_hospital_days else ()
        for outcome in (*self.study.outcome_names, ANY):
            if len(sets := self.sets.filter(outcome=outcome)) and len(self.drugs):
                own = covariate_terms(sets, self.covariates, list(self.study.covariates))
                yield self._terms(
                    outcome, sets, self.drugs, [*(sets[name].to_numpy() for name in days), *own]
                )

    def all_drugs(self) -> pl.DataFrame:
        """Every drug jointly, on each outcome's own sets."""
        return self._table("all", [terms.estimates() for terms in self.adjusted()])

    def top_drugs(self, shap_features: pl.DataFrame) -> pl.DataFrame:
        """The paper's: drugs among the ten strongest features, on pooled sets whose case had the outcome."""
        pooled, fits = self.sets.filter(outcome=ANY), []
        for outcome in self.study.outcome_names:
            top = shap_features.filter(pl.col("rank") <= TOP_FEATURES, outcome=outcome, kind="drug")
            drugs = self.drugs.filter(pl.col("atc").is_in(top["feature"].to_list()))
            had_it = pl.col("is_case") & pl.col("events").list.contains(outcome)
            if len(sets := pooled.filter(had_it.any().over("set_id"))) and len(drugs):
                fits.append(self._terms(outcome, sets, drugs, ()).estimates())
        return self._table("top10", fits)

    def _terms(
        self, outcome: str, sets: pl.DataFrame, drugs: pl.DataFrame, others: Sequence[Floats]
    ) -> Terms:
        rows = sets.select(SUBJECT).with_row_index("row")
        cells = self.doses.join(rows, on=SUBJECT).join(drugs.with_row_index("term"), on="atc")
        where = cells["row"].to_numpy(), cells["term"].to_numpy()
        doses = sparse.csr_array((cells["smoothed_mg_day"].to_numpy(), where), (len(sets), len(drugs)))
        adjusters = np.column_stack([np.empty((len(sets), 0)), *others])
        return Terms(outcome, sets, drugs, doses, adjusters, self.study.odds_ratios)

    def _table(self, model: str, fits: Sequence[pl.DataFrame]) -> pl.DataFrame:
        if not fits:
            return ODDS_RATIOS.empty()
        table = per_unit(pl.concat(fits))
        detectable = (pl.col("standard_error") * (Z + float(special.ndtri(POWER)))).exp()
        return ODDS_RATIOS.conform(
            table.with_columns(
                model=pl.lit(model),
                q_value=_q_values(table["p_value"]),
                detectable_odds_ratio=pl.when(detectable.is_finite(), status="ok").then(detectable),
                is_indication=pl.Series(map(self.study.is_given_for, table["atc"], table["outcome"])),
            )
        )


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
