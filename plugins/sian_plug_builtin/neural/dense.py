"""The dense net behind the `mlp` reference. It is smooth in every number."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, silu

from sian_plug import Array, BlackBox, Job, Problem, Units
from sian_plug_builtin.detectors.probing import spreads
from sian_plug_builtin.neural.devices import device_named
from sian_plug_builtin.neural.recipe import Recipe
from sian_plug_builtin.neural.training import Weights, train, uniform

TAIL = 3.0  # spreads from the median, past which a number counts logarithmically
PREDICT_BATCH = 2048


class Inputs:
    """Numbers centred, scaled and with their tails drawn in; indicators for levels and gaps."""

    def __init__(self, problem: Problem) -> None:
        X, features = problem.train.X, problem.features
        self._numbers = [j for j, feature in enumerate(features) if not feature.is_category]
        numbers = X[:, self._numbers]
        self._medians = np.ma.median(np.ma.masked_invalid(numbers), axis=0).filled(0)
        self._spreads = spreads(numbers)
        self._gappy = np.flatnonzero(np.isnan(X).any(axis=0))
        self._categories = np.repeat(np.arange(len(features)), [f.levels for f in features])
        self._levels = np.concatenate([np.arange(feature.levels) for feature in features])
        self.width = len(self._numbers) + len(self._gappy) + len(self._levels)

    def __call__(self, X: Array) -> Array:
        scaled = np.nan_to_num((X[:, self._numbers] - self._medians) / self._spreads)
        gaps, levels = np.isnan(X[:, self._gappy]), X[:, self._categories] == self._levels
        return np.hstack([TAIL * np.arcsinh(scaled / TAIL), gaps, levels])


def forward(weights: Weights, inputs: Tensor) -> Tensor:
    for layer in range(len(weights) // 2):
        inputs = silu(inputs) if layer else inputs
        inputs = linear(inputs, weights[f"weight{layer}"], weights[f"bias{layer}"])
    return inputs


class DenseNet(BlackBox):
    """Predicts in float64, so that small finite differences mean something."""

    def __init__(self, weights: Weights, inputs: Inputs, units: Units, device: torch.device):
        self._device = torch.device("cpu") if device.type == "mps" else device  # it lacks float64
        self._weights = {name: w.to(self._device, torch.float64) for name, w in weights.items()}
        self._inputs, self._units = inputs, units

    def predict(self, X: Array) -> Array:
        batches = (X[start : start + PREDICT_BATCH] for start in range(0, len(X), PREDICT_BATCH))
        inputs = (torch.from_numpy(self._inputs(batch)).to(self._device) for batch in batches)
        fit: Array = torch.cat([forward(self._weights, part) for part in inputs]).cpu().numpy()
        return self._units.constant + self._units.scale * fit


def fit_dense(
    problem: Problem, hidden: Sequence[int], input_penalty: float, recipe: Recipe, job: Job
) -> DenseNet:
    problem, units = problem.standardized()
    inputs = Inputs(problem)
    generator = torch.Generator().manual_seed(job.seed)
    start: Weights = {}
    widths = [inputs.width, *hidden, problem.objective.outputs]
    for layer, (fan_in, fan_out) in enumerate(pairwise(widths)):
        start[f"weight{layer}"] = uniform(generator, (3 / fan_in) ** 0.5, fan_out, fan_in)
        start[f"bias{layer}"] = uniform(generator, fan_in**-0.5, fan_out)

    def penalty(weights: Weights) -> Tensor:
        # As a prior would, it counts for less the more rows there are.
        return input_penalty / len(problem.train) * weights["weight0"].abs().sum()

    weights = train(forward, start, inputs, problem, recipe, job, penalty)
    return DenseNet(weights, inputs, units, device_named(job.device))
