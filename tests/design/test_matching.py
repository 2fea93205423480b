"""Who is a case, who is a control, and who is paired with whom."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import settings as examples

from design.claims import Claims, generated, matching_rules, seeds, settings, through_match
from iatro.design.attrition import outcomes_without_sets

CONSTIPATION, PNEUMONIA, OTHER = "K590", "J189", "Z000"
TWO_OUTCOMES = {"constipation": [CONSTIPATION], "pneumonia": [PNEUMONIA]}


def study(**matching):
    return settings(outcomes=TWO_OUTCOMES, matching=matching)


def sets(claims, rules=None, outcome="constipation", **options):
    """Each set as its case and then its controls."""
    members = through_match(claims, rules or study(), **options)["matched_sets"].filter(outcome=outcome)
    ordered = members.sort("is_case", "person_id", descending=[True, False])
    return sorted(tuple(each["person_id"]) for each in ordered.partition_by("set_id"))


def pair(on="2018-03-05", **traits):
    claims = Claims().member("case", **traits).member("control", **traits)
    return claims.stay("case", on, CONSTIPATION).stay("control", on, OTHER)


def tied():
    claims = Claims()
    for number in range(9):
        claims.member(f"p{number}").stay(f"p{number}", "2018-03-05", CONSTIPATION if number < 3 else OTHER)
    return claims


@pytest.mark.parametrize("controls", ["risk-set", "never-case", "cohort"])
def test_row_order_buckets_and_other_strata_change_no_set(controls):
    rules = study(controls=controls)
    expected = sets(tied(), rules)
    assert len(expected) == 3
    assert sets(tied(), rules, buckets=7) == expected
    others = tied().member("x", sex="M").stay("x", "2018-03-05", CONSTIPATION)
    others.member("y", sex="M").stay("y", "2018-03-05", OTHER, nights=0)
    assert sets(others, rules) == [*expected, ("x", "y")]


def test_200_buckets_change_no_table():
    one, many = (through_match(tied(), study(), buckets) for buckets in (1, 200))
    for name in ("cohort", "matched_sets", "attrition", "balance"):
        assert sorted(one[name].rows()) == sorted(many[name].rows())


def test_the_seed_settles_ties():
    assert len({tuple(sets(tied(), seed=seed)) for seed in range(4)}) > 1


def test_stay_ids_change_no_set():
    def named(first, second):
        claims = tied().stay("p0", "2018-03-05", OTHER)
        for row in claims.stays + claims.diagnoses:
            row["stay_id"] = (first if row["stay_id"] == "s0-p0" else second) + row["stay_id"]
        return through_match(claims, study())["matched_sets"].drop("stay_id").rows()

    assert sorted(named("a", "b")) == sorted(named("b", "a"))


@pytest.mark.parametrize(
    ("controls", "matched"), [("never-case", ["march"]), ("risk-set", ["june", "march"])]
)
def test_a_control_used_twice(controls, matched):
    claims = Claims().member("march").member("june").member("control", born="1980-07-01")
    claims.stay("march", "2018-03-05", CONSTIPATION).stay("june", "2018-06-05", CONSTIPATION)
    claims.stay("control", "2018-03-20", OTHER).stay("control", "2018-06-20", OTHER)
    assert sets(claims, study(controls=controls)) == [(case, "control") for case in matched]


@pytest.mark.parametrize(("controls", "count"), [("risk-set", 1), ("never-case", 0)])
def test_a_later_case_as_a_control(controls, count):
    claims = pair().stay("control", "2019-01-10", CONSTIPATION)
    assert len(sets(claims, study(controls=controls))) == count


def test_other_outcomes_neither_censor_nor_disqualify_except_in_the_pooled_sets():
    claims = pair().stay("case", "2017-01-10", PNEUMONIA).stay("control", "2017-05-10", PNEUMONIA)
    assert sets(claims) == [("case", "control")]
    assert sets(claims, outcome="any") == []


@pytest.mark.parametrize("who", ["case", "control"])
def test_any_earlier_record_of_the_outcome_disqualifies(who):
    assert sets(pair().stay(who, "2011-01-10", (CONSTIPATION, "associated"), kind="day")) == []
    assert sets(pair().condition(who, CONSTIPATION, "2011-01-10", "2012-01-10")) == []


def test_a_transfer_does_not_make_one_event_two_cases():
    claims = (
        pair().stay("case", "2018-03-07", CONSTIPATION).member("spare").stay("spare", "2018-03-09", OTHER)
    )
    cases = through_match(claims, study())["matched_sets"].filter("is_case", outcome="constipation")
    assert [str(day) for day in cases["index_date"]] == ["2018-03-05"]


def test_no_set_holds_a_person_twice():
    claims = pair().stay("control", "2018-03-20", OTHER).stay("case", "2018-03-01", OTHER)
    assert sets(claims, study(ratio=4)) == [("case", "control")]


def test_every_case_gets_one_control_before_any_gets_two():
    claims = tied()
    claims.stays = claims.stays[:7]
    assert sorted(map(len, sets(claims, study(ratio=4)))) == [2, 2, 3]


def test_the_nearest_age_within_the_tolerance_wins():
    claims = Claims().member("case").stay("case", "2018-03-05", CONSTIPATION)
    for who, born in (("one", "1981-06-01"), ("two", "1978-06-01"), ("three", "1983-06-01")):
        claims.member(who, born=born).stay(who, "2018-03-05", OTHER)
    assert sets(claims) == []
    assert sets(claims, study(age_tolerance_years=2)) == [("case", "one")]
    assert sets(claims, study(age_tolerance_years=2, ratio=3)) == [("case", "one", "two")]


@pytest.mark.parametrize(
    ("born", "on", "count"),
    [
        ("2000-02-29", "2018-02-28", 0),
        ("2000-02-29", "2018-03-01", 1),
        ("1952-03-02", "2018-03-01", 1),
        ("1952-03-02", "2018-03-02", 0),
        ("1980-06-01", "2016-06-30", 0),  # a day short of 18 months after entry
        ("1980-06-01", "2016-07-01", 1),
        ("1980-06-01", "2020-01-01", 0),
    ],
)
def test_ages_and_dates_that_are_eligible(born, on, count):
    assert len(sets(pair(on, born=born))) == count


@pytest.mark.parametrize(
    ("codes", "discharged", "index"),
    [
        (["E119", "I500"], "2017-03-05", 2),
        (["E119", "I500"], "2017-03-04", 0),
        (["E119", "E112"], "2018-01-10", 2),
        (["C349", "C780", "K703", "K704", "B200"], "2018-01-10", 15),
    ],
)
def test_charlson_index(codes, discharged, index):
    claims = pair().stay("case", discharged, *codes, nights=0)
    members = through_match(claims, study(exact=[]))["matched_sets"]
    assert members.filter("is_case", outcome="any")["charlson"].item() == index


def test_balance_weighs_a_sets_controls_as_one():
    claims = Claims().member("a").stay("a", "2018-03-05", CONSTIPATION)
    claims.member("b", born="1970-06-01").stay("b", "2018-04-05", CONSTIPATION)
    for who, year, month in (("c", 1980, 3), ("d", 1978, 3), ("e", 1970, 4)):
        claims.member(who, born=f"{year}-06-01").stay(who, f"2018-0{month}-05", OTHER)
    balance = through_match(claims, study(ratio=2, age_tolerance_years=2))["balance"]
    # Cases are 36 and 46, with variance 25; controls are 36 and 38 at half weight, and 46: variance 20.75.
    age = balance.filter(outcome="any", variable="age").select("cases", "controls", "smd").row(0)
    assert age == pytest.approx((41, 41.5, -0.5 / (45.75 / 2) ** 0.5))


@examples(max_examples=15)
@given(seeds, matching_rules)
def test_attrition_never_rises_and_ends_in_the_matched_cases(seed, rules):
    claims = generated(seed)
    tables = through_match(claims, settings(matching=rules), buckets=2)
    assert tables["attrition"]["outcome"].n_unique() == 10
    for (outcome,), steps in tables["attrition"].sort("position").group_by("outcome"):
        counts = steps["persons"].to_list()
        assert counts == sorted(counts, reverse=True)
        assert counts[0] == len(claims.persons)
        assert counts[-1] == tables["matched_sets"].filter("is_case", outcome=outcome).height


def test_a_study_without_sets_says_why():
    claims = Claims().member("a").stay("a", "2018-03-05", CONSTIPATION)
    assert outcomes_without_sets(through_match(claims, study())["attrition"]) == [
        'No matched sets for constipation, any: nobody remains after the step "Matched to a control".',
        'No matched sets for pneumonia: nobody remains after the step "Admitted with the outcome".',
    ]


def test_a_person_has_one_split_and_a_fifth_are_for_testing():
    people = through_match(generated(1, 1500), study(exact=[]))["matched_sets"].select("person_id", "split")
    people = people.unique()
    assert people["person_id"].is_unique().all()
    assert people["split"].n_unique() == 6
    assert people.select((pl.col("split") == "test").mean()).item() == pytest.approx(0.2, abs=0.05)
