"""The dense net behind the `mlp` reference and the `dnn` baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import linear, silu

from sian_plug_builtin.neural.black_box import Architecture
from sian_plug_builtin.neural.training import Weights, uniform


@dataclass(frozen=True)
class Dense(Architecture):
    hidden: Sequence[int]
    input_penalty: float = 0.0
    activation: Callable[[Tensor], Tensor] = silu

    def start(self, inputs: int, outputs: int, generator: torch.Generator) -> Weights:
        weights = {}
        for layer, (fan_in, fan_out) in enumerate(pairwise([inputs, *self.hidden, outputs])):
            weights[f"weight{layer}"] = uniform(generator, (3 / fan_in) ** 0.5, fan_out, fan_in)
            weights[f"bias{layer}"] = uniform(generator, fan_in**-0.5, fan_out)
        return weights

    def __call__(self, weights: Weights, inputs: Tensor) -> Tensor:
        for layer in range(len(self.hidden) + 1):
            inputs = self.activation(inputs) if layer else inputs
            inputs = linear(inputs, weights[f"weight{layer}"], weights[f"bias{layer}"])
        return inputs

    def penalty(self, weights: Weights) -> Tensor:
        return self.input_penalty * weights["weight0"].abs().sum()

    def matrices(self, weights: Weights) -> list[Tensor]:
        return [weights[f"weight{layer}"] for layer in range(len(self.hidden) + 1)]
