"""Intervals for a row, judged on rows that the model never saw."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from commands import predictions, refusal
from helpers import light
from sian_plug import Feature, Rows, SianError, SIANRegressor, Smoother, SquaredError
from sian_plug.model.spread import Spread
from sian_plug.smoothing.cross_fitting import FOLDS, cross_fitted_changes


def amounts(kind, rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 2)), columns=["a", "b"])
    mean = np.exp(1.2 * X.a + 0.4 * X.b)
    if kind == "zeros":
        return X, rng.poisson(mean / 3) * rng.gamma(2, 50, rows)
    return X, mean * rng.lognormal(0, 0.6, rows) - 3 * (kind == "signed")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["skewed", "signed", "zeros"])
@pytest.mark.parametrize("backend", ["spline", "trees"])
def test_they_cover_their_level_at_every_size_of_prediction(kind, backend):
    options = light() if backend == "trees" else {}
    model = SIANRegressor(**options | {"K": 1}).fit(*amounts(kind, 8000 if options else 1500, 0))
    X, y = amounts(kind, 20_000, 1)
    ends, third = model.predict_interval(X), pd.qcut(X.a, 3, labels=False)
    covered, widths = (
        (ends.low <= y) & (y <= ends.high),
        (ends.high - ends.low).groupby(third).mean(),
    )
    assert covered.mean() == pytest.approx(0.9, abs=0.03)
    assert covered.groupby(third).mean().min() > 0.83 and widths[2] > 2.5 * widths[0]
    assert (ends.low.min() >= 0) == (kind != "signed")
    inner = model.predict_interval(X, 0.8)
    assert (ends.low <= inner.low).all() and (inner.high <= ends.high).all()


def test_high_risks_are_covered_though_most_rows_have_no_claim(caplog):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=30_000)})
    y = rng.poisson(0.06 * np.exp(0.9 * X.a))
    model, is_risky = SIANRegressor(objective="poisson").fit(X[:5000], y[:5000]), X.a[5000:] > 1.65
    covered = y[5000:] <= model.predict_interval(X[5000:]).high
    assert (y == 0).mean() > 0.9 and covered[is_risky].mean() > 0.85
    model.predict_interval(X, exposure=1000)
    assert "far above any in training" in caplog.text


@pytest.mark.slow
def test_small_tables_cover_on_average():
    X, y = amounts("signed", 4000, 100)
    models = (SIANRegressor(K=1).fit(*amounts("signed", 60, seed)) for seed in range(25))
    covered = [y.between(*model.predict_interval(X).T.to_numpy()).mean() for model in models]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.03)


def test_cross_fitting_gives_the_ridge_fits_without_each_fold():
    X, y = (each.to_numpy() for each in amounts("signed", 120, 0))
    smoother = Smoother(
        Rows.of(X, y, np.ones(120), 1), [Feature("a"), Feature("b")], SquaredError()
    )
    smoother.fit([(0,), (1,)], tolerance=1e-3)
    modes = smoother.equations().leading
    B, penalty = (
        smoother.design.columns(modes).T.astype(float),
        smoother.dispersion / smoother.variances[modes],
    )
    target = smoother.rows.y - smoother.values[:, 0] + B @ smoother.coefficients[modes, 0]
    expected, folds = np.zeros(120), y.argsort().argsort() % FOLDS
    for out in (folds == each for each in range(FOLDS)):
        slopes = np.linalg.solve(
            2 * B[~out].T @ B[~out] + np.diag(penalty), 2 * B[~out].T @ target[~out]
        )
        expected[out] = B[out] @ (slopes - smoother.coefficients[modes, 0])
    found = cross_fitted_changes(smoother)[:, 0] / smoother.units.scale
    np.testing.assert_allclose(found, expected, atol=0.02 * np.abs(expected).max())


def test_a_saved_model_gives_the_same_limits_for_each_exposure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = amounts("skewed", 300, 0)
    X["years"] = np.arange(300) % 5 + 1
    model = SIANRegressor(K=1).fit(X, y * X.years, exposure="years")
    model.save("m.sian")
    X.to_csv("t.csv", index=False)
    found = predictions("m.sian --data t.csv --interval 0.8 --contributions")
    assert [*found][:4] == ["prediction", "low", "high", "intercept"]
    np.testing.assert_allclose(found[["low", "high"]], model.predict_interval(X, 0.8))
    assert (model.predict_interval(X, exposure=0) == 0).all(axis=None)
    assert "The highest level is 0.99" in refusal("predict m.sian --data t.csv --interval 0.999")
    with pytest.raises(SianError, match="between 0 and 1"):
        model.predict_interval(X, 90)


def test_an_older_model_says_that_it_has_none(tmp_path):
    data = Path(__file__).parents[1] / "data"
    message = refusal(f"predict {data}/format3.sian --data {data}/format3.csv --interval 0.9")
    assert "no held-out residuals" in message


def test_few_rows_in_any_order_give_an_interval():
    rng = np.random.default_rng(0)
    for count in [*range(10, 25)] * 10:
        predicted, y = rng.normal(size=(2, count))
        spread = Spread.of(Rows.of(y[:, None], y, np.ones(count), 1), predicted, False, False)
        low, high = spread.interval(predicted, 0.5)
        assert (low < high).all()
