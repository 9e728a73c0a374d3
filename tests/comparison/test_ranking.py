"""The tests across tables."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from sian_plug.comparison.ranking import against_best, friedman, tables_needed


def exact_wilcoxon(gaps):
    ranks = stats.rankdata(abs(gaps))
    sums = np.array([ranks @ signs for signs in product((-1, 1), repeat=len(gaps))])
    return np.mean(abs(sums) >= abs(ranks @ np.sign(gaps)))


@pytest.mark.parametrize("seed", range(5))
def test_p_values_equal_enumerated_signs_with_holms_steps(seed):
    merits = np.random.default_rng(seed).normal([[0], [2], [1], [1.8]], size=(4, 10))
    raw = {method: exact_wilcoxon(merits[method] - merits[1]) for method in (0, 2, 3)}
    expected, floor = [None] * 4, 0
    for factor, method in zip((3, 2, 1), sorted(raw, key=raw.get), strict=True):
        expected[method] = floor = min(1, max(floor, factor * raw[method]))
    assert against_best(merits, 1) == pytest.approx(expected)


@pytest.mark.parametrize("methods", [2, 3, 6, 12])
def test_a_test_is_made_as_soon_as_the_clearest_result_would_reject(methods):
    needed = tables_needed(methods)
    merits = -np.outer(np.arange(methods), np.arange(1.0, needed + 1))
    assert max(against_best(merits, 0)[1:]) < 0.05
    assert (methods - 1) * exact_wilcoxon(merits[1, 1:]) >= 0.05
    assert against_best(merits[:, 1:], 0) == [None] * methods


def test_friedmans_test_has_its_closed_form_and_needs_three_methods_and_tables():
    merits = np.random.default_rng(0).normal(size=(4, 9))
    mean_ranks = stats.rankdata(merits, axis=0).mean(axis=1)
    statistic = 12 * 9 / (4 * 5) * ((mean_ranks - 2.5) ** 2).sum()
    assert friedman(merits) == pytest.approx(stats.chi2.sf(statistic, 3))
    assert friedman(merits[:2]) is friedman(merits[:, :2]) is None


def test_equal_methods_are_not_told_apart():
    assert friedman(np.ones((3, 9))) == 1
    assert against_best(np.ones((3, 9)), 0) == [None, 1, 1]
