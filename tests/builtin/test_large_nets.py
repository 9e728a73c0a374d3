"""Which terms the neural backends give a large net, and what comes of it."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from helpers import OBJECTIVES, numbers, uniform
from sian_plug import Feature, Job, Problem, Rows, load
from sian_plug.contract.families import SquaredError
from sian_plug.files.archive import read_archive, write_archive
from sian_plug_builtin import MLPBackend, NodeBackend
from sian_plug_builtin.neural import fitting
from sian_plug_builtin.neural.detail import _cell_means, terms_with_detail

TERMS = [(0,), (0, 1, 2), (2, 3), (0, 1), (1,), (1, 3)]
NOISE = 0.3
NO_FIT = SimpleNamespace(total_contribution=lambda X: np.zeros((len(X), 1)))

each_backend = pytest.mark.parametrize("backend", [MLPBackend, NodeBackend])


def ripples(a, b):
    """A rugged map, with a variance of a half: 60 waves in random directions."""
    along_a, along_b, phase = np.random.default_rng(0).normal(0, 22, (3, 60, 1))
    return np.sin(along_a * a + along_b * b + phase).sum(axis=0) / 60**0.5


def problem_of(X, signal, objective=None, features=None):
    """The last quarter of the rows are for validation."""
    objective, cut = objective or SquaredError(), 3 * len(X) // 4
    y = signal + np.random.default_rng(1).normal(0, NOISE, len(X))
    if objective.has_classes:
        y = np.digitize(y, [0] if objective.outputs == 1 else [-0.4, 0.4]).astype(float)
    rows = Rows.of(X, y, np.ones(len(X)), objective.outputs)
    return Problem(rows[:cut], rows[cut:], features or numbers(4), objective)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)
def test_detail_is_found_in_its_own_term_and_in_none_that_overlaps_it(objective):
    X = uniform(6000, 4)
    problem = problem_of(X, ripples(X[:, 0], X[:, 1]), objective)
    assert terms_with_detail(NO_FIT, problem, TERMS, most=3) == [(0, 1)]


def test_the_terms_with_the_most_detail_come_first():
    X = uniform(6000, 4)
    problem = problem_of(X, 0.6 * ripples(X[:, 0], X[:, 1]) + ripples(X[:, 2], X[:, 3]))
    assert terms_with_detail(NO_FIT, problem, TERMS, most=3) == [(2, 3), (0, 1)]
    assert terms_with_detail(NO_FIT, problem, TERMS, most=1) == [(2, 3)]


def test_detail_is_found_among_labels_and_gaps():
    X, rng = uniform(4000, 4), np.random.default_rng(0)
    X[:, :2] = rng.integers(20, size=(4000, 2))
    signal = rng.normal(size=(20, 20))[tuple(X[:, :2].T.astype(int))]
    X[rng.random(X.shape) < 0.05] = np.nan
    features = (Feature("a", 20), Feature("b", 20), *numbers(2))
    assert terms_with_detail(NO_FIT, problem_of(X, signal, features=features), TERMS, 3) == [(0, 1)]


def test_noise_a_shift_and_copied_rows_are_no_detail():
    problem = problem_of(uniform(4000, 4), 1.0)
    copied = replace(problem, train=problem.train + problem.train + problem.train)
    assert terms_with_detail(NO_FIT, problem, TERMS, 3) == []
    assert terms_with_detail(NO_FIT, copied, TERMS, 3) == []


def test_cell_means_match_pandas():
    rng = np.random.default_rng(0)
    (a, b), values, weight = rng.integers(6, size=(2, 90)), uniform(90, 2), rng.uniform(1, 2, 60)
    first = pd.DataFrame(np.column_stack([weight[:, None] * values[:60], weight]))
    sums = first.groupby([a[:60], b[:60]]).sum().reindex(zip(a, b, strict=True), fill_value=0)
    expected = sums[[0, 1]].div(sums[2] + 4, axis=0)
    np.testing.assert_allclose(_cell_means([a, b], values, weight, shrinkage=4), expected)


@cache
def fitted(backend, large_nets):
    X = uniform(8000, 4)
    problem = problem_of(X, ripples(X[:, 0], X[:, 1]) + X[:, 2] * X[:, 3])
    plugin = backend(steps=600, large_nets=large_nets)
    return problem, plugin.fit(problem, TERMS, Job(device="cpu"))


@pytest.mark.slow
@each_backend
def test_a_large_net_follows_ripples_that_a_small_one_cannot(backend):
    X = uniform(2000, 4, seed=2)
    truth = ripples(X[:, 0], X[:, 1]) + X[:, 2] * X[:, 3]
    without, with_one = (
        np.mean((fitted(backend, count)[1].total_contribution(X)[:, 0] - truth) ** 2)
        for count in (0, 1)
    )
    assert with_one < min(NOISE**2, 0.7 * without)


@pytest.mark.slow
@each_backend
def test_a_large_net_counts_towards_its_own_term_and_is_stored(backend, tmp_path):
    problem, shapes = fitted(backend, 1)
    X = problem.validation.X
    parts = shapes.contributions(X)
    assert shapes.large.terms == [(0, 1)]
    changed = (parts != shapes.small.contributions(X)).any(axis=(0, 2))
    assert list(changed) == [term == (0, 1) for term in TERMS]
    np.testing.assert_allclose(shapes.total_contribution(X), parts.sum(axis=1), atol=1e-12)
    for index in range(len(TERMS)):
        np.testing.assert_allclose(shapes.contribution(X, index), parts[:, index], atol=1e-12)
    write_archive(tmp_path / "state", shapes.state())
    restored = backend.restore(read_archive(tmp_path / "state"))
    np.testing.assert_array_equal(restored.contributions(X), parts)


def test_a_large_net_that_does_not_help_is_dropped(monkeypatch):
    monkeypatch.setattr(fitting, "terms_with_detail", lambda *_: [(0, 1)])
    X = uniform(1000, 4)
    problem = problem_of(X, X[:, 2] * X[:, 3])
    tried, plain = (
        MLPBackend(steps=100, large_nets=count).fit(problem, TERMS, Job(device="cpu"))
        for count in (1, 0)
    )
    np.testing.assert_array_equal(tried.contributions(X), plain.contributions(X))


def test_a_stored_model_with_a_large_net_still_opens_whole():
    stored = Path(__file__).parents[1] / "data" / "format6-large.sian"
    expected = json.loads(stored.with_suffix(".json").read_text())
    assert read_archive(stored)["backend"]["state"].keys() == {"small", "large"}
    predictions = load(stored).predict(pd.DataFrame(expected["rows"]))
    np.testing.assert_allclose(predictions, expected["predictions"], atol=1e-5)
