import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.stats.multitest import multipletests

from iatro.design.dose_caps import dose_caps
from iatro_jobs.stages import estimate, explain
from iatro_schemas.results import SHAP_FEATURES
from models.matched import LOG_ODDS_PER_MG, MemoryLake, atc, matched_tables, study_with

OUTCOMES = ["pneumonia", "seizures"]
SUBJECT = ["person_id", "index_date"]
DAYS = ["days_1_30", "days_31_90", "days_91_180"]
AS_PEERS_FIT = {"dose_cap_quantile": 1, "reduce_bias": False}
UNCAPPED = {"odds_ratios": AS_PEERS_FIT}


def estimated(tables, **sections):
    lake = MemoryLake(tables, None)
    estimate.run(lake, study_with(**sections))
    return lake


def row_of(lake, outcome, drug, model="all"):
    return lake.tables["odds_ratios"].filter(outcome=outcome, atc=atc(drug), model=model).row(0, named=True)


def by_statsmodels(tables, sets, terms):
    latest = tables["exposure_windows"].filter(months_before=0)
    wide = latest.pivot("atc", index=SUBJECT, values="smoothed_mg_day")
    frame = sets.join(wide, on=SUBJECT, how="left").join(tables["hospital_windows"], on=SUBJECT)
    model = ConditionalLogit(
        frame["is_case"].cast(int).to_numpy(),
        frame[terms].fill_null(0).to_numpy().astype(float),
        groups=frame["set_id"].to_numpy(),
    )
    return model.fit(method="newton", disp=False)


@pytest.fixture(scope="module")
def tables():
    return matched_tables(3000, OUTCOMES, drugs=4, months=2)


@pytest.fixture(scope="module")
def small():
    return matched_tables(300, OUTCOMES, drugs=3, months=2, size=3)


def test_planted_effects_are_found_on_their_own_outcome_alone(tables):
    rows = estimated(tables).tables["odds_ratios"].filter(pl.col("outcome") != "any")
    assert len(rows) == 8
    for row in rows.iter_rows(named=True):
        truth = LOG_ODDS_PER_MG * row["unit_mg_day"] * (row["atc"] == atc(OUTCOMES.index(row["outcome"])))
        assert abs(row["log_odds_ratio"] - truth) < 3.5 * row["standard_error"]
        assert row["q_value"] < 1e-6 or not truth


@pytest.mark.parametrize("adjusted", [True, False])
def test_the_all_model_equals_statsmodels_on_the_outcomes_own_sets(small, adjusted):
    lake = estimated(
        small,
        odds_ratios=AS_PEERS_FIT | {"adjust_for_hospital_days": adjusted},
        substances={atc(1): {"unit_mg_day": 10}},
    )
    sets = small["matched_sets"].filter(outcome="seizures")
    peer = by_statsmodels(small, sets, [atc(0), atc(1), atc(2), *DAYS * adjusted])
    row = row_of(lake, "seizures", 1)
    expected = [*np.exp(10 * np.array([peer.params[1], *peer.conf_int()[1]])), peer.pvalues[1]]
    assert [row[name] for name in ("odds_ratio", "ci_low", "ci_high", "p_value")] == pytest.approx(
        expected, abs=1e-6
    )
    users = small["exposure_windows"].filter(months_before=0, atc=atc(1))
    exposed = sets.join(users, on=SUBJECT)["is_case"]
    assert (row["exposed_cases"], row["exposed_controls"]) == (exposed.sum(), (~exposed).sum())
    assert (row["sets"], row["unit_mg_day"]) == (len(sets) // 3, 10)


def test_a_drug_with_no_listed_unit_takes_its_users_median(small):
    doses = small["exposure_windows"].filter(months_before=0, atc=atc(0))["smoothed_mg_day"]
    assert row_of(estimated(small), "pneumonia", 0)["unit_mg_day"] == pytest.approx(np.median(doses))


def test_q_values_equal_statsmodels_over_all_tested_drugs_and_outcomes(small):
    rows = estimated(small, odds_ratios={"min_discordant_sets": 85}).tables["odds_ratios"]
    tested = rows.drop_nulls("p_value")
    assert tested["outcome"].n_unique() > 1 and len(tested) < len(rows)
    assert rows["q_value"].null_count() == len(rows) - len(tested)
    np.testing.assert_allclose(tested["q_value"], multipletests(tested["p_value"], method="fdr_bh")[1])


def test_the_cap_keeps_wild_doses_from_hiding_an_effect(tables):
    """Half a percent of the doses are recorded as 40,000 mg, in cases and controls alike."""
    latest = tables["exposure_windows"].filter(months_before=0, atc=atc(0))
    users = tables["matched_sets"].filter(outcome="pneumonia").join(latest, on=SUBJECT)
    wild = users.group_by("is_case", maintain_order=True).head(len(latest) // 400)
    wild = wild.select(*SUBJECT, smoothed_mg_day=40_000.0)
    spoilt = tables | {"exposure_windows": latest.update(wild, on=SUBJECT)}
    clean, capped, uncapped = (
        row_of(lake, "pneumonia", 0)["log_odds_ratio"]
        for lake in (estimated(tables), estimated(spoilt), estimated(spoilt, **UNCAPPED))
    )
    assert capped == pytest.approx(clean, rel=0.1)
    assert uncapped < clean / 2


def test_a_rare_drugs_cap_is_not_drawn_towards_its_one_wild_dose():
    doses = pl.DataFrame({"atc": "A", "smoothed_mg_day": [0.0, 10.0, 20.0, 30.0, 1e6]})
    assert dose_caps(doses, 0.99).row(0) == ("A", 30.0, 25.0, 22.5)


def test_row_order_changes_no_digit(small):
    shuffled = {name: frame.sample(fraction=1, shuffle=True, seed=1) for name, frame in small.items()}
    first, second = (estimated(each).tables["odds_ratios"] for each in (small, shuffled))
    assert_frame_equal(first, second, check_exact=True)


def test_a_separated_drug_stops_no_other_fit(small):
    cases = small["matched_sets"].filter("is_case", outcome="seizures").head(25)
    only_cases = cases.select(*SUBJECT, atc=pl.lit(atc(9)), months_before=0, smoothed_mg_day=5.0)
    windows = pl.concat([small["exposure_windows"], only_cases], how="vertical_relaxed")
    lake = estimated(small | {"exposure_windows": windows})
    assert row_of(lake, "seizures", 9)["status"] == "separated"
    assert 1 < row_of(lake, "seizures", 9)["ci_low"] < row_of(lake, "seizures", 9)["odds_ratio"]
    assert row_of(lake, "seizures", 1)["status"] == "ok"
    assert row_of(lake, "pneumonia", 9)["status"] == "not_estimable"


def test_a_unit_that_makes_the_odds_ratio_infinite_is_a_status(small):
    lake = estimated(small, substances={atc(0): {"unit_mg_day": 1e6}})
    row = row_of(lake, "pneumonia", 0)
    assert (row["status"], row["odds_ratio"], row["ci_high"]) == ("overflow", None, None)
    assert "could not be estimated" in lake.notes[-1]


@pytest.mark.parametrize(
    "emptied", [["exposure_windows"], ["matched_sets", "exposure_windows", "hospital_windows"]]
)
def test_nothing_to_estimate_gives_an_empty_table_and_a_reason(small, emptied):
    lake = estimated(small | {name: small[name].clear() for name in emptied})
    assert lake.tables["odds_ratios"].is_empty()
    assert lake.notes[0].startswith("No odds ratios")


def test_a_few_sets_give_statuses_and_no_figures():
    lake = estimated(matched_tables(4, OUTCOMES, drugs=4, months=2))
    rows = lake.tables["odds_ratios"]
    assert "too_few_sets" in set(rows["status"]) <= {"too_few_sets", "not_estimable"}
    assert rows["odds_ratio"].is_null().all() and rows["q_value"].is_null().all()
    assert "pneumonia" in lake.notes[0]


def test_top10_fits_the_strongest_drugs_on_the_pooled_sets_of_the_outcome(small):
    lake = estimated(small, **UNCAPPED)
    before = lake.tables["odds_ratios"]
    ranks = {
        "feature": ["age", atc(1), atc(2), atc(0)],
        "kind": ["static", *["drug"] * 3],
        "rank": [1, 2, 10, 11],
    }
    lake.tables["shap_features"] = pl.DataFrame(ranks).with_columns(outcome=pl.lit("seizures"))
    for _ in range(2):  # a second run replaces the first's rows
        explain.run(lake, study_with(**UNCAPPED))
    after = lake.tables["odds_ratios"]
    assert_frame_equal(after.filter(model="all"), before)
    assert after.filter(model="top10")["outcome", "atc"].rows() == [
        ("seizures", atc(1)),
        ("seizures", atc(2)),
    ]
    peer = by_statsmodels(small, small["matched_sets"].filter(outcome="seizures"), [atc(1), atc(2)])
    row = row_of(lake, "seizures", 1, "top10")
    assert row["log_odds_ratio"] / row["unit_mg_day"] == pytest.approx(peer.params[0], abs=1e-6)


def test_without_a_model_there_is_no_top10(small):
    lake = estimated(small)
    lake.tables["shap_features"] = SHAP_FEATURES.empty()
    explain.run(lake, study_with())
    assert set(lake.tables["odds_ratios"]["model"]) == {"all"}
    assert lake.notes[-1].startswith("No top10")
