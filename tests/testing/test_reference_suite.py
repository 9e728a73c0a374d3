"""The suite for references checks gradients and weights, on nets that scikit-learn fits."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.neural_network import MLPRegressor

from helpers import Function
from sian_plug import BlackBox, NetWeights, Reference
from sian_plug.testing import checks_of

pytestmark = pytest.mark.filterwarnings("ignore:Stochastic Optimizer")


class Net(BlackBox):
    """One hidden ReLU layer, on the numbers doubled and then the levels' indicators."""

    def __init__(self, problem):
        self.numbers = [j for j, each in enumerate(problem.features) if not each.levels]
        self.levels = [
            (j, k) for j, each in enumerate(problem.features) for k in range(each.levels)
        ]
        rows = problem.train
        self.scale = rows.y.std()
        self.net = MLPRegressor(
            hidden_layer_sizes=(12,), learning_rate_init=0.01, max_iter=15, random_state=0
        ).fit(self.inputs(rows.X), (rows.y - rows.y.mean()) / self.scale)
        owners = np.array([*self.numbers, *(j for j, _ in self.levels)])
        self.weights = NetWeights(tuple(each.T for each in self.net.coefs_), owners)

    def inputs(self, X):
        numbers = 2 * np.nan_to_num(X[:, self.numbers])
        return np.column_stack([numbers, *(X[:, j] == k for j, k in self.levels)])

    def predict(self, X):
        return self.scale * self.net.predict(self.inputs(X))[:, None]

    def gradients(self, X):
        (first, last), found = self.net.coefs_, np.zeros(X.shape)
        is_on = self.inputs(X) @ first + self.net.intercepts_[0] > 0
        found[:, self.numbers] = 2 * (is_on * last.T) @ first[: len(self.numbers)].T
        return self.scale * np.where(np.isnan(X), 0, found)[:, :, None]


def reference(gradients=lambda X, right: right, weights=lambda right: right, make=None):
    class Changed(Net):
        def __init__(self, problem):
            super().__init__(problem)
            self.weights = weights(self.weights)

        def gradients(self, X):
            return gradients(X, super().gradients(X))

    @dataclass(frozen=True)
    class Mine(Reference):
        """A small net."""

        name = "mine"
        offers = frozenset({"gradients", "weights"})

        def refusal(self, problem, job):
            return "it fits regression only" if problem.objective.has_classes else None

        def fit(self, problem, job):
            return (make or Changed)(problem)

    return Mine


def run(plugin, name):
    (check,) = (each for each in checks_of(plugin) if each.name == name)
    return check.verdict()


def layers(change):
    return reference(weights=lambda right: replace(right, layers=change(right.layers)))


def owners(change):
    return reference(weights=lambda right: replace(right, owners=change(right.owners)))


BARE = reference(make=lambda problem: Function(Net(problem).predict))
FAULTS = {
    "no method": (BARE, "gradients", "the method `gradients`"),
    "no output axis": (reference(lambda X, g: g[:, :, 0]), "gradients", "features, outputs"),
    "scaled inputs": (reference(lambda X, g: g / 2), "gradients", "Undo any scaling"),
    "a little off": (reference(lambda X, g: g * 1.05), "gradients", "finite differences"),
    "other rows": (reference(lambda X, g: g[::-1] * (g != 0)), "gradients", "finite differences"),
    "nan at gaps": (reference(lambda X, g: g + 0 * X[:, :, None]), "gradients", "must be finite"),
    "sloped levels": (reference(lambda X, g: g + 1e-9), "gradients", "0 for a category"),
    "scribbles": (reference(lambda X, g: X.sort(axis=0) or g), "gradients", "Work on a copy"),
    "no weights": (BARE, "weights", "to `NetWeights`"),
    "lists": (layers(lambda ws: [w.tolist() for w in ws]), "weights", "NumPy arrays"),
    "nan": (layers(lambda ws: [w * np.nan for w in ws]), "weights", "finite"),
    "transposed": (layers(lambda ws: [w.T for w in ws]), "weights", "(units, inputs)"),
    "last first": (layers(lambda ws: ws[::-1]), "weights", "the first layer first"),
    "first only": (layers(lambda ws: ws[:1]), "weights", "to 1 outputs"),
    "untrained": (layers(lambda ws: [0 * w + 1 for w in ws]), "weights", "trained weights"),
    "one for each feature": (owners(np.unique), "weights", "inputs of `owners`"),
    "from one": (owners(lambda each: each + 1), "weights", "below 5"),
    "unowned": (owners(lambda each: np.maximum(each, 1)), "weights", "Feature 0 affects"),
    "sorted": (owners(np.sort), "weights", "order of the first layer's columns"),
}


@pytest.mark.parametrize("name", ["gradients", "weights"])
def test_right_answers_pass(name):
    verdict = run(reference(), name)
    assert (verdict.status, verdict.message) == ("passed", None)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails_its_check_with_advice(fault):
    plugin, name, advice = FAULTS[fault]
    verdict = run(plugin, name)
    assert verdict.status == "failed"
    assert advice in verdict.message


@pytest.mark.parametrize(
    ("name", "checked"),
    [("xgboost", set()), ("node", {"gradients"}), ("mlp", {"gradients", "weights"})],
)
def test_only_what_is_offered_is_checked(name, checked):
    names = {check.name for check in checks_of(f"reference.{name}")}
    assert names & {"gradients", "weights"} == checked


@pytest.mark.parametrize(("rests_on", "status"), [("truth", "passed"), ("rows", "failed")])
def test_only_a_reference_that_rests_on_the_truth_gets_the_signal(rests_on, status):
    plugin = type("Own", (reference(make=lambda problem: problem.signal),), {"rests_on": rests_on})
    assert run(plugin, "planted pair").status == status
