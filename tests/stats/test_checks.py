"""The other fits that a reviewer asks for, each against statsmodels on a design built here."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.discrete.conditional_models import ConditionalLogit

from iatro.stats.verdicts import in_unit, verdict
from iatro_jobs.stages import estimate
from iatro_schemas.design import COVARIATES
from models.matched import MemoryLake, atc, matched_tables, study_with

SUBJECT = ["person_id", "index_date"]
DAYS = ["days_1_30", "days_31_90", "days_91_180"]
CAUSE, OTHER = atc(0), atc(1)
SETTINGS = {
    "odds_ratios": {"dose_cap_quantile": 1, "reduce_bias": False},
    "substances": {CAUSE: {"unit_mg_day": 10}},
}


def estimated(tables, **sections):
    lake = MemoryLake(tables, None)
    estimate.run(lake, study_with(**SETTINGS | sections))
    return lake.tables


def design(tables):
    doses = tables["exposure_windows"].pivot("atc", index=SUBJECT, values="smoothed_mg_day")
    sets = tables["matched_sets"].filter(outcome="seizures").join(tables["hospital_windows"], on=SUBJECT)
    return sets.join(doses, on=SUBJECT, how="left").with_columns(pl.col(CAUSE, OTHER).fill_null(0))


def peer(frame, *terms):
    model = ConditionalLogit(
        frame["is_case"].cast(int).to_numpy(),
        frame.select(*terms).to_numpy().astype(float),
        groups=frame["set_id"].to_numpy(),
    )
    return model.fit(method="newton", disp=False)


def assert_same(rows, fit, unit=10):
    ours = rows.filter(outcome="seizures", atc=CAUSE).select("odds_ratio", "ci_low", "ci_high").row(0)
    assert ours == pytest.approx(np.exp(unit * np.array([fit.params[0], *fit.conf_int()[0]])), rel=1e-6)


@pytest.fixture(scope="module")
def tables():
    made = matched_tables(500, ["seizures"], drugs=2, months=1)
    # Controls are in the other ward, so a split by each subject's own would break every set.
    in_psychiatry = pl.col("set_id").str.contains("[0-4]$") == pl.col("is_case")
    ward = pl.when(in_psychiatry).then(pl.lit("psychiatric")).otherwise(pl.lit("general"))
    return made | {"matched_sets": made["matched_sets"].with_columns(ward=ward)}


@pytest.fixture(scope="module")
def results(tables):
    return estimated(tables)


def test_the_crude_fit_has_the_drug_alone(tables, results):
    assert_same(results["checks"].filter(fit="crude"), peer(design(tables), CAUSE))


def test_any_use_ignores_the_dose(tables, results):
    fit = peer(design(tables), pl.col(CAUSE, OTHER) > 0, *DAYS)
    assert_same(results["checks"].filter(fit="any_use"), fit, unit=1)


def test_a_wards_fit_has_the_sets_whose_case_was_there(tables, results):
    sets = design(tables).filter(pl.col("set_id").str.contains("[0-4]$"))
    assert_same(results["checks"].filter(fit="psychiatric_ward"), peer(sets, CAUSE, OTHER, *DAYS))


def test_a_covariate_adjusts_and_its_missing_values_get_a_flag(tables):
    frame = design(tables)
    noise = np.random.default_rng(1).normal(size=len(frame))
    frame = frame.with_columns(value=pl.when(pl.lit(noise) > -1).then(pl.col(CAUSE) / 40 + noise + 25))
    covariates = COVARIATES.conform(frame.with_columns(name=pl.lit("weight")))
    results = estimated(tables | {"covariates": covariates}, covariates={"weight": {"codes": ["E66"]}})
    terms = pl.col("value").fill_null(0), pl.col("value").is_null().alias("missing")
    assert_same(results["odds_ratios"], peer(frame, CAUSE, OTHER, *DAYS, *terms))


def test_the_smallest_detectable_odds_ratio_has_a_power_of_80_percent(results):
    row = results["odds_ratios"].filter(outcome="seizures", atc=OTHER).row(0, named=True)
    power = stats.norm.sf(1.959964, loc=np.log(row["detectable_odds_ratio"]) / row["standard_error"])
    assert power == pytest.approx(0.8)


def harrell(dose, knots):
    """The restricted cubic spline as his textbook writes it."""
    *inner, before, last = knots

    def cube(knot):
        return np.maximum(dose - knot, 0) ** 3

    return np.column_stack(
        [dose]
        + [
            (cube(k) - (cube(before) * (last - k) - cube(last) * (before - k)) / (last - before)) / last**2
            for k in inner
        ]
    )


def test_the_spline_and_its_test_of_linearity(tables, results):
    frame = design(tables)
    dose = frame[CAUSE].to_numpy()
    knots = [0, *(float(f"{each:.2g}") for each in np.quantile(dose[dose > 0], [0.35, 0.65, 0.95]))]
    curved = peer(frame, *pl.DataFrame(harrell(dose, knots)), OTHER, *DAYS)
    curve = results["dose_response"].filter(outcome="seizures", atc=CAUSE)
    basis = harrell(curve["mg_day"].to_numpy(), knots)
    logs, variances = basis @ curved.params[:3], np.diag(basis @ curved.cov_params()[:3, :3] @ basis.T)
    assert curve["odds_ratio"].to_numpy() == pytest.approx(np.exp(logs), rel=1e-5)
    assert curve["ci_high"].to_numpy() == pytest.approx(np.exp(logs + 1.959964 * variances**0.5), rel=1e-4)
    gain = curved.llf - peer(frame, CAUSE, OTHER, *DAYS).llf
    assert curve["p_nonlinear"][0] == pytest.approx(stats.chi2.sf(2 * gain, 2), rel=1e-5)


def test_a_bent_response_is_told_from_a_straight_one():
    tables = matched_tables(3000, ["seizures"], drugs=2, months=1)
    # The log odds stay linear in the old dose, and so level off in this one.
    cubed = tables["exposure_windows"].with_columns(pl.col("smoothed_mg_day") ** 3 / 1600)
    straight, bent = (
        estimated(each)["dose_response"].filter(outcome="seizures", atc=CAUSE)["p_nonlinear"][0]
        for each in (tables, tables | {"exposure_windows": cubed})
    )
    assert bent < 0.001 < straight


@pytest.mark.parametrize(
    ("found", "low", "high", "unit", "is_negative_control", "expected"),
    [
        (2.0, 1.1, 1.5, 10, False, "survived"),
        (2.0, 0.9, 2.5, 10, False, "inconclusive"),
        (2.0, 0.9, 1.5, 10, False, "failed"),
        (2.0, 0.5, 0.9, 10, False, "failed"),
        (0.5, 0.3, 0.9, 10, False, "survived"),
        (0.5, 0.8, 1.2, 10, False, "failed"),
        (2.0, 0.9, 1.5, None, False, "inconclusive"),
        (2.0, None, None, 10, False, "not tested"),
        (2.0, 0.9, 1.5, 10, True, "survived"),
        (2.0, 0.9, 2.5, 10, True, "inconclusive"),
        (2.0, 1.1, 1.5, 10, True, "failed"),
        (2.0, 0.5, 0.9, 10, True, "failed"),
    ],
)
def test_verdicts(found, low, high, unit, is_negative_control, expected):
    row = {"main_odds_ratio": found, "ci_low": low, "ci_high": high, "unit_mg_day": unit}
    frame = pl.DataFrame([row], dict.fromkeys(row, pl.Float64))
    assert frame.select(verdict(pl.lit(is_negative_control))).item() == expected


def test_twice_the_unit_squares_the_odds_ratio():
    row = pl.DataFrame({"odds_ratio": [2.0], "ci_low": [1.5], "ci_high": [3.0], "unit_mg_day": [5.0]})
    assert row.select(in_unit(pl.lit(10.0))).row(0) == (4, 2.25, 9, 10)
