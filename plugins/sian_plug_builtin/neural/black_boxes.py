"""Nets over all features as black boxes: a dense net, and layers of differentiable trees."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sian_plug import Array, BlackBox, Job, NetWeights, Problem
from sian_plug_builtin.inputs import Inputs
from sian_plug_builtin.neural.oblivious import Entmax, all_products
from sian_plug_builtin.neural.options import TrainingOptions
from sian_plug_builtin.neural.training import Weights, device_named, train, uniform

PREDICT_BATCH = 2048


class Architecture(ABC):
    @abstractmethod
    def start(self, inputs: int, outputs: int, generator: torch.Generator) -> Weights:
        """The weights before training."""

    @abstractmethod
    def __call__(self, weights: Weights, inputs: Tensor) -> Tensor:
        """From (rows, inputs) to (rows, outputs)."""

    @abstractmethod
    def penalty(self, weights: Weights) -> Tensor:
        """The penalty on the weights.

        It is divided by the number of rows, so that, like a prior, it matters less with more data.
        """

    def matrices(self, weights: Weights) -> list[Tensor]:
        """Each layer's matrix, if the net is a chain of dense layers, and otherwise none."""
        return []


class NeuralBlackBox(BlackBox):
    """Trains a net. It predicts in float64, so that small finite differences are accurate."""

    def __init__(
        self, net: Architecture, problem: Problem, options: TrainingOptions, job: Job
    ) -> None:
        problem, self._units = problem.standardized()
        self._net, self._inputs = net, Inputs(problem)
        self._device = "cpu" if job.device == "mps" else job.device  # MPS lacks float64
        generator = torch.Generator().manual_seed(job.seed)
        start = net.start(len(self._inputs.owners), problem.objective.outputs, generator)

        def penalty(weights: Weights) -> Tensor:
            return net.penalty(weights) / len(problem.train)

        weights = train(net, start, self._inputs, problem, options, job, penalty)
        # The weights stay on the CPU, so that a process with any device or none can load them.
        self._weights = {name: weight.double() for name, weight in weights.items()}

    @property
    def weights(self) -> NetWeights | None:  # type: ignore[override]
        # Copies, since several detectors may share one reference.
        layers = tuple(each.numpy().copy() for each in self._net.matrices(self._weights))
        return NetWeights(layers, self._inputs.owners.copy()) if layers else None

    def predict(self, X: Array) -> Array:
        weights = self._on_device()
        parts = [self._net(weights, inputs) for _, inputs in self._batches(X)]
        fit: Array = torch.cat(parts).cpu().numpy()
        return self._units.constant + self._units.scale * fit

    def gradients(self, X: Array) -> Array:
        weights = self._on_device()
        found = np.empty((*X.shape, len(self._units.constant)))
        with torch.enable_grad():  # the caller may have switched it off
            for rows, inputs in self._batches(X):
                # Rows don't affect each other, so a total's gradient holds each row's own.
                totals = self._net(weights, inputs.requires_grad_()).sum(dim=0)
                for output, total in enumerate(totals):
                    (slopes,) = torch.autograd.grad(total, inputs, retain_graph=True)
                    found[rows, :, output] = self._inputs.chain_rule(X[rows], slopes.cpu().numpy())
        return self._units.scale * found

    def _on_device(self) -> Weights:
        device = device_named(self._device)
        return {name: weight.to(device) for name, weight in self._weights.items()}

    def _batches(self, X: Array) -> Iterator[tuple[slice, Tensor]]:
        device = device_named(self._device)
        for start in range(0, len(X), PREDICT_BATCH):
            rows = slice(start, start + PREDICT_BATCH)
            yield rows, torch.from_numpy(self._inputs(X[rows])).to(device)


@dataclass(frozen=True)
class Dense(Architecture):
    hidden: Sequence[int]
    activation: str  # the name of one of torch's functions
    input_penalty: float = 0.0

    def start(self, inputs: int, outputs: int, generator: torch.Generator) -> Weights:
        weights = {}
        for layer, (fan_in, fan_out) in enumerate(pairwise([inputs, *self.hidden, outputs])):
            weights[f"weight{layer}"] = uniform(generator, (3 / fan_in) ** 0.5, fan_out, fan_in)
            weights[f"bias{layer}"] = uniform(generator, fan_in**-0.5, fan_out)
        return weights

    def __call__(self, weights: Weights, inputs: Tensor) -> Tensor:
        for layer in range(len(self.hidden) + 1):
            inputs = getattr(functional, self.activation)(inputs) if layer else inputs
            inputs = functional.linear(inputs, weights[f"weight{layer}"], weights[f"bias{layer}"])
        return inputs

    def penalty(self, weights: Weights) -> Tensor:
        return self.input_penalty * weights["weight0"].abs().sum()

    def matrices(self, weights: Weights) -> list[Tensor]:
        return [weights[f"weight{layer}"] for layer in range(len(self.hidden) + 1)]


@dataclass(frozen=True)
class Forest(Architecture):
    """NODE (Popov et al., 2020). A tree's level splits softly on an entmax choice of inputs.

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
            favoured = torch.randint(inputs, (splits,), generator=generator)
            choice[torch.arange(splits), favoured] += 1.5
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
