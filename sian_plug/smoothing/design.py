"""The design matrix B of a spline model: the basis functions of all its terms, at the rows."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from scipy import sparse

from sian_plug.contract.rows import Array
from sian_plug.grids.bases import corners, sparse_rows
from sian_plug.smoothing.modes import TermBasis
from sian_plug.smoothing.threads import in_threads

BATCH_ROWS = 4096  # bounds the memory that dense columns take
SPARSE_BATCH_ROWS = 8 * BATCH_ROWS


class Design:
    """B = H V, of which only H is ever formed.

    H (rows, cells) is the sparse matrix of hat functions and indicators. V (cells, functions) holds
    each term's basis on its grid. An argument `chosen` is a sorted array of columns of B.
    """

    def __init__(self, terms: Sequence[TermBasis], rows: int) -> None:
        self.terms, self._rows = terms, np.arange(rows)
        self.modes = slices_of([each.size for each in terms])  # each term's columns
        self._cells = slices_of([math.prod(each.grid.shape) for each in terms])
        self.size, self.cell_count = self.modes[-1].stop, self._cells[-1].stop
        self.is_plain = np.concatenate([each.is_plain for each in terms])
        # The columns that a GLM of main effects would have, with its constant.
        self.is_basic = self.is_plain & self.repeated([len(each.term) < 2 for each in terms])
        self.batches = _batches(rows, BATCH_ROWS)
        self._sparse_batches = _batches(rows, SPARSE_BATCH_ROWS)
        self._hats = list(in_threads(self._hats_at, self._sparse_batches))
        self._transposed = [hats.T for hats in self._hats]

    def repeated(self, values: Sequence[float] | Array) -> Array:
        """One value for each column of B, from one for each term."""
        return np.repeat(values, [each.size for each in self.terms])

    def parts(self, chosen: Array) -> list[slice]:
        """Where each term's columns lie among the chosen ones."""
        ends = np.searchsorted(chosen, [0, *(own.stop for own in self.modes)])
        return [slice(*span) for span in pairwise(ends.tolist())]

    def times(self, coefficients: Array) -> Array:
        """B times coefficients (functions, columns), as (rows, columns)."""
        cells = np.concatenate(self.tables(coefficients), dtype=np.float32)
        return np.concatenate([*in_threads(lambda hats: hats @ cells, self._hats)], dtype=float)

    def transposed_times(self, values: Array) -> Array:
        """Bᵀ times values (rows, columns), as (functions, columns)."""
        return self.from_cells(self._cell_sums(values))

    def tables(self, coefficients: Array) -> list[Array]:
        """V times coefficients (functions, columns), as (cells, columns) for each term."""
        owners = zip(self.terms, self.modes, strict=True)
        return [each.to_cells(coefficients[own]) for each, own in owners]

    def from_cells(self, cells: Array) -> Array:
        """Vᵀ times values (cells, columns), as (functions, columns)."""
        owners = zip(self.terms, self._cells, strict=True)
        return np.concatenate([each.from_cells(cells[own]) for each, own in owners], dtype=float)

    def masses(self, weights: Array) -> list[Array]:
        """Hᵀ times weights (rows, columns), as (cells, columns) for each term."""
        mass = self._cell_sums(weights)
        return [mass[own] for own in self._cells]

    def columns(self, chosen: Array, rows: Array | slice = slice(None)) -> Array:
        """The chosen columns of B in dense form, transposed: (chosen, rows)."""
        values = np.empty((len(chosen), len(self._rows[rows])), np.float32)
        locate = cache(lambda feature: feature.locate(rows))
        for each, own, part in zip(self.terms, self.modes, self.parts(chosen), strict=True):
            values[part] = each.columns([*map(locate, each.features)], chosen[part] - own.start)
        return values

    def grams(self, chosen: Array, weights: Array) -> Array:
        """Bᵀ W B for each W in `weights` (rows, columns), as (columns, chosen, chosen)."""

        def of_batch(rows: slice) -> Array:
            columns, roots = self.columns(chosen, rows), np.sqrt(weights[rows].T, dtype=np.float32)
            return np.array([(scaled := columns * root) @ scaled.T for root in roots])

        empty = np.zeros((weights.shape[1], len(chosen), len(chosen)))
        return sum(in_threads(of_batch, self.batches), empty)

    def group_sums(
        self, chosen: Array, values: Array, group: Array | None
    ) -> Iterator[tuple[Array, Array]]:
        """Bᵀ times values (rows, columns) within each group, or else at each row.

        It yields batches: the groups' ranks, and their sums as (columns, chosen, groups).
        """
        ranks = np.arange(len(values)) if group is None else np.unique_inverse(group)[1]
        order, values = np.argsort(ranks, kind="stable"), values.astype(np.float32)
        carried: Array | float = 0.0  # the sum so far of a group that spans two batches
        for batch in self.batches:
            rows = order[batch]
            own, starts = np.unique(ranks[rows], return_index=True)
            sums = self.columns(chosen, rows) * values[rows].T[:, None]
            sums = sums if len(own) == len(rows) else np.add.reduceat(sums, starts, axis=2)
            sums[:, :, 0] += carried
            goes_on = batch.stop < len(order) and ranks[order[batch.stop]] == own[-1]
            carried, done = goes_on * sums[:, :, -1], len(own) - goes_on
            yield own[:done], sums[:, :, :done]

    def _cell_sums(self, values: Array) -> Array:
        values = values.astype(np.float32)
        parts = list(zip(self._transposed, self._sparse_batches, strict=True))
        sums = in_threads(lambda part: part[0] @ values[part[1]], parts)
        return sum(sums, np.zeros((self.cell_count, values.shape[1])))

    def _hats_at(self, rows: slice) -> sparse.csr_array:
        """H at some rows: the design matrices of the terms' grids, side by side."""
        count, locate = len(self._rows[rows]), cache(lambda feature: feature.locate(rows))
        cells, shares = [], []
        for each, own in zip(self.terms, self._cells, strict=True):
            cell, share = corners(each.grid, map(locate, each.features), count)
            cells.append(cell + own.start)
            shares.append(share)
        return sparse_rows(np.concatenate(cells), np.concatenate(shares), self.cell_count)


def slices_of(sizes: Sequence[int]) -> list[slice]:
    """Consecutive slices of these lengths."""
    return [slice(start, stop) for start, stop in pairwise([0, *np.cumsum(sizes).tolist()])]


def _batches(rows: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, rows, size)]
