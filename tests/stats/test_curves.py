import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from dcurves import dca
from scipy.special import expit, logit
from sklearn.metrics import roc_curve

from iatro.stats.curves import calibration_line, equal_bins, net_benefit, roc

_generator = np.random.default_rng(0)
# Rounded, so that risks tie, and fall exactly on thresholds.
RISKS = expit(_generator.normal(-1, 1, 300)).round(2)
LABELS = (_generator.random(300) < RISKS).astype(int)


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_net_benefit_equals_dcurves(prevalence):
    thresholds = np.arange(2, 76) / 100
    rows = pd.DataFrame({"event": LABELS, "risk": RISKS})
    peer = dca(rows, "event", ["risk"], thresholds=list(thresholds), prevalence=prevalence)
    for model, risks in {"risk": RISKS, "all": np.ones(300)}.items():
        ours = net_benefit(LABELS, risks, at=thresholds, prevalence=prevalence)
        assert ours == pytest.approx(peer[peer["model"] == model]["net_benefit"].to_numpy())


@pytest.mark.parametrize(("prevalence", "expected"), [(0.05, 0.0083), (0.5, 0.383)])
def test_net_benefit_of_a_matched_sample_follows_the_prevalence(prevalence, expected):
    labels, flagged = [1] * 10 + [0] * 10, [1] * 8 + [0] * 2 + [1] * 3 + [0] * 7
    benefit = net_benefit(labels, flagged, at=np.array([0.1]), prevalence=prevalence)
    assert benefit == pytest.approx([expected], rel=0.01)


def test_roc_equals_scikit_learns():
    weights, at = (
        np.random.default_rng(1).integers(0, 3, (2, 300)).astype(float),
        np.linspace(0.001, 0.999, 37),
    )
    for ours, weight in zip(roc(LABELS, RISKS, weights, at=at), weights, strict=True):
        assert ours == pytest.approx(np.interp(at, *roc_curve(LABELS, RISKS, sample_weight=weight)[:2]))


def test_the_calibration_line_equals_statsmodels():
    peer = sm.Logit(LABELS, sm.add_constant(logit(RISKS))).fit(disp=False)
    assert calibration_line(LABELS, RISKS) == pytest.approx(peer.params, abs=1e-4)


def test_separated_outcomes_have_no_calibration_line():
    assert np.isnan(calibration_line([0, 0, 1], [0.1, 0.2, 0.9])).all()


def test_equal_risks_share_a_bin():
    bins = equal_bins(np.array([0.9, 0.1, 0.1, 0.1, 0.1, 0.8]), 3)
    assert [rows.tolist() for rows in bins] == [[1, 2, 3, 4], [0, 5]]
