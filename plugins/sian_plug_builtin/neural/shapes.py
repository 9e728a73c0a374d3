"""Shape functions as small nets on a shared embedding, all terms of an order in one batch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from sian_plug import Array, Shapes, State, Term
from sian_plug_builtin.neural.embedding import Slots, embed
from sian_plug_builtin.neural.lookups import select
from sian_plug_builtin.neural.training import Weights

PREDICT_BATCH = 512


@dataclass(frozen=True)
class TermNets(ABC):
    """An architecture for the terms of one order. Every weight has the term as its first axis."""

    wave_size: ClassVar[float] = 1.0  # of the embedding that the enlarged nets start from

    @abstractmethod
    def start(
        self, terms: int, order: int, channels: int, outputs: int, generator: torch.Generator
    ) -> Weights:
        """The weights before training."""

    @abstractmethod
    def __call__(self, weights: Weights, inputs: Tensor) -> Tensor:
        """From (terms, order · channels, rows) to (terms, outputs, rows)."""

    @abstractmethod
    def enlarged(self) -> Self:
        """The architecture for a term with fine detail."""


def part_of(weights: Weights, prefix: str) -> Weights:
    """The weights whose names have a prefix, without it."""
    return {
        name.removeprefix(prefix): weight
        for name, weight in weights.items()
        if name.startswith(prefix)
    }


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
        return part_of(weights, self.prefix)

    def inputs(self, embedded: Tensor) -> Tensor:
        chosen = select(embedded, self.features.flatten())
        return chosen.view(len(self.indices), -1, embedded.shape[2])


def groups_of(terms: Sequence[Term], slots: Slots, device: torch.device) -> list[Group]:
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
        self._nets, self._slots, self.terms, self._outputs = nets, slots, list(terms), outputs
        self._weights = {name: weight.double() for name, weight in weights.items()}
        self._groups = groups_of(terms, slots, torch.device("cpu"))

    def contributions(self, X: Array) -> Array:
        parts = np.empty((len(X), len(self.terms), self._outputs))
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
            "terms": self.terms,
            "outputs": self._outputs,
        }


@dataclass(frozen=True)
class DetailedShapes(Shapes):
    """A small net for every term, and a large one added to some of them."""

    small: NeuralShapes
    large: NeuralShapes

    @property
    def _indices(self) -> list[int]:
        return [self.small.terms.index(term) for term in self.large.terms]

    def contributions(self, X: Array) -> Array:
        parts = self.small.contributions(X)
        parts[:, self._indices] += self.large.contributions(X)
        return parts

    def contribution(self, X: Array, index: int) -> Array:
        part = self.small.contribution(X, index)
        if index in self._indices:
            part += self.large.contribution(X, self._indices.index(index))
        return part

    def total_contribution(self, X: Array) -> Array:
        return self.small.total_contribution(X) + self.large.total_contribution(X)

    def state(self) -> State:
        return {"small": self.small.state(), "large": self.large.state()}


def restore_shapes(nets: type[TermNets], state: State) -> Shapes:
    def restored(own: State) -> NeuralShapes:
        options: dict[str, Any] = own["nets"]
        weights = {name: torch.tensor(weight) for name, weight in own["weights"].items()}
        terms = [tuple(term) for term in own["terms"]]
        return NeuralShapes(nets(**options), weights, Slots(**own["slots"]), terms, own["outputs"])

    if "large" in state:
        return DetailedShapes(restored(state["small"]), restored(state["large"]))
    return restored(state)
