"""The design matrix of a spline model: the modes of all its terms, at some rows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from sian_plug import Array
from sian_plug_builtin.splines.modes import TermModes

BATCH_ROWS = 50_000  # bounds the memory that building the matrix takes


class Design:
    """A sparse matrix of hat functions and indicators, times each term's modes on its grid."""

    def __init__(self, terms: Sequence[TermModes], X: Array) -> None:
        self.terms, self.X = terms, X
        self.modes = _slices([each.size for each in terms])
        self._cells = _slices([int(np.prod(each.grid.shape)) for each in terms])
        self.size = self.modes[-1].stop
        starts = range(0, len(X), BATCH_ROWS)
        self._batches = [(rows, self._hats(X[rows])) for rows in (slice(s, s + BATCH_ROWS) for s in starts)]

    def _hats(self, X: Array) -> sparse.csr_array:
        X = np.asfortranarray(X)
        hats = sparse.hstack([each.grid.design(X) for each in self.terms], format="csr")
        parts = hats.data.astype(np.float32), hats.indices.astype(np.int32), hats.indptr.astype(np.int32)
        return sparse.csr_array(parts, shape=hats.shape)

    def tables(self, coefficients: Array) -> list[Array]:
        """Each term's values on its grid (cells, columns), from coefficients (modes, …)."""
        flat = coefficients.reshape(self.size, -1)
        return [each.to_cells(flat[own]) for each, own in zip(self.terms, self.modes, strict=True)]

    def times(self, coefficients: Array) -> Array:
        """The product with coefficients (modes, …), as (rows, …)."""
        cells = np.concatenate(self.tables(coefficients), dtype=np.float32)
        values = np.concatenate([hats @ cells for _, hats in self._batches])
        return values.reshape(-1, *coefficients.shape[1:])

    def transposed_times(self, values: Array) -> Array:
        """The transpose's product with values (rows, …), as (modes, …)."""
        flat = values.reshape(len(values), -1).astype(np.float32, copy=False)
        cells = sum(hats.T @ flat[rows] for rows, hats in self._batches).astype(float)
        parts = [each.from_cells(cells[own]) for each, own in zip(self.terms, self._cells, strict=True)]
        return np.concatenate(parts).reshape(-1, *values.shape[1:])

    def columns(self, modes: Array, rows: slice = slice(None)) -> Array:
        """Some sorted columns in dense form, transposed: (modes, rows)."""
        X = np.asfortranarray(self.X[rows])
        values = np.empty((len(modes), len(X)), np.float32)
        for each, own in zip(self.terms, self.modes, strict=True):
            first, last = np.searchsorted(modes, [own.start, own.stop])
            if last > first:
                values[first:last] = each.at(X, modes[first:last] - own.start)
        return values

    def occupied(self) -> list[int]:
        """For each term, how many cells of its grid hold any row."""
        mass = sum(hats.sum(axis=0) for _, hats in self._batches)
        return [int(np.count_nonzero(mass[own])) for own in self._cells]


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise([0, *np.cumsum(sizes).tolist()])]
