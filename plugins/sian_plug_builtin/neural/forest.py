"""Layers of differentiable oblivious trees over all features: NODE (Popov et al., 2020)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sian_plug_builtin.neural.black_box import Architecture
from sian_plug_builtin.neural.oblivious import Entmax, all_products
from sian_plug_builtin.neural.training import Weights, uniform


@dataclass(frozen=True)
class Forest(Architecture):
    """Each level of a tree splits softly on an entmax choice among the inputs.

    A layer's inputs are the features and the trees of all earlier layers, and every tree counts
    towards the output. Leaves are held as in `ObliviousTrees`.
    """

    layers: int
    trees: int
    depth: int
    leaf_penalty: float

    def start(self, inputs: int, outputs: int, generator: torch.Generator) -> Weights:
        splits = self.depth * self.trees
        weights: Weights = {}
        for layer in range(self.layers):
            choice = uniform(generator, 0.3, splits, inputs + layer * self.trees)
            # Levels start on features of their own, so that a tree can see a pure interaction.
            choice[torch.arange(splits), torch.randint(inputs, (splits,), generator=generator)] += (
                1.5
            )
            weights |= {
                f"choice{layer}": choice,
                f"threshold{layer}": uniform(generator, 1.0, splits, 1),
                f"log_sharpness{layer}": torch.full((splits, 1), 0.5),
                f"leaves{layer}": uniform(generator, 0.1, 2**self.depth - 1, self.trees, 1),
            }
        mix = uniform(generator, 0.1, outputs, self.layers * self.trees)
        return weights | {"mix": mix, "bias": torch.zeros(outputs, 1)}

    def __call__(self, weights: Weights, inputs: Tensor) -> Tensor:
        known = inputs.T  # (inputs, rows)
        for layer in range(self.layers):
            sharpness = weights[f"log_sharpness{layer}"].exp()
            choice = Entmax.apply(weights[f"choice{layer}"]) * sharpness
            sides = torch.addmm(-weights[f"threshold{layer}"] * sharpness, choice, known).tanh_()
            products = torch.stack(all_products(sides.split(self.trees)))  # (…, trees, rows)
            known = torch.cat([known, (weights[f"leaves{layer}"] * products).sum(dim=0)])
        return torch.addmm(weights["bias"], weights["mix"], known[inputs.shape[1] :]).T

    def penalty(self, weights: Weights) -> Tensor:
        leaves = [weights[f"leaves{layer}"] for layer in range(self.layers)]
        return self.leaf_penalty * torch.cat(leaves).abs().sum()
