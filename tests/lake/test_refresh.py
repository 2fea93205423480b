"""What a scheduled run rebuilds, records and keeps."""

import json
import stat
from dataclasses import replace

import polars as pl
import pytest
from deltalake import DeltaTable

from iatro import open_lake
from iatro.lake import delta, in_process, routing, writer
from iatro.lake.manifest import finished_runs
from iatro.settings.study import Study
from iatro_jobs import graph
from iatro_schemas.catalogue import STUDY_TABLES
from lakes import attempt, deliver, files_under, iatro, results, rows


def summary(*arguments):
    return json.loads(attempt(*arguments, "--json").out)


def rebuilt(scene, setting="", until="estimate"):
    scene.study.write_text(scene.study.read_text() + setting)
    return summary(until, "--lake", scene.lake, "--study", scene.study)["stages"]


def test_buckets_and_files_of_any_size_give_the_same_tables(second_run, tmp_path, monkeypatch):
    monkeypatch.setattr(in_process, "BUCKET_BYTES", 1 << 20)
    monkeypatch.setattr(routing, "_ROWS_A_CUT", 500)
    monkeypatch.setattr(delta, "ROWS_A_FILE", 2000)
    iatro(*replace(second_run, lake=tmp_path / "lake").run())
    assert len(open_lake(tmp_path / "lake").files("dispensations")) > 1
    assert results(tmp_path / "lake") == results(second_run.lake)


def test_a_refresh_equals_one_load(second_run, tmp_path):
    iatro(*replace(second_run, lake=tmp_path / "lake").run())
    assert results(tmp_path / "lake") == results(second_run.lake)
    assert len(results(second_run.lake)["matched_sets"]) > 10


def test_with_nothing_new_nothing_is_written(second_run):
    before = files_under(second_run.lake)
    assert summary(*second_run.run()) | {"notes": []} == {
        "exit_code": 0, "error": None, "run": 2, "changed": False,
        "deliveries": [], "failed": {}, "stages": [], "notes": [], "report": None,
    }  # fmt: skip
    assert files_under(second_run.lake) == before


def test_only_what_a_setting_reaches_is_rebuilt(scene):
    assert rebuilt(scene, until="doses") == ["doses"]
    assert rebuilt(scene, "[odds_ratios]\nmin_discordant_sets = 5\n") == ["estimate"]
    assert rebuilt(scene, "[doses]\nlag_days = 30\n", until="doses") == []
    assert rebuilt(scene) == ["windows", "estimate"]


def test_a_new_method_rebuilds_its_stage_and_an_equal_result_stops_there(scene, monkeypatch):
    stages = [replace(each, method=each.method + (each.name == "match")) for each in graph.STAGES]
    monkeypatch.setattr(graph, "STAGES", stages)
    assert "its method has changed" in iatro("status", "--lake", scene.lake).out
    assert rebuilt(scene) == ["match"]


def test_every_setting_and_study_table_belongs_to_a_stage():
    computing = [stage for stage in graph.STAGES if stage.name != "report"]
    assert {name for stage in computing for name in stage.writes} == set(STUDY_TABLES)
    assert set(Study.model_fields) - {name for stage in computing for name in stage.settings} == {
        "name",
        "simulated",
        "check",
    }


def test_stale_tables_are_called_so(scene):
    iatro("ingest", scene.incoming, "--lake", scene.lake)
    assert "Out of date: odds_ratios" in iatro("sql", "FROM odds_ratios", "--lake", scene.lake).err
    assert "out of date: settings changed: period" in iatro("status", "--lake", scene.lake).out


def test_a_run_records_what_made_it_and_stays_readable(first_run, second_run):
    assert results(second_run.lake, run=1) == results(first_run.lake)
    record = open_lake(second_run.lake).read("runs").sort("run").row(-1, named=True)
    assert json.loads(record["deliveries"]) == [1, 2]
    assert json.loads(record["settings"])["period"]["end"] == "2022-12-31"
    assert json.loads(record["packages"])["polars"] == pl.__version__
    stays = pl.read_delta(
        str(second_run.lake / "tables" / "stays"), version=json.loads(record["tables"])["stays"]
    )
    assert [(len(stays),)] == rows(second_run.lake, "SELECT count(*) FROM stays")


def test_delta_expires_no_version_and_carries_descriptions(second_run):
    table = DeltaTable(second_run.lake / "tables" / "stays")
    assert table.metadata().configuration["delta.deletedFileRetentionDuration"] == "interval 36500 days"
    assert all(field.metadata["comment"] for field in table.schema().fields)


def test_a_new_lake_is_closed_to_others(first_run):
    assert not [
        path for path in (first_run.lake, *first_run.lake.rglob("*")) if path.stat().st_mode & stat.S_IRWXO
    ]


def test_vacuum_keeps_the_runs_that_it_is_told_to(scene, first_run):
    iatro(*scene.run())
    rebuilt(scene, "[doses]\nlag_days = 30\n")
    last = results(scene.lake)
    iatro("vacuum", "--lake", scene.lake)
    assert finished_runs(scene.lake) == [1, 2, 3]
    assert attempt("vacuum", "--lake", scene.lake, "--keep", 7).code == 2
    iatro("vacuum", "--lake", scene.lake, "--keep", 1)
    assert (results(scene.lake, run=1), results(scene.lake)) == (results(first_run.lake), last)
    assert "it keeps runs 1, 3" in attempt("sql", "FROM stays", "--lake", scene.lake, "--run", 2).err
    iatro("vacuum", "--lake", scene.lake, "--keep-last", 1)
    assert len(list((scene.lake / "tables" / "stays").glob("*.parquet"))) == 1
    assert results(scene.lake) == last


def test_what_an_unfinished_run_wrote_is_rolled_back_for_other_readers_too(scene, first_run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(writer, "publish", None)
        assert attempt(*scene.run()).code == 1
    assert rebuilt(scene, until="doses") == ["doses"]
    for table in "tables/stays", "sources/snds_claims":
        assert len(pl.read_delta(str(scene.lake / table))) == len(pl.read_delta(str(first_run.lake / table)))


@pytest.mark.parametrize(
    ("start", "cause"), [("2018-12-31", "before the first dispensation"), ("2030-01-01", "is after")]
)
def test_a_period_that_the_claims_do_not_cover_is_refused(scene, start, cause):
    scene.study.write_text(f'name = "other"\n[period]\nstart = {start}\n')
    outcome = summary("cohort", "--lake", scene.lake, "--study", scene.study)
    assert (outcome["exit_code"], cause in outcome["error"]) == (2, True)


def test_a_newer_format_and_a_folder_that_is_no_lake_are_refused(scene, tmp_path):
    (scene.lake / "manifests" / "00000002.json").write_text('{"format_version": 99}')
    assert "upgrade" in attempt("status", "--lake", scene.lake).err
    mine = deliver(tmp_path / "mine", persons=[])
    assert "not a lake" in attempt("ingest", mine, "--lake", mine).err


def test_a_study_name_cannot_leave_the_lake(scene, tmp_path):
    scene.study.write_text('name = "../../x\'; DROP TABLE stays; --"\n[period]\nstart = 2019-01-01\n')
    iatro("cohort", "--lake", scene.lake, "--study", scene.study)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lake", "study.toml"]
    count = iatro(
        "sql",
        "SELECT count(*) > 0 AS some FROM cohort",
        "--csv",
        "--lake",
        scene.lake,
        "--study",
        scene.study,
    )
    assert count.out == "some\ntrue\n"
    assert "give --study" in attempt("sql", "FROM cohort", "--lake", scene.lake).err
