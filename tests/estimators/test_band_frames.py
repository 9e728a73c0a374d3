"""`band` on the estimators, with a backend whose errors have a known size."""

import numpy as np
import pytest
from scipy.stats import norm

from helpers import Given, brief, planted_pair
from sian_plug import Selection, SIANClassifier, SianError, SIANRegressor
from sian_plug.testing.selectors import Products, ProductShapes

X, Y = planted_pair(400)
SLOPE_ERROR = 0.01


class Unsure(Products):
    def errors(self, shapes, problem, job):
        draws = np.tile([-SLOPE_ERROR, SLOPE_ERROR], (len(shapes.terms), problem.objective.outputs))
        draws[:, :2] *= 1 if problem.objective.outputs == 1 else -2  # so the classes differ
        return ProductShapes(shapes.terms, draws)


def fitted(kind, y, backend):
    parameters = brief(selector=Given(Selection([(0,), (1, 2)]))) | {"backend": backend}
    return kind(**parameters).fit(X[: len(y)], y)


def test_a_band_lies_around_its_component_in_the_targets_units():
    model, rows = fitted(SIANRegressor, 100 * Y, Unsure()), X.loc[X.a.abs() > 0.5, ["a"]]
    band = model.band("a", rows, level=0.9)
    assert list(band) == ["low", "high"] and band.index.equals(rows.index)
    np.testing.assert_allclose(band.mean(axis=1), model.component("a", rows))
    error = SLOPE_ERROR * (100 * Y).std() * (rows.a - X.a.mean()).abs()
    np.testing.assert_allclose(band.high - band.low, 2 * norm.ppf(0.95) * error, rtol=0.05)


def test_three_classes_get_a_column_for_each_bound_and_class():
    y = np.array(["x", "y", "z"])[np.digitize(Y, [-0.4, 0.4])]
    model = fitted(SIANClassifier, y, Unsure())
    band = model.band("b × c", X.to_numpy())
    assert list(band) == [(bound, each) for bound in ("low", "high") for each in "xyz"]
    np.testing.assert_allclose((band.low + band.high) / 2, model.component("b × c", X), atol=1e-12)
    band = model.band("a", X)  # no interaction contains it, so it has only the backend's error
    width = (band.high - band.low).mean()
    assert width.x == pytest.approx(2 * width.y)


@pytest.mark.parametrize(
    ("backend", "rows", "level", "message"),
    [
        (Products(), 400, 0.95, "has no bands"),
        (Unsure(), 400, 95, "between 0 and 1"),
    ],
)
def test_a_band_that_there_is_not_is_refused(backend, rows, level, message):
    model = fitted(SIANRegressor, Y[:rows], backend)
    with pytest.raises(SianError, match=message):
        model.band("a", X, level)
