"""TreeSHAP and the sampled index play different games, and each meets its own exact answer."""

import json

import numpy as np
import pytest

from helpers import OBJECTIVES, all_terms, evidence_of, mixed_problem, strengths_of, uniform
from sian_plug import Job
from sian_plug_builtin import Shap, XGBoostReference
from sian_plug_builtin.detectors.shapley import SampledGame, tree_indices


def exact_indices(value, players, terms):
    computer = pytest.importorskip("shapiq").ExactComputer(
        n_players=players, game=lambda coalitions: np.array([value(S) for S in coalitions])
    )
    indices = computer("SII", order=max(map(len, terms)))
    return np.array([indices[term] for term in terms])


def tangled(X):
    a, b, c, d, e, f = X.T
    return a + np.sin(2 * a * b) + 2 * c * np.maximum(d, e) + 1.5 * a * b * c * d * e * (1 + f)


def interventional(x, background):
    return lambda present: tangled(np.where(present, x, background)).mean()


@pytest.mark.slow
def test_sampled_indices_match_the_exact_interventional_game():
    background, terms = uniform(40, 6) + 0.3, all_terms(6, 5)
    explained = np.array([[1.2, -0.6, 0.9, 1.0, -0.7, 0.8], [-0.5, 1.1, 1.2, -0.6, 1.3, 1.0]])
    game = SampledGame(evidence_of(tangled, background), explained, draws=40_000)
    sampled = np.array(list(game.indices(terms)))[:, :, 0]
    for row, x in enumerate(explained):
        exact = exact_indices(interventional(x, background), 6, terms)
        assert np.abs(exact[-6:]).max() > 0.3  # the fifth order is no trivial zero
        np.testing.assert_allclose(sampled[:, row], exact, atol=0.03)


@pytest.mark.slow
def test_a_strength_is_the_mean_absolute_index():
    X, terms = uniform(8, 6) + 0.3, all_terms(6, 3)
    exact = np.abs([exact_indices(interventional(x, X), 6, terms) for x in X]).mean(axis=0)
    found = strengths_of(Shap(rows=8, draws=5000), evidence_of(tangled, X), terms)
    np.testing.assert_allclose(list(found.values()), exact / tangled(X).std(), atol=0.015)


def expected_leaf(tree, x, present, node=0):
    """A tree's value when absent features follow the training rows' cover."""
    left, right = tree["left_children"][node], tree["right_children"][node]
    if left < 0:
        return tree["split_conditions"][node]
    feature = tree["split_indices"][node]
    if not present[feature]:
        cover = tree["sum_hessian"]
        values = [cover[child] * expected_leaf(tree, x, present, child) for child in (left, right)]
        return sum(values) / cover[node]
    if np.isnan(x[feature]):
        goes_left = tree["default_left"][node]
    elif node in tree["categories_nodes"]:
        at = tree["categories_nodes"].index(node)
        start, size = tree["categories_segments"][at], tree["categories_sizes"][at]
        goes_left = x[feature] not in tree["categories"][start : start + size]
    else:
        goes_left = x[feature] < tree["split_conditions"][node]
    return expected_leaf(tree, x, present, left if goes_left else right)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)
def test_tree_indices_match_the_exact_path_dependent_game(objective):
    problem = mixed_problem(objective)
    trees = XGBoostReference(rounds=8, depth=4).fit(problem, Job()).trees
    forest = json.loads(trees.model.save_raw("json"))["learner"]["gradient_booster"]["model"]
    last = objective.outputs - 1
    own = [
        t for t, output in zip(forest["trees"], forest["tree_info"], strict=True) if output == last
    ]
    X, terms = problem.validation.X[:12], all_terms(4, 2)
    assert np.isnan(X).any()
    found = np.array([*tree_indices(trees, X, terms[:4]), *tree_indices(trees, X, terms[4:])])

    for row, x in enumerate(trees.inputs.__self__.values(X)):
        exact = exact_indices(lambda S, x=x: sum(expected_leaf(t, x, S) for t in own), 4, terms)
        np.testing.assert_allclose(found[:, row, last], trees.scale * exact, atol=1e-4)
    assert np.abs(found[4:]).max() > 0.05


def test_the_features_of_a_pure_product_are_strong_alone():
    evidence = evidence_of(lambda X: X[:, 0] * X[:, 1], uniform(200, 3))
    found = strengths_of(Shap(), evidence, all_terms(3, 1))
    assert min(found[0,], found[1,]) > 0.2
    assert found[2,] == 0
