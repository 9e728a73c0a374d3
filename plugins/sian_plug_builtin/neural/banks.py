"""Term nets in training. A bank holds nets of one size, and the embedding that they share."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sian_plug import Array, Job, Problem, Term
from sian_plug_builtin.neural.devices import device_named
from sian_plug_builtin.neural.embedding import Slots, TableMaker, Waves, embed
from sian_plug_builtin.neural.options import TermNetOptions, TrainingOptions
from sian_plug_builtin.neural.shapes import NeuralShapes, TermNets, groups_of, part_of
from sian_plug_builtin.neural.training import Weights, train


class Bank:
    def __init__(
        self,
        nets: TermNets,
        waves: Waves,
        problem: Problem,
        terms: Sequence[Term],
        options: TermNetOptions,
        job: Job,
    ) -> None:
        self._nets, self._terms, self._outputs = nets, terms, problem.objective.outputs
        self._device, generator = device_named(job.device), torch.Generator().manual_seed(job.seed)
        self._penalty = options.embedding_penalty / len(problem.train)
        self.slots = Slots.of(problem, sorted({j for term in terms for j in term}), options.knots)
        self._make_table = TableMaker(problem, self.slots, waves, options, generator, self._device)
        self._groups = groups_of(terms, self.slots, self._device)
        self.start = {"moves": torch.zeros(self._make_table.shape)}
        for group in self._groups:
            count, order = group.features.shape
            own = nets.start(count, order, options.channels, self._outputs, generator)
            self.start |= {group.prefix + name: weight for name, weight in own.items()}

    def __call__(self, weights: Weights, positions: Tensor) -> Tensor:
        """From (rows, features) to (terms, outputs, rows), with the terms sorted by their order."""
        embedded = embed(self._make_table(weights["moves"]), positions)
        fits = [self._nets(group.own(weights), group.inputs(embedded)) for group in self._groups]
        return torch.cat(fits)

    def penalty(self, weights: Weights) -> Tensor:
        # A group lasso: a feature that needs fine detail gets it, and the others stay smooth.
        return self._penalty * weights["moves"].flatten(1).norm(dim=1).sum()

    def shapes(self, weights: Weights) -> NeuralShapes:
        weights = dict(weights)
        weights["table"] = self._make_table(weights.pop("moves").to(self._device)).cpu()
        return NeuralShapes(self._nets, weights, self.slots, self._terms, self._outputs)


def train_together(
    banks: Sequence[Bank], problem: Problem, options: TrainingOptions, job: Job
) -> list[NeuralShapes]:
    """Train the sum of all the banks' nets, and return the shapes of each bank."""
    named = {f"bank{index}.": bank for index, bank in enumerate(banks)}
    start = {key + name: each for key, bank in named.items() for name, each in bank.start.items()}
    widths = [len(bank.slots.features) for bank in banks]

    def encode(X: Array) -> Array:
        return np.hstack([bank.slots.positions(X) for bank in banks])

    def additive_net(weights: Weights, positions: Tensor) -> Tensor:
        parts = zip(named.items(), positions.split(widths, dim=1), strict=True)
        fits = [bank(part_of(weights, key), own) for (key, bank), own in parts]
        return torch.cat(fits).sum(dim=0).T

    def penalty(weights: Weights) -> Tensor:
        each = [bank.penalty(part_of(weights, key)) for key, bank in named.items()]
        return torch.stack(each).sum()

    weights = train(additive_net, start, encode, problem, options, job, penalty)
    return [bank.shapes(part_of(weights, key)) for key, bank in named.items()]
