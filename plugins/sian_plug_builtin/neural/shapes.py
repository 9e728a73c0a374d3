"""Shape functions as small nets on a shared embedding, all terms of an order in one batch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar, Self

import torch
from torch import Tensor

from sian_plug import Array, Shapes, State, Term
from sian_plug_builtin.neural.embedding import Slots, embed
from sian_plug_builtin.neural.lookups import select
from sian_plug_builtin.neural.training import Weights, with_prefix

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

    def evaluate(self, weights: Weights, groups: Sequence["Group"], positions: Tensor) -> Tensor:
        """From (rows, features) to (terms, outputs, rows), with the terms group by group."""
        embedded, fits = embed(weights["table"], positions), []
        for group in groups:
            chosen = select(embedded, group.features.flatten())
            inputs = chosen.view(len(group.indices), -1, len(positions))
            fits.append(self(with_prefix(weights, group.prefix), inputs))
        return torch.cat(fits)

    @classmethod
    def restore(cls, state: State) -> Shapes:
        """Rebuild shapes of this architecture from their `state()`."""

        def restored(own: State) -> NeuralShapes:
            weights = {name: torch.tensor(weight) for name, weight in own["weights"].items()}
            slots, terms = Slots(**own["slots"]), [tuple(term) for term in own["terms"]]
            return NeuralShapes(cls(**own["nets"]), weights, slots, terms, own["outputs"])

        if "large" in state:
            return DetailedShapes(restored(state["small"]), restored(state["large"]))
        return restored(state)


@dataclass(frozen=True)
class Group:
    """The terms of one order."""

    indices: list[int]  # among all terms
    features: Tensor  # (terms, order), rows of the embedding's table

    @property
    def prefix(self) -> str:
        return f"order{self.features.shape[1]}."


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
        places = torch.tensor([i for group in self._groups for i in group.indices]).argsort()
        batches = self._batches(self._weights, self._groups, X)
        return torch.cat([fits[places].permute(2, 0, 1) for fits in batches]).contiguous().numpy()

    def contribution(self, X: Array, index: int) -> Array:
        group = next(group for group in self._groups if index in group.indices)
        block, whole = [group.indices.index(index)], self._weights
        own = {name: whole[name][block] for name in whole if name.startswith(group.prefix)}
        batches = self._batches(whole | own, [Group([index], group.features[block])], X)
        return torch.cat([*batches], dim=2)[0].T.numpy()

    def total_contribution(self, X: Array) -> Array:
        batches = self._batches(self._weights, self._groups, X)
        return torch.cat([fits.sum(dim=0) for fits in batches], dim=1).T.numpy()

    def _batches(self, weights: Weights, groups: Sequence[Group], X: Array) -> Iterator[Tensor]:
        for positions in torch.from_numpy(self._slots.positions(X)).split(PREDICT_BATCH):
            yield self._nets.evaluate(weights, groups, positions)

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
