"""The ways into the cohort, at their boundaries. The period is 2015 to 2019."""

import pytest

from design.claims import CLOZAPINE, LITHIUM, Claims, day, through_cohort


def entry(claims, study=None):
    found = through_cohort(claims.person("a"), study)["cohort"]["entry_date"]
    return str(found[0]) if len(found) else None


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("2010-01-01", None, "2015-01-01"),
        ("2010-01-01", "2015-01-01", "2015-01-01"),
        ("2010-01-01", "2014-12-31", None),
        ("2019-12-31", None, "2019-12-31"),
        ("2020-01-01", None, None),
    ],
)
def test_a_condition_must_be_open_in_the_period(start, end, expected):
    assert entry(Claims().condition("a", "F200", start, end)) == expected


@pytest.mark.parametrize(
    ("admitted", "nights", "role", "ward", "expected"),
    [
        ("2016-03-01", 9, "primary", "general", "2016-03-10"),
        ("2016-03-01", None, "primary", "general", None),
        ("2016-03-01", 0, "related", "general", "2016-03-01"),
        ("2016-03-01", 0, "associated", "general", None),
        ("2016-03-01", 0, "associated", "psychiatric", "2016-03-01"),
        ("2013-01-01", 0, "primary", "general", "2015-01-01"),
        ("2012-12-31", 0, "primary", "general", None),
    ],
)
def test_a_stay_counts_for_two_years_from_discharge(admitted, nights, role, ward, expected):
    assert entry(Claims().stay("a", admitted, ("F311", role), nights=nights, ward=ward)) == expected


@pytest.mark.parametrize(
    ("code", "atc", "bought", "expected"),
    [
        ("F200", CLOZAPINE, "2015-02-01 2015-03-01 2016-02-01", "2016-02-01"),
        ("F200", CLOZAPINE, "2015-02-01 2015-03-01 2016-02-02", None),
        ("F200", CLOZAPINE, "2015-02-01 2015-03-01 2015-03-01", None),
        ("F200", CLOZAPINE, "2016-04-01 2016-05-01 2016-06-02", None),  # over five years after the stay
        ("F200", LITHIUM, "2015-02-01 2015-03-01 2015-04-01", None),
        ("F311", LITHIUM, "2015-02-01 2015-03-01 2015-04-01", "2015-04-01"),
    ],
)
def test_an_old_stay_needs_three_purchases_in_a_year(code, atc, bought, expected):
    claims = Claims().stay("a", "2011-06-01", code, nights=0)
    for on in bought.split():
        claims.buy("a", on, atc=atc)
    assert entry(claims) == expected


def test_those_who_leave_are_counted():
    claims = Claims().member("stays").person("well").member("no sex", sex=None).member("no age", born=None)
    tables = through_cohort(claims.member("twin", twin=True).member("dead", died="2014-12-31"))
    assert tables["cohort"].rows() == [("stays", day("2015-01-01"))]
    assert tables["cohort_attrition"]["persons"].to_list() == [6, 5, 3, 2, 1]
