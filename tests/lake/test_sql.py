import io
import re
import shutil
from pathlib import Path

import pytest

from iatro import open_lake
from lakes import attempt, files_under, iatro

DOCUMENTED = re.findall(
    r"```sql\n(.*?)```", (Path(__file__).parents[2] / "docs" / "sql.md").read_text(), re.DOTALL
)


def csv(lake, query):
    return iatro("sql", query, "--lake", lake, "--csv").out


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM stays",
        "SELECT 1; DROP VIEW stays",
        "COPY (FROM stays) TO '{lake}/tables/stays/x.parquet'",
        "EXPLAIN ANALYZE COPY (FROM stays) TO '{lake}/tables/stays/x.parquet'",
        "ATTACH '{lake}/x.db'",
        "FROM read_text('{lake}/manifests/00000001.json')",
        "SELEKT",
        "",
    ],
)
def test_nothing_but_reading_the_tables_is_possible(second_run, query):
    before = files_under(second_run.lake)
    assert attempt("sql", query.format(lake=second_run.lake), "--lake", second_run.lake).code == 2
    assert files_under(second_run.lake) == before


def test_the_query_may_come_on_stdin(second_run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("-- people\nSELECT count(*) AS n FROM Persons;\n"))
    assert iatro("sql", "--lake", second_run.lake, "--csv").out == "n\n500\n"


def test_csv_holds_any_result_and_no_formula(second_run):
    query = 'SELECT \'=1+1\' AS a, -2 AS a, [1, 2] AS list, INTERVAL 2 DAY AS "say ""x"""'
    assert csv(second_run.lake, query) == 'a,a_1,list,"say ""x"""\n\'=1+1,-2,"[1, 2]",2 days\n'
    assert csv(second_run.lake, "SELECT ward FROM stays LIMIT 0") == "ward\n"
    assert csv(second_run.lake, "FROM range(3000000) ORDER BY 1 DESC").split()[:2] == ["range", "2999999"]


def test_an_error_quotes_no_id(second_run):
    outcome = attempt("sql", "SELECT person_id::INT FROM persons", "--lake", second_run.lake)
    assert "Conversion" in outcome.err
    assert not any(id in outcome.err for id in open_lake(second_run.lake).read("persons")["person_id"])


def test_columns_carry_their_descriptions(second_run):
    query = "SELECT comment FROM duckdb_columns() WHERE table_name = 'stays' AND column_name = 'ward'"
    assert csv(second_run.lake, query) == "comment\npsychiatric or general\n"


def test_a_lake_may_be_moved_to_any_path(second_run, tmp_path):
    lake = shutil.copytree(second_run.lake, tmp_path / "d'été [1]* a=b")
    assert csv(lake, "SELECT count(*) AS n FROM persons") == "n\n500\n"


def test_a_reader_stays_on_its_run(scene):
    reader = open_lake(scene.lake)
    before = len(reader.read("stays"))
    iatro(*scene.run())
    assert (
        reader.sql("SELECT count(*) FROM stays").item() == before < len(open_lake(scene.lake).read("stays"))
    )


@pytest.fixture(scope="module")
def whole_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    iatro("simulate", folder, "--persons", 4000, "--format", "plain", "--file-type", "parquet")
    study = folder / "study.toml"
    study.write_text(
        re.sub(r"(max_epochs|_trees) = \d+", r"\1 = 5", study.read_text()) + "[explanation]\ndraws = 10\n"
    )
    (folder / "extract" / "stays_odd.csv").write_text(
        "stay_id,person_id,admitted,discharged,ward\ns,p,soon,,general\n"
    )
    iatro("run", folder / "extract", "--lake", folder / "lake", "--study", study, "--until", "explain")
    iatro("doses", "--lake", folder / "lake", "--study", study)
    return open_lake(folder / "lake")


def test_the_documented_queries_give_rows(whole_study):
    assert len(DOCUMENTED) >= 10
    assert [query for query in DOCUMENTED if whole_study.sql(query).is_empty()] == []
