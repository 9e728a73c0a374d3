"""Encoded rows and their features, as plugins see a table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Feature:
    """One column of `X`: a number or a category. In both, a missing value is NaN.

    Parameters
    ----------
    name : str
        The feature's name.
    levels : int, default=0
        The number of a category's levels, which are coded 0 … levels − 1. A number has 0.

    Examples
    --------
    >>> from sian_plug import Feature
    >>> Feature("age").is_category, Feature("colour", levels=3).is_category
    (False, True)
    """

    name: str
    levels: int = 0

    @property
    def is_category(self) -> bool:
        """Whether the feature is a category rather than a number."""
        return self.levels > 0


@dataclass(frozen=True)
class Rows:
    """Encoded rows. A model's link is `offset` plus whatever was fitted.

    The arrays are made read-only. `len`, indexing by a slice or an array, and `+` to concatenate
    all work on the rows.

    Parameters
    ----------
    X : ndarray of shape (rows, features)
        Floats. A category is one column of codes, and a missing value is NaN.
    y : ndarray of shape (rows,)
        The target, as numbers or class codes.
    weight : ndarray of shape (rows,)
        Positive weights, with a mean of about 1.
    offset : ndarray of shape (rows, outputs)
        The part of the link that is known already, such as the logarithm of an exposure.
    group : ndarray of shape (rows,) or None, default=None
        A whole number for each row. Rows that share one may depend on each other.
    count : ndarray of shape (rows,) or None, default=None
        How many independent, identical rows each stands for. `weight` includes this factor, so only
        standard errors need it.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Rows
    >>> rows = Rows.of(np.eye(2), y=np.array([0.0, 4.0]), weight=np.array([3.0, 1.0]), outputs=1)
    >>> float(rows.mean(rows.y)), len(rows + rows[:1])
    (1.0, 3)
    """

    X: Array  # (rows, features)
    y: Array  # (rows,), numbers or class codes
    weight: Array  # (rows,), positive, around 1
    offset: Array  # (rows, outputs)
    group: Array | None = None  # (rows,), or None if all rows are independent
    count: Array | None = None  # (rows,), or None if each row stands for itself

    @classmethod
    def of(cls, X: Array, y: Array, weight: Array, outputs: int) -> Rows:
        """Make rows with an offset of zero, and with `weight` scaled to a mean of 1."""
        return cls(X, y, weight / weight.mean(), np.zeros((len(y), outputs)))

    def __post_init__(self) -> None:
        # Stages share rows, so no plugin may change them.
        for values in vars(self).values():
            if values is not None:
                values.flags.writeable = False

    def __reduce__(self) -> tuple[type[Rows], tuple[Array | None, ...]]:
        # Unpickling calls the constructor, so that the arrays are read-only in another process too.
        return Rows, tuple(vars(self).values())

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Array | slice) -> Rows:
        present = {name: values for name, values in vars(self).items() if values is not None}
        return Rows(**{name: values[index] for name, values in present.items()})

    def __add__(self, other: Rows) -> Rows:
        # If only one side has groups or counts, the result has none.
        pairs = {name: (values, vars(other)[name]) for name, values in vars(self).items()}
        shared = {name: (a, b) for name, (a, b) in pairs.items() if a is not None and b is not None}
        return Rows(**{name: np.concatenate(pair) for name, pair in shared.items()})

    @property
    def counts(self) -> Array:
        """How many rows each stands for: `count`, or else ones."""
        return np.ones(len(self)) if self.count is None else self.count

    @property
    def total(self) -> int:
        """How many rows they all stand for."""
        return int(self.counts.sum())

    def mean(self, values: Array) -> Array:
        """Return the weighted mean of `values` (rows, …) over the rows."""
        return np.asarray(np.average(values, axis=0, weights=self.weight))

    def standard_error(self, values: Array) -> float:
        """Return the standard error of the weighted mean of `values` (rows,)."""
        deviations = self.weight * (values - self.mean(values))
        return float(np.linalg.norm(deviations / np.sqrt(self.counts)) / self.weight.sum())

    def variance(self, values: Array) -> Array:
        """Return the weighted variance of `values` (rows, …) over the rows."""
        return self.mean((values - self.mean(values)) ** 2)


@dataclass(frozen=True)
class Units:
    """What turns a fit of a standardized problem back into the link: constant + scale · fit.

    Parameters
    ----------
    constant : ndarray of shape (outputs,)
        The best constant link.
    scale : float
        The standard deviation of the target under squared error, and otherwise 1.
    divisor : float, default=1.0
        What a target with a log link was divided by. The offset makes up for it, so the fit needs
        no correction.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Units
    >>> units = Units(constant=np.array([50.0]), scale=10.0)
    >>> units.constant + units.scale * np.array([[0.5]])
    array([[55.]])
    """

    constant: Array
    scale: float
    divisor: float = 1.0
