"""`irf`, against drawn intersection trees, scikit-learn's trees, and paths counted by hand."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression

from helpers import OBJECTIVES, all_terms, mixed_problem, numbers, strengths_of, uniform
from sian_plug import Evidence, Feature
from sian_plug.contract.families import Gamma, Logistic, Poisson, SquaredError
from sian_plug.testing import check_plugin
from sian_plug_builtin.detectors import irf
from sian_plug_builtin.detectors.binning import sampled_problem
from sian_plug_builtin.detectors.forests import Grower, Paths, importance
from sian_plug_builtin.detectors.irf import IRF, survival

SMALL = IRF(iterations=3, trees=10, bootstraps=5)


def evidence(X, y, **more):
    rng, features = np.random.default_rng(0), numbers(X.shape[1])
    return replace(Evidence(X, y, np.ones(len(y)), features, SquaredError(), None, rng), **more)


def strengths(given, K=2, **options):
    return strengths_of(replace(SMALL, **options), given, all_terms(len(given.features), K))


def ranked(scores, order):
    return sorted((term for term in scores if len(term) == order), key=lambda term: -scores[term])


def grown(given, weights, trees):
    grower = Grower(sampled_problem(given, len(given.X)), 1, given.rng)
    return grower.grow(np.arange(len(given.X)), np.array(weights), trees)


@pytest.mark.slow
def test_it_conforms():
    check_plugin(SMALL)


@pytest.mark.parametrize("prevalence", [0.3, 0.45, 0.6])
def test_survival_is_that_of_drawn_intersection_trees(prevalence, monkeypatch):
    monkeypatch.setattr(irf, "INTERSECTION_TREES", 3)
    rng = np.random.default_rng(0)
    held = rng.random((20_000, 3, 1)) < prevalence  # (runs, trees, nodes of a level)
    for _ in range(4):
        children = np.repeat(held, 2, axis=2)
        held = children & (rng.random(children.shape) < prevalence)
    assert survival(np.array(prevalence)) == pytest.approx(held.any(axis=(1, 2)).mean(), abs=0.01)


def test_the_prevalences_of_a_known_tree():
    # The leaves above zero: 3 is (x0 −, x1 −), 6 is (x0 +, x2 +), and 7 is (x0 +, x2 −, x0 −).
    tree = {
        "left_children": [1, 3, 5, -1, -1, 7, -1, -1, -1],
        "right_children": [2, 4, 6, -1, -1, 8, -1, -1, -1],
        "split_indices": [0, 1, 2, 0, 0, 0, 0, 0, 0],
        "split_conditions": [9, 9, 9, 1, -1, 9, 2, 1, -3],
        "sum_hessian": [24, 11, 13, 4, 7, 9, 4, 2, 7],
    }
    paths = Paths.joined([Paths.of([tree], 4), Paths.of([tree, tree], 4)])
    for term, prevalence in {(0,): 1, (0, 1): 0.4, (0, 2): 0.6, (1, 2): 0, (3,): 0}.items():
        np.testing.assert_allclose(paths.prevalence(term), [prevalence] * 2)


@pytest.mark.parametrize("order", [2, 3])
def test_the_contrast_is_the_variance_that_the_lower_orders_leave(order):
    rng = np.random.default_rng(0)
    sides = rng.choice([-1, 1], (200, order), p=[0.3, 0.7])
    sizes, values = rng.uniform(1, 5, 200), rng.normal(size=200) + sides.prod(axis=1)
    paths = Paths(sparse.csc_array(sides), sizes, values, np.zeros(200, int))

    def error(most):
        design = np.column_stack([sides[:, term].prod(axis=1) for term in all_terms(order, most)])
        fit = LinearRegression().fit(design, values, sizes).predict(design)
        return np.average((values - fit) ** 2, weights=sizes)

    assert paths.contrast(tuple(range(order))) == pytest.approx(error(order - 1) - error(order))


def test_a_path_that_ends_early_counts_on_both_sides():
    # x0 and x1, as a tree that needs no second split where x0 fails.
    sides = sparse.csc_array(np.array([[-1, 0, 0], [1, -1, 0], [1, 1, 0]]))
    paths = Paths(sides, np.array([2.0, 1, 1]), np.array([0.0, 0, 1]), np.zeros(3, int))
    assert (paths.contrast((0, 1)), paths.contrast((0, 2))) == (1 / 16, 0)


def test_with_equal_weights_the_importances_are_those_of_a_random_forest():
    X = np.random.default_rng(0).integers(16, size=(600, 5)) * 1.0
    y = 1.0 * ((X[:, 0] > 5) & (X[:, 1] > 3) | (X[:, 2] > 13))
    forest = RandomForestClassifier(100, random_state=0).fit(X, y)
    ours = importance(grown(evidence(X, y, objective=Logistic()), [1] * 5, 100), 5)
    np.testing.assert_allclose(ours, forest.feature_importances_, atol=0.03)


def test_features_are_drawn_by_their_weights():
    X = uniform(200, 6)
    shares = importance(grown(evidence(X, X.sum(axis=1)), [1, 1, 1, 0.01, 0.01, 0], 10), 6)
    assert shares[:3].min() > 0.2 and shares[3:].max() < 0.03


def test_reweighting_drives_noise_off_the_paths():
    X = uniform(500, 12)
    y = 1.0 * (X[:, :2] > 0).all(axis=1)
    first, last = (strengths(evidence(X, y), K=1, iterations=count) for count in (1, 5))
    assert min(last[0,], last[1,]) >= 1
    assert sum(last[j,] for j in range(2, 12)) < sum(first[j,] for j in range(2, 12)) / 4


@pytest.mark.parametrize("objective", [SquaredError(), Logistic()], ids=lambda each: each.name)
def test_it_finds_boolean_rules(objective):
    X = uniform(1200, 12)
    y = 1.0 * (X[:, [1, 4, 7]] < 0.3).all(axis=1) + (X[:, [2, 5, 9]] > -0.3).all(axis=1)
    y += np.random.default_rng(1).normal(0, 0.25, 1200)
    y = 1.0 * (y > 0.5) if objective.has_classes else y
    scores = strengths(evidence(X, y, objective=objective), K=3)
    assert set(ranked(scores, 3)[:2]) == {(1, 4, 7), (2, 5, 9)}
    assert set(ranked(scores, 2)[:6]) == {(1, 4), (1, 7), (4, 7), (2, 5), (2, 9), (5, 9)}


def test_ties_never_overturn_stability():
    X = uniform(400, 8)
    y = X[:, 0] * (X[:, 1] > 0) + X[:, 2]
    by = [strengths(evidence(X, y), ties=ties) for ties in ("contrast", "prevalence")]
    counts = [np.floor(5 * np.array(list(scores.values())) + 1e-9) for scores in by]
    assert by[0] != by[1] and {0, 5} <= set(counts[0])
    np.testing.assert_array_equal(*counts)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)
def test_it_finds_a_pair_among_gaps_categories_and_weights(objective):
    problem = mixed_problem(objective, rows=1000)
    given = Evidence.of(problem.train, problem.features, objective, None, np.random.default_rng(0))
    assert ranked(strengths(given), 2)[0] in {(0, 1), (2, 3)}


def test_weights_decide_which_rows_count():
    X, half = uniform(1000, 6), np.arange(1000) % 2 == 0
    y = 1.0 * np.where(half, (X[:, :2] > 0).all(axis=1), (X[:, 2:4] > 0).all(axis=1))
    assert ranked(strengths(evidence(X, y, weight=np.where(half, 1.9, 0.1))), 2)[0] == (0, 1)
    assert ranked(strengths(evidence(X, y, weight=np.where(half, 0.1, 1.9))), 2)[0] == (2, 3)


@pytest.mark.slow
@pytest.mark.parametrize("objective", [Poisson(), Gamma()], ids=lambda each: each.name)
def test_an_exposure_is_not_taken_for_an_interaction(objective):
    X, rng = uniform(1000, 6), np.random.default_rng(1)
    offset = 2.0 * (X[:, :2] > 0).all(axis=1, keepdims=True)
    mean = np.exp(2 + offset[:, 0] + (X[:, 2:4] > 0).all(axis=1))
    y = 1.0 * rng.poisson(mean) if objective.name == "poisson" else rng.gamma(10, mean / 10)
    assert strengths(evidence(X, y, objective=objective))[0, 1] > 0.9
    scores = strengths(evidence(X, y, objective=objective, offset=offset))
    assert ranked(scores, 2)[0] == (2, 3) and set(ranked(scores, 1)[:2]) == {(2,), (3,)}


def test_constant_features_and_targets_give_no_interactions():
    X = uniform(200, 4) * [1, 1, 0, np.nan]
    features = (*numbers(3), Feature("kind", 2))
    scores = strengths(evidence(X, X[:, 0] * X[:, 1], features=features))
    assert [term for term in scores if scores[term] > 1e-12] == [(0,), (1,), (0, 1)]
    scores = strengths(evidence(X, np.ones(200), features=features))
    assert not any(scores[term] for term in ranked(scores, 2))
