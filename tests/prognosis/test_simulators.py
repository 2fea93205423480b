import numpy as np
import polars as pl
import pytest
from scipy import stats

from iatro.prognosis.settings import Protocol
from iatro.settings.section import load
from iatro.stats.curves import calibration_line
from iatro_synth.cohorts import destabilisation, non_response
from iatro_synth.cohorts.traits import Bounded, Population
from prognosis.small import simulated


def larger(simulator, patients):
    return load(simulator.Parameters, simulator.DEFAULTS).model_copy(update={"patients": patients})


def assert_calibrated(labels, risks):
    assert risks.mean() == pytest.approx(labels.mean(), abs=0.02)
    assert calibration_line(labels, risks).slope == pytest.approx(1, abs=0.15)


def test_the_destabilisation_cohort_is_as_its_paper_describes():
    rows, _ = simulated("destabilisation")
    patients = rows.group_by("patient_id").agg(pl.first("event_visit", "subtype"), pl.len())
    assert (patients.height, patients["event_visit"].count()) == (750, 225)
    assert (patients["len"] == patients["event_visit"].fill_null(13) - 1).all()
    assert (patients["subtype"] == "BD-I").mean() == pytest.approx(0.58, abs=0.05)


def test_the_non_response_cohort_is_as_its_paper_describes():
    rows, _ = simulated("non-response")
    assert (rows.height, rows["non_response"].sum()) == (800, 357)
    assert (rows["non_response"] == (2 * rows["week8_madrs"] > rows["madrs"])).all()
    assert 0.01 < rows["gaf"].null_count() / 800 < 0.05
    linked = [("madrs", "anxiety"), ("prior_trials", "prior_non_response"), ("genetic_load", "bdnf_met")]
    assert all(rows.select(pl.corr(*pair)).item() > 0.2 for pair in linked)


def test_the_oracle_of_destabilisation_is_calibrated():
    protocol = Protocol(visits=12, landmarks=[6], horizon=4)
    rows, truth = destabilisation.simulate(larger(destabilisation, 3000), protocol, 1)
    for analysis, visit, last in [("landmark", 6, 10), ("paper", 1, 12)]:
        at_risk = rows.filter(visit=visit).join(truth.filter(analysis=analysis), "patient_id")
        assert_calibrated((at_risk["event_visit"] <= last).fill_null(False), at_risk["risk"])


def test_the_oracle_of_non_response_is_calibrated():
    rows, truth = non_response.simulate(larger(non_response, 5000), 1)
    for analysis in ("week2", "baseline"):
        assert_calibrated(rows["non_response"], truth.filter(analysis=analysis)["risk"])


def test_the_copula_keeps_the_margins_and_gives_the_rank_correlation():
    shared = {"mean": 5, "sd": 2, "range": (0.0, 100.0), "digits": 3}
    traits = {
        "a": Bounded(shape="lognormal", blocks={"x": 0.8}, **shared),
        "b": Bounded(shape="beta", blocks={"x": -0.5}, **shared),
    }
    values = Population(traits, 20_000, np.random.default_rng(1)).recorded.select("a", "b").to_numpy()
    assert [*values.mean(axis=0), *values.std(axis=0)] == pytest.approx([5, 5, 2, 2], abs=0.06)
    assert stats.spearmanr(values).statistic == pytest.approx(6 / np.pi * np.arcsin(-0.4 / 2), abs=0.02)
