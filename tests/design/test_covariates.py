"""The user's own covariates, from code lists and from files."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from design import reference
from design.claims import Claims, generated, seeds, settings, windows
from iatro.design.covariates import notes_on
from iatro.errors import InputError

INDEX = "2019-06-01"


@examples(max_examples=10)
@given(seeds, st.sampled_from([1, 30, 365, 36500]))
def test_code_lists_equal_the_reference(seed, days):
    claims = generated(seed, people=15)
    lists = {
        "diabetes": {"codes": ["E11", "F2", "K59"], "except_codes": ["E112"]},
        "treated": {"atc": ["N"], "except_atc": ["N05AN"]},
        "either": {"codes": ["J18"], "atc": ["N02BE01"]},
    }
    study = settings(covariates={name: each | {"days": days} for name, each in lists.items()})
    anchors = [(row["person_id"], row["date"]) for row in claims.dispensations[::8]]
    anchors += [(row["person_id"], row["discharged"] or row["admitted"]) for row in claims.stays[::2]]
    anchors += [(row["person_id"], row["end_date"] or row["start_date"]) for row in claims.conditions]
    subjects = {(who, day + timedelta(later)) for who, day in anchors for later in (0, 1, days, days + 1)}
    assert sorted(windows(claims, subjects, study, buckets=2)["covariates"].rows()) == sorted(
        (*subject, name, reference.covariate(claims, *subject, each))
        for subject in subjects
        for name, each in study.covariates.items()
    )


@pytest.fixture
def from_file(tmp_path):
    def read(text, **options):
        (tmp_path / "bmi.csv").write_text(text)
        study = settings(covariates={"bmi": {"file": tmp_path / "bmi.csv", **options}})
        return windows(Claims(), [("007", INDEX), ("b", INDEX)], study)["covariates"].sort("person_id")

    return read


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("person_id,date,bmi\n007,2019-05-31,25\n007,2018-01-01,20\n007,2019-06-01,30\n", {}, [25, None]),
        ("person_id,date,bmi\n007,2019-05-02,25\nb,2019-05-01,20\n", {"days": 30}, [25, None]),
        ("person_id,date,bmi\n007,2018-01-01,20\n007,2019-01-01,\nb,2018-01-01,0\n", {}, [20, 0]),
        ("PERSON_ID;Date;IMC\n007;02/06/2019;30\n007;31/05/2019;22,5\n", {"column": "imc"}, [22.5, None]),
        ("person_id,bmi\nb,21\nb,21\nstranger,40\n", {"dated": False}, [None, 21]),
        ("person_id,date,bmi\n", {}, [None, None]),
    ],
)
def test_a_file_gives_the_latest_value_before_the_index_date(from_file, text, options, expected):
    assert from_file(text, **options)["value"].to_list() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("person_id,bmi\nsecret,21\n", "no column date"),
        ("person_id,date,bmi\nsecret,2018-01-01,high\n", "line 2, column bmi: not a number"),
        ("person_id,date,bmi\nsecret,,21\n", "line 2, column date: empty or unreadable"),
        ("person_id,date,bmi\nsecret,1600-01-01,21\n", "line 2, column date: empty or unreadable"),
        ("person_id,date,bmi\n,2018-01-01,21\n", "line 2, column person_id: empty"),
        ("person_id,date,bmi\nsecret,02/06/2019,21\n", "line 2, column date: could be day first"),
        ("person_id,date,bmi\nsecret,2018-01-01,21\nsecret,2018-01-01,22\n", "line 3, column bmi: a second"),
    ],
)
def test_a_bad_file_is_refused_without_naming_anyone(from_file, text, message):
    with pytest.raises(InputError, match=f"bmi.csv: {message}") as refused:
        from_file(text)
    assert "secret" not in str(refused.value)


@pytest.mark.parametrize(
    ("rows", "notes"),
    [
        ("7,20\n", ["no value for any subject"]),
        ("007,20\nb,20\n", ["the same value"]),
        ("007,20\nb,21\n", []),
    ],
)
def test_a_covariate_that_cannot_adjust_is_noted(from_file, rows, notes):
    found = notes_on(from_file(f"person_id,bmi\n{rows}", dated=False))
    assert all(part in note for part, note in zip(notes, found, strict=True))
