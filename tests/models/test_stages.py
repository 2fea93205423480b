"""`train` and `attribute` on made-up sets, in which each of two drugs causes one outcome."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal
from sklearn.metrics import recall_score, roc_auc_score

from iatro.design.tensors import IS_TEST, inputs_of, pooled_sample
from iatro.errors import InputError
from iatro.explain import attribution
from iatro.models import networks
from iatro.models.bigru import DeviceInputs
from iatro.models.stored import FILE_NAME, StoredModel
from iatro_jobs.stages import attribute, train
from iatro_schemas.results import SHAP_TABLES, TRAIN_TABLES
from models.matched import MemoryLake, atc, matched_tables, study_with

OUTCOMES = ["pneumonia", "seizures"]
MODELS = ["bigru", "no_drugs", "random_forest", "xgboost"]
QUICK = {"hidden_sizes": [2], "max_epochs": 2, "xgboost_trees": 3, "forest_trees": 5, "resamples": 20}
THOROUGH = {
    "hidden_sizes": [1, 4],
    "max_epochs": 12,
    "learning_rate": 0.01,
    "xgboost_trees": 15,
    "forest_trees": 25,
}


def run(tables, folder, **models):
    lake = MemoryLake(tables, folder)
    study = study_with(window={"months": 4}, models=QUICK | models, explanation={"draws": 40})
    train.run(lake, study)
    attribute.run(lake, study)
    return lake


def made_up(sets):
    return matched_tables(sets, OUTCOMES, drugs=5, months=4)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return run(made_up(1500), tmp_path_factory.mktemp("lake"), **THOROUGH)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return run(made_up(120), tmp_path_factory.mktemp("tiny"))


def test_models_that_see_the_drugs_beat_the_one_that_does_not(lake):
    summary = lake.tables["model_summary"]
    assert summary["model"].to_list() == MODELS
    assert abs(summary.filter(model="no_drugs")["auc"].item() - 0.5) < 0.07
    assert (summary.filter(pl.col("model") != "no_drugs")["gain_low"] > 0).all()


def test_metrics_equal_scikit_learns_on_the_stored_predictions(lake):
    rows = lake.tables["metrics"].filter(status="ok")
    assert len(rows) == len(MODELS) * len(OUTCOMES)
    for row in rows.iter_rows(named=True):
        own = lake.tables["predictions"].filter(model=row["model"], outcome=row["outcome"])
        labels, scores = own["has_event"].to_numpy(), own["probability"].to_numpy()
        flagged = scores >= row["threshold"]
        assert row["auc_low"] < row["auc"] == pytest.approx(roc_auc_score(labels, scores))
        assert row["sensitivity"] == pytest.approx(recall_score(labels, flagged))
        assert row["specificity"] == pytest.approx(recall_score(~labels, ~flagged))


def test_the_search_keeps_the_size_with_the_best_fold_auc(lake):
    search = lake.tables["model_search"].filter(model="bigru")
    best = search.group_by("value").agg(pl.col("auc").mean()).sort("auc")["value"].last()
    assert search.filter("chosen")["value"].to_list() == [best] * 5
    assert StoredModel.load(lake.folder("model")).network.shape.hidden_size == best


def test_the_stored_model_gives_the_stored_predictions(lake):
    model = StoredModel.load(lake.folder("model"))
    sample = pooled_sample(*map(lake.scan, ("matched_sets", "exposure_windows", "hospital_windows")), None, 1)
    inputs = DeviceInputs(inputs_of(sample, model.features, model.months), torch.device("cpu"))
    rows = torch.tensor(np.flatnonzero(sample.subjects.select(IS_TEST)))
    stored = lake.tables["predictions"].filter(model="bigru")["probability"].to_numpy()
    np.testing.assert_allclose(model.network.probabilities(inputs, rows).T.flatten(), stored, atol=1e-6)
    np.testing.assert_allclose(lake.tables["shap_values"]["probability"], stored, atol=1e-6)


def test_the_explanation_finds_the_drug_its_direction_and_its_month(lake):
    for drug, outcome in enumerate(OUTCOMES):
        features = lake.tables["shap_features"].filter(outcome=outcome)
        first = features.filter(rank=1).row(0, named=True)
        assert first["feature"] == atc(drug) and first["direction"] > 0.5
        levels = lake.tables["shap_levels"].filter(outcome=outcome, feature=atc(drug))
        assert levels["share"].is_sorted() and len(levels) == 4
        months = lake.tables["shap_months"].filter(outcome=outcome)
        assert months["importance"].arg_max() == 0
        assert [features["importance"].sum(), months["cumulative"].last()] == pytest.approx([1, 1])


def test_the_reported_gap_is_that_of_the_stored_values(lake):
    for row in lake.tables["shap_summary"].iter_rows(named=True):
        values = lake.tables["shap_values"].filter(outcome=row["outcome"])
        distance = values["probability"] - row["baseline"]
        gap = (values["by_feature"].list.sum() - distance).abs().mean()
        assert row["additivity_gap"] == pytest.approx(gap, rel=1e-4)
        assert row["relative_gap"] == pytest.approx(gap / distance.abs().mean(), rel=1e-4)


def test_row_order_and_task_size_change_nothing(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(attribution, "SUBJECTS_A_TASK", 7)
    shuffled = {name: rows.sample(fraction=1, shuffle=True, seed=1) for name, rows in made_up(120).items()}
    again = run(shuffled, tmp_path)
    for table in (*TRAIN_TABLES, *SHAP_TABLES):
        exact = table in TRAIN_TABLES
        assert_frame_equal(again.tables[table.name], tiny.tables[table.name], check_exact=exact, abs_tol=1e-5)


@pytest.mark.slow
def test_sizes_fitted_in_other_processes_are_the_same(tmp_path, monkeypatch):
    here = run(made_up(120), tmp_path, hidden_sizes=[2, 3], comparators=[])
    monkeypatch.setattr(networks, "_WORTH_A_PROCESS", 0)
    monkeypatch.setattr(networks, "BiGru", None)  # so no fit can run here
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    apart = run(made_up(120), tmp_path, hidden_sizes=[2, 3], comparators=[])
    for name in ("model_search", "predictions", "shap_months"):
        assert_frame_equal(apart.tables[name], here.tables[name])


def test_nothing_is_learnt_from_test(tiny, tmp_path):
    tables = made_up(120)
    sets, doses = tables["matched_sets"], tables["exposure_windows"]
    in_test = pl.col("person_id").is_in(sets.filter(IS_TEST)["person_id"].to_list())
    tables["exposure_windows"] = doses.with_columns(pl.col("smoothed_mg_day") * (1 + 99 * in_test))
    tables["matched_sets"] = sets.with_columns(pl.col("age") + 30 * in_test, pl.col("is_case") & ~in_test)
    again = run(tables, tmp_path)
    assert (again.folder("model") / FILE_NAME).read_bytes() == (tiny.folder("model") / FILE_NAME).read_bytes()
    assert_frame_equal(again.tables["model_search"], tiny.tables["model_search"], check_exact=True)
    assert set(again.tables["metrics"]["status"]) == {"too_few_events"}


def test_an_outcome_absent_from_test_is_not_scored(tmp_path):
    tables = made_up(120)
    absent = IS_TEST & pl.col("events").list.contains("seizures")
    lake = run(tables | {"matched_sets": tables["matched_sets"].filter(~absent)}, tmp_path, comparators=[])
    row = lake.tables["metrics"].filter(outcome="seizures").row(0, named=True)
    assert (row["status"], row["events"], row["auc"]) == ("too_few_events", 0, None)
    assert lake.tables["model_summary"]["outcomes", "gain"].rows() == [(1, None)]
    assert "seizures" in lake.notes[0] and "pneumonia" not in lake.notes[0]


def test_one_outcome_and_no_dose_at_all(tmp_path):
    tables = matched_tables(120, ["seizures"], months=4)
    lake = run(tables | {"exposure_windows": tables["exposure_windows"].clear()}, tmp_path)
    assert lake.tables["metrics"].filter(status="ok")["model"].to_list() == MODELS
    assert set(lake.tables["shap_features"]["kind"]) == {"hospital", "static"}


@pytest.mark.parametrize(("sets", "reason"), [(0, "no pooled sets"), (1, "too few people"), (6, "5 cases")])
def test_too_little_gives_empty_tables_and_a_reason(tmp_path, sets, reason):
    tables = made_up(sets) if sets else {name: rows.clear() for name, rows in made_up(1).items()}
    lake = run(tables, tmp_path)
    assert all(lake.tables[table.name].is_empty() for table in (*TRAIN_TABLES, *SHAP_TABLES))
    assert reason in lake.notes[0] and "Nothing to explain" in lake.notes[1]


def test_the_model_file_is_a_json_header_and_bare_numbers(tiny):
    (path,) = tiny.folder("model").iterdir()
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    assert json.loads(json.loads(content[8:end])["__metadata__"]["iatro"])["outcomes"] == OUTCOMES
    assert len(content) - end == 4 * 5 * StoredModel.load(path.parent).network.parameters_per_replica


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: content[:-10],
        lambda content: pickle.dumps({"weights": []}),
        lambda content: content.replace(b'format_version\\": 1', b'format_version\\": 2'),
    ],
)
def test_a_spoilt_model_file_is_refused_by_name(tiny, tmp_path, spoil):
    (tmp_path / FILE_NAME).write_bytes(spoil((tiny.folder("model") / FILE_NAME).read_bytes()))
    with pytest.raises(InputError, match=FILE_NAME):
        StoredModel.load(tmp_path)
