import math
import statistics

import numpy as np
import pytest
import statsmodels.api as sm

from iatro.stats.information import bic, log10_bayes_factor, waic
from iatro.stats.metrics import log_likelihoods


def test_bic_equals_statsmodels():
    labels, values = np.arange(80) % 2, np.random.default_rng(0).normal(size=(80, 2))
    peer = sm.Logit(labels, sm.add_constant(values)).fit(disp=False)
    assert bic(log_likelihoods(labels, peer.predict()), 3) == pytest.approx(peer.bic)


def test_waic_of_two_draws_and_two_rows():
    rows = [(0.5, 0.7), (0.9, 0.2)]
    penalty = sum(statistics.variance(map(math.log, row)) for row in rows)
    assert waic(np.log(rows).T) == pytest.approx((-2 * (math.log(0.6 * 0.55) - penalty), penalty))


def test_a_bic_lower_by_9_2_is_a_bayes_factor_of_100():
    assert log10_bayes_factor(100, 109.21) == pytest.approx(2, abs=1e-3)
