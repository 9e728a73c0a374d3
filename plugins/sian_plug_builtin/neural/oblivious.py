"""Differentiable oblivious trees, after NODE (Popov et al., 2020), a few for each term."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from sian_plug_builtin.neural.shapes import TermNets
from sian_plug_builtin.neural.training import Weights, uniform

MORE_TREES = 8  # the factor for a term with fine detail


class Entmax(torch.autograd.Function):
    """1.5-entmax over the last axis (Peters et al., 2019): as softmax, but with exact zeros.

    p = max(z − τ, 0)² for z = scores / 2, where τ makes p sum to one.
    """

    @staticmethod
    def forward(ctx: Any, scores: Tensor) -> Tensor:
        z = scores / 2
        ranked = z.sort(descending=True).values
        size = torch.arange(1, z.shape[-1] + 1, device=z.device)
        # τ if the support were the largest 1, 2, … entries; the last consistent one is right.
        mean = ranked.cumsum(-1) / size
        tau = mean - ((1 - ranked.square().cumsum(-1)) / size + mean.square()).relu().sqrt()
        support = (tau <= ranked).sum(-1, keepdim=True).clamp(1)  # NaN scores have none
        root = (z - tau.gather(-1, support - 1)).relu()
        ctx.save_for_backward(root)
        return root.square()

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> Tensor:
        (root,) = ctx.saved_tensors
        mean = (slope * root).sum(-1, keepdim=True) / root.sum(-1, keepdim=True)
        return root * (slope - mean)


class Tanh(torch.autograd.Function):
    """tanh in place, as 2 σ(2x) − 1, which a CPU computes faster than torch's own."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.mark_dirty(x)
        ctx.save_for_backward(x.mul_(2).sigmoid_().mul_(2).sub_(1))
        return x

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> Any:
        return torch.ops.aten.tanh_backward(slope, *ctx.saved_tensors)


def all_products(sides: Sequence[Tensor]) -> list[Tensor]:
    """The product of each non-empty subset of a tree's levels."""
    products: list[Tensor] = []
    for side in sides:
        products += [side, *(side * product for product in products)]
    return products


@dataclass(frozen=True)
class ObliviousTrees(TermNets):
    """Each level of a tree chooses among its term's inputs by entmax, and splits softly.

    With s ∈ (−1, 1) for each level's side, a row reaches a leaf with probability Π (1 ± s) / 2.
    So a tree is multilinear in the s, and its leaves are held as the coefficients of their
    products (the Walsh-Hadamard transform of the leaf values), which takes fewer operations.
    """

    wave_size = 4.0  # a split takes a mean of many waves, which is far smaller than each
    trees: int
    depth: int

    def start(
        self, terms: int, order: int, channels: int, outputs: int, generator: torch.Generator
    ) -> Weights:
        depth = max(order, min(self.depth, order + 1))
        # Entmax passes no gradient to an input that it leaves out, so many inputs start alike.
        spread = min(0.3, 2.4 / channels)
        choice = uniform(generator, spread, terms, depth, self.trees, order, channels)
        for level in range(depth):
            # Levels start on different features, so that a tree can see a pure interaction.
            choice[:, level, :, level % order] += 0.6
        splits = depth * self.trees
        return {
            "choice": choice.view(terms, splits, order * channels),
            "threshold": uniform(generator, 0.8, terms, splits, 1),
            "log_sharpness": torch.full((terms, splits, 1), 1.2),
            "leaves": uniform(generator, 0.01, terms, outputs, (2**depth - 1) * self.trees),
            "bias": torch.zeros(terms, outputs, 1),
        }

    def enlarged(self) -> Self:
        return replace(self, trees=MORE_TREES * self.trees)

    def __call__(self, weights: Weights, inputs: Tensor) -> Tensor:
        sharpness = weights["log_sharpness"].exp()
        choice = Entmax.apply(weights["choice"]) * sharpness
        sides = Tanh.apply(torch.baddbmm(-weights["threshold"] * sharpness, choice, inputs))
        products = all_products(sides.split(self.trees, dim=1))  # each (terms, trees, rows)
        return torch.baddbmm(weights["bias"], weights["leaves"], torch.cat(products, dim=1))
