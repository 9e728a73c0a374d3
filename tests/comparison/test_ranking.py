"""The tests across tables."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from sian_plug.comparison.inference import marks, signed_rank_p_value
from sian_plug.comparison.ranking import friedman, tables_needed, wilcoxon


def exact_wilcoxon(differences):
    ranks = stats.rankdata(abs(differences))
    sums = np.array([ranks @ signs for signs in product((-1, 1), repeat=len(differences))])
    return np.mean(abs(sums) >= abs(ranks @ np.sign(differences)))


@pytest.mark.parametrize("seed", range(5))
def test_p_values_equal_enumerated_signs_with_holms_steps(seed):
    merits = np.random.default_rng(seed).normal([[0], [2], [1], [1.8]], size=(4, 10))
    pairs = list(combinations(range(4), 2))
    raw = [exact_wilcoxon(merits[i] - merits[j]) for i, j in pairs]
    corrected = dict(zip(pairs, multipletests(raw, method="holm")[1], strict=True))
    expected = [corrected[0, 1], None, corrected[1, 2], corrected[1, 3]]
    differences = merits[3] - merits[1]
    expected[3] = 1 if stats.rankdata(abs(differences)) @ np.sign(differences) > 0 else expected[3]
    assert wilcoxon(merits, 1) == pytest.approx(expected)


@pytest.mark.parametrize("count", [9, 15])
def test_ties_and_zeros_leave_the_signed_rank_test_exact(count):
    differences = np.random.default_rng(count).integers(-2, 5, count).astype(float)
    assert (differences == 0).any()
    assert 2 * signed_rank_p_value(differences) == pytest.approx(
        exact_wilcoxon(differences[differences != 0])
    )


def test_on_many_tables_the_signed_rank_test_is_that_of_scipy():
    differences = np.random.default_rng(0).normal(0.3, 1, 40)
    expected = stats.wilcoxon(differences, alternative="greater", method="exact").pvalue
    assert signed_rank_p_value(differences) == pytest.approx(expected)


def test_a_method_that_beats_the_one_of_best_rank_is_not_called_worse():
    assert wilcoxon(np.outer([0, 1], np.arange(1.0, 11)), 0) == [None, 1]


@pytest.mark.parametrize("methods", [2, 3, 6, 12])
def test_a_test_is_made_as_soon_as_the_clearest_result_would_reject(methods):
    needed = tables_needed(methods)
    merits = -np.outer(np.arange(methods), np.arange(1.0, needed + 1))
    assert max(wilcoxon(merits, 0)[1:]) < 0.05
    assert methods * (methods - 1) / 2 * exact_wilcoxon(merits[1, 1:]) >= 0.05
    assert wilcoxon(merits[:, 1:], 0) == [None] * methods


def test_friedmans_test_has_its_closed_form_and_needs_three_methods_and_tables():
    merits = np.random.default_rng(0).normal(size=(4, 9))
    mean_ranks = stats.rankdata(merits, axis=0).mean(axis=1)
    statistic = 12 * 9 / (4 * 5) * ((mean_ranks - 2.5) ** 2).sum()
    assert friedman(merits) == pytest.approx(stats.chi2.sf(statistic, 3))
    assert friedman(merits[:2]) is friedman(merits[:, :2]) is None


def test_equal_methods_are_not_told_apart():
    assert friedman(np.ones((3, 9))) == 1
    assert wilcoxon(np.ones((3, 9)), 0) == [None, 1, 1]


def is_beyond_level(false_alarms):
    return stats.binomtest(sum(false_alarms), len(false_alarms), 0.05, "greater").pvalue < 0.01


@pytest.mark.slow
def test_of_twelve_equal_methods_on_21_tables_one_is_seldom_called_worse():
    def calls_one_worse(merits):
        best = int(stats.rankdata(-merits, axis=0).mean(axis=1).argmin())
        return any(p is not None and p < 0.05 for p in wilcoxon(merits, best))

    draws = np.random.default_rng(0).normal(size=(200, 12, 21))
    assert not is_beyond_level(list(map(calls_one_worse, draws)))
    assert calls_one_worse(draws[0] + 3 * np.eye(12, 1))


@pytest.mark.slow
@pytest.mark.parametrize(("methods", "draws"), [(2, 3), (5, 5), (12, 3), (12, 10)])
@pytest.mark.parametrize("scores", ["even", "uneven", "steps"])
def test_of_equal_methods_on_one_table_one_is_seldom_called_worse(methods, draws, scores):
    rng, shape = np.random.default_rng(0), (400, methods, draws)
    losses = rng.binomial(5, 0.5, shape) / 5 if scores == "steps" else rng.normal(size=shape)
    losses *= np.geomspace(0.01, 1, methods)[:, None] if scores == "uneven" else 1
    assert not is_beyond_level([None in marks(each, 0, 0.01, coarsest=1) for each in losses])
