"""What the claims report says, given results written by hand."""

import pytest

from iatro.report.claims.methods import methods
from iatro.settings.section import CONF, load
from iatro.settings.study import Study
from report.made_up import (
    CLOZAPINE,
    ESTIMATES,
    LITHIUM,
    Report,
    attrition,
    estimate,
    only,
    results,
    study,
    table,
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    before = (
        estimate("seizures", CLOZAPINE, 2.0, 0.01, unit_mg_day=50),
        estimate("seizures", LITHIUM, 1.6, 0.02),
    )
    previous = {
        "odds_ratios": table("odds_ratios", before),
        "attrition": attrition(seizures=(9000, 8800, 8000, 700, 647), any=(9000, 8800, 7500, 1100, 950)),
    }
    made = results(simulated=True, previous=previous, deliveries=["in/2022-01"], notes=["A stage’s note."])
    return Report(tmp_path_factory.mktemp("report"), made)


def test_it_opens_with_the_findings_in_words(report):
    lines = [
        "Of the 4 drug-event pairs tested, 3 stand out at a false discovery rate of 5%.",
        "Lithium and thyroid disorder: 2.40 times the odds for each 400 mg a day (95% interval 1.92 to 3.00)",
        "Clozapine and seizures: 1.60 times the odds for each 100 mg a day (95% interval 1.28 to 2.00).",
        "Diazepam and seizures: 0.40 times the odds for each 100 mg a day (95% interval 0.32 to 0.50; by profile",
        "In 1 finding, a higher dose goes with lower odds.",
        "Lower odds need not mean protection",
        "Found only with all events pooled: quetiapine, 1.20 (0.96 to 1.50) for each 100 mg a day.",
        "mean AUC of 0.64 (0.60 to 0.68); seeing the doses adds 0.05 (0.02 to 0.08)",
    ]
    for text in (report.text, report.findings):
        places = [text.index(line) for line in lines]
        assert places == sorted(places)
    assert report.text.index(lines[0]) < report.text.index("Table 1.")
    assert "Lithium and seizures" not in report.findings, "neither q = 0.051 nor a top10 fit is a finding"


def test_the_findings_table_says_whether_shap_agrees(report):
    for row in (
        "disorder | lithium | 400 mg | 2.40 (1.92 to 3.00) | < 0.001 | 123 / 61 | yes, rank 1 | last 8",
        "Seizures | clozapine | 100 mg | 1.60 (1.28 to 2.00) | 0.012 | 123 / 61 | no, rank 14 | last 2",
        "Seizures | diazepam | 100 mg | 0.40 (0.32 to 0.50)* | 0.040 | 123 / 61 | opposite, rank 2 | last 3",
    ):
        assert row in report.text


def test_the_heatmap_prints_the_findings_alone(report):
    assert {"2.40", "1.60", "0.40", "lithium, 400 mg"} <= set(report.drawn("odds_ratios"))
    assert report.drawn("odds_ratios").count("1.20") == 1
    assert "too_few_sets" in report.csv("odds_ratios")["status"]


def test_people_are_counted_through_the_study(report):
    assert {"9,000", "200 left out", "8,800", "1,000"} <= set(report.drawn("flowchart"))
    assert "Seizures | 700 | 650 | 93%" in report.text
    assert "Female | 473 (47.3%) | 473 (47.3%) | 0.00" in report.text


def test_every_figure_has_its_svg_and_csv_and_every_link_a_file(report):
    figures = {path.stem for path in report.files.glob("*.svg")}
    assert figures == {
        *("forest", "flowchart", "odds_ratios", "top10_odds_ratios", "model_comparison", "training_curve"),
        *("importance_by_feature", "importance_by_level", "importance_by_month", "volumes"),
        *("checks", "dose_response"),
    }
    assert figures < {path.stem for path in report.files.glob("*.csv")}
    linked = {link for link in report.links if not link.startswith(("#", "data:"))}
    assert linked | {"report_files/findings.txt"} == {
        f"report_files/{f.name}" for f in report.files.iterdir()
    }


def test_the_additivity_gap_and_the_stages_notes_are_shown(report):
    assert "Seizures | 3 | 0.0042 | 7.0%" in report.text
    assert "A stage’s note." in report.text


def test_flaws_within_the_period_are_named_beside_the_findings(report):
    assert "can bias the results: Feb 2020 (dispensations)." in report.findings
    assert "may change: Dec 2021 (dispensations)." in report.findings
    assert "Late claims are still due for Dec 2021 to Jan 2022 (dispensations)." in report.text


def test_quality_counts_are_masked_or_rounded_up(report):
    assert report.csv("volumes")["rows"].to_list() == [1240, None, 810, 20]
    assert "ER_PHA_F | 2,060 | 50 | 0 | masked" in report.text
    assert "rejected | ER_PHA_F | date: not a date | masked" in report.text
    assert "lithium | 2,000 | 90.0% | 200 | 0 | masked | 0" in report.text


def test_a_hospital_fields_tables_and_years_share_a_row(tmp_path):
    rows = [{"kind": kind, "state": "loaded", "rows": 8} for kind in ("T_MCO20B", "T_MCO21B", "T_MCO21UM")]
    assert "T_MCO* | 30 | 0" in Report(tmp_path, results(tables=only(accounts=rows))).text


def test_it_says_what_changed(report):
    for words in (
        "Loaded since the previous report: in/2022-01.",
        "new | Thyroid disorder | lithium | not tested | 2.40 (1.92 to 3.00)",
        "no longer found | Seizures | lithium | 1.60 (1.28 to 2.00) | 1.20 (0.96 to 1.50) | 0.020 | 0.051",
        "still found | Seizures | clozapine | 2.00 (1.60 to 2.50) per 50 mg | 1.60 (1.28 to 2.00) per 100 mg",
        "Seizures | masked | 650",
        "Any event | 950 | 1,000",
        "Repeated looks inflate false findings.",
    ):
        assert words in report.text


def test_simulated_results_are_labelled_in_every_file(report):
    assert "Simulated data." in report.text
    for path in report.files.iterdir():
        assert "simulated" in path.read_text(encoding="utf-8").lower(), path.name


def test_real_results_are_not_labelled_and_give_the_same_bytes_twice(tmp_path):
    made = results(tables=only(odds_ratios=ESTIMATES))
    first, again = Report(tmp_path / "first", made), Report(tmp_path / "again", made)
    assert not any("simulated" in text.lower() for text in first.everything())
    assert first.html == again.html
    assert "first report" in first.text


@pytest.mark.parametrize(
    ("remaining", "why"),
    [
        ((0, 0, 0, 0, 0), 'nobody remains after the step "In the claims"'),
        ((900, 0, 0, 0, 0), 'nobody remains after the step "Not a twin"'),
        ((900, 800, 700, 0, 0), 'nobody remains after the step "Admitted with it"'),
        ((900, 800, 700, 4, 3), "too few matched sets"),
    ],
)
def test_an_empty_study_says_why(tmp_path, remaining, why):
    steps = attrition(seizures=remaining, thyroid_disorder=remaining, any=remaining)
    made = results(tables=only(attrition=steps, balance=()), notes=["No model: there are no pooled sets."])
    report = Report(tmp_path, made)
    for text in (report.text, report.findings):
        assert f"No drug could be tested: {why}" in text
        assert "No model: there are no pooled sets." in text


def test_with_no_finding_the_nearest_are_plotted_and_called_none(tmp_path):
    wild = estimate("seizures", LITHIUM, 1e5, 0.6, ci_low=1e-200, ci_high=1e210)
    report = Report(tmp_path, results(tables=only(odds_ratios=[wild])))
    assert "Of the 1 drug-event pair tested, none stands out" in report.findings
    assert "No drug could be tested for thyroid disorder." in report.findings
    assert "None of these is a finding." in report.text
    assert ">999 (<0.01 to >999)" in report.drawn("forest")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "one control from among members admitted in the same calendar month with no record"),
        (
            {"matching": {"ratio": 4, "controls": "never-case"}},
            "up to 4 controls from among members admitted",
        ),
        ({"matching": {"controls": "cohort", "exact": ["ward", "sex"]}}, "matched on sex and age, as known"),
        ({"matching": {"age_tolerance_years": 2}}, "Charlson index and age within 2 years"),
        ({"doses": {"lag_days": 30}}, "counted back from 30 days before the index date"),
        ({"window": {"months": 6}}, "at least 6 months after entry"),
        ({"cohort": {"routes": ["stay"], "stay_years": 1}}, "shown by a hospital stay within 1 year."),
        ({"cohort": {"no_stay_days": 180}}, "no hospital day in the 180 days before"),
        ({"odds_ratios": {"adjust_for_hospital_days": False}}, "at least 20 sets. Doses were capped"),
        ({"models": {"hidden_sizes": [12], "comparators": ["xgboost"]}}, "compared with XGBoost."),
    ],
)
def test_the_methods_follow_the_settings(settings, words):
    assert words in " ".join(methods(study(**settings)).values())
    assert not settings or words not in " ".join(methods(study()).values())


def test_the_methods_of_a_new_user_study():
    text = " ".join(methods(load(Study, CONF / "studies" / "bleeding.toml")).values())
    assert "at their first purchase under ATC B01AA, B01AE07, B01AF after 365 days with none." in text
    assert "vitamin K antagonists (as warfarin)" in text
