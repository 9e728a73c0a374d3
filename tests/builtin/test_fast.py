"""`fast`, against brute force and against `interpret`."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import spearmanr

from helpers import OBJECTIVES, mixed_problem, numbers, strengths_of, uniform
from sian_plug import Evidence, Feature, Job
from sian_plug.contract.families import Gamma, Logistic, Poisson, SquaredError
from sian_plug.testing import check_plugin
from sian_plug_builtin.detectors import binning
from sian_plug_builtin.detectors.fast import Fast, best_gain, main_effects


def evidence(X, y, **more):
    rng, features = np.random.default_rng(0), numbers(X.shape[1])
    return replace(Evidence(X, y, np.ones(len(y)), features, SquaredError(), None, rng), **more)


def strengths(given, **options):
    return strengths_of(Fast(**options), given, list(combinations(range(len(given.features)), 2)))


def ranked(scores):
    return sorted(scores, key=lambda term: -scores[term])


def test_it_conforms():
    check_plugin(Fast())


@pytest.mark.parametrize("leaf_rows", [1, 12, 100])
def test_the_gain_is_the_fall_in_squared_error_at_the_best_of_all_cuts(leaf_rows):
    rng = np.random.default_rng(0)
    a, b = rng.integers(7, size=90), rng.integers(5, size=90)
    residual, weight = rng.normal(1, 1, 90) + 3 * (a > 5) * (b > 2), rng.uniform(0.5, 2, 90)

    def error(rows):
        return weight[rows] @ (residual[rows] - np.average(residual[rows], None, weight[rows])) ** 2

    falls = [0]
    for i, j in product(range(7), range(5)):
        quadrants = [((a > i) == u) & ((b > j) == v) for u, v in product([0, 1], repeat=2)]
        if min(map(sum, quadrants)) >= leaf_rows:
            falls.append(error(a >= 0) - sum(map(error, quadrants)))
    gradient, curvature = -2 * (weight * residual)[:, None], 2 * weight[:, None]
    assert best_gain(a, b, gradient, curvature, leaf_rows) == pytest.approx(max(falls))


def graded(objective):
    """Features of eight values, which any binning keeps apart, and pairs of every size."""
    rng = np.random.default_rng(0)
    X = rng.integers(8, size=(3000, 5)) / 3.5 - 1
    pairs = enumerate(combinations(range(5), 2))
    link = X[:, 0] + X[:, 3] ** 2 + sum(0.15 * size * X[:, i] * X[:, j] for size, (i, j) in pairs)
    y = link + rng.logistic(size=3000)
    return evidence(X, 1.0 * (y > 0) if objective.has_classes else y, objective=objective)


@pytest.mark.parametrize("objective", [SquaredError(), Logistic()], ids=lambda each: each.name)
def test_on_the_same_residuals_the_gains_are_proportional_to_interprets(objective):
    measure = pytest.importorskip("interpret.utils").measure_interactions
    problem = binning.sampled_problem(graded(objective), 3000)
    rows, fit = problem.train, main_effects(problem, Job())
    y, start = rows.y.astype(int) if objective.has_classes else rows.y, (rows.offset + fit)[:, 0]
    theirs = dict(measure(rows.X, y, init_score=start, feature_types=["continuous"] * 5))
    codes, (gradient, curvature) = binning.binned(problem, 8), binning.derivatives(problem, fit)
    ratios = [
        best_gain(*codes.T[[*pair]], gradient, curvature, 4) / theirs[pair] for pair in theirs
    ]
    np.testing.assert_allclose(ratios, ratios[0], rtol=0.01)


def test_it_ranks_as_interpret_does_after_its_own_main_effects():
    measure = pytest.importorskip("interpret.utils").measure_interactions
    from interpret.glassbox import ExplainableBoostingRegressor

    given = graded(SquaredError())
    mains = ExplainableBoostingRegressor(interactions=0, outer_bags=1, n_jobs=1)
    theirs = dict(measure(given.X, given.y, init_score=mains.fit(given.X, given.y)))
    ours = strengths(given)
    assert spearmanr([ours[pair] for pair in theirs], list(theirs.values())).statistic > 0.97


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)
def test_it_finds_pairs_among_gaps_categories_and_weights(objective):
    problem = mixed_problem(objective, rows=1500)
    given = Evidence.of(problem.train, problem.features, objective, None, np.random.default_rng(0))
    assert set(ranked(strengths(given))[:2]) == {(0, 1), (2, 3)}


def test_the_codes_of_a_categorys_levels_do_not_matter():
    X = uniform(800, 3)
    X[:, 0] = np.arange(800) % 20
    y = X[:, 0] % 2 * (1 + X[:, 1]) + np.random.default_rng(1).normal(0, 0.1, 800)
    features = (Feature("kind", 20), *numbers(2))
    scores = strengths(evidence(X, y, features=features))
    X = np.column_stack([X[:, 0] // 2 + X[:, 0] % 2 * 10, X[:, 1:]])
    assert scores == pytest.approx(strengths(evidence(X, y, features=features)), rel=0.1)
    assert scores[0, 1] > 10 * scores[1, 2]


def test_a_gap_can_be_one_side_of_a_cut():
    X = uniform(800, 3)
    X[::4, 0] = np.nan
    scores = strengths(evidence(X, np.isnan(X[:, 0]) * X[:, 2]))
    assert scores[0, 2] > 10 * max(scores[0, 1], scores[1, 2])


def test_weights_decide_which_rows_count():
    X, half = uniform(1000, 4), np.arange(1000) % 2 == 0
    y = np.where(half, X[:, 0] * X[:, 1], X[:, 2] * X[:, 3])
    assert ranked(strengths(evidence(X, y, weight=np.where(half, 1.9, 0.1))))[0] == (0, 1)
    assert ranked(strengths(evidence(X, y, weight=np.where(half, 0.1, 1.9))))[0] == (2, 3)


@pytest.mark.parametrize("objective", [Poisson(), Gamma()], ids=lambda each: each.name)
def test_under_a_log_link_neither_products_nor_exposures_interact(objective):
    X, rng = uniform(3000, 4), np.random.default_rng(1)
    offset = X[:, :1] * X[:, 1:2]
    mean = np.exp(2 + offset[:, 0] + X[:, 0] + X[:, 1] + 0.4 * X[:, 2] * X[:, 3])
    y = 1.0 * rng.poisson(mean) if objective.name == "poisson" else rng.gamma(10, mean / 10)
    scores = strengths(evidence(X, y, objective=objective, offset=offset))
    assert scores[2, 3] > 5 * scores[0, 1]


def test_constant_and_empty_features_score_nothing():
    X = uniform(200, 5) * [1, 1, 0, np.nan, np.nan]
    scores = strengths(evidence(X, X[:, 0] * X[:, 1], features=(*numbers(4), Feature("kind", 2))))
    assert [pair for pair in scores if scores[pair]] == [(0, 1)]


def test_long_and_wide_tables_are_sampled(monkeypatch):
    given = evidence(uniform(1000, 4), np.arange(1000.0))
    assert len(binning.sampled_problem(given, 300).train) == 300
    monkeypatch.setattr(binning, "MOST_CELLS", 800)
    assert len(binning.sampled_problem(given, 300).train) == 200
