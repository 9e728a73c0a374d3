"""Predictions sum to the target's sum, whatever the backend."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from helpers import brief, planted_pair
from sian_plug import Rows, SIANClassifier, SIANRegressor
from sian_plug.contract.families import Logistic, Poisson, Softmax


def table(rows):
    X, signal = planted_pair(rows)
    rng = np.random.default_rng(0)
    return X, signal.to_numpy(), rng.uniform(0.2, 3, rows), rng


@pytest.mark.slow
@pytest.mark.parametrize("rows", [30, 300])
@pytest.mark.parametrize("objective", ["squared_error", "poisson", "gamma"])
def test_amounts_balance_by_weight_and_with_exposure(objective, rows):
    X, signal, weight, rng = table(rows)
    exposure = None if objective == "squared_error" else rng.uniform(0.1, 5, rows)
    y = rng.gamma(2, np.exp(signal))
    model = SIANRegressor(**brief(objective=objective)).fit(X, y, weight, exposure=exposure)
    assert weight @ model.predict(X, exposure) == pytest.approx(weight @ y, rel=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [30, 300])
@pytest.mark.parametrize("cuts", [[0.8], [-0.5, 0, 1]], ids=["logistic", "softmax"])
def test_each_class_balances_by_weight(cuts, rows):
    X, signal, weight, _ = table(rows)
    y = np.digitize(signal, cuts)
    model = SIANClassifier(**brief()).fit(X, y, weight)
    assert weight @ model.predict_proba(X) == pytest.approx(np.bincount(y, weight), rel=1e-7)


def test_rows_that_a_split_leaves_out_count_too(caplog):
    X, y, _, _ = table(300)
    time = np.arange(300)
    model = SIANRegressor(**brief()).fit(X, y, groups=time // 40, time=time)
    assert "goes on past a split" in caplog.text
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=1e-7)


@pytest.mark.parametrize("spread", [0, 1, 30])
@pytest.mark.parametrize("objective", [Logistic(), Softmax(3)], ids=lambda each: each.name)
def test_classes_balance_from_far_off(objective, spread):
    rng = np.random.default_rng(0)
    y = (rng.random(500) < 0.02) + (np.arange(500) % 2) * (objective.outputs > 1)
    rows = Rows.of(np.zeros((500, 1)), y, np.ones(500), objective.outputs)
    fit = rng.normal(0, spread, rows.offset.shape) + 40 * np.eye(objective.outputs)[-1]
    link = fit + objective.balance(fit, rows)
    p = expit(np.hstack([-link, link])) if objective.outputs == 1 else softmax(link, axis=1)
    assert p.sum(axis=0) == pytest.approx(np.bincount(y), rel=1e-7)


def test_what_never_happens_is_expected_half_a_time():
    rows = Rows.of(np.zeros((100, 1)), np.zeros(100), np.ones(100), 1)
    assert 100 * np.exp(Poisson().balance(rows.offset, rows)) == pytest.approx([0.5])
    rows = replace(rows, y=np.arange(100) % 2, offset=np.zeros((100, 3)))
    expected = 100.5 * softmax(Softmax(3).balance(rows.offset, rows))
    assert expected == pytest.approx([50, 50, 0.5])
