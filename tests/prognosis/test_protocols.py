from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iatro.prognosis.analysis import Analysis
from iatro.prognosis.visits import summaries
from prognosis.small import read, simulated, small_study


@pytest.fixture
def study(tmp_path):
    return small_study("destabilisation", tmp_path)


def one_patient(visits, event_visit):
    first = simulated("destabilisation")[0].head(1)
    rows = first.drop("visit").join(pl.DataFrame({"visit": range(1, visits + 1)}), how="cross")
    return rows.with_columns(event_visit=pl.lit(event_visit, pl.Int64), ymrs=pl.col("visit"))


@pytest.mark.parametrize(
    ("visits", "event_visit", "landmarks", "paper"),
    [
        (12, None, {4: 0, 6: 0, 8: 0}, {12: 0}),
        (3, 4, {}, {3: 1}),
        (4, 5, {4: 1}, {4: 1}),
        (7, 8, {4: 1, 6: 1}, {7: 1}),
        (8, 9, {4: 0, 6: 1, 8: 1}, {8: 1}),
        (11, 12, {4: 0, 6: 0, 8: 1}, {11: 1}),
        (12, 7, {4: 1, 6: 1}, {6: 1}),  # visits from the event on are dropped
        (15, 14, {4: 0, 6: 0, 8: 0}, {12: 0}),  # an event after the follow-up
        (9, None, {4: 0, 6: None, 8: None}, {9: None}),  # lost to follow-up
    ],
)
def test_visits_seen_and_label(study, tmp_path, visits, event_visit, landmarks, paper):
    cohort = read(study, one_patient(visits, event_visit), tmp_path)
    for analysis, expected in {"landmark": landmarks, "paper": paper}.items():
        samples = study.samples(cohort, analysis)
        labels = [None if np.isnan(label) else label for label in samples.labels]
        assert dict(zip(samples.lengths, labels, strict=True)) == expected
        # YMRS was the visit's number, out of 60.
        assert np.nanmax(samples.visits[:, :, 1], axis=1) * 60 == pytest.approx(samples.lengths)
        assert samples.table[:, 1] * 60 == pytest.approx((samples.lengths + 1) / 2)


def test_a_gap_is_filled_from_earlier_visits_only(study, tmp_path):
    rows = one_patient(4, None).with_columns(ymrs=pl.Series([None, 6, None, 30]))
    np.testing.assert_allclose(read(study, rows, tmp_path).visits[0, :4, 1], [np.nan, 0.1, 0.1, 0.5])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_summaries_are_the_papers(values):
    padded = np.array(values + [np.nan] * (12 - len(values))).reshape(1, 12, 1)
    expected = [np.mean(values), np.std(values), np.mean(values[-3:]) - np.mean(values[:3])]
    assert summaries(padded)[0] == pytest.approx(expected, abs=1e-9)


def test_the_split_is_the_papers_and_no_patient_is_in_two_sets(study, tmp_path):
    cohort = read(study, simulated("destabilisation")[0], tmp_path)
    paper, landmark = (Analysis(study, cohort, name, 1).parts() for name in ("paper", "landmark"))
    assert [part.table.shape for part in paper.values()] == [(525, 56), (112, 56), (113, 56)]
    assert [part.labels.mean() for part in paper.values()] == pytest.approx([0.3] * 3, abs=0.005)
    assert len(set(np.concatenate([part.patients for part in paper.values()]))) == 750
    assert all(set(landmark[name].patients) <= set(paper[name].patients) for name in paper)


def test_the_baseline_analysis_sees_nothing_of_week_2_or_8(tmp_path):
    study, (rows, _) = small_study("non-response", tmp_path), simulated("non-response")
    changed = rows.with_columns(
        pl.col("week2_change", "week2_madrs", "week8_madrs", "non_response").reverse()
    )
    first, second = (read(study, each, tmp_path) for each in (rows, changed))
    for analysis, same in {"baseline": True, "week2": False}.items():
        tables = (study.samples(cohort, analysis).table for cohort in (first, second))
        assert np.array_equal(*tables, equal_nan=True) == same


def test_test_patients_change_neither_a_model_nor_a_threshold(tmp_path):
    study = small_study("non-response", tmp_path)
    cohort = read(study, simulated("non-response")[0], tmp_path)
    analysis = Analysis(study, cohort, "week2", 1)
    tested = pl.int_range(pl.len()).is_in(analysis.parts()["test"].patients.tolist())
    spoilt = cohort.patients.with_columns(week2_change=pl.when(tested).then(-5).otherwise("week2_change"))
    first, second = (
        replace(analysis, cohort=replace(cohort, patients=rows)).run(in_full=False)
        for rows in (cohort.patients, spoilt)
    )
    np.testing.assert_equal(first.model, second.model)
    assert not first.tables["metrics"].equals(second.tables["metrics"])


@pytest.mark.parametrize(("name", "analysis"), [("non-response", "week2"), ("destabilisation", "landmark")])
def test_shuffled_labels_give_an_auc_near_one_half(tmp_path, name, analysis):
    """A single AUC has an SD near 0.055, and so the mean of four has 0.03."""
    study = small_study(name, tmp_path)
    cohort = read(study, simulated(name)[0], tmp_path)
    real = study.samples(cohort, analysis)
    areas = []
    for seed in range(4):
        shuffled = replace(real, labels=np.random.default_rng(seed).permutation(real.labels))
        study.samples = lambda *_, rows=shuffled: rows
        areas.append(Analysis(study, cohort, analysis, seed).run(in_full=False).tables["metrics"])
    means = pl.concat(areas).filter(metric="auc").group_by("model").agg(pl.mean("value"))["value"]
    assert means.to_list() == pytest.approx([0.5] * (len(study.settings.models) + 1), abs=0.08)
