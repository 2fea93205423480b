"""Files as people really save them give the clean file's rows, or a message that names the cause."""

import gzip
import shutil
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from iatro.files.spelling import USUAL
from iatro.sources import parsing
from iatro.sources.plain.layouts import DISPENSATIONS
from lakes import attempt, deliver, files_under, iatro, rows

CLEAN = "claim_id,person_id,date,atc,mg\nc1,007,2019-03-04,N05AH03,7.5\nc2,007,2019-03-25,N05AH03,1500\n"
MEANT = [("c1", "007", date(2019, 3, 4), "N05AH03", 7.5), ("c2", "007", date(2019, 3, 25), "N05AH03", 1500)]
SEMICOLONS = CLEAN.replace(",", ";")


def dated(first, second):
    return CLEAN.replace("2019-03-04", first).replace("2019-03-25", second)


SAVED = {
    "semicolons and decimal commas": SEMICOLONS.replace("7.5", "7,5"),
    "thousands": SEMICOLONS.replace("7.5", "7,5").replace("1500", "1.500"),
    "spaced thousands": SEMICOLONS.replace("1500", "1\u202f500"),
    "tabs": CLEAN.replace(",", "\t"),
    "letter case": CLEAN.replace("claim_id", "Claim ID").replace("atc,mg", "ATC,MG").replace("N05AH", "n05ah"),
    "column order and extras": "mg,note,atc,date,person_id,claim_id\n7.5,\"a, b\nc\",N05AH03,2019-03-04,007,c1\n1500,,N05AH03,2019-03-25,007,c2\n",
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no final newline": CLEAN.rstrip(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "a title": "Pharmacy export\n\nMarch, 2019\n" + CLEAN,
    "padding": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "SAS dates": dated("04MAR2019:00:00:00", "25mar2019"),
    "French dates": dated("04/03/2019", "25/03/2019"),
    "American dates": dated("3/4/2019", "3/25/2019"),
    "timestamps": dated("2019-03-04T23:30:00Z", "2019-03-25 00:00:00"),
    "a Windows accent in an unused column": CLEAN.replace("\n", ",délivré\n").encode("cp1252"),
}  # fmt: skip


def parsed(path):
    lines, rejects = map(pl.concat, zip(*parsing.parse_file(path, 1, DISPENSATIONS, USUAL), strict=True))
    return lines.select("record", "person_id", "date", "atc", "mg").rows(), rejects.select(
        "line", "reason"
    ).rows()


def saved(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_equals_the_clean_one(tmp_path, way):
    assert parsed(saved(tmp_path / "dispensations.csv", SAVED[way])) == (MEANT, [])


def test_other_file_types_equal_the_clean_one(tmp_path):
    typed = pl.DataFrame(MEANT, ["CLAIM_ID", "person_id", "date", "atc", "mg"], orient="row")
    typed.write_parquet(tmp_path / "typed.parquet")
    typed.cast({"date": pl.Datetime}).write_parquet(tmp_path / "timestamps.parquet")
    typed.cast(pl.String).write_parquet(tmp_path / "text.parquet")
    # The same rows, saved by R's haven.
    shutil.copy(Path(__file__).with_name("dispensations.sas7bdat"), tmp_path)
    saved(tmp_path / "zipped.CSV.GZ", gzip.compress(CLEAN.encode()))
    assert {path.name: parsed(path) for path in tmp_path.iterdir()} == {
        path.name: (MEANT, []) for path in tmp_path.iterdir()
    }


def test_a_row_with_miscounted_fields_is_rejected_with_its_line(tmp_path):
    content = CLEAN.replace("c2", "c9,é,007,2019-03-05,N05AH03,7\nc8,007,2019-13-01,N05AH03,1\nc2").encode(
        "cp1252"
    )
    assert parsed(saved(tmp_path / "dispensations.csv", content)) == (
        MEANT,
        [(4, "date: not a date"), (3, "not as many fields as the header")],
    )


def test_an_id_that_a_spreadsheet_rounded_is_rejected(tmp_path):
    content = CLEAN.replace("c1,007", "c1,1.23457E+17")
    assert parsed(saved(tmp_path / "dispensations.csv", content)) == (
        MEANT[1:],
        [(2, "person_id: an id that a spreadsheet has rounded")],
    )


MANY = CLEAN + "".join(f"d{n},007,2019-03-04,N05AH03,1\n" for n in range(1000))
FAILING = {
    "empty": ("dispensations.csv", "", "empty"),
    "no column": ("dispensations.csv", CLEAN.replace("mg", "dose"), "no column mg"),
    "a column twice": ("dispensations.csv", CLEAN.replace("\n", ",mg\n"), "twice"),
    "cut short": ("dispensations.csv", CLEAN[:-12], "cut short"),
    "cut short in a quote": ("dispensations.csv", CLEAN + 'c3,"007', "cut short"),
    "cut gzip": ("dispensations.csv.gz", gzip.compress(MANY.encode())[:-20], "cut short"),
    "cut Parquet": ("dispensations.parquet", b"PAR1" + b"\0" * 50, "cut short"),
    "cut SAS": ("dispensations.sas7bdat", b"\0" * 50, "cut short"),
    "dates either way": ("dispensations.csv", dated("04/03/2019", "05/03/2019"), "--dates"),
    "marks either way": ("dispensations.csv", SEMICOLONS.replace("7.5", "7").replace("1500", "1,500"), "--decimal"),
    "UTF-16": ("dispensations.csv", CLEAN.encode("utf-16"), "--encoding"),
    "an accent in an id": ("dispensations.csv", CLEAN.replace("007", "Zoé007").encode("cp1252"), "--encoding"),
    "a long line": ("dispensations.csv", CLEAN + "x" * 3_000_000 + "\n", "longer than"),
    "too many rejects": ("dispensations.csv", MANY.replace("N05AH03,1\n", "N05AH03,x\n", 21), "mg: not a number; 21 of 1,002"),
    "one key for many rows": ("dispensations.csv", CLEAN + "".join(f"d,007,2019-03-04,N05AH03,{n}\n" for n in range(30)), "same key"),
}  # fmt: skip


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    iatro("ingest", deliver(folder / "first", persons=["007,F,1980-01-01,"]), "--lake", folder / "lake")
    return folder / "lake"


@pytest.mark.parametrize("way", FAILING)
def test_a_bad_file_fails_its_delivery_and_changes_nothing(lake, tmp_path, way):
    name, content, cause = FAILING[way]
    saved(deliver(tmp_path / "in", persons=["other,M,1970-01-01,"]) / name, content)
    before = files_under(lake)
    outcome = attempt("ingest", tmp_path / "in", "--lake", lake)
    message = outcome.err.replace(str(tmp_path), "")
    assert (outcome.code, name in message, cause in message) == (2, True, True), message
    assert "007" not in message
    assert "Traceback" not in message
    assert files_under(lake) == before


@pytest.mark.parametrize(
    ("way", "options", "first"),
    [
        ("dates either way", ("--dates", "month-first"), (date(2019, 4, 3), 1507.5)),
        ("marks either way", ("--decimal", "comma"), (date(2019, 3, 4), 8.5)),
        ("too many rejects", ("--max-reject-share", "0.05"), (date(2019, 3, 4), 1507.5 + 979)),
    ],
)
def test_the_setting_that_a_message_names_settles_it(tmp_path, way, options, first):
    saved(deliver(tmp_path / "in", persons=["007,F,1980-01-01,"]) / FAILING[way][0], FAILING[way][1])
    iatro("ingest", tmp_path / "in", "--lake", tmp_path / "lake", *options)
    assert rows(tmp_path / "lake", "SELECT min(date), sum(mg) FROM dispensations") == [first]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_given_encoding_is_used(tmp_path, encoding):
    path = saved(tmp_path / "persons.csv", "person_id,sex,birth_date\nZoé,F,1980-01-01\n".encode(encoding))
    iatro("ingest", path, "--lake", tmp_path / "lake", "--encoding", encoding)
    assert rows(tmp_path / "lake", "SELECT person_id FROM persons") == [("Zoé",)]


def test_too_many_rows_for_one_person_are_refused(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "MOST_ROWS_A_PERSON", 1000)
    outcome = attempt("ingest", saved(tmp_path / "dispensations.csv", MANY), "--lake", lake)
    assert (outcome.code, "more than 1,000 rows" in outcome.err) == (2, True)


def test_a_table_saved_as_a_folder_of_parts_is_read(tmp_path):
    parts = deliver(tmp_path / "in", persons=["007,F,1980-01-01,"]) / "dispensations.parquet"
    parts.mkdir()
    (parts / "_SUCCESS").touch()
    for number, row in enumerate(MEANT):
        pl.DataFrame([row], CLEAN.split()[0].split(","), orient="row").write_parquet(
            parts / f"part-{number}.parquet"
        )
    iatro("ingest", tmp_path / "in", "--lake", tmp_path / "lake")
    assert rows(tmp_path / "lake", "SELECT count(*), count(DISTINCT delivery) FROM deliveries") == [(3, 1)]
    assert rows(tmp_path / "lake", "SELECT sum(mg) FROM dispensations") == [(1507.5,)]
