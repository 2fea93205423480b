from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from iatro.stats import metrics
from iatro.stats.bootstrap import Bootstrap

# Few distinct scores, so that ties and scores at the threshold are common.
ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 10), st.integers(1, 3)), min_size=2, max_size=40)
BOTH_CLASSES = ROWS.filter(lambda rows: len({row[0] for row in rows}) == 2)


def columns(rows):
    labels, tenths, weights = map(np.array, zip(*rows, strict=True))
    return labels, tenths / 10, weights.astype(float)


@given(BOTH_CLASSES)
def test_metrics_equal_scikit_learn(rows):
    labels, risks, weights = columns(rows)
    flagged = risks >= 0.4
    pairs = [
        (metrics.auc, peer.roc_auc_score, risks),
        (metrics.brier, peer.brier_score_loss, risks),
        (metrics.log_loss, peer.log_loss, risks),
        (partial(metrics.f1, threshold=0.4), peer.f1_score, flagged),
        (partial(metrics.sensitivity, threshold=0.4), peer.recall_score, flagged),
        (partial(metrics.specificity, threshold=0.4), partial(peer.recall_score, pos_label=0), flagged),
    ]
    for ours, theirs, given_to_them in pairs:
        expected = theirs(labels, given_to_them, sample_weight=weights)
        assert ours(labels, risks, weights) == pytest.approx(expected)


@given(BOTH_CLASSES)
def test_no_threshold_beats_the_best(rows):
    labels, risks, _ = columns(rows)
    false_rate, true_rate, _ = peer.roc_curve(labels, risks)
    flagged = risks >= metrics.best_threshold(labels, risks, "youden")
    assert flagged[labels].mean() - flagged[~labels].mean() == pytest.approx((true_rate - false_rate).max())
    precision, recall, _ = peer.precision_recall_curve(labels, risks)
    best = (2 * precision * recall / np.maximum(precision + recall, 1e-12)).max()
    assert peer.f1_score(labels, risks >= metrics.best_threshold(labels, risks, "f1")) == pytest.approx(best)


@pytest.mark.parametrize("labels", [[], [1, 1], [0, 0]])
def test_one_class_has_no_auc_and_no_threshold(labels):
    scores = np.linspace(0, 1, len(labels))
    assert np.isnan(Bootstrap(np.arange(len(labels)), 1).estimate(partial(metrics.auc, labels, scores))).all()
    assert np.isnan(metrics.best_threshold(labels, scores))


def test_a_missing_score_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        metrics.auc([0, 1], [0.2, np.nan])


def test_interval_has_the_width_that_hanley_and_mcneil_give():
    labels = np.arange(1000) < 500
    scores = np.random.default_rng(0).normal(labels, 1)
    area, low, high = Bootstrap(np.arange(1000), seed=1).estimate(partial(metrics.auc, labels, scores))
    spread = area / (2 - area) + 2 * area**2 / (1 + area) - 2 * area**2
    error = np.sqrt((area * (1 - area) + 499 * spread) / 500**2)
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.12)


def test_repeating_a_persons_rows_does_not_narrow_the_interval():
    labels = np.arange(200) % 2
    scores = np.random.default_rng(0).normal(labels, 1)
    once = Bootstrap(np.arange(200), 1).estimate(partial(metrics.auc, labels, scores))
    people, *repeated = (np.tile(column, 4) for column in (np.arange(200), labels, scores))
    assert Bootstrap(people, 1).estimate(partial(metrics.auc, *repeated)) == pytest.approx(once)


def test_differences_are_paired():
    labels = np.arange(200) % 2
    scores = np.random.default_rng(0).normal(labels, 1)
    same_ranking = partial(metrics.auc, labels, scores), partial(metrics.auc, labels, 2 * scores)
    assert Bootstrap(np.arange(200), 1).difference(*same_ranking) == (0, 0, 0)
