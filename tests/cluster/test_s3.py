"""A lake and an extract on S3, here a server on loopback."""

import gzip
import http.server
import io
import subprocess
import sys
import threading
from pathlib import Path

import polars as pl
import pytest

from cluster.servers import LOOPBACK
from iatro import open_lake
from iatro.files.places import place
from iatro.files.tables import read_table
from lakes import SMALL_STUDY, attempt, contents, deliver, iatro, results, rows, start

pytestmark = pytest.mark.xdist_group("s3")
STUDY = f'name = "première étude"{SMALL_STUDY}'


@pytest.fixture
def extract(tmp_path):
    for number, who in enumerate(("PERSON-A", "PERSON-B", "PERSON-C"), 1):
        deliver(
            tmp_path / "in" / str(number),
            persons=[f"{who},F,1980-01-01,"],
            dispensations=[f"{number},{who},2019-01-0{number},N05AH03,280"],
        )
    return tmp_path / "in"


def test_a_lakes_life(bucket, extract, tmp_path):
    lake = f"{bucket.address}/a lake"
    bucket.put("in/", b"")  # as a console marks a folder
    given = bucket.upload(extract, "in")
    iatro("ingest", given, "--lake", lake)
    iatro("ingest", extract, "--lake", tmp_path / "lake")
    assert contents(lake) == contents(tmp_path / "lake")
    assert "in/2: 2 files, 2 rows" in iatro("status", "--lake", lake).out
    assert (
        f"delta.`s3a://{bucket.name}/a lake/tables/persons` VERSION AS OF 1"
        in iatro("views", "--lake", lake).out
    )
    assert iatro("sql", "SELECT sum(mg) mg FROM dispensations", "--csv", "--lake", lake).out.split() == [
        "mg",
        "840.0",
    ]
    assert attempt("sql", f"FROM read_csv('{extract}/1/persons.csv')", "--lake", lake).code == 2

    before = bucket.listing()
    assert "Nothing new" in iatro("ingest", given, "--lake", lake).err
    assert bucket.listing() == before

    # The same size and name, so only the ETag tells.
    bucket.put("in/3/dispensations.csv", bucket.read("in/3/dispensations.csv").replace(b"280", b"140"))
    iatro("ingest", given, "--lake", lake)
    iatro("withdraw", f"{given}/2", "--lake", lake)
    assert rows(lake, "SELECT person_id, mg FROM dispensations ORDER BY 1") == [
        ("PERSON-A", 280),
        ("PERSON-C", 140),
    ]
    iatro("vacuum", "--keep-last", 1, "--lake", lake)
    assert attempt("sql", "FROM persons", "--run", 1, "--lake", lake).code == 2

    (tmp_path / "ids").write_text("PERSON-A\n")
    iatro("forget", tmp_path / "ids", "--lake", lake)
    stored = {key: bucket.read(key) for key in bucket.listing("a lake/")}
    text = "".join(
        str(pl.read_parquet(content).rows() if key.endswith(".parquet") else content)
        for key, content in stored.items()
    )
    assert [word for word in ("PERSON-A", "PERSON-B", "PERSON-C", "dummy") if word in text] == ["PERSON-C"]


def test_every_kind_of_file_is_read_from_s3(bucket, tmp_path):
    frame, parquet = pl.DataFrame({"mg": [str(mg) for mg in range(5_000)]}), io.BytesIO()
    frame.write_parquet(parquet, row_group_size=2_000)
    bucket.put("doses.parquet", parquet.getvalue())
    bucket.put("dosés #1%20.csv.gz", gzip.compress(frame.write_csv().encode()))
    for name in bucket.listing():
        assert read_table(place(f"{bucket.address}/{name}"), ["mg"]).select("mg").equals(frame)
    sas = Path(__file__).parents[1] / "sources" / "dispensations.sas7bdat"
    bucket.put(sas.name, sas.read_bytes())
    assert read_table(place(f"{bucket.address}/{sas.name}"), ["mg"]).equals(read_table(sas, ["mg"]))


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated") / "made"
    iatro("simulate", folder, "--persons", 5_000, "--years", 3, "--format", "plain")
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    iatro("run", folder / "extract", "--lake", folder / "lake", "--study", folder / "study.toml")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["--no-spark", "--spark"])
def test_a_whole_study_gives_the_local_tables(bucket, simulated, tmp_path, engine):
    lake = f"{bucket.address}/lake"
    given = bucket.upload(simulated / "extract", "extract")
    process = start("run", given, "--lake", lake, "--study", simulated / "study.toml", engine)
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert results(lake) == results(simulated / "lake")
    assert open_lake(lake).read("shap_values").height
    assert f"Report: {lake}/studies/première étude/report.html" in out
    shown = bucket.listing("lake/studies/première étude/report")
    local = (simulated / "lake").glob("studies/*/report_files/*")
    assert {Path(key).name for key in shown} == {"report.html", *(path.name for path in local)}

    logs = [path.read_text() for path in (tmp_path / "cache").rglob("*.log")]
    assert len(logs) == (engine == "--spark")
    commit = next(place(f"{lake}/tables/dispensations").glob("_delta_log/*1.json")).read_text()
    assert ("Apache-Spark" in commit) == (engine == "--spark")
    assert "dummy" not in "".join([out, err, *logs])
    assert (tmp_path / "cache" / "iatro" / "lakes").stat().st_mode & 0o077 == 0
    iatro("vacuum", "--lake", lake)
    assert results(lake) == results(simulated / "lake")


def assert_one_message(outcome, cause):
    assert (outcome.code, outcome.err.count("\n")) == (2, 1), outcome.err
    assert cause in outcome.err
    assert "dummy" not in outcome.err


def test_mistakes_get_one_message(bucket, extract, monkeypatch):
    lake = f"{bucket.address}/lake"
    assert_one_message(attempt("ingest", extract, "--lake", "s3://absent/lake"), "no such bucket")
    assert_one_message(attempt("status", "--lake", "s3://absent/lake"), "no such bucket")
    assert_one_message(attempt("status", "--lake", lake), f"{lake}: no finished run")
    assert_one_message(
        attempt("ingest", f"{bucket.address}/in", "--lake", lake), "/in: no such file or folder"
    )
    assert_one_message(attempt("status", "--lake", "s3://dummy:dummy@claims/lake"), "AWS_* variables")
    assert_one_message(attempt("ingest", extract, "--lake", f"{lake}#2"), "a lake's address")
    bucket.put("lake/notes.txt", b"mine")
    assert_one_message(attempt("ingest", extract, "--lake", lake), "not a lake and not empty")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert_one_message(attempt("status", "--lake", lake), "set AWS_ACCESS_KEY_ID")


def test_refused_access_gets_one_message_without_the_key(bucket, extract, monkeypatch):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403, explain="InvalidAccessKeyId: dummy-key-id")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with http.server.HTTPServer((LOOPBACK, 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{LOOPBACK}:{server.server_port}")
        assert_one_message(attempt("status", "--lake", bucket.address), "access refused")
        assert_one_message(attempt("ingest", extract, "--lake", bucket.address), "access refused")
        server.shutdown()


def test_a_local_lake_imports_nothing_for_s3(extract, tmp_path):
    script = "import sys; from iatro_jobs.cli import main; sys.exit(main(sys.argv[1:]) or 'obstore' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, "ingest", extract, "--lake", tmp_path / "lake"], check=True)
