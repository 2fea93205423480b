import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from iatro.errors import InputError
from iatro.files.spelling import USUAL
from iatro.prognosis.analysis import Analysis
from iatro.prognosis.columns import Source
from prognosis.small import JOBS, read, simulated, small_study


def french(text):
    return text.replace(",", ";").replace(".", ",")


def shouted(text):
    header, body = text.split("\n", 1)
    return f"{header.upper().replace('_', ' ')}\n{body.replace('BD-I', 'bd-i')}"


def reversed_rows(text):
    header, *body = text.splitlines()
    return "\n".join([header, *body[::-1]])


SAVED = {
    "semicolons and decimal commas": french,
    "other letter case": shouted,
    "empty rows": lambda text: text.replace("\n", "\n\n", 3) + "," * text.split("\n")[0].count(",") + "\n",
    "a title": lambda text: f"Our cohort\n\n{text}",
    "a BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "another order": reversed_rows,
    "all at once": lambda text: "\ufeffOur cohort\n" + french(shouted(reversed_rows(text))) + "\n\n",
}


def assert_same(first, second):
    assert first.patients.equals(second.patients)
    np.testing.assert_array_equal(first.visits, second.visits)


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_same_cohort(tmp_path, name, way):
    study, rows, path = small_study(name, tmp_path), simulated(name)[0].head(60), tmp_path / "saved.csv"
    path.write_bytes(SAVED[way](rows.write_csv()).encode())
    assert_same(study.read(Source(path, USUAL)), read(study, rows, tmp_path))


@pytest.mark.parametrize("name", JOBS)
def test_parquet_with_true_and_false_gives_the_same_cohort(tmp_path, name):
    study, rows, path = small_study(name, tmp_path), simulated(name)[0].head(60), tmp_path / "saved.parquet"
    rows.with_columns(pl.col("rapid_cycling").cast(pl.Boolean)).write_parquet(path)
    assert_same(study.read(Source(path, USUAL)), read(study, rows, tmp_path))


def on_line_3(column, value):
    changed = (
        pl.when(pl.int_range(pl.len()) == 1).then(pl.lit(value)).otherwise(pl.col(column).cast(pl.String))
    )
    return lambda rows: rows.with_columns(changed.alias(column))


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("non-response", lambda rows: rows.drop("gaf"), "no column gaf"),
        ("non-response", lambda rows: rows.clear(), "no rows"),
        ("non-response", on_line_3("madrs", "999"), "line 3, column madrs: not from 1 to 60"),
        ("non-response", on_line_3("age", "old"), "line 3, column age: not a number"),
        ("non-response", on_line_3("subtype", "2"), "line 3, column subtype: not one of BD-II, BD-I"),
        ("non-response", on_line_3("non_response", "2"), "line 3, column non_response: not one of 1, 0"),
        ("non-response", on_line_3("patient_id", "SIM-00001"), "line 3, column patient_id: .* earlier row"),
        ("non-response", on_line_3("patient_id", None), "line 3, column patient_id: it is empty"),
        ("non-response", lambda rows: rows.head(40), "column non_response: too few events"),
        ("non-response", lambda rows: rows.filter(non_response=1), "too few non-events"),
        ("destabilisation", lambda rows: rows.drop("event_visit"), "no column event_visit"),
        ("destabilisation", on_line_3("visit", "1"), "line 3, column visit: .* twice"),
        ("destabilisation", lambda rows: rows.filter(pl.col("visit") != 2), "column visit: number each"),
        ("destabilisation", on_line_3("event_visit", "0"), "line 3, column event_visit: .* leave it empty"),
        ("destabilisation", on_line_3("age", "99"), "line 3, column age: a patient has one value"),
        ("destabilisation", lambda rows: rows.with_columns(event_visit=None), "event_visit: too few events"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_no_id(tmp_path, name, spoil, message):
    study = small_study(name, tmp_path)
    with pytest.raises(InputError, match=f"mine.csv: .*{message}") as refusal:
        Analysis(
            study, read(study, spoil(simulated(name)[0]), tmp_path), study.settings.analyses[0], 1
        ).parts()
    assert not re.search(r"SIM-\d", str(refusal.value))


@pytest.mark.parametrize("name", JOBS)
def test_the_docs_list_the_templates_columns(name):
    page = (Path(__file__).parents[2] / "docs" / f"{name}.md").read_text(encoding="utf-8")
    listed = re.findall(r"(?m)^\| `(\w+)`", page.split("## Columns for")[1])
    assert sorted(listed) == sorted(simulated(name)[0].columns)
