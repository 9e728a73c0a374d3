"""The intervals of a spline model, against those of statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from helpers import Given, sampled
from sian_plug import Selection, SIANClassifier, SIANRegressor
from sian_plug.contract.families import Softmax
from sian_plug.model.components import base_levels


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    a = rng.random(rows) < 0.4
    return pd.DataFrame({"a": 1.0 * a, "b": 1.0 * (rng.random(rows) < 0.3 + 0.4 * a)}), rng


def effect(X, y, kind=SIANRegressor, **roles):
    """The estimate and the ends for a's step from 0 to 1, each for every output."""
    model = kind(selector=Given(Selection([(0,), (1,)])), K=1).fit(X, y, **roles).model_
    base = np.array([[base_levels(model.histograms)[0], 0.0]])
    sign = 1 - 2 * base[0, 0]
    estimate, *ends = sign * np.array(model.estimate((0,), 1 - base, 0.95, base))[:, 0]
    return estimate, *np.sort(ends, axis=0)


def is_close(found, fit, share):
    estimate, (low, high) = fit.params["a"], fit.conf_int().loc["a"]
    return np.ravel(found) == pytest.approx([estimate, low, high], abs=share * (high - estimate))


@pytest.mark.parametrize("size", [0, 1, 10])
def test_a_dozen_rows_have_students_interval(size):
    X = pd.DataFrame({"a": [0.0, 1] * 6, "b": [0.0] * 6 + [1] * 6})
    y = size * X.a + X.b + np.random.default_rng(0).normal(size=12)
    assert is_close(effect(X, y), sm.OLS(y, sm.add_constant(X)).fit(), 0.03)


def test_uneven_noise_gets_the_sandwich():
    X, rng = table(2000)
    X["a"] = 1.0 * (rng.random(2000) < 0.1)
    y = X.b + (1 + 4 * X.a) * rng.normal(size=2000)
    ols = sm.OLS(y, sm.add_constant(X))
    assert is_close(effect(X, y), ols.fit(cov_type="HC2"), 0.03)
    assert not is_close(effect(X, y), ols.fit(), 0.3)


def test_sampling_weights_get_the_sandwich():
    X, rng = table(3000)
    y, weight = X.a / 5 + rng.normal(size=3000), 1 + 9 * X.a
    wls = sm.WLS(y, sm.add_constant(X), weight).fit(cov_type="HC2")
    (estimate,), (low,), (high,) = effect(X, y, sample_weight=weight)
    assert estimate == pytest.approx(wls.params["a"], abs=0.1 * wls.bse["a"])
    assert 0.98 < (high - low) / np.ptp(wls.conf_int().loc["a"]) < 1.2


@pytest.mark.parametrize("groups", [4, 6, 40])
def test_groups_have_the_interval_of_a_t_test_on_their_means(groups):
    group, rng = np.arange(1200) % groups, np.random.default_rng(1)
    X = pd.DataFrame({"a": group % 2 * 1.0, "b": np.arange(1200) // groups % 2 * 1.0})
    y = X.a + rng.normal(size=groups)[group] + rng.normal(size=1200)
    means = X.assign(y=y).groupby(group).mean()
    assert is_close(
        effect(X, y, groups=group), sm.OLS(means.y, sm.add_constant(means.a)).fit(), 0.1
    )


def test_several_classes_have_the_errors_of_a_multinomial_regression():
    X, rng = table(3000)
    y = sampled(Softmax(3), np.outer(X.a, [0, 0.3, 1]) + np.outer(X.b, [0, 1, -1]) - [0, 0, 2], rng)
    glm = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)
    centring = np.eye(3)[:, 1:] - 1 / 3
    covariance = centring @ glm.cov_params().to_numpy()[1::3, 1::3] @ centring.T
    estimate, low, high = effect(X, y, SIANClassifier)
    np.testing.assert_allclose(estimate, centring @ glm.params.loc["a"], atol=0.01)
    np.testing.assert_allclose((high - low) / 2, 1.96 * covariance.diagonal() ** 0.5, rtol=0.02)
