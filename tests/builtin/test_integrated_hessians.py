import numpy as np
import pytest
import torch

from helpers import evidence_of, numbers, uniform
from sian_plug import Feature
from sian_plug_builtin import IntegratedHessians


def attribution(f, x, b, term, features=None, **options):
    evidence = evidence_of(f, x, features)
    (values,) = IntegratedHessians(**options).attributions(evidence, x, b, [term])
    return values[:, 0]


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_a_product_is_shared_evenly_among_all_sequences_of_its_features(order):
    x = uniform(5, order)
    found = attribution(lambda X: X.prod(axis=1), x, 0 * x, tuple(range(order)))
    assert found == pytest.approx(x.prod(axis=1) / order**order, rel=1e-5)


def test_pairs_match_the_papers_double_integral_by_autograd():
    def f(X, xp=np):
        return xp.tanh(X[..., 0] * X[..., 1] + X[..., 2]) + xp.exp(X[..., 0] - X[..., 1] / 2)

    x, b = uniform(4, 3, seed=1), uniform(4, 3, seed=2)
    nodes, weights = np.polynomial.legendre.leggauss(12)
    t, weight = np.outer(nodes + 1, nodes + 1).ravel() / 4, np.outer(weights, weights).ravel() / 4
    hessians = torch.vmap(torch.func.hessian(lambda point: f(point, torch)))
    expected = [
        d[0] * d[1] * (weight * t) @ hessians(torch.tensor(start + t[:, None] * d))[:, 0, 1].numpy()
        for start, d in zip(b, x - b, strict=True)
    ]
    assert attribution(f, x, b, (0, 1), points=20, step=1e-4) == pytest.approx(expected, rel=2e-3)
    assert attribution(f, x, b, (0, 1)) == pytest.approx(
        expected, abs=0.02 * np.abs(expected).max()
    )


@pytest.mark.parametrize("away", [3.0, np.nan], ids=["category", "gap"])
def test_a_jump_counts_as_an_indicator_would_and_no_level_between_is_probed(away):
    def f(X):
        assert set(np.nan_to_num(X[:, 0], nan=3)) <= {0, 3}
        return (X[:, 0] != 0) * X[:, 1]

    features = numbers(2) if np.isnan(away) else (Feature("kind", 4), Feature("x"))
    x, b = np.tile([away, 2.0], (4000, 1)), np.zeros((4000, 2))
    assert attribution(f, x, b, (0, 1), features) == pytest.approx(np.full(4000, 2 / 4))
    for term in [(0,), (1,)]:
        assert attribution(f, x, b, term, features).mean() == pytest.approx(1, abs=0.03)
