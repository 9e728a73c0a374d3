"""Fits a small net for every term, and a large one too for the few terms with fine detail."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from sian_plug import Array, Job, Problem, Shapes, Term
from sian_plug_builtin.losses import validation_loss
from sian_plug_builtin.neural.detail import terms_with_detail
from sian_plug_builtin.neural.embedding import Slots, TableMaker, Waves, even_waves, fading_waves
from sian_plug_builtin.neural.options import TermNetOptions
from sian_plug_builtin.neural.shapes import DetailedShapes, NeuralShapes, TermNets, groups_of
from sian_plug_builtin.neural.training import Weights, device_named, train, with_prefix

LARGE_CHANNELS = 48
# The second fit's effort and learning rate, as shares of the first's. Large nets learn in fewer
# steps, and are noisier.
SECOND_EFFORT, SECOND_RATE = 0.5, 0.5
MOST_BATCH_GROWTH = 16  # which bounds the memory of a step


def fit_shapes(
    nets: TermNets, problem: Problem, terms: Sequence[Term], options: TermNetOptions, job: Job
) -> Shapes:
    # On a long table the batch grows, so that the steps reach every row.
    needed = min(math.ceil(len(problem.train) / options.steps), MOST_BATCH_GROWTH * options.batch)
    options = replace(options, batch=max(options.batch, needed))
    small = Bank(nets, fading_waves, problem, terms, options, job)
    # In a short fit, what is left may only be what there was no time for.
    if job.effort < 1 or not options.large_nets:
        return train_together([small], problem, options, job)[0]
    (plain,) = train_together([small], problem, options, job.part(0, 2))
    if not (detailed := terms_with_detail(plain, problem, terms, options.large_nets)):
        return plain

    fine = replace(options, channels=LARGE_CHANNELS, knots=2 * options.knots)
    waves = partial(even_waves, size=nets.wave_size)
    large = Bank(nets.enlarged(), waves, problem, detailed, fine, job.named("large"))
    # The small nets start afresh, so that they don't keep their attempts at that detail.
    slower = replace(options, learning_rate=SECOND_RATE * options.learning_rate)
    second = replace(job.part(1, 2), effort=SECOND_EFFORT * job.effort)
    both = DetailedShapes(*train_together([small, large], problem, slower, second))
    X = problem.validation.X
    return min(plain, both, key=lambda each: validation_loss(each.total_contribution(X), problem))


class Bank:
    """Term nets of one size in training, with the embedding that they share."""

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
        self.start = {"offsets": torch.zeros(self._make_table.shape)}
        for group in self._groups:
            count, order = group.features.shape
            own = nets.start(count, order, options.channels, self._outputs, generator)
            self.start |= {group.prefix + name: weight for name, weight in own.items()}

    def __call__(self, weights: Weights, positions: Tensor) -> Tensor:
        """From (rows, features) to (terms, outputs, rows), with the terms sorted by their order."""
        table = self._make_table(weights["offsets"])
        return self._nets.evaluate(weights | {"table": table}, self._groups, positions)

    def penalty(self, weights: Weights) -> Tensor:
        # A group lasso: a feature that needs fine detail gets it, and the others stay smooth.
        return self._penalty * weights["offsets"].flatten(1).norm(dim=1).sum()

    def shapes(self, weights: Weights) -> NeuralShapes:
        weights = dict(weights)
        weights["table"] = self._make_table(weights.pop("offsets").to(self._device)).cpu()
        return NeuralShapes(self._nets, weights, self.slots, self._terms, self._outputs)


def train_together(
    banks: Sequence[Bank], problem: Problem, options: TermNetOptions, job: Job
) -> list[NeuralShapes]:
    """Train the sum of all the banks' nets, and return the shapes of each bank."""
    named = {f"bank{index}.": bank for index, bank in enumerate(banks)}
    start = {key + name: each for key, bank in named.items() for name, each in bank.start.items()}
    widths = [len(bank.slots.features) for bank in banks]

    def encode(X: Array) -> Array:
        return np.hstack([bank.slots.positions(X) for bank in banks])

    def additive_net(weights: Weights, positions: Tensor) -> Tensor:
        parts = zip(named.items(), positions.split(widths, dim=1), strict=True)
        fits = [bank(with_prefix(weights, key), own) for (key, bank), own in parts]
        return torch.cat(fits).sum(dim=0).T

    def penalty(weights: Weights) -> Tensor:
        each = [bank.penalty(with_prefix(weights, key)) for key, bank in named.items()]
        return torch.stack(each).sum()

    weights = train(additive_net, start, encode, problem, options, job, penalty)
    return [bank.shapes(with_prefix(weights, key)) for key, bank in named.items()]
