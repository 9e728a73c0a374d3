import numpy as np
import pytest
import torch
from scipy.stats import iqr

from helpers import LIGHT, LIGHT_REFERENCES, Function, all_terms, evidence_of, strengths_of, uniform
from sian_plug import Feature, SianError, SIANRegressor
from sian_plug_builtin import Hessian


def smooth(X):
    x = X.unbind(dim=1)
    return torch.sin(x[0] * x[1] / 10 + x[2]) * torch.exp(x[3] * x[4]) + x[0] ** 3


@pytest.mark.parametrize(
    ("order", "step", "tolerance"),
    [(1, 1e-5, 1e-5), (2, 1e-4, 1e-4), (3, 1e-3, 1e-3), (5, 0.02, 0.02)],
)
def test_small_steps_match_autograd(order, step, tolerance):
    X = uniform(200, 5) * [1, 10, 1, 1, 1]
    terms = [term for term in all_terms(5, order) if len(term) == order]
    evidence = evidence_of(lambda X: smooth(torch.tensor(X)), X)
    found = strengths_of(Hessian(rows=200, step=step), evidence, terms)

    tensor, spreads = torch.tensor(X, requires_grad=True), iqr(X, axis=0, scale="normal")
    for term in terms:
        slope = smooth(tensor)
        variance = slope.var(correction=0).item()
        for j in term:
            slope = (
                torch.autograd.grad(slope.sum(), tensor, create_graph=True)[0][:, j] * spreads[j]
            )
        assert found[term] == pytest.approx(slope.square().mean().item() / variance, rel=tolerance)


def test_whole_numbers_and_categories_are_probed_at_values_that_occur():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.choice([1, 2, 5, 40.0], 300), rng.choice([0, 2, np.nan], 300)])
    reference = Function(lambda X: X[:, 0] * (X[:, 1] == 2))
    evidence = evidence_of(reference, X, (Feature("count"), Feature("kind", 3)))
    found = strengths_of(Hessian(step=0.01), evidence, all_terms(2, 2))
    probed = np.nan_to_num(np.vstack(reference.rows_seen), nan=-1)
    assert set(probed[:, 0]) == {1, 2, 5, 40}
    assert set(probed[:, 1]) == {0, 2, -1}
    assert found[0, 1] > 0


def test_the_default_step_sees_a_step_function():
    evidence = evidence_of(lambda X: (X[:, 0] > 0) ^ (X[:, 1] > 0), uniform(300, 3))
    found = strengths_of(Hessian(), evidence, [(0, 1), (0, 2)])
    assert found[0, 1] > 0.1
    assert found[0, 2] == 0


@pytest.mark.slow
def test_a_narrow_step_takes_only_a_smooth_reference():
    X = uniform(300, 2)
    y = (X[:, 0] > 0) * 1.0  # trees would win
    narrow = {"detector": Hessian(step=0.01), "backend": "trees", "K": 1}
    narrow["options"] = LIGHT["trees"] | LIGHT_REFERENCES["auto"]
    assert SIANRegressor(**narrow).fit(X, y).model_.history.reference == "mlp"
    with pytest.raises(SianError, match="offers 'smooth', and xgboost does not"):
        SIANRegressor(**narrow, reference="xgboost").fit(X, y)
