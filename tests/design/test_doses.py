"""The dose rules, on purchases whose answers can be worked out on paper."""

from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from design.claims import DIAZEPAM, PARACETAMOL, Claims, settings, through_doses, windows

NEW_YEAR = date(2019, 1, 1)


def by_month(claims, column="mg_day"):
    doses = through_doses(claims)["monthly_doses"]
    return {f"{month:%Y-%m}": round(dose, 2) for month, dose in doses.select("month", column).rows() if dose}


def window(claims, index, study=None):
    doses = windows(claims, [("a", index)], study)["exposure_windows"]
    return {back: round(dose, 2) for back, dose in doses.select("months_before", "smoothed_mg_day").rows()}


def worked_example():
    return Claims().member("a").buy("a", "2019-01-01").buy("a", "2019-03-02")


def test_worked_example_by_calendar_month():
    assert by_month(worked_example()) == {"2019-01": 50, "2019-02": 50, "2019-03": 50, "2019-04": 50}
    assert by_month(worked_example(), "smoothed_mg_day") == {
        "2018-12": 8.33,
        "2019-01": 41.67,
        "2019-02": 50,
        "2019-03": 50,
        "2019-04": 41.67,
        "2019-05": 8.33,
    }


def test_worked_example_as_a_window():
    assert window(worked_example(), "2019-03-02") == {0: 16.67, 1: 66.67, 2: 16.67}


def test_a_lag_moves_the_cut_and_the_window():
    lagged = settings(doses={"lag_days": 30})
    assert window(worked_example(), "2019-04-01", lagged) == {0: 16.67, 1: 66.67, 2: 16.67}


def test_the_newest_month_stands_in_for_its_next_and_the_oldest_uses_the_one_before():
    index = date(2019, 6, 1)
    claims = Claims().buy("a", index - timedelta(30), 1800).buy("a", index - timedelta(570), 1800)
    assert window(claims, index) == {0: 50, 1: 10, 17: 10}


@pytest.mark.parametrize(
    ("boxes", "net"),
    [((2, -2, 1), 1), ((1, -1), 0), ((1, 1, -1), 1), ((-1,), 0), ((0.1, 0.2, -0.3), 0), ((1, -2), 0)],
)
@pytest.mark.parametrize("mg_a_box", [3000, 1, 1 / 3])
def test_cancellations(boxes, net, mg_a_box):
    claims = Claims().member("a")
    for each in boxes:
        claims.buy("a", "2019-04-01", each * mg_a_box)
    doses = through_doses(claims)["monthly_doses"]
    assert len(doses) == 3 * net
    assert doses["mg_day"].sum() == pytest.approx(net * mg_a_box / 30, rel=1e-5)


def test_a_cancelled_purchase_does_not_end_the_one_before():
    claims = worked_example().buy("a", "2019-01-11").buy("a", "2019-01-11", -3000)
    assert by_month(claims) == by_month(worked_example())


def test_purchases_on_one_day_are_one():
    claims = Claims().member("a").buy("a", "2019-04-01", 1500).buy("a", "2019-04-01", 1500)
    assert by_month(claims.buy("a", "2019-05-01"))["2019-04"] == 100


@pytest.mark.parametrize(
    ("days", "supply", "lasts"),
    [
        ((0,), None, 30),
        ((0,), 84, 84),
        ((0, 180), None, 180),
        ((0, 181), None, 30),
        ((0, 2), None, 7),
        ((0, 100, 110, 120, 131), None, 11),  # 31 / 3, rounded up
        ((0, 20), 90, 90),
        ((0, 10, 300, 340), None, 40),  # an earlier episode's intervals do not count
    ],
)
def test_how_long_the_last_purchase_lasts(days, supply, lasts):
    claims = Claims()
    for day in days:
        claims.buy("a", NEW_YEAR + timedelta(day), 1 if day < days[-1] else 1e6, supply=supply)
    # Month 0 is then the 30 days from the supply's last day, which holds one day's dose.
    index = NEW_YEAR + timedelta(days[-1] + lasts + 29)
    before = min(lasts - 1, 30)
    assert window(claims, index)[0] == pytest.approx(1e6 / lasts * (5 + before) / 30 / 6, abs=0.02)


def test_doses_stop_at_the_month_of_death():
    claims = Claims().member("a", died="2019-02-10").buy("a", "2019-01-01").buy("a", "2019-03-02")
    assert list(by_month(claims, "smoothed_mg_day")) == ["2018-12", "2019-01", "2019-02"]


def test_only_members_and_listed_drugs_have_doses():
    claims = Claims().member("a").person("b").buy("b", NEW_YEAR).buy("a", NEW_YEAR, atc=PARACETAMOL)
    doses = through_doses(claims.buy("a", NEW_YEAR, atc=DIAZEPAM))["monthly_doses"]
    assert doses.select("person_id", "atc").unique().rows() == [("a", DIAZEPAM)]


@examples(max_examples=30)
@given(st.dictionaries(st.integers(0, 900), st.integers(1, 9000), min_size=1, max_size=12))
def test_every_mg_bought_falls_in_some_month(purchases):
    claims = Claims().member("a")
    for day, mg in purchases.items():
        claims.buy("a", NEW_YEAR + timedelta(day), mg)
    doses = through_doses(claims)["monthly_doses"]
    assert (doses["mg_day"] * doses["month"].dt.days_in_month()).sum() == pytest.approx(
        sum(purchases.values())
    )


def test_hospital_days_count_once_and_end_before_the_index_date():
    claims = Claims().stay("a", "2019-05-22", nights=None).stay("a", "2019-05-25", nights=2)
    claims.stay("a", "2019-04-01", nights=4, kind="aftercare").stay("a", "2019-01-01", nights=9, kind="day")
    found = windows(claims, [("a", "2019-06-01")])["hospital_windows"]
    assert found.drop("person_id", "index_date").rows() == [(10, 5, 0, [0, 1, 2])]
