"""The gradients and weights of the neural references, and how a detector gets them."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from scipy.special import expit

from helpers import OBJECTIVES, Function, mixed_problem
from sian_plug import BlackBox, Budget, Job, Refusal, SianError
from sian_plug.contract.families import SquaredError
from sian_plug.plugging.metering import Metered
from sian_plug_builtin import MLPReference, NodeReference
from sian_plug_builtin.inputs import Inputs


@pytest.fixture(scope="module")
def net():
    return MLPReference(steps=20, hidden=(7, 5)).fit(mixed_problem(SquaredError()), Job())


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)
@pytest.mark.parametrize("reference", [MLPReference, NodeReference])
def test_gradients_match_finite_differences(reference, objective):
    problem = mixed_problem(objective)
    black_box = reference(steps=20).fit(problem, Job())
    X = np.tile(problem.train.X, (5, 1)) * [1, 1, 6, 1]  # two batches, and far into a tail
    expected = np.zeros((*X.shape, objective.outputs))
    for j, step in enumerate(1e-6 * np.eye(4)[:3]):
        expected[:, j] = (black_box.predict(X + step) - black_box.predict(X - step)) / 2e-6
    with torch.no_grad():
        found = black_box.gradients(X)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert np.abs(expected).max() > 0.01
    assert not found[np.isnan(X)].any()


def test_the_weights_are_those_that_predict(net):
    problem = mixed_problem(SquaredError())
    X, hidden = problem.validation.X, Inputs(problem)(problem.validation.X)
    for index, layer in enumerate(net.weights.layers):
        hidden = hidden * expit(hidden) if index else hidden
        hidden = hidden @ layer.T + net._weights[f"bias{index}"].numpy()
    assert np.corrcoef(hidden[:, 0], net.predict(X)[:, 0])[0, 1] == pytest.approx(1)


def test_a_relu_net_is_piecewise_linear_and_not_offered_as_smooth():
    reference, problem = MLPReference(steps=20, activation="relu"), mixed_problem(SquaredError())
    assert reference.offers == {"gradients", "weights"} < MLPReference().offers
    # The encoding of a number is straight at its median, so only the net could bend there.
    X = np.tile(np.nanmedian(problem.train.X, axis=0).round(8), (2, 1))
    X[1, 0] += 1e-5
    np.testing.assert_allclose(*reference.fit(problem, Job()).gradients(X), rtol=1e-8)


def test_a_feature_owns_the_inputs_that_change_with_it(net):
    problem = mixed_problem(SquaredError())
    X, inputs = problem.train.X, Inputs(problem)
    for j in range(4):
        changed = inputs(np.where(np.arange(4) == j, X[::-1], X)) != inputs(X)
        np.testing.assert_array_equal(changed.any(axis=0), net.weights.owners == j)


def test_a_detector_cannot_change_the_net_through_its_weights(net):
    net.weights.layers[0][:] = 0
    assert net.weights.layers[0].all()


def test_the_meter_charges_a_gradient_as_a_call_and_the_weights_not_at_all(net):
    budget, X = Budget(25), np.zeros((10, 4))
    metered = Metered(net, budget)
    assert [layer.shape for layer in metered.weights.layers] == [(7, 11), (5, 7), (1, 5)]
    np.testing.assert_array_equal(metered.gradients(X), net.gradients(X))
    metered.predict(X)
    assert budget.spent == 20
    with pytest.raises(SianError, match="budget is 25"):
        metered.gradients(X)


def test_a_black_box_need_have_neither():
    metered = Metered(Function(np.sin), Budget())
    assert metered.weights is None
    with pytest.raises(Refusal, match="no gradients"):
        metered.gradients(np.zeros((1, 1)))


def test_a_black_box_may_have_a_field_of_its_own_named_weights():
    @dataclass(frozen=True)
    class Line(BlackBox):
        weights: np.ndarray
        bias: float

        def predict(self, X):
            return X @ self.weights + self.bias

    assert Metered(Line(np.ones((2, 1)), 1.0), Budget()).predict(np.ones((1, 2))) == 3
