import re
import subprocess
import sys

import pytest

from iatro.settings.section import load
from iatro.settings.study import Study
from iatro_jobs import building
from lakes import CLAIMS_TABLES, attempt, contents, deliver, iatro


def test_the_snds_and_plain_forms_give_the_same_claims_sets_and_odds_ratios(tmp_path):
    found = []
    for form in "snds", "plain":
        made, lake = tmp_path / form, tmp_path / f"{form}-lake"
        iatro("simulate", made, "--persons", 2500, "--format", form, "--file-type", "parquet")
        iatro("run", made / "extract", "--lake", lake, "--study", made / "study.toml", "--until", "estimate")
        found.append(contents(lake, (*CLAIMS_TABLES, "matched_sets", "exposure_windows", "odds_ratios")))
    assert found[0] == found[1]
    assert any("ok" in row for row in found[0]["odds_ratios"])


def test_init_writes_a_study_whose_commented_lines_are_the_defaults(tmp_path):
    file = tmp_path / "study.toml"
    iatro("init", file)
    as_written = load(Study, file)
    file.write_text(re.sub(r"(?m)^#(?=\S)", "", file.read_text()))
    assert "\nmax_gap_days = 180\n" in file.read_text()
    assert load(Study, file) == as_written
    assert attempt("init", file).code == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run --lake {0}/lake", "--study"),
        ("run --lake {0}/lake --study {0}/absent.toml", "absent.toml"),
        ("run --lake {0}/lake --study {0}/typo.toml", "matching.ration: unknown key"),
        ("run --lake {0}/lake --study {0}/typo.toml --until matching", "--until"),
        ("ingest {0}/absent --lake {0}/lake", "no such file"),
        ("ingest {0}/typo.toml --lake {0}/lake", "no claims files"),
        ("ingest {0} --lake {0}/lake --encoding klingon", "klingon"),
        ("status --lake {0}/lake", "no finished run"),
        ("simulate {0}", "not empty"),
        ("simulate {0}/new --persons 0", "persons"),
    ],
)
def test_a_mistake_gets_one_message(tmp_path, arguments, cause):
    (tmp_path / "typo.toml").write_text('name = "a"\n[period]\nstart = 2019-01-01\n[matching]\nration = 2\n')
    outcome = attempt(*arguments.format(tmp_path).split())
    assert (outcome.code, cause in outcome.err, "Traceback" in outcome.err) == (2, True, False), outcome.err


def test_an_unexpected_error_keeps_its_text_out_of_the_log(tmp_path, monkeypatch):
    monkeypatch.delenv("IATRO_DEBUG", raising=False)
    monkeypatch.setattr(building, "import_module", lambda _: int("PERSON" + "-A"))
    outcome = attempt("ingest", deliver(tmp_path / "in", persons=[]), "--lake", tmp_path / "lake", "--json")
    assert (outcome.code, "ValueError" in outcome.err, "PERSON-A" in outcome.err + outcome.out) == (
        1,
        True,
        False,
    )


def test_a_lake_with_nobody_in_it_still_gets_a_report_that_says_why(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('name = "main"\n[period]\nstart = 2019-01-01\n')
    outcome = iatro(
        "run", deliver(tmp_path / "in", persons=[]), "--lake", tmp_path / "lake", "--study", study
    )
    assert "The cohort is empty" in (tmp_path / "lake" / "studies" / "main" / "report.html").read_text()
    assert "report.html" in outcome.out


def test_small_commands_import_nothing_heavy(tmp_path):
    iatro("ingest", deliver(tmp_path / "in", persons=[]), "--lake", tmp_path / "lake")
    script = (
        "import sys; from iatro_jobs.cli import main;"
        f"assert main(['status', '--lake', '{tmp_path}/lake']) == main(['sql', 'FROM stays', '--csv', '--lake', '{tmp_path}/lake']) == 0;"
        "assert not {'pyspark', 'torch', 'sklearn', 'matplotlib', 'scipy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
