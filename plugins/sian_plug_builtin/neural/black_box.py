"""A net over all features as a black box, whatever its architecture."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from sian_plug import Array, BlackBox, Job, Problem, Units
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


class NeuralBlackBox(BlackBox):
    """A trained net. It predicts in float64, so that small finite differences are accurate."""

    def __init__(
        self, net: Architecture, weights: Weights, inputs: Inputs, units: Units, device: str
    ) -> None:
        self._net, self._inputs, self._units = net, inputs, units
        self._device = "cpu" if device == "mps" else device  # MPS lacks float64
        # The weights stay on the CPU, so that a process with any device or none can load them.
        self._weights = {name: weight.double() for name, weight in weights.items()}

    def predict(self, X: Array) -> Array:
        device = device_named(self._device)
        weights = {name: weight.to(device) for name, weight in self._weights.items()}
        batches = (X[start : start + PREDICT_BATCH] for start in range(0, len(X), PREDICT_BATCH))
        inputs = (torch.from_numpy(self._inputs(batch)).to(device) for batch in batches)
        fit: Array = torch.cat([self._net(weights, part) for part in inputs]).cpu().numpy()
        return self._units.constant + self._units.scale * fit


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
