"""Shape functions as small nets on a shared embedding, all terms of an order in one batch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sian_plug import Array, Job, Problem, Shapes, State, Term
from sian_plug_builtin.neural.devices import device_named
from sian_plug_builtin.neural.embedding import Slots, TableMaker, embed
from sian_plug_builtin.neural.options import TermNetOptions
from sian_plug_builtin.neural.training import Weights, train

PREDICT_BATCH = 512


@dataclass(frozen=True)
class TermNets(ABC):
    """An architecture for the terms of one order. Every weight has the term as its first axis."""

    @abstractmethod
    def start(
        self, terms: int, order: int, channels: int, outputs: int, generator: torch.Generator
    ) -> Weights:
        """The weights before training."""

    @abstractmethod
    def __call__(self, weights: Weights, inputs: Tensor) -> Tensor:
        """From (terms, order · channels, rows) to (terms, outputs, rows)."""


@dataclass(frozen=True)
class Group:
    """The terms of one order."""

    indices: list[int]  # among all terms
    features: Tensor  # (terms, order), rows of the embedding's table

    @property
    def prefix(self) -> str:
        return f"order{self.features.shape[1]}."

    def own(self, weights: Weights) -> Weights:
        """This group's part of all weights."""
        return {
            name.removeprefix(self.prefix): weight
            for name, weight in weights.items()
            if name.startswith(self.prefix)
        }

    def inputs(self, embedded: Tensor) -> Tensor:
        chosen = embedded.index_select(0, self.features.flatten())
        return chosen.view(len(self.indices), -1, embedded.shape[2])


def _groups(terms: Sequence[Term], slots: Slots, device: torch.device) -> list[Group]:
    groups = []
    for order in sorted({len(term) for term in terms}):
        indices = [index for index, term in enumerate(terms) if len(term) == order]
        features = [[slots.features.index(j) for j in terms[index]] for index in indices]
        groups.append(Group(indices, torch.tensor(features, device=device)))
    return groups


class NeuralShapes(Shapes):
    """Trained term nets.

    They predict on the CPU in float64, so that a row's prediction depends neither on the device
    that trained them nor on the rows that come with it.
    """

    def __init__(
        self, nets: TermNets, weights: Weights, slots: Slots, terms: Sequence[Term], outputs: int
    ) -> None:
        self._nets, self._slots, self._terms, self._outputs = nets, slots, list(terms), outputs
        self._weights = {name: weight.double() for name, weight in weights.items()}
        self._groups = _groups(terms, slots, torch.device("cpu"))

    def contributions(self, X: Array) -> Array:
        parts = np.empty((len(X), len(self._terms), self._outputs))
        for group in self._groups:
            parts[:, group.indices] = self._evaluate(group, group.own(self._weights), X)
        return parts

    def contribution(self, X: Array, index: int) -> Array:
        group = next(group for group in self._groups if index in group.indices)
        block = [group.indices.index(index)]
        weights = {name: weight[block] for name, weight in group.own(self._weights).items()}
        return self._evaluate(Group([index], group.features[block]), weights, X)[:, 0]

    def total_contribution(self, X: Array) -> Array:
        own = [(group, group.own(self._weights)) for group in self._groups]
        fits = []
        for positions in torch.from_numpy(self._slots.positions(X)).split(PREDICT_BATCH):
            embedded = embed(self._weights["table"], positions)
            each = [self._nets(weights, group.inputs(embedded)) for group, weights in own]
            fits.append(torch.cat(each).sum(dim=0))
        return torch.cat(fits, dim=1).T.numpy()

    def _evaluate(self, group: Group, weights: Weights, X: Array) -> Array:
        batches = torch.from_numpy(self._slots.positions(X)).split(PREDICT_BATCH)
        embedded = (embed(self._weights["table"], positions) for positions in batches)
        fits = [self._nets(weights, group.inputs(batch)) for batch in embedded]
        return torch.cat(fits, dim=2).permute(2, 0, 1).numpy()

    def state(self) -> State:
        return {
            "nets": asdict(self._nets),
            "weights": {name: weight.float().numpy() for name, weight in self._weights.items()},
            "slots": asdict(self._slots),
            "terms": self._terms,
            "outputs": self._outputs,
        }

    @classmethod
    def restore(cls, nets: type[TermNets], state: State) -> "NeuralShapes":
        options: dict[str, Any] = state["nets"]
        weights = {name: torch.tensor(weight) for name, weight in state["weights"].items()}
        terms = [tuple(term) for term in state["terms"]]
        return cls(nets(**options), weights, Slots(**state["slots"]), terms, state["outputs"])


def fit_shapes(
    nets: TermNets, problem: Problem, terms: Sequence[Term], options: TermNetOptions, job: Job
) -> NeuralShapes:
    device, outputs = device_named(job.device), problem.objective.outputs
    generator = torch.Generator().manual_seed(job.seed)
    slots = Slots.of(problem, sorted({j for term in terms for j in term}), options.knots)
    make_table = TableMaker(problem, slots, options, generator, device)
    groups = _groups(terms, slots, device)
    start = {"moves": torch.zeros(make_table.shape)}
    for group in groups:
        count, order = group.features.shape
        own = nets.start(count, order, options.channels, outputs, generator)
        start |= {group.prefix + name: weight for name, weight in own.items()}

    def additive_net(weights: Weights, positions: Tensor) -> Tensor:
        embedded = embed(make_table(weights["moves"]), positions)
        fits = [nets(group.own(weights), group.inputs(embedded)) for group in groups]
        return torch.cat(fits).sum(dim=0).T

    def penalty(weights: Weights) -> Tensor:
        # A group lasso: a feature that needs fine detail gets it, and the others stay smooth.
        sizes = weights["moves"].flatten(1).norm(dim=1)
        return options.embedding_penalty / len(problem.train) * sizes.sum()

    weights = train(additive_net, start, slots.positions, problem, options, job, penalty)
    weights["table"] = make_table(weights.pop("moves").to(device)).cpu()
    return NeuralShapes(nets, weights, slots, terms, outputs)
