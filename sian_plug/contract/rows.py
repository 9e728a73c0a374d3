"""Encoded rows and their features, as plugins see a table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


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
