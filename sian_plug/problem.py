"""What every reference and backend is handed: encoded rows, an objective, and a job."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sian_plug.objectives import Objective

Array = NDArray[Any]
Term = tuple[int, ...]  # sorted positions of features


def term_label(names: Iterable[str]) -> str:
    """A term as users see it, from its features' names."""
    return " × ".join(names)


def order_label(order: int) -> str:
    """What users call the terms of an order."""
    return {1: "features", 2: "pairs", 3: "triples"}.get(order, f"{order}-way terms")


def subsets(term: Term) -> list[Term]:
    """The proper subsets of a term, less the empty one."""
    return [subset for size in range(1, len(term)) for subset in combinations(term, size)]


def closure(terms: Sequence[Term]) -> list[Term]:
    """The terms, followed by those of their subsets that are not among them."""
    return list(dict.fromkeys([*terms, *(subset for term in terms for subset in subsets(term))]))


@dataclass(frozen=True)
class Feature:
    """One column of `X`: a number, or a category coded 0 … levels − 1. A gap is NaN."""

    name: str
    levels: int = 0

    @property
    def is_category(self) -> bool:
        return self.levels > 0


@dataclass(frozen=True)
class Rows:
    """Encoded rows. A model's link is `offset` plus whatever was fitted."""

    X: Array  # (rows, features)
    y: Array  # (rows,), numbers or class codes
    weight: Array  # (rows,), positive, around 1
    offset: Array  # (rows, outputs)

    @classmethod
    def of(cls, X: Array, y: Array, weight: Array, outputs: int) -> Rows:
        """Rows with no offset."""
        return cls(X, y, weight / weight.mean(), np.zeros((len(y), outputs)))

    def __post_init__(self) -> None:
        # Stages share rows, so no plugin may change them.
        for values in (self.X, self.y, self.weight, self.offset):
            values.flags.writeable = False

    def __reduce__(self) -> tuple[type[Rows], tuple[Array, ...]]:
        # Through the constructor, so that they are read-only in another process too.
        return Rows, tuple(vars(self).values())

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Array | slice) -> Rows:
        return Rows(self.X[index], self.y[index], self.weight[index], self.offset[index])

    def __add__(self, other: Rows) -> Rows:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Rows(*(np.concatenate(pair) for pair in pairs))

    def mean(self, values: Array) -> Array:
        """The weighted mean of per-row values."""
        return np.asarray(np.average(values, axis=0, weights=self.weight))

    def standard_error(self, values: Array) -> float:
        """That of the weighted mean of one value for each row."""
        deviations = self.weight * (values - self.mean(values))
        return float(np.linalg.norm(deviations) / self.weight.sum())

    def variance(self, values: Array) -> Array:
        """The weighted variance of per-row values."""
        return self.mean((values - self.mean(values)) ** 2)


@dataclass(frozen=True)
class Units:
    """Takes a fit of a standardized problem back to the link: constant + scale · fit."""

    constant: Array  # (outputs,)
    scale: float
    divisor: float = 1.0  # of a target with a log link, which leaves its fit as it is


@dataclass(frozen=True)
class Problem:
    """Rows to learn from, rows to stop early by, and the loss to lower."""

    train: Rows
    validation: Rows
    features: tuple[Feature, ...]
    objective: Objective

    def standardized(self) -> tuple[Problem, Units]:
        """The same problem with the best constant taken out and a link of about unit size."""
        units = self.objective.units(self.train)
        train = self.objective.standardize(self.train, units)
        validation = self.objective.standardize(self.validation, units)
        return replace(self, train=train, validation=validation), units


def _unwatched(done: float) -> None:
    """Progress that nobody follows."""


@dataclass(frozen=True)
class Job:
    """How to carry out one fit."""

    seed: int = 0
    device: str = "auto"  # auto, cpu, cuda or mps
    effort: float = 1.0  # the share of a full fit's work to spend
    progress: Callable[[float], None] = _unwatched  # takes the share that is done

    def named(self, *names: str) -> Self:
        """A job with a seed hashed from `names`, so that it depends on no other job."""
        digest = hashlib.sha256(repr((self.seed, *names)).encode()).digest()
        return replace(self, seed=int.from_bytes(digest[:4]) >> 1)

    def part(self, index: int, count: int) -> Self:
        """One of `count` jobs that share this job's progress bar."""
        return replace(self, progress=lambda done: self.progress((index + done) / count))
