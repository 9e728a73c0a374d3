from itertools import combinations

import numpy as np
import pytest

from helpers import BACKENDS, LIGHT, Known, interactions, light, uniform
from sian_plug import SIANRegressor
from sian_plug.contract.terms import closure
from sian_plug.fitting.pruning import _widened


def fit(function, rows=2000, columns=6, noise=0.2, seed=0, **parameters):
    """A model whose search probes the true function, so that only pruning is on trial."""
    X = uniform(rows, columns, seed)
    y = function(X) + np.random.default_rng(seed).normal(0, noise, rows)
    return SIANRegressor(**light(**{"reference": Known(function), **parameters})).fit(X, y)


def additive(X):
    return np.sin(4 * X[:, 0]) + X[:, 1] ** 2 + (X[:, 2] > 0)


def graded(X):
    return X[:, 0] * X[:, 1] + 0.6 * X[:, 2] * X[:, 3] + 4 * X[:, 3] * X[:, 4] * X[:, 5]


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("function", "noise"), [(additive, 0.3), (additive, 0), (lambda X: 0 * X[:, 0], 1)]
)
def test_no_interaction_is_kept_where_there_is_none(backend, function, noise):
    # The trees get all their rounds, and so every chance to overfit.
    options = {} if backend == "trees" else LIGHT[backend]
    model = fit(function, noise=noise, backend=backend, reference="xgboost", K=3, options=options)
    assert interactions(model) == []


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_pure_triple_stays_and_its_stepping_stones_go(backend):
    model = fit(lambda X: 3 * X[:, :3].prod(axis=1), backend=backend, K=3, options={})
    assert interactions(model) == [("x0", "x1", "x2")]
    implied = {term for term, flag in zip(model.terms_, model.implied_, strict=True) if flag}
    assert implied == {("x0", "x1"), ("x0", "x2"), ("x1", "x2")}


@pytest.mark.slow
def test_a_term_of_five_features_is_fitted():
    X = np.sign(uniform(2000, 6))
    model = SIANRegressor(**light(K=5)).fit(X, X[:, :5].prod(axis=1) + X[:, 5])
    assert interactions(model) == [("x0", "x1", "x2", "x3", "x4")]
    assert model.score(X, X[:, :5].prod(axis=1) + X[:, 5]) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize("max_terms", [0, 1, 2, 3])
def test_max_terms_keeps_the_most_useful_interactions_of_any_order(max_terms):
    model = fit(graded, rows=6000, K=3, max_terms=max_terms)
    assert interactions(model) == [("x3", "x4", "x5"), ("x0", "x1"), ("x2", "x3")][:max_terms]


def products(terms):
    """Each term's product, with main effects and lower orders that lead to it."""
    return lambda X: sum(
        (-1) ** index * (X[:, t] + 0.5).prod(axis=1) for index, t in enumerate(terms)
    )


@pytest.mark.slow
def test_a_table_of_many_weak_interactions_gets_the_wide_model():
    function = products(list(combinations(range(8), 3))[::-1][:45])
    options = {"trees.rounds": 300, "trees.learning_rate": 0.15}  # the light trees miss weak terms
    wide, tested = (
        fit(function, 5000, 8, K=3, max_terms=most, options=options) for most in (None, 59)
    )
    assert len(interactions(wide)) == 60
    assert wide.model_.history.path[-1].chosen
    assert len(wide.model_.history.path) == len(tested.model_.history.path) + 1
    X = uniform(2000, 8, seed=1)
    assert wide.score(X, function(X)) > tested.score(X, function(X))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_many_true_pairs_bring_no_wide_model(seed):
    pairs = [*list(combinations(range(10), 2))[::5], (8, 9)]
    model = fit(products(pairs), 4000, 10, seed=seed, K=3)
    assert model.model_.history.path[-1].counts[2] > 20  # it was tried
    assert not model.model_.history.path[-1].chosen
    assert {(f"x{a}", f"x{b}") for a, b in pairs} <= set(interactions(model))


@pytest.mark.parametrize("seed", range(20))
def test_widening_keeps_to_its_limit_and_loses_no_earned_term(seed):
    rng = np.random.default_rng(seed)
    pairs, triples = (
        list(map(tuple, rng.permutation(list(combinations(range(10 + seed), order))).tolist()))
        for order in (2, 3)
    )
    earned = pairs[: rng.integers(8, 41)] + triples[:20:2]
    terms = _widened(earned, triples[:50], 60)
    assert len(terms) == len(set(terms)) == min(60, len({*earned, *triples[:50]}))
    assert set(earned) <= set(closure(terms))
    added = [term for term in triples if term in terms and term not in earned]
    assert added == [term for term in triples if term not in earned][: len(added)]


def test_the_path_records_each_short_fit_and_the_choice():
    path = fit(lambda X: X[:, 0] * X[:, 1]).model_.history.path
    assert [step.counts for step in path] == [(6,), (6, 2), (6, 10), (6, 15)]
    assert [step.chosen for step in path] == [True, True, False, False]
    assert path[0].validation_loss == pytest.approx(1, abs=0.05)
    assert path[1].train_loss < path[1].validation_loss < 0.5


@pytest.mark.slow
def test_useless_main_effects_of_a_wide_table_go():
    model = fit(additive, rows=500, columns=150, noise=0.5, K=1, backend="mlp")
    assert {("x0",), ("x1",), ("x2",)} <= set(model.terms_)
    assert len(model.terms_) <= 16


def test_the_beam_does_not_limit_the_main_effects():
    assert len(fit(lambda X: X.sum(axis=1), beam=2).terms_) == 6


def test_theta_limits_the_main_effects():
    assert sorted(fit(additive, theta=1e-6).terms_) == [("x0",), ("x1",), ("x2",)]
