"""New users, recent stays, groups of drugs and unmatched cases."""

from collections import defaultdict
from datetime import timedelta
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from design import reference
from design.claims import (
    CLOZAPINE,
    DIAZEPAM,
    LITHIUM,
    Claims,
    generated,
    seeds,
    settings,
    through_cohort,
    through_match,
    windows,
)
from iatro.design.groups import left_out_of_groups

OXAZEPAM, MIDAZOLAM = "N05BA04", "N05CD08"
BENZODIAZEPINES = {"benzos": {"atc": ["N05BA", "N05CD"], "reference": DIAZEPAM}}
NEW_USERS = {"disorders": {}, "new_users": {"atc": ["N05A"], "except_atc": [LITHIUM]}}


def entries(claims, cohort):
    return [str(day) for day in through_cohort(claims, settings(cohort=cohort))["cohort"]["entry_date"]]


@pytest.mark.parametrize(
    ("bought", "expected"),
    [
        ("2016-01-01", ["2016-01-01"]),
        ("2015-12-31", []),  # its washout starts before the claims do
        ("2015-03-01 2016-02-29", []),
        ("2015-03-01 2016-03-01", ["2016-03-01"]),
        ("2016-03-01 2018-03-01", ["2016-03-01"]),
        ("2020-01-01", []),
    ],
)
def test_entry_by_a_first_purchase_after_a_washout(bought, expected):
    claims = Claims().person("a").buy("a", "2015-12-01", atc=LITHIUM)
    claims.buy("a", "2015-12-01").buy("a", "2015-12-01", -3000)
    for on in bought.split():
        claims.buy("a", on)
    assert entries(claims, NEW_USERS) == expected


def test_a_switch_within_the_list_is_no_new_use():
    claims = Claims().person("a").buy("a", "2015-09-01", atc="N05AX08").buy("a", "2016-03-01")
    assert entries(claims, NEW_USERS) == []


def test_with_disorders_a_new_use_counts_once_one_is_met():
    claims = Claims().person("a").condition("a", "F200", "2017-01-01").buy("a", "2016-03-01")
    claims.buy("a", "2018-03-01").person("well").buy("well", "2018-03-01")
    assert entries(claims, {"new_users": {"atc": ["N05A"]}}) == ["2018-03-01"]


def cases(claims, **sections):
    attrition = through_match(claims, settings(**sections))["attrition"]
    return attrition.filter(outcome="any", step="Admitted with the outcome")["persons"].item()


@pytest.mark.parametrize(
    ("entry", "run_in", "admitted", "count"),
    [
        ("2018-03-01", 0, "2018-03-01", 0),
        ("2018-03-01", 0, "2018-03-02", 1),
        ("2018-03-01", 2, "2018-04-30", 0),
        ("2018-03-01", 2, "2018-05-01", 1),
        ("2016-03-01", 0, "2016-06-30", 0),  # the window would start before the claims do
        ("2016-03-01", 0, "2016-07-01", 1),
    ],
)
def test_the_run_in(entry, run_in, admitted, count):
    claims = Claims().person("a").buy("a", entry).stay("a", admitted, "K590")
    assert cases(claims, cohort=NEW_USERS | {"run_in_months": run_in}) == count


@pytest.mark.parametrize(
    ("day", "kind", "count"),
    [
        ("2018-01-02", "inpatient", 0),
        ("2018-01-01", "inpatient", 1),
        ("2018-06-30", "aftercare", 0),
        ("2018-06-30", "day", 1),
    ],
)
def test_no_hospital_day_in_the_last_180(day, kind, count):
    claims = Claims().member("a").stay("a", day, nights=0, kind=kind).stay("a", "2018-07-01", "K590")
    assert cases(claims, cohort={"no_stay_days": 180}) == count


def test_a_groups_dose_is_in_mg_of_its_reference():
    claims = Claims()
    for atc, mg_day in ((DIAZEPAM, 6), (OXAZEPAM, 60), (MIDAZOLAM, 3), (CLOZAPINE, 120)):
        claims.buy("a", "2019-05-02", 30 * mg_day, atc)
    study = settings(groups=BENZODIAZEPINES)
    doses = windows(claims, [("a", "2019-06-01")], study)["exposure_windows"].filter(months_before=0)
    # 50 mg of oxazepam is one unit, as is 10 mg of diazepam; month 0 is five sixths of the dose.
    assert dict(doses.select("atc", "smoothed_mg_day").rows()) == pytest.approx(
        {"benzos": 5 + 10, MIDAZOLAM: 2.5, CLOZAPINE: 100}
    )
    assert (study.drug_name("benzos"), study.drug_unit("benzos")) == ("benzos (as diazepam)", 10)
    assert left_out_of_groups(doses["atc"], study) == [
        "N05CD08 has no dose unit, so it is studied apart from benzos: give substances.N05CD08.unit_mg_day."
    ]


@examples(max_examples=8)
@given(seeds)
def test_groups_equal_the_reference_on_any_partitioning(seed):
    claims = generated(seed, people=10)
    study = settings(groups={"mixed": {"atc": ["N05A"], "reference": CLOZAPINE}})
    subjects = {(line["person_id"], line["date"] + timedelta(20)) for line in claims.dispensations[::6]}
    as_part = {CLOZAPINE: ("mixed", 1), LITHIUM: ("mixed", 100 / 400), DIAZEPAM: (DIAZEPAM, 1)}
    expected = defaultdict(float)
    for subject in subjects:
        for (atc, back), dose in reference.exposure_window(claims, *subject, study).items():
            expected[*subject, as_part[atc][0], back] += dose * as_part[atc][1]
    one, many = (sorted(windows(claims, subjects, study, n)["exposure_windows"].rows()) for n in (1, 3))
    assert one == many
    assert {row[:4]: row[4] for row in one} == pytest.approx(dict(expected), rel=1e-9)


@examples(max_examples=6)
@given(seeds, st.sampled_from([0, 2]))
def test_matched_beside_unmatched_cases(seed, tolerance):
    claims = generated(seed, people=120)
    study = settings(outcomes={"constipation": ["K590"]}, matching={"age_tolerance_years": tolerance})
    rows = reference.candidates(claims, study, 1)
    matched = [members[0] for members in reference.matched_sets(rows, {"constipation"}, study.matching)]
    unmatched = [row for row in reference.first_cases(rows, {"constipation"}) if row not in matched]
    table = through_match(claims, study, buckets=2)["unmatched_balance"].filter(outcome="constipation")
    for variable, value in (("age", lambda row: row["age"]), ("sex", lambda row: row["sex"] == "F")):
        found = table.filter(variable=variable).drop("outcome", "variable", "smd").row(0)
        means = fmean(map(value, matched)), fmean(map(value, unmatched))
        assert found == pytest.approx((*means, len(matched), len(unmatched)))


def test_with_no_unmatched_case_there_is_nothing_to_compare():
    claims = Claims().member("a").member("b").stay("a", "2018-03-05", "K590").stay("b", "2018-03-05")
    table = through_match(claims)["unmatched_balance"].filter(outcome="any", variable="age")
    assert table.drop("outcome", "variable").rows() == [(36, None, None, 1, 0)]
