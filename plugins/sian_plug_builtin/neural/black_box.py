"""A net over all features as a black box, whatever its architecture."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from sian_plug import Array, BlackBox, Job, NetWeights, Problem, Units
from sian_plug_builtin.inputs import Inputs
from sian_plug_builtin.neural.devices import device_named
from sian_plug_builtin.neural.options import TrainingOptions
from sian_plug_builtin.neural.training import Weights, train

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
    """A trained net. It predicts in float64, so that small finite differences are accurate."""

    def __init__(
        self, net: Architecture, weights: Weights, inputs: Inputs, units: Units, device: str
    ) -> None:
        self._net, self._inputs, self._units = net, inputs, units
        self._device = "cpu" if device == "mps" else device  # MPS lacks float64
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
                    found[rows, :, output] = self._inputs.chained(X[rows], slopes.cpu().numpy())
        return self._units.scale * found

    def _on_device(self) -> Weights:
        device = device_named(self._device)
        return {name: weight.to(device) for name, weight in self._weights.items()}

    def _batches(self, X: Array) -> Iterator[tuple[slice, Tensor]]:
        device = device_named(self._device)
        for start in range(0, len(X), PREDICT_BATCH):
            rows = slice(start, start + PREDICT_BATCH)
            yield rows, torch.from_numpy(self._inputs(X[rows])).to(device)


def fit_black_box(
    net: Architecture, problem: Problem, options: TrainingOptions, job: Job
) -> NeuralBlackBox:
    problem, units = problem.standardized()
    inputs = Inputs(problem)
    generator = torch.Generator().manual_seed(job.seed)
    start = net.start(inputs.width, problem.objective.outputs, generator)

    def penalty(weights: Weights) -> Tensor:
        return net.penalty(weights) / len(problem.train)

    weights = train(net, start, inputs, problem, options, job, penalty)
    return NeuralBlackBox(net, weights, inputs, units, job.device)
