"""The batched nets against plain loops."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy.optimize import brentq

from helpers import numbers, uniform
from sian_plug import Job, Problem, Rows, SianError, knots_of
from sian_plug.contract.families import SquaredError
from sian_plug_builtin import MLPBackend, MLPReference, NodeBackend, NodeReference
from sian_plug_builtin.neural.blocks import Blocks
from sian_plug_builtin.neural.embedding import embed
from sian_plug_builtin.neural.lookups import by_indexing
from sian_plug_builtin.neural.oblivious import Entmax, ObliviousTrees
from test_cuda import fit, problem_of


def random_case(nets, order):
    """Five terms, three channels, two outputs and seven rows."""
    generator = torch.Generator().manual_seed(order)

    def like(shape):
        return torch.randn(shape, generator=generator, dtype=torch.float64, requires_grad=True)

    start = nets.start(5, order, 3, 2, generator)
    return {name: like(weight.shape) for name, weight in start.items()}, like((5, order * 3, 7))


def assert_same_values_and_gradients(batched, looped, leaves):
    torch.testing.assert_close(batched, looped)
    direction = torch.linspace(-1, 2, batched.numel(), dtype=torch.float64).view(batched.shape)
    gradients = [torch.autograd.grad(each, leaves, direction) for each in (batched, looped)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_block_sparse_passes_match_a_loop_over_terms(order):
    nets = Blocks((16, 12, 8))
    weights, inputs = random_case(nets, order)

    def one_term(term):
        hidden = inputs[term].T
        for layer in range(4):
            weight, bias = weights[f"weight{layer}"][term], weights[f"bias{layer}"][term, :, 0]
            hidden = torch.nn.functional.linear(hidden, weight, bias)
            hidden = torch.relu(hidden) if layer < 3 else hidden
        return hidden.T

    looped = torch.stack([one_term(term) for term in range(5)])
    assert_same_values_and_gradients(nets(weights, inputs), looped, [inputs, *weights.values()])


@pytest.mark.parametrize(("order", "depth"), [(1, 2), (2, 3), (3, 3), (4, 4)])
def test_oblivious_trees_match_a_loop_over_leaves(order, depth):
    nets = ObliviousTrees(trees=2, depth=3)
    weights, inputs = random_case(nets, order)

    def one_tree(term, tree):
        levels = slice(tree, None, 2)
        chosen = Entmax.apply(weights["choice"][term, levels]) @ inputs[term]
        margin = chosen - weights["threshold"][term, levels]
        right = torch.sigmoid(2 * margin * weights["log_sharpness"][term, levels].exp())
        coefficients, total = weights["leaves"][term, :, levels], 0
        for path in product([-1, 1], repeat=depth):
            reach = torch.stack([p if s > 0 else 1 - p for s, p in zip(path, right, strict=True)])
            signs = [
                np.prod([side for level, side in enumerate(path) if subset >> level & 1])
                for subset in range(1, 2**depth)
            ]
            value = coefficients @ torch.tensor(signs, dtype=torch.float64)
            total = total + value[:, None] * reach.prod(dim=0)
        return total

    looped = torch.stack([one_tree(term, 0) + one_tree(term, 1) for term in range(5)])
    assert_same_values_and_gradients(
        nets(weights, inputs), looped + weights["bias"], [inputs, *weights.values()]
    )


def test_entmax_matches_root_finding_and_numerical_gradients():
    scores = torch.tensor(np.random.default_rng(0).normal(0, 2, (20, 6)), requires_grad=True)
    found = Entmax.apply(scores).detach().numpy()
    for z, p in zip(scores.detach().numpy() / 2, found, strict=True):
        tau = brentq(lambda t, z=z: (np.maximum(z - t, 0) ** 2).sum() - 1, z.max() - 2, z.max())
        np.testing.assert_allclose(p, np.maximum(z - tau, 0) ** 2, atol=1e-9)
    assert (found == 0).any()
    assert torch.autograd.gradcheck(Entmax.apply, scores)


@pytest.mark.parametrize("plugin", [MLPBackend, NodeBackend, MLPReference, NodeReference])
def test_a_fit_that_diverges_says_so(plugin):
    with pytest.raises(SianError, match="diverged"):
        fit(plugin(steps=20, learning_rate=1e30), problem_of(SquaredError()), Job(device="cpu"))


def test_the_embedding_interpolates_as_numpy_does():
    rng = np.random.default_rng(0)
    table, positions = rng.normal(size=(2, 3, 6)), rng.uniform(0, 5, (20, 2))
    positions[:2] = [[0, 5], [5, 3]]
    expected = [[np.interp(positions[:, j], range(6), row) for row in table[j]] for j in range(2)]
    np.testing.assert_allclose(embed(torch.tensor(table), torch.tensor(positions)), expected)


def test_the_lookup_of_other_devices_matches_gather():
    rng = np.random.default_rng(0)
    table = torch.tensor(rng.normal(size=(2, 3, 6)), requires_grad=True)
    slots = torch.tensor(rng.integers(6, size=(2, 1, 20))).expand(-1, 3, -1)
    assert_same_values_and_gradients(by_indexing(table, slots), table.gather(2, slots), [table])


@pytest.mark.parametrize("backend", [MLPBackend, NodeBackend])
def test_a_backend_learns_from_every_row_of_a_long_table(backend, monkeypatch):
    seen, gradient = set(), SquaredError.gradient

    def watched(self, link, targets, xp):
        seen.update(targets.flatten().tolist())
        return gradient(self, link, targets, xp)

    monkeypatch.setattr(SquaredError, "gradient", watched)
    rows = Rows.of(uniform(1100, 1), np.arange(1100.0), np.ones(1100), 1)
    problem = Problem(rows[:1000], rows[1000:], numbers(1), SquaredError())
    backend(steps=7, batch=10).fit(problem, [(0,)], Job(device="cpu"))
    assert seen == set(range(1000))


def test_a_column_of_mostly_zeros_still_gets_many_knots():
    x = np.concatenate([np.zeros(9500), np.arange(1, 501), [np.nan]])
    knots = knots_of(x, 48)
    assert (knots[0], knots[-1]) == (0, 500)
    assert 24 <= len(knots) <= 48
