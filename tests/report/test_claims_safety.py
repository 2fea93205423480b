"""Small counts stay hidden, and users' text stays text."""

import csv
import re
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iatro.report.claims.counts import cases, flow
from iatro.report.claims.results import TABLES
from iatro_schemas.catalogue import TABLES as SCHEMAS
from report.made_up import CLOZAPINE, DIAZEPAM, LITHIUM, Report, attrition, balance, estimate, only, results

# Steps that lose nobody, a few people or many.
LOSSES = st.one_of(st.integers(0, 12), st.integers(0, 300))


def small(count):
    return 1 <= abs(count) <= 10


def numbers(report):
    """Every number in the page's text, the figures' texts and the CSV files."""
    drawn = [text for path in report.files.glob("*.svg") for text in report.drawn(path.stem)]
    files = [path.read_text(encoding="utf-8").replace(",", " ") for path in report.files.glob("*.csv")]
    found = re.findall(r"\d[\d,]*(?:\.\d+)?", " ".join([report.text, report.findings, *drawn, *files]))
    return {float(number.replace(",", "")) for number in found}


def test_the_report_reads_no_table_of_people():
    for name in TABLES:
        assert not {"person_id", "stay_id", "index_date", "raw"} & set(SCHEMAS[name].schema)


@given(st.lists(LOSSES, min_size=5, max_size=5), st.lists(LOSSES, min_size=4, max_size=4))
def test_no_subtraction_between_shown_counts_gives_a_small_one(losses, own):
    pooled = [sum(losses[step:]) for step in range(5)]
    steps = attrition(
        any=pooled,
        seizures=(*pooled[:3], own[0] + own[1], own[0]),
        thyroid_disorder=(*pooled[:3], own[2] + own[3], own[2]),
    )
    chart, table = flow(steps), cases(steps)
    assert not any(map(small, chart["left"].drop_nulls()))
    assert table.row(-1)[1:] == tuple(chart["persons"][-2:])
    for _, *counts in table.iter_rows():
        shown = [count for count in (0, *chart["persons"], *counts) if count is not None]
        assert not any(small(one - other) for one, other in combinations(shown, 2))
    assert all(shown in (None, true) for shown, true in zip(chart["persons"], pooled, strict=True))


def test_a_rare_events_cases_do_not_follow_from_the_pooled_total():
    steps = attrition(
        seizures=(9000, 8800, 8000, 1300, 1200),
        thyroid_disorder=(9000, 8800, 8000, 7, 6),
        any=(9000, 8800, 7500, 1100, 1000),
    )
    assert cases(steps).rows() == [
        ("seizures", None, None),
        ("thyroid_disorder", None, None),
        ("any", 1100, 1000),
    ]


def test_what_is_masked_is_in_no_table_figure_or_file(tmp_path):
    steps = attrition(
        any=(9000, 8993, 7500, 1004, 1000),
        seizures=(9000, 8993, 8000, 653, 650),
        thyroid_disorder=(9000, 8993, 8200, 500, 420),
    )
    estimates = [
        estimate("seizures", CLOZAPINE, 1.6, 0.01, sets=650, exposed_cases=644, exposed_controls=9),
        estimate("seizures", DIAZEPAM, 7.77, 0.01, discordant_sets=9),
    ]
    tables = {
        "attrition": steps,
        "odds_ratios": estimates,
        "balance": balance(sex=0.996, epilepsy=0.007, charlson=0.003, bipolar=0.383, schizophrenia=0.622),
    }
    report = Report(tmp_path, results(tables=tables))
    seen = numbers(report)
    assert {9000, 1000, 650, 1.6, 41.3} <= seen
    hidden = {
        "steps": {8993, 1004, 653},
        "exposed and discordant": {644, 177},
        "an odds ratio from nine sets": {7.77, 8.88},
        "shares": {0.996, 99.6, 996, 0.007, 0.003},
        "disorders that five people share": {383, 622, 0.383, 0.622},
        "the terms of a sensitivity": {93, 7 / 93},
        "a level's subjects": {393},
        "exact rows": {1234, 2056, 1996, 195},
    }
    assert {name: values & seen for name, values in hidden.items() if values & seen} == {}
    assert report.csv("findings").select("exposed_cases", "exposed_controls").rows() == [(None, None)]
    assert report.drawn("flowchart").count("masked") == 6
    assert "Epilepsy | masked | masked | –" in report.text


def test_weighted_controls_are_masked_too(tmp_path):
    made = results({"matching": {"ratio": 4}}, only(balance=balance(epilepsy=0.00025, sex=0.99975)))
    report = Report(tmp_path, made)
    assert "Female | masked | masked" in report.text
    assert "Epilepsy | masked | masked" in report.text
    assert "Bipolar | 480 (48.0%) | 48.0%" in report.text


def test_the_explanation_of_a_few_people_is_left_out(tmp_path):
    made = results()
    few = made["shap_summary"].with_columns(subjects=3)
    kept = {name: made[name] for name in ("shap_features", "shap_months", "shap_levels", "odds_ratios")}
    report = Report(tmp_path, results(tables=only(shap_summary=few, **kept)))
    assert not list(report.files.glob("importance*"))
    assert not report.csv("findings")["shap_rank"].count()


HOSTILE = {
    LITHIUM: "<script>x()</script>",
    CLOZAPINE: "=CMD('$\\x^$');--",
    DIAZEPAM: '../../"><img src=a>',
}


def test_labels_stay_text(tmp_path):
    name = "../<b>'; DROP TABLE x; {{7*7}}"
    settings = {"name": name, "substances": {atc: {"name": label} for atc, label in HOSTILE.items()}}
    reason = {"kind": "@kind", "state": "rejected", "reason": "<i>+1</i>", "rows": 30}
    made = results(settings, {"accounts": [reason]}, notes=["<u>note</u>"])
    report = Report(tmp_path / "deep" / "inside", made)
    assert not report.tags & {"script", "b", "i", "u"}
    assert "a" not in report.links
    for text in (name, "<u>note</u>", "<i>+1</i>", *HOSTILE.values()):
        assert text in report.text
    assert set(HOSTILE.values()) <= set(report.drawn("forest"))
    for path in report.files.glob("*.svg"):
        assert report.drawn(path.stem)
        assert not re.search("<script|<img", path.read_text(encoding="utf-8"))
    cells = [
        cell
        for path in report.files.glob("*.csv")
        for row in csv.reader(path.read_text(encoding="utf-8").splitlines())
        for cell in row
    ]
    assert f"'{HOSTILE[CLOZAPINE]}" in cells
    assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]
    assert {path.parent for path in tmp_path.rglob("*.*")} == {report.path.parent, report.files}


@pytest.mark.filterwarnings("ignore:Glyph", "error:constrained_layout")
def test_control_characters_and_long_or_foreign_labels_spoil_nothing(tmp_path):
    labels = {LITHIUM: "a\x1b[2J\x00\nb", CLOZAPINE: "W" * 500, DIAZEPAM: "ジアゼパム"}
    settings = {"substances": {atc: {"name": label} for atc, label in labels.items()}}
    report = Report(tmp_path, results(settings, only(odds_ratios=results()["odds_ratios"])))
    assert "- A [2J  b and thyroid disorder" in report.findings
    assert "ジアゼパム" in report.drawn("forest")
