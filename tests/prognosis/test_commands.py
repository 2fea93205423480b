import re
import shutil
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import brier_score_loss, f1_score, roc_auc_score

from iatro.errors import InputError
from iatro_jobs import prognosis
from prognosis.small import JOBS, settings_file, simulated

COMMANDS = {"destabilisation": prognosis.destabilisation, "non-response": prognosis.non_response}


@pytest.fixture(scope="module", params=COMMANDS)
def first(request, tmp_path_factory):
    """A run on two simulated cohorts."""
    name, folder = request.param, tmp_path_factory.mktemp("cohorts")
    run = SimpleNamespace(name=name, command=COMMANDS[name], out=folder / "out")
    run.command(out=run.out, settings=settings_file(name, folder), seeds=2, workers=1)
    run.metrics = pl.read_csv(run.out / "metrics.csv")
    return run


def test_metrics_are_scikit_learns_on_the_written_predictions(first):
    assert first.metrics.columns == ["analysis", "model", "metric", "value", "ci_low", "ci_high"]
    for (analysis,), rows in pl.read_csv(first.out / "predictions.csv").group_by("analysis"):
        ours = dict(
            first.metrics.filter(analysis=analysis, model="ensemble").select("metric", "value").rows()
        )
        assert ours["auc"] == pytest.approx(roc_auc_score(rows["outcome"], rows["ensemble"]), abs=1e-3)
        assert ours["brier"] == pytest.approx(brier_score_loss(rows["outcome"], rows["ensemble"]), abs=1e-5)
        assert ours["f1"] == pytest.approx(f1_score(rows["outcome"], rows["flagged"]), abs=1e-5)


def test_the_second_analysis_shows_what_it_is_there_for(first):
    value = {row[:3]: row[3] for row in first.metrics.rows()}
    if first.name == "destabilisation":
        assert value["paper", "length_only", "auc"] == 1
        at_landmarks = pl.read_csv(first.out / "report_files" / "landmarks.csv").filter(model="length_only")
        assert at_landmarks["value"].to_list() == [0.5] * 3
    else:
        gain = value["week2", "oracle", "auc"] - value["baseline", "oracle", "auc"]
        assert 0 < gain == pytest.approx(value["week2", "oracle", "auc_minus_baseline"], abs=2e-6)


def test_the_report_links_to_every_figure_and_table_and_says_simulated(first):
    html, files = (first.out / "report.html").read_text(), list((first.out / "report_files").iterdir())
    assert set(re.findall(r'href="report_files/([^"]+)"', html)) == {file.name for file in files}
    assert sum(file.suffix == ".svg" for file in files) >= 9
    assert all("simulated" in file.read_text().lower() for file in files)


def test_each_seed_is_another_cohort(first):
    areas = pl.read_csv(first.out / "seeds.csv").filter(model="oracle", metric="auc")
    assert areas["value"].n_unique() == 4
    spread = pl.read_csv(first.out / "report_files" / "spread.csv").filter(model="oracle", metric="auc")
    assert spread["mean"].mean() == pytest.approx(areas["value"].mean())


def test_the_written_cohort_as_data_gives_the_same_figures_and_shows_no_patient(first, tmp_path):
    first.command(
        out=tmp_path, data=first.out / "cohort.csv", settings=first.out / "settings.toml", workers=1
    )
    assert pl.read_csv(tmp_path / "metrics.csv").equals(first.metrics.filter(pl.col("model") != "oracle"))
    assert not (tmp_path / "cohort.csv").exists()
    assert (tmp_path / "predictions.csv").stat().st_mode & 0o077 == 0
    files = tmp_path / "report_files"
    assert not any(re.search(r"SIM-\d", f.read_text()) for f in (tmp_path / "report.html", *files.iterdir()))
    counts = [pl.read_csv(files / "characteristics.csv").filter(kind="count")["value"]]
    for groups in map(pl.read_csv, files.glob("subgroups*.csv")):
        counts += [groups["events"], groups["patients"] - groups["events"]]
        assert groups["patients"].min() >= 15
    assert not any(column.cast(pl.Float64).is_between(1, 10).any() for column in counts)


def test_a_locked_model_predicts_as_it_did_whoever_else_is_in_the_file(first, tmp_path):
    before = pl.read_csv(first.out / "predictions.csv")
    tested = simulated(first.name)[0].join(before, "patient_id", "semi")
    strangers = simulated(first.name, 2)[0].head(300).with_columns(pl.format("={}", "patient_id"))
    pl.concat([strangers, tested]).write_parquet(tmp_path / "external.parquet")
    first.command(out=tmp_path / "out", model=first.out, data=tmp_path / "external.parquet", workers=1)
    after = pl.read_csv(tmp_path / "out" / "predictions.csv")
    assert_frame_equal(after.filter(pl.col("patient_id").str.starts_with("SIM")), before, abs_tol=1e-5)
    assert after["patient_id"].str.starts_with("'=").any()
    assert "fitted to simulated patients" in (tmp_path / "out" / "report.html").read_text()


def test_a_model_that_is_damaged_or_of_the_other_study_is_refused(first, tmp_path):
    given = {"out": tmp_path / "out", "data": first.out / "cohort.csv"}
    (other,) = set(COMMANDS) - {first.name}
    with pytest.raises(InputError, match=f"a model of {first.name}"):
        COMMANDS[other](model=first.out, **given)
    weights = shutil.copytree(first.out / "model", tmp_path / "model") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(InputError, match="damaged"):
        first.command(model=tmp_path / "model", **given)
    with pytest.raises(InputError, match="give a new --out"):
        first.command(model=first.out, **given | {"out": first.out})


@pytest.mark.slow
def test_two_workers_write_the_same_files(first, tmp_path):
    first.command(out=tmp_path, settings=first.out / "settings.toml", seeds=2, workers=2)
    for path in filter(lambda path: path.is_file(), first.out.rglob("*")):
        assert (tmp_path / path.relative_to(first.out)).read_bytes() == path.read_bytes(), path.name


def test_a_users_own_cohort_is_never_overwritten(tmp_path):
    (tmp_path / "cohort.csv").write_text("patient_id\nA1\n")
    with pytest.raises(InputError, match="not a simulated cohort"):
        prognosis.non_response(out=tmp_path)
    assert (tmp_path / "cohort.csv").read_text() == "patient_id\nA1\n"


def test_options_that_cannot_work_are_refused(tmp_path):
    parameters = tmp_path / "parameters.toml"
    parameters.write_text(JOBS["non-response"].default_parameters.read_text() + "typo = 1\n")
    for options, message in [
        ({"seeds": 0}, "--seeds must be"),
        ({"model": tmp_path}, "--model needs --data"),
        ({"model": tmp_path, "data": parameters}, "earlier run's folder"),
        ({"data": tmp_path / "absent.csv"}, "absent.csv: No such file"),
        ({"parameters": parameters}, "parameters.toml: typo is used"),
        ({"out": parameters}, "parameters.toml: File exists"),
    ]:
        with pytest.raises(InputError, match=message):
            prognosis.non_response(**{"out": tmp_path / "out"} | options)


def test_the_smallest_cohort_with_empty_columns_gets_a_report_that_says_so(tmp_path):
    rows = simulated("non-response")[0].group_by("non_response", maintain_order=True).head(40)
    rows.drop("week8_madrs").with_columns(subtype=None, genetic_load=None).write_csv(tmp_path / "few.csv")
    settings = settings_file("non-response", tmp_path)
    prognosis.non_response(out=tmp_path, data=tmp_path / "few.csv", settings=settings, workers=1)
    html = (tmp_path / "report.html").read_text()
    assert "Column genetic_load is empty" in html
    assert "The test set has very few patients" in html
    assert "Too few tested patients have a week8_madrs" in html
