"""Nothing at all, and far too much in one place. A quadratic step would not finish these."""

from datetime import date, timedelta

import pytest

from design.claims import CLOZAPINE, LITHIUM, Claims, settings, through_doses, through_match, windows
from iatro_schemas import design

ONE_OUTCOME = {"constipation": ["K590"]}


@pytest.mark.parametrize("controls", ["risk-set", "never-case", "cohort"])
@pytest.mark.parametrize("claims", [Claims(), Claims().person("a"), Claims().member("a")])
def test_empty_inputs_give_empty_tables_of_the_declared_types(claims, controls):
    study = settings(matching={"controls": controls})
    tables = through_doses(claims, study) | through_match(claims, study) | windows(claims, [], study)
    for table in design.TABLES:
        assert table.conform(tables[table.name]).schema == tables[table.name].schema, table.name
    for name in ("monthly_doses", "matched_sets", "balance", "exposure_windows", "hospital_windows"):
        assert tables[name].is_empty()


def test_one_person_with_100_000_lines():
    claims, first = Claims().person("a").stay("a", "2012-06-01", "F311"), date(2013, 1, 1)
    for line in range(100_000):
        claims.buy("a", first + timedelta(line // 40), 5, (CLOZAPINE, LITHIUM)[line % 2])
    doses = through_doses(claims)["monthly_doses"].filter(month=date(2016, 2, 1))
    assert doses["smoothed_mg_day"].to_list() == pytest.approx([100, 100])
    subjects = [("a", date(2016, 1, 1) + timedelta(day)) for day in range(1000)]
    exposure = windows(claims, subjects)["exposure_windows"]
    assert len(exposure) == 1000 * 2 * 18
    assert exposure.filter(months_before=9)["smoothed_mg_day"].to_list() == pytest.approx([100] * 2000)


@pytest.mark.parametrize("controls", ["risk-set", "never-case"])
def test_one_stratum_of_40_000(controls):
    claims = Claims()
    for number in range(40_000):
        claims.member(str(number)).stay(str(number), "2018-03-05", "Z000" if number % 4 else "K590")
    study = settings(outcomes=ONE_OUTCOME, matching={"controls": controls, "ratio": 4})
    members = through_match(claims, study)["matched_sets"].filter(outcome="any")
    assert (len(members), members["person_id"].n_unique(), members["is_case"].sum()) == (
        40_000,
        40_000,
        10_000,
    )


def test_one_person_with_30_000_stays_in_a_month():
    claims = Claims().member("often")
    for number in range(30_000):
        claims.stay("often", date(2018, 3, 1 + number % 28), "G409" if number < 10_000 else "Z000")
    for number in range(5000):
        claims.member(str(number)).stay(str(number), "2018-03-05", "K590")
    study = settings(outcomes=ONE_OUTCOME, matching={"ratio": 4, "exact": []})
    assert through_match(claims, study)["matched_sets"].filter(outcome="any").height == 10_000
