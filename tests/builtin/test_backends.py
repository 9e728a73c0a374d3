"""What every backend and reference must do, on numbers, a category, gaps and weights."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from helpers import BACKENDS, OBJECTIVES, mixed_problem, numbers, uniform
from sian_plug import Feature, Job, Problem, Rows
from sian_plug.contract.families import SquaredError
from sian_plug.files.archive import read_archive, write_archive
from sian_plug.plugging.registry import installed
from sian_plug_builtin import MLPBackend, PaperMLPBackend, TreesBackend
from sian_plug_builtin.boosting.training import Columns, boost

# Out of order and overlapping, and no term holds feature 1 alone.
TERMS = [(2, 3), (0,), (0, 1, 3), (0, 1), (3,), (1, 2)]

each_objective = pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)
each_backend = pytest.mark.parametrize(
    "name", [*BACKENDS, pytest.param("mlp-paper", marks=pytest.mark.slow)]
)


def backend(name):
    return installed().get("backend", name)()


@cache
def fitted(name, objective):
    problem, _ = mixed_problem(objective).standardized()
    return problem, backend(name).fit(problem, TERMS, Job(device="cpu", effort=0.5))


def loss(fit, problem):
    rows = problem.validation
    return rows.mean(problem.objective.row_losses(fit, rows))


@pytest.mark.slow
@each_backend
@each_objective
def test_a_fit_beats_the_constant(name, objective):
    problem, shapes = fitted(name, objective)
    parts = shapes.contributions(problem.validation.X)
    assert parts.shape == (len(problem.validation), len(TERMS), objective.outputs)
    assert loss(parts.sum(axis=1), problem) < 0.75 * loss(0, problem)


@pytest.mark.slow
@each_backend
@each_objective
def test_a_feature_outside_a_term_never_moves_it(name, objective):
    problem, shapes = fitted(name, objective)
    X, rng = problem.validation.X, np.random.default_rng(0)
    before = shapes.contributions(X)
    for feature in range(4):
        changed = X.copy()
        changed[:, feature] = rng.permutation(X[:, feature])
        moved = (shapes.contributions(changed) != before).any(axis=(0, 2))
        inside = np.array([feature in term for term in TERMS])
        assert not moved[~inside].any()
        assert moved[inside].any()


@each_backend
@each_objective
def test_one_term_alone_and_the_stored_state_are_the_same_weights(name, objective, tmp_path):
    problem, shapes = fitted(name, objective)
    X = problem.validation.X
    together = shapes.contributions(X)
    for index in range(len(TERMS)):
        np.testing.assert_allclose(shapes.contribution(X, index), together[:, index], atol=1e-12)
    write_archive(tmp_path / "state", shapes.state())
    restored = backend(name).restore(read_archive(tmp_path / "state"))
    np.testing.assert_array_equal(restored.contributions(X), together)


@each_objective
def test_regrouped_leaves_sum_to_xgboosts_own_prediction(objective):
    problem, shapes = fitted("trees", objective)
    X = problem.validation.X
    margin = shapes._booster.predict(shapes._columns.matrix(X), output_margin=True)
    np.testing.assert_allclose(
        shapes.contributions(X).sum(axis=1), margin.reshape(len(X), -1), atol=1e-5
    )


def test_boosting_stops_at_the_round_with_the_lowest_validation_loss():
    problem, _ = mixed_problem(SquaredError()).standardized()
    columns = Columns.of(problem, range(4))
    recipe, X = TreesBackend(rounds=60, learning_rate=0.9), problem.validation.X
    whole = boost(problem, columns, recipe, Job(), fewest_rounds=60)
    fits = (whole.predict(columns.matrix(X), iteration_range=(0, end)) for end in range(1, 61))
    best = np.argmin([loss(fit[:, None], problem) for fit in fits]) + 1
    assert boost(problem, columns, recipe, Job()).num_boosted_rounds() == best < 60


def fit_of(kind, name, problem, X):
    plugin = installed().get(kind, name)()
    if kind == "reference":
        return plugin.fit(problem, Job()).predict(X)[:, 0]
    return plugin.fit(problem, [(0,)], Job(effort=0.5)).contributions(X)[:, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "name"),
    [*(("backend", name) for name in BACKENDS), ("reference", "mlp"), ("reference", "xgboost")],
)
def test_weights_and_offsets_count(kind, name):
    # Half the rows say y = x with weight 9 and half say −x with weight 1: the mean is 0.8 x.
    X, heavy = uniform(3000, 1), np.arange(3000) % 2 == 0
    offset = 3 * uniform(3000, 1, seed=1) + 2 * X
    y = np.where(heavy, X[:, 0], -X[:, 0]) + offset[:, 0]
    rows = replace(Rows.of(X, y, np.where(heavy, 9.0, 1.0), 1), offset=offset)
    problem = Problem(rows[:2400], rows[2400:], numbers(1), SquaredError())
    slope, _ = np.polyfit(X[:, 0], fit_of(kind, name, problem, X), 1)
    assert slope == pytest.approx(0.8, abs=0.1)


def r2_gained_by_700_labels(name, effect):
    """On 3,000 rows of y = a + 2b² + noise, where the labels' effects have the spread `effect`."""
    rng, X = np.random.default_rng(0), uniform(10_000, 2)
    codes = rng.integers(700, size=len(X))
    y = X[:, 0] + 2 * X[:, 1] ** 2 + effect * rng.normal(size=700)[codes]
    y += rng.normal(0, 0.5, len(X))
    rows = Rows.of(np.column_stack([X, codes]), (y - y.mean()) / y.std(), np.ones(len(X)), 1)
    features, test = (*numbers(2), Feature("label", 700)), rows[3000:]
    problem = Problem(rows[:2500], rows[2500:3000], features, SquaredError())

    def error(terms):
        shapes = backend(name).fit(problem, terms, Job(device="cpu"))
        return np.mean((shapes.total_contribution(test.X)[:, 0] - test.y) ** 2)

    return error([(0,), (1,)]) - error([(0,), (1,), (2,)])


@pytest.mark.slow
@pytest.mark.parametrize("name", BACKENDS)
def test_many_labels_cost_little_as_noise_and_keep_a_real_effect(name):
    assert r2_gained_by_700_labels(name, effect=0) > -0.01
    # These labels hold a third of the variance, and 3.6 rows of each tell about .8 of that.
    assert r2_gained_by_700_labels(name, effect=0.7) > 0.22


@each_objective
def test_trees_learn_a_thin_category_that_is_the_only_feature(objective):
    rng = np.random.default_rng(0)
    codes = rng.integers(30, size=600)
    y = codes % max(objective.outputs, 2) + (0 if objective.has_classes else 1)
    rows = Rows.of(codes[:, None].astype(float), y.astype(float), np.ones(600), objective.outputs)
    problem, _ = Problem(rows[:500], rows[500:], (Feature("label", 30),), objective).standardized()
    shapes = TreesBackend(rounds=200).fit(problem, [(0,)], Job())
    assert loss(shapes.contributions(problem.validation.X)[:, 0], problem) < 0.2 * loss(0, problem)


def test_stored_blocks_grow_with_the_terms_and_not_with_their_square():
    problem, _ = mixed_problem(SquaredError()).standardized()

    def stored(terms):
        weights = MLPBackend(steps=1).fit(problem, terms, Job()).state()["weights"]
        return sum(weight.size for name, weight in weights.items() if name != "table")

    assert stored([(0, 1), (1, 2), (2, 3), (0, 3)]) == 4 * stored([(0, 1)])


def test_the_papers_recipe_feeds_standardized_numbers_to_its_layers():
    problem, shapes = fitted("mlp-paper", SquaredError())
    state, x = shapes.state(), problem.train.X[:, 0]
    knots = state["slots"]["knots"][0]
    np.testing.assert_allclose(
        state["weights"]["table"][0, 0, : len(knots)], (knots - np.nanmean(x)) / np.nanstd(x), 1e-5
    )
    assert [state["weights"][f"order2.bias{k}"].shape[1] for k in range(4)] == [16, 12, 8, 1]


def test_the_l1_penalty_shrinks_the_weights():
    problem, _ = mixed_problem(SquaredError()).standardized()

    def size(l1):
        state = PaperMLPBackend(l1=l1).fit(problem, [(0, 1)], Job(effort=0.3)).state()
        return np.abs(state["weights"]["order2.weight1"]).sum()

    assert size(1e-3) < 0.8 * size(0)
