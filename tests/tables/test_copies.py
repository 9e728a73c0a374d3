"""Identical rows stay on one side of every split, unless chance explains them."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from commands import QUICK, record, sian_plug
from helpers import interactions, light
from sian_plug import Job, SIANRegressor, Table
from sian_plug.fitting.folds import folds_of
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.tables.rows.duplicates import sets_of_copies


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def repeated_noise(seed=0):
    noise = np.random.default_rng(seed).normal(size=(300, 6))
    frame = pd.DataFrame(np.repeat(noise, 5, axis=0), columns=list("abcdey"))
    return frame.sample(frac=1, random_state=seed, ignore_index=True)


def sets_in(X, y):
    return sets_of_copies([*map(pd.Series, X.T), pd.Series(y)])


@pytest.mark.slow
def test_repeated_noise_scores_as_noise_and_shows_no_interaction():
    repeated_noise().to_csv("t.csv", index_label="id")
    run = record(f"run --data t.csv --target y {QUICK}")
    assert run["metrics"]["r2"] < 0.1
    assert all(len(term["features"]) == 1 for term in run["terms"])
    assert (
        "1,200 of 1,500 rows repeat"
        in sian_plug("detect --data t.csv --target y --reference xgboost --K 1").stderr
    )


def test_the_estimators_keep_copies_together_too():
    X = repeated_noise()
    y = X.pop("y")
    model = SIANRegressor(**light()).fit(X, y)
    assert not interactions(model) and model.score(X, y) < 0.5


@pytest.mark.parametrize("folds", [1, 3])
@pytest.mark.parametrize("groups", [None, "shop"])
def test_no_row_is_on_both_sides_of_any_split(folds, groups):
    frame = repeated_noise()
    frame["b"] = shop = frame.a.rank(method="dense") // 2  # two different rows to a shop
    if groups:
        frame["shop"] = shop.mask(frame.index < 10, -1 - np.arange(1500))  # copies in other shops
    for fold in folds_of(DataOptions("t", groups=groups).parse(Table(frame, "y")), folds, Job()):
        parts = [fold.training.split.train, fold.training.split.validation, fold.test]
        assert sum(map(len, parts)) == 1500 and min(map(len, parts)) > 100
        for one, other in combinations(parts, 2):
            assert not np.isin(one.X[:, int(bool(groups))], other.X[:, int(bool(groups))]).any()


def test_given_test_rows_that_repeat_training_are_pointed_out():
    frame = repeated_noise().drop_duplicates()
    frame[:250].to_csv("t.csv", index=False)
    frame[220:].to_csv("test.csv", index=False)
    shown = sian_plug(f"run --data t.csv --test test.csv --target y {QUICK}").stderr
    assert "30 of 80 test rows repeat a training row" in shown


FEW_VALUES = {
    "fair": lambda rng, n, d: rng.integers(2, size=(n, d)),
    "sparse": lambda rng, n, d: rng.random((n, d)) < 0.07,
    "correlated": lambda rng, n, d: 2 * rng.normal(size=(n, 1)) + rng.normal(size=(n, d)) > 0,
    "indicators": lambda rng, n, d: np.eye(4)[rng.integers(4, size=(n, d // 2))].reshape(n, -1),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", FEW_VALUES)
def test_yes_no_columns_repeat_by_chance(kind):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X = FEW_VALUES[kind](rng, rng.choice([60, 300, 3000]), rng.choice([2, 4, 6, 8])) * 1.0
        signal = X @ rng.normal(size=X.shape[1])
        noisy = signal + rng.normal(size=len(X))
        for y in (signal > np.median(signal), noisy > 0, noisy.round()):
            assert sets_in(X, y) is None, seed


@pytest.mark.parametrize("rows", [np.r_[:300, :300], np.r_[:300, :30], np.r_[:300, [0, 1] * 15]])
@pytest.mark.parametrize("levels", [5, 10**6])
def test_copies_are_found_exactly(rows, levels):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(levels, size=(300, 10)), rng.integers(2, size=300)
        np.testing.assert_array_equal(sets_in(X[rows], y[rows]), rows)


def test_copies_are_found_among_features_of_few_values():
    for seed in range(10):
        rng, rows = np.random.default_rng(seed), np.tile(np.arange(300), 5)
        X, y = rng.integers([62, 2, 5], size=(300, 3)), rng.integers(2, size=300)
        sets = sets_in(X[rows], y[rows])
        np.testing.assert_array_equal(sets, sets[rows])


def test_a_few_rows_that_were_copied_many_times_are_found():
    X, y = np.random.default_rng(0).normal(size=(100, 5)), np.arange(100) < 4
    for rows in (np.r_[:100, [0, 1, 2, 3] * 23], np.tile(np.arange(8), 20)):
        np.testing.assert_array_equal(sets_in(X[rows], y[rows]), rows)


def test_a_replicated_experiment_is_no_copy():
    X = np.tile(list(product([0, 1], repeat=6)), (5, 1))
    assert sets_in(X, X[:, 0] ^ X[:, 1]) is None


def test_a_common_case_is_no_copy():
    X = np.random.default_rng(0).normal(size=(1000, 6)).clip(0)
    X[:300] = 0
    assert sets_in(X[:, 1:], X[:, 0]) is None
