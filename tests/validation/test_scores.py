"""Each score, on a few rows whose answers are worked out by hand."""

import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iatro_synth.validation import networks
from iatro_synth.validation.ceiling import ceiling
from iatro_synth.validation.doses import dose_scores
from iatro_synth.validation.estimates import estimate_scores, false_findings, survivor_scores, with_truth
from iatro_synth.validation.plan import Analysis
from iatro_synth.validation.saved import COLUMNS
from iatro_synth.validation.summary import as_text, judge, summary_tables

KEYS = {"experiment": pl.String, "seed": pl.Int64}
WHICH = {"experiment": "world", "seed": 1, "analysis": "default", "training": 0}


def table(name, rows):
    return pl.DataFrame([WHICH | row for row in rows], KEYS | COLUMNS[name])


def effects(*rows, seeds=(1,)):
    """Each is (outcome, drug, odds ratio for 10 mg, timing)."""
    names = [*KEYS, "outcome", "atc", "odds_ratio", "timing", "unit_mg_day"]
    return pl.DataFrame([("world", seed, *row, 10.0) for seed in seeds for row in rows], names, orient="row")


def estimate(outcome, atc, ratio, low, high, q, **more):
    log = {"log_odds_ratio": math.log(ratio), "standard_error": math.log(high / low) / 3.92}
    fit = {"model": "all", "doses": "claims", "unit_mg_day": 10.0, "ci_low": low, "ci_high": high}
    return {"outcome": outcome, "atc": atc, "p_value": q / 2, "q_value": q} | log | fit | more


PLANTED = (("fall", "A", 2.0, "acute"), ("fall", "B", 2.0, "acute"), ("rash", "C", 4.0, "cumulative"))


def scored(*rows):
    return with_truth(table("odds_ratios", rows), effects(*PLANTED))


def test_bias_and_coverage_are_in_the_estimates_own_unit():
    [scores] = estimate_scores(
        scored(
            estimate("fall", "A", 4.0, 3.0, 5.0, 0.001, unit_mg_day=20.0),  # 2 for 10 mg is 4 for 20
            estimate("fall", "B", 4.0, 3.0, 5.0, 0.2),
            estimate("rash", "C", 2.0, 1.5, 3.0, 0.001),
        )
    ).to_dicts()
    # In units of log 2, the acute estimates add up to 2 + 2, and their truths to 2 + 1.
    assert (scores["acute_bias"], scores["cumulative_bias"]) == pytest.approx((1 / 3, -0.5))
    assert (scores["acute_coverage"], scores["cumulative_coverage"]) == (0.5, 0)
    assert (scores["planted_estimated"], scores["planted_found"]) == (3, 2)


def test_a_finding_is_false_unless_its_drug_causes_its_outcome():
    estimates = scored(
        estimate("fall", "A", 2.0, 1.5, 3.0, 0.01),
        estimate("any", "A", 1.2, 1.1, 1.3, 0.01),
        estimate("rash", "A", 0.5, 0.3, 0.8, 0.01),  # false
        estimate("any", "D", 1.2, 1.1, 1.3, 0.05),  # false
        estimate("fall", "D", 1.2, 0.9, 1.5, 0.6),
        {"outcome": "rash", "atc": "D", "model": "all", "doses": "claims", "status": "too_few_sets"},
    )
    [scores] = estimate_scores(estimates).to_dicts()
    assert (scores["false_findings"], scores["false_share"]) == (2, 2 / 4)
    assert (scores["false_harm_share"], scores["harmless_significant"]) == pytest.approx((1 / 3, 2 / 3))
    assert false_findings(estimates)["outcome", "atc"].rows() == [("any", "D"), ("rash", "A")]


def test_a_finding_survives_a_check_on_the_same_side_of_1():
    found = [estimate("fall", atc, 2.0, 1.5, 3.0, 0.01) for atc in "ABDEF"]
    intervals = {"A": (1.1, 3.0), "B": (0.9, 3.0), "D": (1.1, 3.0), "E": (0.3, 0.9)}
    checks = [estimate("fall", atc, 1.0, *ends, 0.9, analysis="other") for atc, ends in intervals.items()]
    [scores] = survivor_scores(scored(*found, *checks), {"default": "other", "other": None}).to_dicts()
    assert (scores["survivors_planted"], scores["survivors_false_share"]) == (1, 1 / 2)
    assert survivor_scores(scored(*found), {"default": "other"}).is_empty()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=5))
def test_the_false_discovery_rate_is_a_mean_over_populations_with_its_error(counts):
    rows, shares = [], [false / max(1, true + false) for true, false in counts]
    for seed, (true, false) in enumerate(counts):
        for (outcome, atc, *_), q in zip(PLANTED, [0.01] * true + [0.9] * 3, strict=False):
            rows.append(estimate(outcome, atc, 2.0, 1.5, 3.0, q, seed=seed))
        rows += [estimate("fall", atc, 2.0, 1.5, 3.0, 0.01, seed=seed) for atc in "XYZ"[:false]]
    saved = {name: table(name, rows if name == "odds_ratios" else []) for name in COLUMNS}
    saved["effects"] = effects(*PLANTED, seeds=range(len(counts)))
    summary = summary_tables(saved, {"default": Analysis(judged=True)})["summary"]
    [row] = summary.filter(measure="false_share").to_dicts()
    mean, count = sum(shares) / len(shares), len(shares)
    error = math.sqrt(sum((share - mean) ** 2 for share in shares) / (count - 1) / count)
    assert (row["mean"], row["error"], row["populations"]) == pytest.approx((mean, error, count), abs=1e-12)
    assert f"claims {row['mean']:6.3f} +- {row['error']:.3f} (goal 0.05: {row['verdict']})" in as_text(
        summary
    )


@pytest.mark.parametrize(
    ("analysis", "doses", "measure", "mean", "error", "verdict"),
    [
        ("default", "true", "acute_coverage", 0.92, 0.01, "met"),
        ("default", "true", "acute_coverage", 0.91, 0.01, "within error"),
        ("default", "true", "acute_coverage", 0.89, 0.01, "missed"),
        ("default", "true", "acute_coverage", 0.91, None, "missed"),
        ("default", "claims", "acute_coverage", 0.5, 0.01, None),
        ("default", "claims", "false_share", 0.04, 0.01, "met"),
        ("default", "claims", "false_share", 0.08, 0.01, "missed"),
        ("paper", "claims", "false_share", 0.08, 0.01, None),
    ],
)
def test_goals(analysis, doses, measure, mean, error, verdict):
    row = {"analysis": analysis, "model": "all", "doses": doses, "measure": measure, "mean": mean}
    means = pl.DataFrame([row]).with_columns(error=pl.lit(error, pl.Float64))
    assert judge(means, ["default"])["verdict"].item() == verdict


def feature(outcome, name, rank, months=1, training=0):
    return {"outcome": outcome, "feature": name, "rank": rank, "months_to_half": months, "training": training}


def test_only_well_powered_effects_are_held_to_the_top_ten():
    estimates = scored(
        estimate("fall", "A", 1.0, 0.8, 1.25, 0.9),  # precise enough, whatever it came out as
        estimate("fall", "B", 9.0, 4.0, 20.0, 0.001),  # a finding, but too wide to be counted on
        estimate("rash", "C", 4.0, 3.0, 5.0, 0.001),
    )
    features = [
        feature("fall", "A", 10, months=2),
        feature("rash", "C", 11, months=9),
        feature("rash", "B", 1),
    ]
    ranks = networks.planted_ranks(table("shap_features", features), effects(*PLANTED), estimates)
    [scores] = networks.rank_scores(ranks).to_dicts()
    assert (scores["well_powered"], scores["well_powered_in_top_ten"]) == (2, 1 / 2)
    assert scores["planted_in_top_ten"] == pytest.approx(1 / 3)
    assert (scores["acute_months_to_half"], scores["cumulative_months_to_half"]) == (2, 9)
    assert networks.timing_scores(ranks)["timings_told_apart"].item() == 1
    assert networks.timing_scores(ranks.with_columns(months_to_half=3))["timings_told_apart"].item() == 0.5


def test_stability_is_the_share_of_a_top_ten_that_another_training_keeps():
    orders = ["ABCDEFGHIJKLM", "KLMABCDEFGHIJ"]
    rows = [feature("fall", name, rank, training=n) for n in (0, 1) for rank, name in enumerate(orders[n], 1)]
    features = table("shap_features", rows)
    assert networks.stability_scores(features)["top_ten_kept"].item() == pytest.approx(0.7)
    assert networks.stability_scores(features.filter(training=0)).is_empty()


def test_months_are_summarised_by_the_outcomes_timing():
    shares = {"fall": [0.6, 0.1, 0.3], "rash": [0.4, 0.4, 0.2], "mixed": [1.0, 0.0, 0.0]}
    rows = [
        {"outcome": outcome, "months_before": month, "drug_importance": each[month]}
        for outcome, each in shares.items()
        for month in (2, 0, 1)
    ]
    planted = effects(*PLANTED, ("mixed", "A", 2.0, "acute"), ("mixed", "B", 2.0, "cumulative"))
    [scores] = networks.month_scores(networks.month_profiles(table("shap_months", rows), planted)).to_dicts()
    assert (scores["acute_largest_over_smallest"], scores["acute_oldest_month"]) == pytest.approx((6, 0.3))
    assert (scores["cumulative_largest_over_smallest"], scores["cumulative_oldest_month"]) == (2, 0.2)


def test_the_ceiling_ranks_the_models_own_subjects_by_their_true_risk():
    subjects = pl.DataFrame({"person_id": list("abcd"), "outcome": "fall", "model": "bigru", "index_date": 1})
    predictions = subjects.with_columns(has_event=pl.Series([True, True, False, False]))
    risks = subjects.rename({"index_date": "admitted"}).with_columns(risk=pl.Series([0.4, 0.2, 0.3, 0.1]))
    later = risks.with_columns(pl.col("admitted") + 1, risk=1 - pl.col("risk"))
    metrics = pl.DataFrame({"model": "bigru", "outcome": ["fall", "rash"], "auc": [0.6, None]})
    assert ceiling(metrics, predictions, pl.concat([later, risks])).rows() == [("true_risks", "fall", 3 / 4)]
    assert ceiling(metrics, predictions, risks.head(3)).is_empty()


def test_the_dose_given_back_is_a_mean_over_planted_drugs():
    totals = [("A", False, 90, 100), ("A", True, 10, 100), ("B", False, 7, 10), ("D", False, 1, 1000)]
    rows = [dict(zip(("atc", "recent_stay", "claims", "true"), each, strict=True)) for each in totals]
    [scores] = dose_scores(table("dose_totals", rows), effects(*PLANTED)).to_dicts()
    assert (scores["dose_rebuilt"], scores["dose_rebuilt_without_stay"]) == pytest.approx((0.6, 0.8))
