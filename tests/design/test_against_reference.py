"""The four stages equal the plain-Python reference on generated claims."""

from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from design import reference
from design.claims import (
    dose_rules,
    entry_rules,
    generated,
    matching_rules,
    seeds,
    settings,
    through_cohort,
    through_doses,
    through_match,
    windows,
)

DESCRIBED = ("person_id", "stay_id", "index_date", "ward", "sex", "age", "charlson")
LISTS = ("disorders", "comorbidities", "events")
THREE_OUTCOMES = {"constipation": ["K590"], "pneumonia": ["J18"], "delirium": ["F05"]}


@examples(max_examples=20)
@given(seeds)
def test_cohort(seed):
    claims = generated(seed, people=120)
    claims.conditions = claims.conditions[::3]  # or few people need the other routes
    tables, expected = through_cohort(claims), reference.cohort(claims, settings())
    assert sorted(tables["cohort_disorders"].rows()) == sorted(
        (who, name, *found) for who, met in expected.items() for name, found in met.items()
    )
    assert sorted(tables["cohort"].rows()) == sorted(
        (who, min(met.values())[0]) for who, met in expected.items()
    )


@examples(max_examples=15)
@given(seeds, st.sampled_from([1, 180, 365]), st.sampled_from([{}, {"disorders": {}}]))
def test_new_users(seed, washout, rules):
    new_users = {"atc": ["N05"], "except_atc": ["N05AN"], "washout_days": washout}
    claims, study = generated(seed, people=60), settings(cohort=rules | {"new_users": new_users})
    assert dict(through_cohort(claims, study)["cohort"].rows()) == reference.entry_dates(claims, study)


@examples(max_examples=20)
@given(seeds, dose_rules)
def test_monthly_doses(seed, rules):
    claims, study = generated(seed, people=15), settings(doses=rules)
    rows, expected = (
        through_doses(claims, study)["monthly_doses"].rows(),
        reference.monthly_doses(claims, study),
    )
    assert sorted(row[:3] for row in rows) == sorted(expected)
    assert [dose for row in rows for dose in row[3:]] == pytest.approx(
        [dose for row in rows for dose in expected[row[:3]]], rel=1e-9
    )


@examples(max_examples=20)
@given(seeds, dose_rules, st.sampled_from([18, 1, 24]))
def test_windows(seed, rules, months):
    claims, study = generated(seed, people=8), settings(doses=rules, window={"months": months})
    subjects = {(stay["person_id"], stay["admitted"]) for stay in claims.stays[::2]}
    for line in claims.dispensations[::12]:
        subjects |= {(line["person_id"], line["date"] + timedelta(days)) for days in (0, 1, 571)}
    tables = windows(claims, sorted(subjects) * 2, study)
    expected = {
        (*subject, *key): dose
        for subject in subjects
        for key, dose in reference.exposure_window(claims, *subject, study).items()
    }
    assert len(tables["exposure_windows"]) == len(expected)
    assert {row[:4]: row[4] for row in tables["exposure_windows"].rows()} == pytest.approx(expected, rel=1e-9)
    assert sorted(tables["hospital_windows"].rows()) == sorted(
        (*subject, *reference.hospital_window(claims, *subject, study)) for subject in subjects
    )


def describe(row):
    return repr([row[name] for name in (*DESCRIBED, *LISTS)])


@examples(max_examples=45)
@given(
    seeds, matching_rules, st.sampled_from([["primary", "related", "associated"], ["primary"]]), entry_rules
)
def test_matching(seed, rules, roles, entry):
    claims = generated(seed, people=20 if rules["controls"] == "cohort" else 60)
    study = settings(matching=rules, cases={"roles": roles}, outcomes=THREE_OUTCOMES, cohort=entry)
    tables, candidates = through_match(claims, study, seed=seed), reference.candidates(claims, study, seed)
    found = [
        (members["outcome"][0], sorted((row["is_case"], describe(row)) for row in members.to_dicts()))
        for members in tables["matched_sets"].partition_by("set_id")
    ]
    pools = {name: {name} for name in THREE_OUTCOMES} | {"any": set(THREE_OUTCOMES)}
    expected = [
        (outcome, sorted((row is members[0], describe(row)) for row in members))
        for outcome, pooled in pools.items()
        for members in reference.matched_sets(candidates, pooled, study.matching)
    ]
    assert sorted(found) == sorted(expected)


def test_generated_claims_reach_every_route_and_fill_sets():
    claims = generated(0, people=600)
    tables = through_match(claims)
    assert set(tables["cohort_disorders"]["route"]) == {"condition", "stay", "stay_and_purchases"}
    assert tables["matched_sets"]["set_id"].n_unique() > 100
    assert tables["matched_sets"]["index_date"].min() < date(2018, 3, 1)
