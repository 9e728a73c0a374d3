"""Functions that are given by their values on a grid of knots."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.grids.bases import KnotGrid, Locator

FEW_OUTPUTS = 12  # for more, it pays to build the design matrix


@dataclass(frozen=True)
class GridFunction:
    """A value for each cell of a grid, and the function that is linear between them.

    It holds a term of a spline model or of a decomposition, a histogram of the rows, or a part that
    purification moves. Calling it on encoded rows `X` gives its values there.

    Parameters
    ----------
    grid : KnotGrid
        The knots and levels.
    values : ndarray
        It has the grid's shape, followed by an axis of outputs if there is one.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Axis, GridFunction, KnotGrid
    >>> grid = KnotGrid((0,), (Axis(np.array([0.0, 4.0]), is_category=False),))
    >>> GridFunction(grid, np.array([0.0, 8.0, -1.0]))(np.array([[1.0], [np.nan]]))
    array([ 2., -1.])
    """

    grid: KnotGrid
    values: Array  # has the grid's shape, followed by an axis of outputs if there is one

    @classmethod
    def of_cells(cls, grid: KnotGrid, cells: Array) -> GridFunction:
        """Make one from flat values, in the order of the columns of the grid's design matrix."""
        return cls(grid, cells.reshape(grid.shape + cells.shape[1:]))

    @classmethod
    def padded(cls, grid: KnotGrid, values: Array) -> GridFunction:
        """Make one from values that may lack the spare slot of any axis, where it is then zero."""
        lacking = np.subtract(grid.shape, values.shape)
        return cls(grid, np.pad(values, [(0, count) for count in lacking]))

    @property
    def cells(self) -> Array:
        """The flat values, in the order of the columns of the grid's design matrix."""
        return self.values.reshape(-1, *self.values.shape[len(self.grid.axes) :])

    def __call__(self, X: Array) -> Array:
        return self._at(Locator(X))

    @staticmethod
    def evaluate(functions: Iterable[GridFunction], X: Array) -> Iterator[Array]:
        """Yield the values of several functions at `X`, which is quicker than calling each."""
        locator = Locator(np.asfortranarray(X))
        return (function._at(locator) for function in functions)

    def _at(self, locator: Locator) -> Array:
        if len(values := self.cells) != math.prod(self.grid.shape):
            raise ValueError(f"A grid of {self.grid.shape} has values of {self.values.shape}.")
        if values[0].size > FEW_OUTPUTS:
            return np.asarray(self.grid.design(locator.X) @ values)
        total = np.zeros((len(locator.X), *values.shape[1:]))
        for cells, shares in zip(*locator.on(self.grid), strict=True):
            total += (values.take(cells, axis=0).T * shares).T
        return total


def mesh(values: Sequence[Array]) -> Array:
    """All combinations of one value from each array, as (combinations, len(values))."""
    return np.stack(np.meshgrid(*values, indexing="ij"), axis=-1).reshape(-1, len(values))


def points_at(features: Sequence[int], values: Sequence[Array], width: int) -> Array:
    """Encoded rows with every combination of the features' values, and NaN for all others."""
    points = mesh(values)
    X = np.full((len(points), width), np.nan)
    X[:, features] = points
    return X
