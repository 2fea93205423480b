"""What the report says of each finding's checks, and the page that compares studies."""

import polars as pl
import pytest

from iatro.errors import InputError
from iatro.report.claims.comparison import write_comparison
from iatro.report.claims.results import Related
from report.made_up import CLOZAPINE, DIAZEPAM, LITHIUM, Report, estimate, results, study, table


def check(name, rows, kind="sensitivity", stale=None, **settings):
    checking = study(name=name, check={"kind": kind, "of": "main", "varies": []}, **settings)
    return Related(checking, table("odds_ratios", rows), stale)


LAGGED = check(
    "main-lagged",
    [
        estimate("thyroid_disorder", LITHIUM, 1.5, 0.001, unit_mg_day=200),
        estimate("seizures", CLOZAPINE, 1, 1),
    ],
    doses={"lag_days": 30},
)
NEGATIVE = check(
    "main-negative",
    [estimate("any", LITHIUM, 1, 0.9, unit_mg_day=400), estimate("any", DIAZEPAM, 0.5, 0.001)],
    "negative-controls",
    outcomes={"ingrowing_nail": ["L600"]},
)
NARROW = check(
    "<b>narrow",
    [estimate("thyroid_disorder", LITHIUM, 2.4, 1e-9), estimate("seizures", CLOZAPINE, 1.6, 0.01)],
    outcomes={"seizures": ["G40"], "thyroid_disorder": ["E03"]},
)
STALE = check("old", [estimate("seizures", CLOZAPINE, 1.6, 0.01)], stale="claims changed", seed=2)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return Report(tmp_path_factory.mktemp("report"), results(checks=[LAGGED, NEGATIVE, NARROW, STALE]))


def test_each_finding_lists_the_checks_that_bear_on_it(report):
    assert dict(report.csv("findings")["atc", "checks"].rows()) == {
        CLOZAPINE: "Failed: general ward, lagged. Survived: crude, <b>narrow. Inconclusive: any use. "
        "Not tested: psychiatric ward, negative.",
        DIAZEPAM: "Failed: negative. Not tested: lagged, <b>narrow.",
        LITHIUM: "Survived: lagged, negative.",
    }
    assert "2 findings failed a check" in report.findings
    assert "b" not in report.tags


def test_a_check_is_shown_for_the_findings_own_unit(report):
    row = report.csv("checks").filter(atc=LITHIUM, check="lagged")
    assert row.select("unit_mg_day", "odds_ratio").row(0) == pytest.approx((400, 1.5**2))


def test_a_check_that_is_out_of_date_is_named_and_not_counted(report):
    assert "Not counted: out of date (claims changed)" in report.text
    assert "old" not in report.csv("checks")["check"]


def test_negative_controls_name_their_false_findings(report):
    assert "point to bias: diazepam and the pool, 0.50" in report.text


def test_a_curve_is_drawn_where_there_is_one(report):
    assert "p = 0.310" in report.drawn("dose_response")
    assert "for a curve of: clozapine and seizures or diazepam and seizures" in report.text


def test_studies_are_compared_in_the_first_ones_unit(tmp_path):
    studies = [Related(study(), results()["odds_ratios"]), LAGGED]
    write_comparison(studies, [], 1, False, tmp_path / "both.html")
    rows = pl.read_csv(tmp_path / "both_files" / "forest.csv")
    assert rows.filter(atc=LITHIUM)["odds_ratio"].to_list() == pytest.approx([2.4, 2.25])
    assert rows["result"].to_list() == [
        "finding",
        "no finding",
        "finding",
        "not tested",
        "finding",
        "finding",
    ]
    with pytest.raises(InputError, match="no study has an odds ratio for A01AA01"):
        write_comparison(studies, ["A01AA01"], 1, False, tmp_path / "both.html")
