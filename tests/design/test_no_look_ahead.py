"""Whatever happens from the index date on, a subject is described in the same way."""

import random
from copy import deepcopy
from datetime import timedelta

import polars as pl
from hypothesis import given
from hypothesis import settings as examples

from design.claims import Claims, dose_rules, generated, seeds, settings, through_match, windows

DESCRIBED = (
    "stay_id",
    "index_date",
    "ward",
    "sex",
    "age",
    "charlson",
    "disorders",
    "comorbidities",
    "earlier",
)
CODES = ("F200", "F311", "K590", "G409", "E112", "C780")
COVARIATES = {"diagnosed": {"codes": CODES[1:]}, "treated": {"atc": ["N05"], "days": 90}}


def with_another_future(claims, index, rng):
    """Keeps what was known before `index`, and the admissions on that day. The rest is drawn anew."""

    def later():
        return index + timedelta(rng.choice([0, 0, 1, 40]))

    claims = deepcopy(claims)
    changed = Claims(claims.persons)
    changed.dispensations = [line for line in claims.dispensations if line["date"] < index]
    changed.conditions = [each for each in claims.conditions if each["start_date"] < index]
    changed.stays = [stay for stay in claims.stays if stay["admitted"] <= index]
    for rows, column in (
        (changed.stays, "discharged"),
        (changed.conditions, "end_date"),
        (changed.persons, "death_date"),
    ):
        for row in rows:
            if (row[column] or index) >= index:
                row[column] = rng.choice([None, later()])
    for stay in changed.stays:
        if (stay["discharged"] or index) < index:
            changed.diagnoses += [each for each in claims.diagnoses if each["stay_id"] == stay["stay_id"]]
        else:
            ids = {name: stay[name] for name in ("stay_id", "person_id")}
            changed.diagnoses.append(ids | {"icd10": rng.choice(CODES), "role": "primary"})
    for who in (person["person_id"] for person in claims.persons):
        changed.condition(who, rng.choice(CODES), later()).buy(who, later()).buy(who, later(), -7.5)
        changed.stay(who, later(), rng.choice(CODES), nights=0, kind="aftercare", stay_id=f"new-{who}")
    return changed


def described(claims, index, study):
    admitted = through_match(claims, study)["candidates"].filter(index_date=index)
    subjects = [(person["person_id"], index) for person in claims.persons]
    tables = {"admitted": admitted.select(DESCRIBED)} | windows(claims, subjects, study)
    return {name: table.sort(pl.all()).rows() for name, table in tables.items()}


@examples(max_examples=12)
@given(seeds, dose_rules)
def test_claims_from_the_index_date_on_change_nothing(seed, doses):
    claims, study = generated(seed, people=60), settings(doses=doses, covariates=COVARIATES)
    rng = random.Random(seed)
    index = rng.choice(sorted(through_match(claims, study)["candidates"]["index_date"]))
    before = described(claims, index, study)
    assert before["admitted"]
    assert before["exposure_windows"]
    assert described(with_another_future(claims, index, rng), index, study) == before
