"""After a split in time, `spline` damps the slow effects that forecast badly."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.linear_model import Ridge

from helpers import numbers
from sian_plug import Job, Problem, Smoother
from sian_plug.contract.families import Gamma, Logistic, Poisson, Softmax, SquaredError
from sian_plug.tables.rows.design import Design
from sian_plug.tables.rows.splits import split_rows
from sian_plug_builtin import SplineBackend
from sian_plug_builtin.splines.drift import DAMPINGS, Drift, is_forecast

OBJECTIVES = [SquaredError(), Poisson(), Gamma(), Logistic(), Softmax(3)]
ROWS, SLOW = 2000, 8
MAINS = [(j,) for j in range(1 + SLOW)]


def wandering(seed):
    """One fast feature beside slow ones, and one more slow series that is no feature."""
    rng = np.random.default_rng(seed)
    slow = lfilter([0.1], [1, -0.99], rng.normal(size=(ROWS, SLOW + 1)), axis=0)
    return np.column_stack([rng.normal(size=ROWS), slow[:, 1:]]), slow[:, 0], rng


def posed(X, y, objective=None, **roles):
    objective, design = objective or SquaredError(), Design(**roles or {"time": np.arange(len(X))})
    split = split_rows(design.rows(X, 1.0 * y, objective.outputs), False, 0, design)
    return Problem(
        split.train, split.validation, numbers(X.shape[1]), objective, in_time=split.in_time
    )


def whole_fit(problem, terms=MAINS, **options):
    """The link as a function of X, and draws of its terms' errors, both after the refit."""
    (problem, units), backend = problem.standardized(), SplineBackend(**options)
    whole = replace(problem, train=problem.train + problem.validation)
    shapes = backend.refit(backend.fit(problem, terms, Job()), whole, Job())
    errors = backend.errors(shapes, whole, Job())
    return (
        lambda X: units.scale * shapes.contributions(X),
        lambda X: units.scale * errors.contributions(X),
    )


def test_only_a_split_in_time_is_a_forecast():
    X, y, rng = wandering(0)
    time, groups = np.arange(ROWS)[::-1], np.arange(ROWS) // 10
    for roles in ({"time": time}, {"time": time, "groups": groups}):
        problem = posed(X, y, **roles)
        assert is_forecast(problem)
        assert is_forecast(replace(problem, train=problem.train + problem.validation))
    assert not is_forecast(posed(X, y, time=time // 200))
    assert not is_forecast(posed(X, y, groups=groups))
    assert not is_forecast(posed(X, y, weights=rng.random(ROWS)))


def free_fit(seed):
    X, drift, rng = wandering(seed)
    y = X[:, 0] + 2 * drift + rng.normal(0, 0.3, ROWS)
    time, weights = np.arange(ROWS), rng.uniform(0.5, 1.5, ROWS)
    problem = posed(X, y, time=time, weights=weights, stretches=time * 50 // ROWS)
    problem = replace(problem, train=problem.train + problem.validation).standardized()[0]
    smoother = Smoother(problem.train, problem.features, problem.objective)
    smoother.fit(MAINS[:4])
    return smoother, Drift(smoother)


def test_slowness_is_the_share_of_variance_that_the_stretches_explain():
    smoother, drift = free_fit(0)
    rows, firsts = smoother.rows, np.array([own.start for own in smoother.design.modes[1:]])
    stretches, modes = pd.get_dummies(rows.group), smoother.design.columns(firsts)
    explained = [
        Ridge(1e-9).fit(stretches, mode, rows.weight).score(stretches, mode, rows.weight)
        for mode in modes
    ]
    np.testing.assert_allclose(drift.slowness[firsts], explained, atol=0.04)
    assert drift.slowness[0] < 0.01 and drift.slowness[firsts[1:]].min() > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_damping_is_the_one_that_plain_ridge_forecasts_vote_for(seed):
    smoother, drift = free_fit(seed)
    rows, design, ratios = smoother.rows, smoother.design, smoother.variances / smoother.dispersion
    B, y = design.columns(np.arange(design.size)).T, rows.y - rows.offset[:, 0]

    def error(origin, damping):
        past, ahead = rows.group < origin, (rows.group >= origin) & (rows.group < origin + 10)
        scaled = B * np.sqrt(ratios / drift.factors(damping))
        ridge = Ridge(1 / 2, solver="svd").fit(
            scaled[past], y[past], rows.weight[past]
        )  # the curvature is 2
        return rows.weight[ahead] @ (ridge.predict(scaled[ahead]) - y[ahead]) ** 2

    votes = [min(DAMPINGS, key=lambda each: error(origin, each)) for origin in range(20, 41, 5)]
    found = drift.best_damping()
    assert found == pytest.approx(np.prod(votes) ** (1 / 5), rel=0.3)  # one vote may move a step


@pytest.mark.slow
@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)
def test_a_drift_of_the_target_is_put_down_less_to_features_that_only_drift(objective):
    sizes = []
    for seed in range(4):
        X, drift, rng = wandering(seed)
        link = X[:, 0] + drift
        y = {
            "squared_error": rng.normal(link),
            "poisson": rng.poisson(np.exp(link)),
            "gamma": rng.gamma(2, np.exp(link) / 2),
            "logistic": rng.logistic(link) > 0,
            "softmax": np.digitize(rng.logistic(link), [-0.7, 0.7]),
        }[objective.name]
        fits = [whole_fit(posed(X, y, objective), damp_drift=on, draws=0) for on in (True, False)]
        damped, free = (effects(X).var(axis=0).sum(axis=1) for effects, _ in fits)
        sizes.append([(each[0], each[1:].sum()) for each in (damped, free)])
    fast, slow = np.divide(*np.sum(sizes, axis=0))
    assert fast > 0.8 and slow < 0.6


@pytest.mark.slow
def test_a_slow_effect_that_holds_is_kept():
    for seed in range(4):
        X, _, rng = wandering(seed)
        effects = whole_fit(posed(X, 3 * X[:, 1] + rng.normal(0, 0.3, ROWS)), draws=0)[0](X)
        assert np.polyfit(X[:, 1], effects[:, 1, 0], 1)[0] == pytest.approx(3, rel=0.05)


def test_the_bands_allow_for_what_damping_takes_away(monkeypatch):
    monkeypatch.setattr(Drift, "best_damping", lambda *_: 10_000.0)
    shares = []
    for seed in range(6):
        X, _, rng = wandering(seed)
        problem = posed(X[:, :2], X[:, 1] + rng.normal(0, 0.3, ROWS))
        effects, errors = (each(X)[:, 1] for each in whole_fit(problem, MAINS[:2]))
        missed = effects[:, 0] - X[:, 1]
        assert missed.std() > 0.1 * X[:, 1].std()
        shares.append(np.abs(missed - missed.mean()) < 1.96 * np.sqrt(np.mean(errors**2, axis=1)))
    assert np.mean(shares) > 0.9


@pytest.mark.parametrize("objective", [SquaredError(), Logistic()], ids=lambda each: each.name)
def test_a_constant_feature_a_long_moment_and_a_sudden_change_are_borne(objective):
    time = np.where(np.arange(300) // 120 == 1, 120, np.arange(300))
    X = np.column_stack([np.ones(300), time])
    problem = posed(X, time > 200, objective, time=time)
    assert is_forecast(problem)
    for terms in ([(0,)], [(0, 1)]):
        assert all(np.isfinite(each(X)).all() for each in whole_fit(problem, terms, draws=4))
