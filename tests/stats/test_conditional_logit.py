import math
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse, special
from statsmodels.discrete.conditional_models import ConditionalLogit

from iatro.stats import conditional_logit as module
from iatro.stats.conditional_logit import conditional_logit


def fit_pairs(*groups, **options):
    """Each group is (how many pairs, the case's terms, the control's terms)."""
    rows = [np.atleast_1d(row) for count, *pair in groups for _ in range(count) for row in pair]
    subjects = np.arange(len(rows))
    return conditional_logit(np.array(rows, dtype=float), subjects % 2 == 0, subjects // 2, **options)


def random_sets(seed, count=150, sizes=(2, 3, 5), effects=(0.8, -0.5, 0.0)):
    generator = np.random.default_rng(seed)
    sets = np.repeat(np.arange(count), generator.choice(sizes, count))
    terms = generator.gamma(2, size=(len(sets), len(effects))) * (generator.random((len(sets), 1)) < 0.7)
    luck = terms @ effects + generator.gumbel(size=len(sets))
    is_case = luck == np.maximum.reduceat(luck, np.searchsorted(sets, np.arange(count)))[sets]
    return terms, is_case, sets


def table(fit):
    return np.array(fit.coefficients)


@pytest.mark.parametrize("sizes", [(2,), (2, 3, 5), (12,)])
def test_agrees_with_statsmodels(sizes):
    terms, is_case, sets = random_sets(1, 80, sizes)
    peer = ConditionalLogit(is_case.astype(int), terms, groups=sets).fit(method="newton", disp=False)
    fit = conditional_logit(terms, is_case, sets)
    assert fit.status == ["ok"] * 3
    expected = np.column_stack([peer.params, peer.bse, peer.conf_int(), peer.pvalues])
    np.testing.assert_allclose(table(fit), expected, rtol=0, atol=1e-6)
    assert fit.log_likelihood == pytest.approx(peer.llf, abs=1e-6)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R supplies the data")
def test_agrees_with_r_on_infert():
    """The figures are those of survival 3.5-3 for `case ~ spontaneous + induced + strata(stratum)`."""
    command = ["Rscript", "--vanilla", "-e", "write.csv(datasets::infert, row.names = FALSE)"]
    infert = pl.read_csv(subprocess.run(command, capture_output=True, check=True).stdout)
    fit = conditional_logit(infert["spontaneous", "induced"].to_numpy(), infert["case"], infert["stratum"])
    expected = [[1.985875517, 0.3524435398], [1.409011632, 0.3607124362]]
    np.testing.assert_allclose(table(fit)[:, :2], expected, rtol=0, atol=1e-8)
    assert fit.log_likelihood == pytest.approx(-64.2022369244, abs=1e-9)


@pytest.mark.parametrize("offset", [0, 1_000_000])
def test_a_large_offset_overflows_nothing(offset):
    fit = fit_pairs((30, offset + 1, offset), (10, offset, offset + 1), (60, offset + 1, offset + 1))
    assert math.exp(fit.coefficients[0].estimate) == pytest.approx(3)
    assert fit.coefficients[0].standard_error == pytest.approx(0.3651, abs=5e-5)
    assert fit.discordant_sets.tolist() == [40]


def test_a_set_of_thousands_overflows_nothing():
    """In each of two sets half are exposed; one case is, and one is not."""
    exposed, subjects = np.arange(8000) % 2, np.arange(8000)
    fit = conditional_logit(500.0 * exposed[:, None], np.isin(subjects, [0, 4001]), subjects // 4000)
    assert fit.coefficients[0].estimate == pytest.approx(0, abs=1e-12)
    assert fit.log_likelihood == pytest.approx(-2 * math.log(4000))


def test_separation_gets_firths_estimate_and_a_matching_variable_gets_none():
    fit = fit_pairs((5, (1, 1), (0, 1)), (10, (0, 0), (0, 0)), (10, (1, 1), (1, 1)))
    assert fit.status == ["separated", "not_estimable"]
    assert math.exp(fit.coefficients[0].estimate) == pytest.approx(11)
    assert np.isnan(fit.coefficients[1]).all()


def test_firths_interval_and_p_value_come_from_the_penalised_likelihood():
    """For 5 pairs one way and none the other, that likelihood is p^5.5 x (1 - p)^0.5."""
    firth = fit_pairs((5, 1, 0)).coefficients[0]

    def deviance(log_odds):
        chance = special.expit(log_odds)
        return 2 * (5.5 * math.log(11 / 12 / chance) + 0.5 * math.log(1 / 12 / (1 - chance)))

    assert firth.low < firth.estimate < firth.high
    assert [deviance(firth.low), deviance(firth.high)] == pytest.approx([3.841459] * 2, abs=1e-4)
    assert firth.p_value == pytest.approx(special.chdtrc(1, deviance(0)))


def test_firth_on_larger_sets_equals_a_direct_search():
    terms, is_case, sets = random_sets(2, 40, effects=(0.8, 0.0))
    terms[:, 1] = is_case & (sets < 4)

    def penalised(coefficients):
        total, information = 0.0, np.zeros((2, 2))
        for members in (sets == each for each in range(40)):
            chances = special.softmax(terms[members] @ coefficients)
            centred = terms[members] - chances @ terms[members]
            total += math.log(chances[is_case[members]][0])
            information += centred.T * chances @ centred
        return -total - math.log(np.linalg.det(information)) / 2

    expected = optimize.minimize(penalised, [0, 0], method="Nelder-Mead", options={"xatol": 1e-7}).x
    fit = conditional_logit(terms, is_case, sets)
    assert fit.status == ["ok", "separated"]
    assert fit.coefficients[1].estimate == pytest.approx(expected[1], abs=1e-5)


def test_a_separated_term_leaves_the_others_their_own_estimates():
    fit = fit_pairs((5, (0, 0), (1, 0)), (30, (0, 1), (0, 0)), (10, (0, 0), (0, 1)))
    assert fit.status == ["separated", "ok"]
    assert np.exp(table(fit)[:, 0]) == pytest.approx([1 / 11, 3])


def test_separation_by_a_sum_of_terms_is_found():
    """Each term goes both ways, but their sum is always higher in the case."""
    fit = fit_pairs((6, (2, 0), (0, 1)), (6, (0, 2), (1, 0)))
    assert fit.status == ["separated", "separated"]
    assert np.exp(table(fit)[:, 0]) == pytest.approx([13, 13])


def test_terms_that_cannot_be_told_apart_get_no_estimate_and_still_adjust():
    terms, is_case, sets = random_sets(3)
    fit = conditional_logit(np.column_stack([terms, 3 * terms[:, 0]]), is_case, sets)
    assert fit.status == ["collinear", "ok", "ok", "collinear"]
    np.testing.assert_allclose(table(fit)[1:3], table(conditional_logit(terms, is_case, sets))[1:])
    assert np.isnan(table(fit)[[0, 3]]).all()


@pytest.mark.parametrize(("least", "status"), [(20, "ok"), (21, "too_few_sets")])
def test_a_term_needs_enough_discordant_sets(least, status):
    assert fit_pairs((15, 1, 0), (5, 0, 1), (9, 1, 1), min_discordant=least).status == [status]


@pytest.mark.parametrize("wild", [math.inf, math.nan])
def test_a_term_that_is_not_finite_spoils_no_other(wild):
    fit = fit_pairs((1, (wild, 0), (0, 0)), (30, (0, 1), (0, 0)), (10, (0, 0), (0, 1)))
    assert fit.status == ["overflow", "ok"]


def test_no_sets_one_set_and_a_case_alone():
    assert conditional_logit(np.empty((0, 2)), [], []).status == ["not_estimable"] * 2
    assert conditional_logit(np.ones((1, 1)), [True], [0]).status == ["not_estimable"]
    assert math.exp(fit_pairs((1, 1, 0)).coefficients[0].estimate) == pytest.approx(3)


@pytest.mark.parametrize("is_case", [[True, True], [False, False]])
def test_a_set_needs_one_case(is_case):
    with pytest.raises(ValueError, match="exactly one case"):
        conditional_logit(np.eye(2), is_case, [0, 0])


@pytest.mark.parametrize("sizes", [(2,), (2, 4)])
def test_sparse_terms_give_the_same_fit(monkeypatch, sizes):
    terms, is_case, sets = random_sets(4, sizes=sizes)
    terms = np.column_stack([terms, is_case & (sets < 6), np.zeros(len(sets))])
    expected = conditional_logit(terms, is_case, sets)
    monkeypatch.setattr(module, "_DENSE_CELLS", 0)
    fit = conditional_logit(sparse.csr_array(terms), is_case, sets)
    assert fit.status == expected.status == ["ok", "ok", "ok", "separated", "not_estimable"]
    np.testing.assert_allclose(table(fit), table(expected), rtol=1e-6)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 14), st.sampled_from([1e-6, 1.0, 1e6]))
def test_order_and_units_change_nothing_even_in_tiny_studies(seed, count, unit):
    terms, is_case, sets = random_sets(seed, count, (2, 3))
    terms, order = terms.round(), np.random.default_rng(seed).permutation(len(sets))
    fit = conditional_logit(terms, is_case, sets)
    again = conditional_logit(terms[order] * unit, is_case[order], sets[order])
    assert again.status == fit.status
    assert "not_converged" not in fit.status
    np.testing.assert_allclose(table(again)[:, 0] * unit, table(fit)[:, 0], rtol=1e-4, atol=1e-5)
    for status, (estimate, _, low, high, _) in zip(fit.status, fit.coefficients, strict=True):
        assert (low < estimate < high) == (status in ("ok", "separated"))
