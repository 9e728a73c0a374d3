"""Grids over a few features, whose bases are tensor products of hat functions and indicators."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from sian_plug.contract.rows import Array, Feature
from sian_plug.contract.terms import Term
from sian_plug.grids.knots import knot_rank, knots_of

if TYPE_CHECKING:
    from scipy import sparse

MOST_KNOTS = 64
MOST_KEPT = 4_000_000  # rows × axes in `Locator`, which bounds its memory at about 128 MB

Located = tuple[Array, Array]  # the slots or cells of some rows, and their shares: (corners, rows)


@dataclass(frozen=True)
class Axis:
    """One feature's slots: a hat function at each knot or an indicator for each level, and a spare.

    The spare slot takes missing values, and the levels that have no slot of their own.

    Parameters
    ----------
    knots : ndarray of shape (knots,)
        Sorted numbers, or sorted category codes.
    is_category : bool
        Whether the slots are indicators rather than hat functions.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Axis
    >>> Axis(np.array([0.0, 4.0]), is_category=False).locate(np.array([1.0]))
    (array([[0, 1]]), array([[0.75, 0.25]]))
    """

    knots: Array  # sorted numbers, or category codes
    is_category: bool

    @classmethod
    def over(cls, x: Array, is_category: bool, most: int) -> Axis:
        """An axis of at most `most` knots or levels for the values `x`."""
        if not is_category:
            return cls(knots_of(x, most), False)
        codes, counts = np.unique(x[~np.isnan(x)], return_counts=True)
        return cls(np.sort(codes[np.argsort(-counts, kind="stable")[:most]]), True)

    @property
    def size(self) -> int:
        """The number of slots, the spare included."""
        return len(self.knots) + 1

    def locate(self, x: Array) -> tuple[Array, Array]:
        """The slots that each value falls in and its share in each, both (rows, 1 or 2)."""
        spare = len(self.knots)
        if self.is_category:
            slot = np.where(np.isin(x, self.knots), np.searchsorted(self.knots, x), spare)
            return slot[:, None], np.ones((len(x), 1))
        position = np.fmin(knot_rank(x, self.knots), spare)  # this sends NaN to the spare slot
        below = position.astype(int)
        beyond = position - below
        # The rows lie along the fast axis, since NumPy is slow along one of length 2.
        return np.array([below, np.minimum(below + 1, spare)]).T, np.array([1 - beyond, beyond]).T


@dataclass(frozen=True)
class KnotGrid:
    """The tensor product of an axis for each feature of a term.

    Parameters
    ----------
    term : Term
        The positions of the features.
    axes : tuple of Axis
        One for each of those features.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Axis, KnotGrid
    >>> grid = KnotGrid((0,), (Axis(np.array([0.0, 4.0]), is_category=False),))
    >>> grid.design(np.array([[1.0], [np.nan]])).toarray()
    array([[0.75, 0.25, 0.  ],
           [0.  , 0.  , 1.  ]])
    """

    term: Term
    axes: tuple[Axis, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of slots along each axis."""
        return tuple(axis.size for axis in self.axes)

    @property
    def points(self) -> Array:
        """An encoded row for each cell, up to the grid's last feature. NaN is the spare slot."""
        X = np.full((*self.shape, max(self.term) + 1), np.nan)
        values = np.ix_(*(np.append(axis.knots, np.nan) for axis in self.axes))
        for j, own in zip(self.term, values, strict=True):
            X[..., j] = own
        return X.reshape(-1, X.shape[-1])

    def design(self, X: Array) -> sparse.csr_array:
        """The value of every basis function at every row, as (rows, cells)."""
        return sparse_rows(*Locator(X).on(self), math.prod(self.shape))


def corners(grid: KnotGrid, located: Iterable[Located], rows: int) -> Located:
    """The cells around each row and its shares in them, from its slots on each of the axes."""
    cells, shares = np.zeros((1, rows), np.int32), np.ones((1, rows), np.float32)
    for axis, (slot, share) in zip(grid.axes, located, strict=True):
        shape = len(cells) * len(slot), rows
        cells = (cells[:, None] * axis.size + slot).reshape(shape)
        shares = (shares[:, None] * share).reshape(shape)
    return cells, shares


def sparse_rows(cells: Array, shares: Array, width: int) -> sparse.csr_array:
    """The matrix (rows, width) that holds each row's shares in its cells."""
    from scipy import sparse  # slow to load, and predicting needs none

    count, rows = cells.shape
    starts = np.arange(rows + 1, dtype=cells.dtype) * count
    matrix = sparse.csr_array((shares.T.ravel(), cells.T.ravel(), starts), shape=(rows, width))
    matrix.eliminate_zeros()
    return matrix


class Locator:
    """Locates some rows on grids. It remembers each axis, since terms often share one."""

    def __init__(self, X: Array) -> None:
        self.X = X
        self._found: dict[tuple[int, bool, bytes], Located] = {}

    def on(self, grid: KnotGrid) -> Located:
        return corners(grid, map(self._along, grid.term, grid.axes), len(self.X))

    def _along(self, feature: int, axis: Axis) -> Located:
        key = feature, axis.is_category, np.asarray(axis.knots, dtype=float).tobytes()
        if key not in self._found:
            if len(self._found) * len(self.X) > MOST_KEPT:
                self._found.clear()
            slots, shares = axis.locate(np.ascontiguousarray(self.X[:, feature]))
            self._found[key] = slots.T, shares.T
        return self._found[key]


class Gridder:
    """Lays grids over the values that occur in some rows."""

    def __init__(self, X: Array, features: Sequence[Feature]) -> None:
        @cache
        def axis(feature: int, most: int) -> Axis:
            is_category = features[feature].is_category
            most = most if is_category else min(most, MOST_KNOTS)
            return Axis.over(X[:, feature], is_category, most)

        self._axis = axis

    def grid(self, term: Term, cells: float) -> KnotGrid:
        """A grid of about `cells` cells. A feature with few values leaves more to the others."""
        axes: dict[int, Axis] = {}
        for feature in sorted(term, key=lambda j: self._axis(j, MOST_KNOTS).size):
            most = max(2, round(cells ** (1 / (len(term) - len(axes)))))
            axes[feature] = self._axis(feature, most)
            cells /= max(1, len(axes[feature].knots))
        return KnotGrid(term, tuple(axes[feature] for feature in term))
