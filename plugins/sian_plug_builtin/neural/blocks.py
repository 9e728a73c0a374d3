"""The block-sparse MLP: a small net for each term, and one batched matmul for each layer.

The blocks are the diagonal of the SIAN paper's large sparse matrix. The zeros around them are
never formed, so time and memory grow with the number of terms and not with its square.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor

from sian_plug_builtin.neural.shapes import TermNets
from sian_plug_builtin.neural.training import Weights, uniform

OUTPUT_SCALE = 0.1  # a sum of many terms should start near zero
WIDENING = 4  # the factor on each layer, for a term with fine detail


@dataclass(frozen=True)
class Blocks(TermNets):
    hidden: Sequence[int]

    def start(
        self, terms: int, order: int, channels: int, outputs: int, generator: torch.Generator
    ) -> Weights:
        weights = {}
        widths = [order * channels, *self.hidden, outputs]
        for layer, (fan_in, fan_out) in enumerate(pairwise(widths)):
            bound = fan_in**-0.5 * (OUTPUT_SCALE if layer == len(self.hidden) else 1)
            weights[f"weight{layer}"] = uniform(generator, 3**0.5 * bound, terms, fan_out, fan_in)
            weights[f"bias{layer}"] = uniform(generator, bound, terms, fan_out, 1)
        return weights

    def enlarged(self) -> Self:
        return replace(self, hidden=tuple(WIDENING * width for width in self.hidden))

    def __call__(self, weights: Weights, inputs: Tensor) -> Tensor:
        # Activations are (terms, width, rows): with rows last, the inner loops are long.
        for layer in range(len(self.hidden) + 1):
            inputs = inputs.relu_() if layer else inputs
            inputs = torch.baddbmm(weights[f"bias{layer}"], weights[f"weight{layer}"], inputs)
        return inputs
