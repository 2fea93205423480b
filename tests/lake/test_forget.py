"""Erased people are in no file of the lake, and never come back."""

import polars as pl
import pytest

from iatro import open_lake
from iatro.lake import writer
from iatro.lake.manifest import finished_runs
from lakes import ANNA, OLANZAPINE, attempt, contents, deliver, fates, iatro, rows, sales


def files_holding(lake, ids):
    def text(path):
        if path.suffix == ".parquet":
            return pl.read_parquet(path).write_ndjson().encode() + path.read_bytes()
        return path.read_bytes()

    texts = {path: text(path) for path in lake.rglob("*") if path.is_file()}
    return [path for path, content in texts.items() if any(id.encode() in content for id in ids)]


def forget(lake, tmp_path, *ids, run=iatro):
    (tmp_path / "ids.txt").write_text("\n".join(ids))
    return run("forget", tmp_path / "ids.txt", "--lake", lake)


def test_a_matched_person_leaves_every_file_and_later_deliveries(scene, second_run, tmp_path):
    [(person,)] = rows(scene.lake, "SELECT min(person_id) FROM matched_sets")
    register = open_lake(second_run.lake).read("snds_persons")
    ids = [person, *register.filter(person_id=person)["native_id"]]
    assert files_holding(scene.lake, ids)
    outcome = forget(scene.lake, tmp_path, person)
    assert "1 people found" in outcome.out
    assert files_holding(scene.lake, ids) == []
    assert rows(scene.lake, "SELECT count(*) > 0 FROM matched_sets") == [(True,)]
    later = iatro(*scene.run())
    assert files_holding(scene.lake, ids) == []
    assert not any(id in outcome.out + outcome.err + later.err for id in ids)
    for name, table in contents(second_run.lake).items():
        assert contents(scene.lake)[name] == [row for row in table if person not in row]


@pytest.fixture
def lake(tmp_path):
    claims = sales(
        ("NIR-A", "01/01/2019", 1),
        ("NIR-A", "no date", 1),
        ("NIR-B", "01/01/2019", 1),
        ("NIR-NEW", "01/01/2019", 1),
    )
    deliver(
        tmp_path / "in" / "1", IR_BEN_R=[ANNA, "NIR-B;1;PERSON-B;1;1970;1;;"], IR_PHA_R=[OLANZAPINE], **claims
    )
    iatro("ingest", tmp_path / "in", "--lake", tmp_path / "lake")
    return tmp_path / "lake"


def test_rejects_go_too_and_the_accounts_still_add_up(lake, tmp_path):
    forget(lake, tmp_path, "person_id", "NIR-A")
    assert files_holding(lake, ["NIR-A", "PERSON-A"]) == []
    assert fates(lake, "ER_PRS_F") == {"loaded": 1, "erased on request": 2, "awaiting its person": 1}


def test_a_new_pseudonym_of_an_erased_person_is_erased_when_it_shows(lake, tmp_path):
    forget(lake, tmp_path, "PERSON-A")
    deliver(
        tmp_path / "in" / "2",
        IR_BEN_R=[ANNA.replace("NIR-A", "NIR-NEW")],
        **sales(("NIR-NEW", "01/01/2020", 1), first=9),
    )
    iatro("ingest", tmp_path / "in", "--lake", lake)
    assert files_holding(lake, ["NIR-NEW", "PERSON-A"]) == []
    assert rows(lake, "SELECT person_id FROM dispensations") == [("PERSON-B",)]


def test_an_erasure_that_was_cut_off_is_finished_by_the_next_writer(lake, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(writer, "complete_erasure", lambda lake: 1 / (not lake.manifest.erased_before))
        assert forget(lake, tmp_path, "PERSON-A", run=attempt).code == 1
    assert files_holding(lake, ["PERSON-A"])
    iatro("ingest", tmp_path / "in", "--lake", lake)
    assert files_holding(lake, ["PERSON-A"]) == []


def test_what_an_unfinished_run_left_is_erased_too(lake, tmp_path, monkeypatch):
    deliver(tmp_path / "in" / "2", IR_BEN_R=["NIR-C;1;PERSON-C;1;1970;1;;"])
    with monkeypatch.context() as patch:
        patch.setattr(writer, "publish", None)
        assert attempt("ingest", tmp_path / "in", "--lake", lake).code == 1
    forget(lake, tmp_path, "PERSON-C", "NIR-C")
    assert files_holding(lake, ["PERSON-C"]) == []


def test_a_mistyped_id_costs_no_history(lake, tmp_path):
    assert "0 people found" in forget(lake, tmp_path, "PERSON-Z").out
    assert finished_runs(lake) == [1, 2]


def test_plain_rows_go_with_their_stays(tmp_path):
    stays = ["s1,Anna,2019-01-01,,general", "s2,Bert,2019-01-01,,general"]
    folder = deliver(
        tmp_path / "in",
        persons=["Anna,F,1980-01-01,", "Bert,M,1980-01-01,"],
        stays=stays,
        diagnoses=["s1,B200,primary", "s2,J18,primary"],
    )
    iatro("ingest", folder, "--lake", tmp_path / "lake")
    forget(tmp_path / "lake", tmp_path, "Anna")
    assert files_holding(tmp_path / "lake", ["Anna", "B200"]) == []
    assert rows(tmp_path / "lake", "SELECT icd10 FROM diagnoses") == [("J18",)]
