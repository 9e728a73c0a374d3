"""The design matrix of a spline model: the modes of all its terms, at some rows."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from sian_plug import Array, GridFunction
from sian_plug_builtin.splines.modes import FeatureModes, TermModes

BATCH_ROWS = 20_000  # bounds the memory that building the matrix takes


class Design:
    """B = H V, where H is a sparse matrix of hat functions and indicators, as (rows, cells), and V
    holds each term's modes on its grid, as (cells, modes). Neither V nor B is ever formed.
    """

    def __init__(self, terms: Sequence[TermModes], X: Array) -> None:
        self.terms, self.X = terms, X
        self.modes = slices([each.size for each in terms])
        self._cells = slices([math.prod(each.grid.shape) for each in terms])
        self.size, self.cell_count = self.modes[-1].stop, self._cells[-1].stop
        batches = (slice(start, start + BATCH_ROWS) for start in range(0, len(X), BATCH_ROWS))
        self._batches = [(rows, self._hats(np.asfortranarray(X[rows]))) for rows in batches]

    def times(self, coefficients: Array) -> Array:
        """B times coefficients (modes, …), as (rows, …)."""
        cells = np.concatenate(self.tables(coefficients.astype(np.float32)))
        values = np.concatenate([hats @ cells for _, hats in self._batches])
        return values.reshape(-1, *coefficients.shape[1:])

    def transposed_times(self, values: Array) -> Array:
        """Bᵀ times values (rows, …), as (modes, …)."""
        flat = values.reshape(len(values), -1).astype(np.float32, copy=False)
        cells = np.zeros((self.cell_count, flat.shape[1]), np.float32)
        for rows, hats in self._batches:
            cells += hats.T @ flat[rows]
        return self.from_cells(cells).reshape(self.size, *values.shape[1:])

    def columns(self, modes: Array, rows: Array | slice = slice(None)) -> Array:
        """Some sorted columns of B in dense form, transposed: (modes, rows)."""
        X = np.asfortranarray(self.X[rows])
        values = np.empty((len(modes), len(X)), np.float32)
        for each, own in zip(self.terms, self.modes, strict=True):
            first, last = np.searchsorted(modes, [own.start, own.stop])
            if last > first:
                values[first:last] = each.at(X, modes[first:last] - own.start)
        return values

    def functions(self, coefficients: Array, constant: Array | float = 0.0) -> list[GridFunction]:
        """Each term's table, from coefficients (modes, …). The first takes the constant."""
        tables = self.tables(coefficients)
        tables[0] += np.ravel(constant)
        owners = zip(self.terms, tables, strict=True)
        return [GridFunction.of_cells(each.grid, table) for each, table in owners]

    def occupied(self) -> list[int]:
        """For each term, how many cells of its grid hold any row."""
        mass = np.sum([hats.sum(axis=0) for _, hats in self._batches], axis=0)
        return [int(np.count_nonzero(mass[own])) for own in self._cells]

    def tables(self, coefficients: Array) -> list[Array]:
        """V times coefficients (modes, …), as (cells, columns) for each term."""
        flat = coefficients.reshape(self.size, math.prod(coefficients.shape[1:]))
        return [each.to_cells(flat[own]) for each, own in zip(self.terms, self.modes, strict=True)]

    def from_cells(self, cells: Array) -> Array:
        """Vᵀ times values (cells, columns), as (modes, columns)."""
        owners = zip(self.terms, self._cells, strict=True)
        return np.concatenate([each.from_cells(cells[own]) for each, own in owners], dtype=float)

    def _hats(self, X: Array) -> sparse.csr_array:
        """H at some rows: the designs of the terms' grids side by side.

        Terms share their features' axes, so each axis locates the rows only once.
        """
        located: dict[FeatureModes, tuple[Array, Array]] = {}
        all_cells, all_shares = [], []
        for each, own in zip(self.terms, self._cells, strict=True):
            cells, shares = np.zeros((1, len(X)), np.int32), np.ones((1, len(X)), np.float32)
            for j, feature in zip(each.term, each.features, strict=True):
                if feature not in located:
                    located[feature] = feature.locate(X[:, j])
                slot, share = located[feature]
                cells = (cells[:, None] * feature.axis.size + slot).reshape(-1, len(X))
                shares = (shares[:, None] * share).reshape(-1, len(X))
            all_cells.append(cells + own.start)
            all_shares.append(shares)
        cells, shares = np.concatenate(all_cells), np.concatenate(all_shares)
        starts = np.arange(len(X) + 1, dtype=np.int32) * len(cells)
        shape = len(X), self.cell_count
        hats = sparse.csr_array((shares.T.ravel(), cells.T.ravel(), starts), shape=shape)
        hats.eliminate_zeros()
        return hats


def slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise([0, *np.cumsum(sizes).tolist()])]
