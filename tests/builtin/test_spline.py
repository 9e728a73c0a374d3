"""The backend `spline`, against known truths."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.linear_model import RidgeCV

from helpers import Given, Known, numbers, sampled, uniform
from sian_plug import Feature, Job, Problem, Rows, Selection, SIANRegressor
from sian_plug.contract.families import Gamma, Logistic, Poisson, Softmax, SquaredError
from sian_plug_builtin import SplineBackend

OBJECTIVES = [SquaredError(), Poisson(), Gamma(), Logistic(), Softmax(3)]
PAIR = [(0,), (1,), (0, 1)]
each_objective = pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)


def problem_of(X, y, objective=None, features=None, **columns):
    objective = objective or SquaredError()
    rows = replace(Rows.of(X, np.asarray(y, float), np.ones(len(X)), objective.outputs), **columns)
    return Problem(rows, rows, features or numbers(X.shape[1]), objective)


def fitted(problem, terms):
    """The link as a function of X, without any offset, and the shapes."""
    standard, units = problem.standardized()
    shapes = SplineBackend().fit(standard, terms, Job())
    return lambda X: units.constant + units.scale * shapes.total_contribution(X), shapes


def noise(rows, spread, seed=1):
    return np.random.default_rng(seed).normal(0, spread, rows)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_a_useless_pair_shrinks_to_nothing_and_a_useless_feature_to_less_than_a_line():
    sizes = []
    for seed in range(8):
        X = uniform(1000, 3, seed)
        problem = problem_of(X, X[:, 0] + noise(1000, 0.5, seed + 10))
        shapes = fitted(problem, [(0,), (1,), (2,), (1, 2)])[1]
        sizes.append(shapes.contributions(X)[:, 1:, 0].std(axis=0) * problem.train.y.std())
    one_slope = 0.5 / np.sqrt(1000)  # what least squares would fit with a single coefficient
    *mains, pair = np.transpose(sizes) / one_slope
    assert np.median(pair) < 0.5 and np.median(mains) < 1 and np.max(sizes) < 4 * one_slope


def test_a_strong_sharp_term_gets_a_finer_grid_and_a_useless_one_does_not():
    def truth(X):
        return np.sin(40 * X[:, 0])

    X, new = uniform(4000, 2), uniform(2000, 2, seed=5)
    link, shapes = fitted(problem_of(X, truth(X) + noise(4000, 0.3)), [(0,), (1,)])
    sharp, useless = (len(own[0].grid.axes[0].knots) for own in shapes.tables)
    assert useless == 33 and sharp > 100
    assert rms(link(new)[:, 0] - truth(new)) < 0.1


def test_labels_shrink_to_the_mean_as_random_effects_do():
    rng, counts = np.random.default_rng(0), np.tile([1, 4, 30], 100)
    codes = np.repeat(np.arange(300), counts)
    y = rng.normal(0, 0.5, 300)[codes] + rng.normal(size=len(codes))
    link, _ = fitted(problem_of(codes[:, None] * 1.0, y, features=(Feature("kind", 301),)), [(0,)])
    *effects, unseen = link(np.arange(301.0)[:, None])[:, 0] - y.mean()
    means = np.bincount(codes, y) / counts - y.mean()
    for count in (1, 4, 30):
        slope, _ = np.polyfit(means[counts == count], np.array(effects)[counts == count], 1)
        assert slope == pytest.approx(0.25 / (0.25 + 1 / count), abs=0.06)
    assert abs(unseen) < 0.02


def test_a_gap_has_an_effect_of_its_own_also_in_a_pair():
    def truth(X):
        return np.where(np.isnan(X[:, 0]), 2 - X[:, 1], X[:, 0] + X[:, 1])

    X = uniform(2000, 2)
    X[::5, 0] = np.nan
    link, _ = fitted(problem_of(X, truth(X) + noise(2000, 0.2)), [(0, 1)])
    assert rms(link(X)[:, 0] - truth(X)) < 0.04
    # The second feature never had a gap, so a gap there is like an average row.
    assert link(np.array([[0.5, np.nan]]))[0, 0] == pytest.approx(0.5, abs=0.1)


@each_objective
def test_the_true_link_is_found_under_weights_and_offsets(objective):
    rng, X = np.random.default_rng(0), uniform(8000, 2)
    truth = (np.sin(3 * X[:, :1]) + X[:, :1] * X[:, 1:]) * [1, -1, 0][: objective.outputs]
    offset = X[:, 1:] * [1, 0, -1][: objective.outputs]
    is_heavy = np.arange(len(X)) % 4 > 0  # the light rows follow the opposite link
    y = sampled(objective, np.where(is_heavy[:, None], truth, -truth) + offset, rng)
    weight = np.where(is_heavy, 4 / 3, 1e-3)
    link, _ = fitted(problem_of(X, y, objective, offset=offset, weight=weight), PAIR)
    assert rms(objective.identified(link(X) - truth)) < 0.13


@pytest.mark.parametrize("objective", [Logistic(), Softmax(3), Softmax(9)], ids=str)
def test_separable_classes_get_a_finite_and_confident_fit(objective):
    def classes(X):
        return np.floor((X[:, 0] + 1) / 2 * max(2, objective.outputs))

    X, new = uniform(900, 2), uniform(2000, 2, seed=5)
    link, _ = fitted(problem_of(X, classes(X), objective), PAIR)
    losses = objective.loss(link(new), objective.targets(classes(new)))
    assert np.abs(link(new)).max() < 500
    assert np.mean(losses < np.log(2)) > 0.95 and np.median(losses) < 0.05


def test_a_target_without_noise_is_fitted_all_but_exactly():
    X, new = uniform(1500, 2), 0.95 * uniform(1000, 2, seed=5)
    link, _ = fitted(problem_of(X, X[:, 0] + 2 * X.prod(axis=1)), PAIR)
    assert rms(link(new)[:, 0] - new[:, 0] - 2 * new.prod(axis=1)) < 2e-3


@pytest.mark.parametrize("objective", [Poisson(), Gamma()], ids=lambda each: each.name)
def test_amounts_that_span_many_powers_of_ten_are_fitted(objective):
    X = uniform(2000, 2)
    truth = 4 + 6 * X[:, :1] + np.sin(3 * X[:, 1:])
    y = sampled(objective, truth, np.random.default_rng(0))
    link, _ = fitted(problem_of(X, y, objective), PAIR)
    assert rms(link(X) - truth) < 0.15


@pytest.mark.slow
@pytest.mark.parametrize("constant", [1.0, np.nan])
@each_objective
def test_a_constant_feature_adds_nothing_even_alone(objective, constant):
    X = np.column_stack([uniform(300, 1), np.full(300, constant)])
    y = sampled(objective, X[:, :1] * [2, -2, 0][: objective.outputs], np.random.default_rng(0))
    problem, backend = problem_of(X, y, objective).standardized()[0], SplineBackend(draws=4)
    for terms in (PAIR, [(1,)]):
        shapes = backend.refit(backend.fit(problem, terms, Job()), problem, Job())
        assert np.ptp(shapes.contributions(X)[:, -1], axis=0).max() < 1e-12
        assert np.isfinite(backend.errors(shapes, problem, Job()).contributions(X)).all()


def test_duplicated_features_share_their_effect():
    x = uniform(1000, 1)
    X, y = np.hstack([x, x]), np.sin(3 * x[:, 0]) + noise(1000, 0.2)
    link, shapes = fitted(problem_of(X, y), PAIR)
    assert rms(link(X) - np.sin(3 * x)) < 0.035
    assert shapes.contributions(X).std(axis=0).sum() < 1.2  # no large parts that cancel


def test_a_refit_keeps_the_terms_in_order_and_learns_from_the_new_rows():
    X, terms, backend = uniform(3000, 3), [(1, 2), (0,), (1,)], SplineBackend()
    truth = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2]
    whole = problem_of(X, truth + noise(3000, 0.5))
    first = backend.fit(replace(whole, train=whole.train[:300]), terms, Job())
    for start in (first, backend.restore(first.state())):
        second = backend.refit(start, whole, Job())
        before, after = (rms(s.total_contribution(X)[:, 0] - truth) for s in (first, second))
        assert second.terms == terms and after < 0.5 * before


def test_the_noise_of_groups_is_not_fitted_as_a_rough_surface():
    """With features that are fixed for each person, five rows tell no more than their mean."""
    errors = []
    for seed in range(4):
        X, person = uniform(200, 2, seed), np.arange(1000) % 200
        truth = np.sin(3 * X[:, :1]) + X[:, :1] * X[:, 1:]
        y = (truth[:, 0] + noise(200, 0.5, seed + 10))[person] + noise(1000, 0.25, seed + 20)
        problems = problem_of(X[person], y, group=person), problem_of(X, y.reshape(5, -1).mean(0))
        errors.append([rms(fitted(problem, PAIR)[0](X) - truth) for problem in problems])
    grouped, averaged = np.mean(errors, axis=0)
    assert grouped < 1.2 * averaged


def test_a_fit_that_has_not_settled_says_so(caplog):
    X = uniform(1000, 2)
    problem = problem_of(X, np.sin(9 * X[:, 0]) + noise(1000, 0.1))
    SplineBackend().fit(problem, PAIR, Job())
    assert not caplog.text
    SplineBackend(rounds=1).fit(problem, PAIR, Job())
    assert "has not settled in 1 round." in caplog.text


def test_where_lines_are_right_it_is_about_as_good_as_ridge_regression():
    errors = []
    for seed in range(6):
        X, slopes = uniform(1100, 25, seed), noise(25, 1, seed + 10)
        y = X[:100] @ slopes + noise(100, 1.5, seed + 20)
        ours = fitted(problem_of(X[:100], y), [(j,) for j in range(25)])[0](X)[:, 0]
        ridge = RidgeCV(np.geomspace(0.01, 100, 20)).fit(X[:100], y).predict(X)
        errors.append([np.mean((each - X @ slopes)[100:] ** 2) + 1.5**2 for each in (ours, ridge)])
    assert np.divide(*np.mean(errors, axis=0)) < 1.05


def test_no_draws_give_no_bands():
    problem, backend = problem_of(uniform(100, 1), noise(100, 1)), SplineBackend(draws=0)
    assert backend.errors(backend.fit(problem, [(0,)], Job()), problem, Job()) is None


def coverage(seed, strength=1.0, spread=0.5, people=None):
    """The share of the rows at which each band holds the population's component."""
    rng = np.random.default_rng(seed)
    person = np.arange(1000) % (people or 1000)
    X = pd.DataFrame(rng.uniform(-1, 1, (1000, 2))[person], columns=["a", "b"])
    truths = {"a": np.sin(3 * X.a), "b": special.expit(6 * X.b), "a × b": strength * X.a * X.b}
    errors = rng.normal(size=1000)[person] + rng.normal(0, 0.5, 1000)
    model = SIANRegressor(
        reference=Known(lambda X: X.prod(axis=1)),
        selector=Given(Selection(PAIR)),
        backend="spline",
        K=2,
        random_state=seed,
    )
    y = sum(truths.values()) + spread * errors * (1 + X.a / 2)
    model.fit(X, y, groups=person if people else None)
    bands = {term: model.band(term, X) for term in truths}
    return [
        (own - own.mean()).between(bands[t].low, bands[t].high).mean() for t, own in truths.items()
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [{}, {"people": 200}, {"strength": 10, "spread": 0.05}],
    ids=["rows", "groups", "strong"],
)
def test_bands_cover_about_95_percent(case):
    shares = np.mean([coverage(seed, **case) for seed in range(50)], axis=0)
    assert shares.min() > 0.9 and shares.mean() < 0.985


def test_it_imports_neither_torch_nor_xgboost():
    code = """
import sys
import numpy as np
from sian_plug import Feature, Job, Problem, Rows
from sian_plug.contract.families import SquaredError
from sian_plug_builtin import SplineBackend

X = np.random.default_rng(0).random((50, 1))
rows, backend = Rows.of(X, X[:, 0], np.ones(50), 1), SplineBackend()
problem = Problem(rows, rows, (Feature("x"),), SquaredError())
shapes = backend.refit(backend.fit(problem, [(0,)], Job()), problem, Job())
backend.errors(shapes, problem, Job())
backend.restore(shapes.state()).contributions(X)
assert not {"torch", "xgboost"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
