"""`rank` and `loss`, on searches of a known function."""

import numpy as np
import pytest

from helpers import Known, all_terms, interactions, light, mixed_problem, uniform
from sian_plug import Candidates, Job, RankedTerms, SIANRegressor
from sian_plug.contract.families import SquaredError
from sian_plug.testing.selectors import Products
from sian_plug_builtin import Loss, Rank

MAINS = [(2,), (0,), (1,), (3,)]
PAIRS = RankedTerms([(2, 3), (0, 1), (0, 2), (1, 3)], [9.0, 8.0, 7.0, 6.0], 3, False)
TRIPLES = RankedTerms([(0, 1, 2), (1, 2, 3)], [0.2, 0.1], 2, False)
IN_TURN = [(2, 3), (0, 1, 2), (0, 1), (1, 2, 3), (0, 2), (1, 3)]


def selection(selector, backend=None, **limits):
    problem = mixed_problem(SquaredError()).standardized()[0]
    candidates = Candidates(MAINS, [PAIRS, TRIPLES], 3, **limits)
    return selector.select(problem, candidates, backend, Job())


def fit(function, rows=2000, **parameters):
    X = uniform(rows, 6)
    y = function(X) + np.random.default_rng(1).normal(0, 0.2, rows)
    exact = {"reference": Known(function), "detector": "archipelago"}  # false terms score zero
    return SIANRegressor(**light(**exact, **parameters)).fit(X, y)


def two_pairs(X):
    return 2 * X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + X[:, 4]


@pytest.mark.parametrize(
    ("limits", "count"),
    [
        ({}, 2),
        ({"max_terms": 0}, 0),
        ({"max_terms": 5}, 5),
        ({"is_thresholded": True}, 6),
        ({"is_thresholded": True, "max_terms": 3}, 3),
    ],
)
def test_rank_takes_the_orders_in_turn(limits, count):
    chosen = selection(Rank(terms=2), **limits)
    assert (chosen.terms, chosen.p_values) == (MAINS + IN_TURN[:count], {})


def test_rank_with_theta_keeps_exactly_what_the_search_kept():
    model = fit(two_pairs, selector="rank", theta=1e-6, K=3)
    assert interactions(model) == [("x0", "x1"), ("x2", "x3")]
    assert {term for term in model.terms_ if len(term) == 1} == {(f"x{j}",) for j in range(5)}
    assert set(model.evidence_) == {"untested"} and np.isnan(model.p_values_).all()


def test_loss_chooses_the_size_with_the_lowest_validation_loss():
    fits = []

    class Spy(Products):
        def fit(self, problem, terms, job):
            shapes, rows = super().fit(problem, terms, job), problem.validation
            errors = shapes.total_contribution(rows.X)[:, 0] - rows.y
            fits.append((terms, job.effort, rows.weight @ errors**2 / (rows.weight @ rows.y**2)))
            return shapes

    chosen = selection(Loss(sizes=3, effort=0.1), Spy())
    models, efforts, losses = zip(*fits, strict=True)
    assert list(models) == [MAINS + IN_TURN[:size] for size in (0, 1, 2, 5)]  # the kept terms
    assert set(efforts) == {0.1}
    assert [step.validation_loss for step in chosen.path] == pytest.approx(losses)
    assert [step.chosen for step in chosen.path] == [loss == min(losses) for loss in losses]
    assert chosen.terms == models[np.argmin(losses)]
    assert [step.counts for step in chosen.path] == [(4,), (4, 1), (4, 4, 1), (4, 5, 2)]


@pytest.mark.slow
def test_loss_stops_where_more_terms_only_overfit():
    model = fit(two_pairs, selector="loss", K=3)
    assert interactions(model)[:2] == [("x0", "x1"), ("x2", "x3")]
    assert len(interactions(model)) < len(all_terms(6, 3)) / 3
    assert len(model.model_.history.path) == 7


@pytest.mark.parametrize("selector", ["loss", "rank"])
def test_the_beam_does_not_limit_the_main_effects(selector):
    model = fit(lambda X: X.sum(axis=1), 300, selector=selector, beam=2)
    assert sum(len(term) == 1 for term in model.terms_) == 6
