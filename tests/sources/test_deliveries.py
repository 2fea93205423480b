"""Deliveries that come late, twice, corrected and under the same names."""

import shutil
import tempfile
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from iatro.sources import parsing, quality, screening
from lakes import CLAIMS_TABLES, attempt, contents, deliver, fates, files_under, iatro, rows

PERSON = ["p,F,1980-01-01,"]


def bought(claim, mg):
    return f"{claim},p,2019-01-01,N05AH03,{mg}"


@pytest.fixture
def incoming(tmp_path):
    return deliver(tmp_path / "in" / "01", persons=PERSON, dispensations=[bought("a", 1)]).parent


@pytest.fixture
def lake(tmp_path, incoming):
    iatro("ingest", incoming, "--lake", tmp_path / "lake")
    return tmp_path / "lake"


def total(lake):
    return rows(lake, "SELECT sum(mg) FROM dispensations")[0][0]


def test_known_content_is_not_parsed_again_and_nothing_is_written(incoming, lake, monkeypatch):
    monkeypatch.setattr(screening, "parse_file", None)
    shutil.copytree(incoming / "01", incoming / "02")
    before = files_under(lake)
    assert "Nothing new" in iatro("ingest", incoming, "--lake", lake).err
    assert files_under(lake) == before


def test_equal_rows_count_once_and_rows_that_disagree_are_both_rejected(incoming, lake):
    deliver(
        incoming / "02",
        dispensations_1=[bought("b", 10), bought("b", 10), bought("c", 100)],
        dispensations_2=[bought("c", 200)],
    )
    iatro("ingest", incoming, "--lake", lake)
    assert total(lake) == 11
    assert rows(lake, "SELECT line, raw->>'mg' FROM rejects ORDER BY file") == [(4, "100.0"), (2, "200.0")]


def test_a_file_saved_again_under_its_name_corrects_its_rows_and_keeps_the_others(incoming, lake):
    for content, expected in ([bought("b", 10)], 11), ([bought("a", 2)], 12):
        iatro("ingest", deliver(incoming / "01", dispensations=content), "--lake", lake)
        assert total(lake) == expected


def test_folders_apply_in_name_order_also_when_one_is_late(incoming, lake):
    for folder, mg in ("03", 3), ("02", 2):
        deliver(incoming / folder, dispensations=[bought("a", mg)])
        iatro("ingest", incoming, "--lake", lake)
    assert total(lake) == 3


def test_later_diagnoses_replace_that_stays(incoming, lake):
    stays = [f"{stay},p,2019-01-01,,general" for stay in "st"]
    deliver(incoming / "02", stays=stays, diagnoses=["s,J18,primary", "s,R33,associated", "t,K59,primary"])
    deliver(incoming / "03", diagnoses=["s,j18.9,Primary", "u,J18,primary"])
    iatro("ingest", incoming, "--lake", lake)
    assert rows(lake, "SELECT stay_id, icd10 FROM diagnoses ORDER BY 1") == [("s", "J189"), ("t", "K59")]
    assert fates(lake, "diagnoses") == {
        "loaded": 2,
        "repeated, or replaced by a later row": 2,
        "awaiting its stay": 1,
    }


def test_a_failed_delivery_blocks_no_other_even_one_that_shares_a_file(incoming, lake):
    for folder in "02", "03":
        deliver(incoming / folder, dispensations=[bought("b", 10)])
    (incoming / "02" / "stays.csv").touch()
    outcome = attempt("ingest", incoming, "--lake", lake)
    assert (outcome.code, "02/stays.csv" in outcome.err, total(lake)) == (2, True, 11)


def test_a_file_that_changes_while_it_is_read_fails(incoming, lake, monkeypatch):
    def still_copying(path, *arguments):
        yield from parsing.parse_file(path, *arguments)
        path.write_text(path.read_text() + bought("c", 5))

    monkeypatch.setattr(screening, "parse_file", still_copying)
    outcome = attempt("ingest", deliver(incoming / "02", dispensations=[bought("b", 10)]), "--lake", lake)
    assert (outcome.code, "still being copied" in outcome.err, total(lake)) == (2, True, 1)


def test_withdrawing_restores_what_the_delivery_replaced_and_it_stays_out(incoming, lake):
    before = contents(lake, (*CLAIMS_TABLES, "rejects", "accounts"))
    deliver(incoming / "02", dispensations=[bought("a", 5), bought("b", "wrong")])
    iatro("ingest", incoming, "--lake", lake)
    iatro("withdraw", "02", "--lake", lake)
    assert "withdrawn" in iatro("ingest", incoming, "--lake", lake).err
    assert contents(lake, before) == before
    assert attempt("withdraw", "2", "--lake", lake).code == 2


def test_a_file_that_came_twice_outlives_the_withdrawal_of_one_delivery(incoming, lake):
    deliver(incoming / "02", persons=PERSON, dispensations=[bought("b", 10)])
    iatro("ingest", incoming, "--lake", lake)
    iatro("withdraw", "1", "--lake", lake)
    assert total(lake) == 10
    iatro("withdraw", "2", "--lake", lake)
    assert contents(lake) == {name: [] for name in CLAIMS_TABLES}


def test_gaps_and_incomplete_months_are_flagged_and_a_stray_date_reaches_nowhere():
    months = pl.date_range(date(2018, 1, 1), date(2019, 12, 1), "1mo", eager=True)
    counts = dict.fromkeys(months, 1000) | {months[5]: 400, date(2091, 1, 1): 1}
    del counts[months[9]]
    days = pl.DataFrame({"date": list(counts), "rows": list(counts.values()), "source": "dispensations"})
    volumes = quality.volumes(days)
    assert volumes.filter(flag="gap")["month"].to_list() == [months[5], months[9]]
    assert volumes.filter(flag="incomplete")["month"].min() == months[-6]
    assert quality.last_month_reached(volumes) == months[-1]


def test_implausible_doses_are_counted(incoming, lake):
    deliver(incoming / "02", dispensations=[bought(n, mg) for n, mg in enumerate([10, 10, 10, 200, 201])])
    iatro("ingest", incoming, "--lake", lake)
    assert rows(lake, "SELECT lines, implausible_lines FROM drug_quality") == [(6, 1)]


@pytest.fixture(scope="module", params=["snds", "plain"])
def one_load(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    iatro("simulate", folder / "made", "--persons", 60, "--years", 2, "--format", request.param)
    iatro("ingest", folder / "made" / "extract", "--lake", folder / "lake")
    return folder / "made" / "extract", contents(folder / "lake", (*CLAIMS_TABLES, "volumes", "drug_quality"))


@settings(max_examples=4)
@given(random=st.randoms(use_true_random=True), deliveries=st.integers(2, 4), runs=st.booleans())
def test_however_an_extract_is_split_repeated_or_overlapped_the_tables_are_the_same(
    one_load, random, deliveries, runs
):
    extract, expected = one_load
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, "in", str(number)) for number in range(deliveries)]
        for file in sorted(extract.glob("*.csv")):
            header, *lines = file.read_text().splitlines(keepends=True)

            # A hospital table-year, and a stay's diagnoses, are replaced whole, so they travel whole.
            def unit(line, file=file):
                return (
                    ""
                    if file.name.startswith("T_")
                    else line.split(",")[0]
                    if file.name.startswith("diag")
                    else line
                )

            homes = {
                each: random.sample(folders, random.choice([1, 1, 2])) for each in sorted({*map(unit, lines)})
            }
            for folder in folders:
                folder.mkdir(parents=True, exist_ok=True)
                its_lines = [line for line in lines if folder in homes[unit(line)]]
                random.shuffle(its_lines)
                (folder / file.name).write_text(header + "".join(its_lines))
        for paths in [[folder] for folder in random.sample(folders, deliveries)] if runs else [folders]:
            iatro("ingest", *paths, "--lake", Path(name, "lake"))
        assert contents(Path(name, "lake"), expected) == expected


def test_rejects_below_the_limit_are_still_named(incoming, lake):
    lines = ["c1,A1,2019-03-25,N05AH03,280", "c2,A1,43549,N05AH03,280", "c3,A1,43550,N05AH03,280"]
    said = iatro(
        "ingest", deliver(incoming, persons=["A1,F,1980-05-17,"], dispensations=lines), "--lake", lake
    )
    assert "Rejected rows: 2," in said.err
    assert "dispensations.csv: line 3: date: not a date" in said.err
