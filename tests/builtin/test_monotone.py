"""Monotone predictions, checked by brute force."""

import json
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import isotonic_regression

from commands import record
from helpers import LIGHT, numbers, planted_pair, uniform
from sian_plug import (
    Axis,
    Feature,
    GridFunction,
    Job,
    KnotGrid,
    Monotone,
    Problem,
    Rows,
    SIANClassifier,
    SianError,
    SIANRegressor,
    load,
)
from sian_plug.contract.families import SquaredError
from sian_plug.grids.functions import mesh
from sian_plug.testing import checks_of
from sian_plug.testing.selectors import Products
from sian_plug_builtin import SplineBackend, TreesBackend
from sian_plug_builtin.splines import monotone, rises

BACKENDS = ["spline", "trees"]
GRADES = ["low", "fair", "good", "top"]
MONOTONE = {"age": "up", "dose": "down", "grade": "up"}
TERMS = [("age", "dose", "z"), ("age", "colour"), ("grade", "z"), ("age", "grade")]


def table(rows=700, seed=0):
    """Its signal goes against every constraint somewhere."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(uniform(rows, 3, seed), columns=["age", "dose", "z"])
    grade = rng.choice(4, rows, p=[0.2, 0.1, 0.4, 0.3])
    X["grade"] = pd.Categorical.from_codes(grade, GRADES, ordered=True)
    X["colour"] = rng.choice(["red", "green", "blue"], rows)
    signal = X.age * (1 + 2 * X.dose * X.z - 1.5 * (X.colour == "red")) - X.dose / 2
    signal += np.array([0, 0.6, 0.4, 1])[grade] * (1 + 1.5 * X.z) + rng.normal(0, 0.4, rows)
    return X.mask(rng.random(X.shape) < 0.04), signal


def parameters(backend, **others):
    options = LIGHT[backend] | {"reference.xgboost.rounds": 10}
    search = {"detector": "random", "reference": "xgboost", "K": 1, "options": options}
    return search | {"backend": backend, "include": TERMS, "monotone": MONOTONE} | others


def largest_fall(predict, name, direction):
    """Over a dense line through each of many new rows, some out of range or with gaps."""
    rows, path = table(100, seed=7)[0], GRADES if name == "grade" else np.linspace(-1.3, 1.3, 131)
    rows[["age", "dose", "z"]] *= 1.2
    rows["colour"] = rows.colour.mask(rows.index % 10 == 0, "new")
    lines = rows.loc[rows.index.repeat(len(path))].assign(**{name: np.tile(path, len(rows))})
    rising = predict(lines).reshape(len(rows), -1) * (1 if direction == "up" else -1)
    return np.max(np.maximum.accumulate(rising, axis=1) - rising)


def falls(predict):
    return [largest_fall(predict, *each) for each in MONOTONE.items()]


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
def test_the_whole_prediction_is_monotone_also_after_loading(backend, tmp_path):
    X, y = table()
    assert min(falls(SIANRegressor(**parameters(backend, monotone=None)).fit(X, y).predict)) > 0.1
    model = SIANRegressor(**parameters(backend)).fit(X, y)
    model.save(tmp_path / "model.sian")
    loaded = load(tmp_path / "model.sian")
    assert falls(model.predict) == falls(loaded.predict) == [0, 0, 0]
    assert loaded.monotone == MONOTONE
    assert model.score(X, y) > 0.4
    np.testing.assert_allclose(model.predict(X).mean(), y.mean())
    total = model.contributions(X).sum(axis=1) + model.intercept_
    np.testing.assert_allclose(total, model.predict(X), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
def test_with_two_classes_it_is_the_probability_of_the_second(backend):
    X, y = table()
    model = SIANClassifier(**parameters(backend)).fit(X, np.where(y > 0.5, "yes", "no"))
    assert falls(lambda rows: model.predict_proba(rows)[:, 1]) == [0, 0, 0]
    assert model.score(X, np.where(y > 0.5, "yes", "no")) > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
def test_rates_are_monotone(backend):
    (X, y), rng = table(), np.random.default_rng(1)
    exposure = rng.uniform(0.2, 2, len(X))
    counts = rng.poisson(exposure * np.exp(y / 2))
    model = SIANRegressor(**parameters(backend)).fit(X, counts, exposure=exposure)
    assert falls(lambda rows: model.predict(rows, exposure=1)) == [0, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_small_table_is_monotone(backend):
    assert falls(SIANRegressor(**parameters(backend)).fit(*table(35)).predict) == [0, 0, 0]


@pytest.mark.parametrize(
    ("directions", "classes", "message"),
    [
        ({"colour": "up"}, 2, "'colour', whose labels have no order"),
        ({"aeg": "up"}, 2, "In monotone: Unknown feature 'aeg'. Did you mean 'age'"),
        ({"sold": "up"}, 2, "the date 'sold', which the model sees as sold.year, sold.month"),
        ({"age": "up"}, 3, "needs a numeric target or two classes"),
    ],
)
def test_what_has_no_direction_is_refused(directions, classes, message):
    X = table(100)[0].assign(sold=pd.date_range("2020-01-01", periods=100, freq="9D"))
    with pytest.raises(SianError, match=message):
        SIANClassifier(monotone=directions).fit(X, np.arange(100) % classes)


def spline_fit(X, y, terms, *demands, features=None):
    rows = Rows.of(X, y, np.ones(len(y)), 1)
    problem = Problem(rows, rows, features or numbers(X.shape[1]), SquaredError())
    problem, units = replace(problem, monotone=demands).standardized()
    shapes = SplineBackend().fit(problem, terms, Job())
    return lambda X: units.constant + units.scale * shapes.total_contribution(X)[:, 0]


def test_with_many_rows_a_spline_is_the_isotonic_regression():
    rng = np.random.default_rng(0)
    x = rng.choice(8, 4000, p=np.arange(1, 9) / 36)
    y = np.array([0, 2, 1, 1.5, 3, 5, 2, 4])[x] + rng.normal(0, 0.3, len(x))
    counts = np.bincount(x)
    expected = isotonic_regression(np.bincount(x, y) / counts, weights=counts).x
    fit = spline_fit(x[:, None] * 1.0, y, [(0,)], Monotone(0, 1))
    np.testing.assert_allclose(fit(np.arange(8.0)[:, None]), expected, atol=0.03)


def test_an_interaction_may_fall_where_the_main_effect_makes_up_for_it():
    X, noise = uniform(1500, 2), np.random.default_rng(1).normal(0, 0.3, 1500)
    truth = X[:, 0] * (1 + X[:, 1])
    free, bound = (
        np.mean((spline_fit(X, truth + noise, [(0,), (1,), (0, 1)], *demands)(X) - truth) ** 2)
        for demands in ((), (Monotone(0, 1),))
    )
    assert bound < 1.05 * free < 0.005


def test_a_spline_that_is_monotone_anyway_stays_as_it_is():
    X = uniform(500, 2).round(1)
    y = 3 * X[:, 0] + X[:, 0] * X[:, 1] + np.random.default_rng(1).normal(0, 0.1, 500)
    free, bound = (spline_fit(X, y, [(0, 1)], *demands) for demands in ((), (Monotone(0, 1),)))
    np.testing.assert_array_equal(bound(X), free(X))


@pytest.mark.slow
def test_a_spline_is_monotone_even_if_the_search_for_it_is_cut_short(monkeypatch):
    monkeypatch.setattr(monotone, "MOST_WORK", 1)
    X, line = uniform(500, 2), np.linspace(-1, 1, 101)
    fit = spline_fit(X, np.sin(4 * X[:, 0]) * X[:, 1], [(0, 1)], Monotone(0, -1))
    assert (np.diff(fit(mesh([line, line])).reshape(101, 101), axis=0) <= 0).all()


def test_a_label_without_rows_follows_its_neighbour_and_binds_no_other():
    codes = np.arange(300.0)[:, None] % 3
    y = codes[:, 0] + np.random.default_rng(0).normal(0, 0.1, 300)
    fit = spline_fit(codes, y, [(0,)], Monotone(0, 1, (0, 1, 2, 3)), features=(Feature("g", 4),))
    np.testing.assert_allclose(fit(np.arange(4.0)[:, None]), [0, 1, 2, 2], atol=0.05)


def random_tables(terms, rng):
    """Each has knots of its own, among the whole numbers up to 5."""

    def one(term):
        knots = (np.sort(rng.choice(6, 3, replace=False)).astype(float) for _ in term)
        grid = KnotGrid(term, tuple(Axis(own, j == 3) for j, own in zip(term, knots, strict=True)))
        return GridFunction(grid, rng.normal(size=(*grid.shape, 1)))

    return [one(term) for term in terms]


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("is_split", [False, True])
def test_the_lowest_rises_are_those_of_a_dense_grid(sign, is_split, monkeypatch):
    if is_split:
        monkeypatch.setattr(rises, "MOST_POINTS", 1)
    terms = [
        (1,),
        (0, 1),
        (1, 4),
        (0, 3),
        *(tuple(sorted((1, *c))) for c in combinations((0, 2, 3), 2)),
    ]
    tables, demand = random_tables(terms, np.random.default_rng(3)), Monotone(1, sign)
    found = rises.Rises([each.grid for each in tables], demand)
    others = np.append(np.arange(0, 5.5, 0.5), np.nan)

    def lowest(tables):
        X = mesh([others, found.path, others, others, others])
        totals = sum(each(X) for each in tables).reshape(len(others), len(found.path), -1)
        return (sign * np.diff(totals, axis=1)).min(axis=(0, 2))

    cells = [each.cells for each in tables]
    claimed, places = found.lowest(cells)
    cuts = found.gradients(np.arange(len(claimed)), places)
    np.testing.assert_allclose(cuts @ np.concatenate(cells)[:, 0], claimed)
    assert (claimed <= lowest(tables) + 1e-12).all()
    assert np.allclose(claimed, lowest(tables)) != is_split
    assert (lowest(rises.made_exact(tables, demand)) > 0).all()


def monotone_verdicts(backend):
    return [check.verdict() for check in checks_of(backend) if check.name == "monotone"]


@dataclass(frozen=True)
class Boastful(Products):
    takes_monotone = True


@dataclass(frozen=True)
class Forgetful(TreesBackend):
    def refit(self, shapes, problem, job):
        return self.fit(replace(problem, monotone=()), shapes.state()["terms"], job)


@dataclass(frozen=True)
class Flat(Boastful):
    def fit(self, problem, terms, job):
        shapes = super().fit(problem, terms, job)
        return replace(shapes, slopes=0 * shapes.slopes)


@pytest.mark.parametrize(
    ("backend", "fault"),
    [
        (Boastful(), "After `fit`, the sum of the terms goes against"),
        (Forgetful(rounds=40), "After `refit`"),
        (Flat(), "Under monotone constraints it leaves"),
    ],
)
def test_the_conformance_suite_catches_a_false_claim(backend, fault):
    (verdict,) = monotone_verdicts(backend)
    assert verdict.status == "failed"
    assert fault in verdict.message


def test_the_conformance_suite_asks_nothing_of_a_backend_that_makes_no_claim():
    assert monotone_verdicts(Products()) == []


def test_a_model_in_format_5_still_opens_whole():
    stored = Path(__file__).parents[1] / "data"
    model, expected = (
        load(stored / "format5.sian"),
        json.loads((stored / "format5.json").read_text()),
    )
    X = pd.DataFrame(expected["rows"])
    np.testing.assert_allclose(model.predict(X), expected["predictions"], atol=1e-6)
    assert model.evidence_.tolist() == expected["evidence"]
    assert (model.monotone, model.include) == (MONOTONE, [("grade", "z")])


@pytest.mark.slow
def test_compare_binds_each_backend_that_can_and_skips_the_others(tmp_path):
    X, y = planted_pair(300)
    X.assign(y=y).to_csv(path := tmp_path / "table.csv", index=False)
    found = record(
        f"compare --data {path} --target y --detector fast --K 2 --backend spline,mlp --folds 1 "
        "--monotone a=down --include a:d --exclude b:c --jobs 1"
    )
    spline, mlp = found["cells"]
    terms = {tuple(term["features"]): term for term in spline["terms"]}
    assert terms["a", "d"]["evidence"] == "forced"
    assert ("b", "c") not in terms
    assert spline["metrics"]["mse"] > 0.8 * y.var()
    assert mlp["status"] == "skipped"
    assert "--backend spline" in mlp["reason"]
    assert "--monotone a=down --include a:d --exclude b:c" in found["command"]
