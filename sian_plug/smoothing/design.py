"""The design matrix of a spline model: the modes of all its terms, at their own rows."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from scipy import sparse

from sian_plug.contract.rows import Array
from sian_plug.smoothing.modes import TermModes
from sian_plug.smoothing.threads import in_threads

BATCH_ROWS = 4096  # bounds the memory that dense columns take
SPAN_ROWS = 8 * BATCH_ROWS


class Design:
    """B = H V, where H is a sparse matrix of hat functions and indicators, as (rows, cells), and V
    holds each term's modes on its grid, as (cells, modes). Neither V nor B is ever formed.
    """

    def __init__(self, terms: Sequence[TermModes], rows: int) -> None:
        self.terms, self._rows = terms, np.arange(rows)
        self.modes = slices([each.size for each in terms])
        self._cells = slices([math.prod(each.grid.shape) for each in terms])
        self.size, self.cell_count = self.modes[-1].stop, self._cells[-1].stop
        self.is_plain = np.concatenate([each.is_plain for each in terms])
        # The constant, and the plain modes of the main effects.
        self.is_basic = np.concatenate([each.is_plain & (len(each.term) < 2) for each in terms])
        self.batches = [slice(start, start + BATCH_ROWS) for start in range(0, rows, BATCH_ROWS)]
        # Sparse products cost little for each row, so they take longer batches.
        self._spans = [slice(start, start + SPAN_ROWS) for start in range(0, rows, SPAN_ROWS)]
        self._hats = list(in_threads(self._hats_at, self._spans))
        self._transposed = [hats.T for hats in self._hats]

    def times(self, coefficients: Array) -> Array:
        """B times coefficients (modes, columns), as (rows, columns)."""
        cells = np.concatenate(self.tables(coefficients), dtype=np.float32)
        return np.concatenate([*in_threads(lambda hats: hats @ cells, self._hats)], dtype=float)

    def transposed_times(self, values: Array) -> Array:
        """Bᵀ times values (rows, columns), as (modes, columns)."""
        return self.from_cells(self._cell_sums(values))

    def columns(self, modes: Array, rows: Array | slice = slice(None)) -> Array:
        """Some sorted columns of B in dense form, transposed: (modes, rows)."""
        values = np.empty((len(modes), len(self._rows[rows])), np.float32)
        locate = cache(lambda feature: feature.locate(rows))
        for each, own, part in zip(self.terms, self.modes, self.parts(modes), strict=True):
            values[part] = each.columns([*map(locate, each.features)], modes[part] - own.start)
        return values

    def parts(self, modes: Array) -> list[slice]:
        """Where each term's modes lie among some sorted ones."""
        ends = np.searchsorted(modes, [0, *(own.stop for own in self.modes)])
        return [slice(*span) for span in pairwise(ends.tolist())]

    def grams(self, modes: Array, weights: Array) -> Array:
        """Bᵀ W B of some modes, for each column of `weights`, as (columns, modes, modes)."""

        def of_batch(rows: slice) -> Array:
            columns, roots = self.columns(modes, rows), np.sqrt(weights[rows].T, dtype=np.float32)
            return np.array([(scaled := columns * root) @ scaled.T for root in roots])

        empty = np.zeros((weights.shape[1], len(modes), len(modes)))
        return sum(in_threads(of_batch, self.batches), empty)

    def group_sums(
        self, modes: Array, values: Array, group: Array | None
    ) -> Iterator[tuple[Array, Array]]:
        """The sums over each group of some modes times `values` (rows, columns).

        They come in batches: the groups' ranks, and their sums as (columns, modes, groups).
        """
        ranks = np.arange(len(values)) if group is None else np.unique_inverse(group)[1]
        order, values = np.argsort(ranks, kind="stable"), values.astype(np.float32)
        unfinished: Array | float = 0.0
        for batch in self.batches:
            rows = order[batch]
            own, starts = np.unique(ranks[rows], return_index=True)
            sums = self.columns(modes, rows) * values[rows].T[:, None]
            sums = sums if len(own) == len(rows) else np.add.reduceat(sums, starts, axis=2)
            sums[:, :, 0] += unfinished
            goes_on = batch.stop < len(order) and ranks[order[batch.stop]] == own[-1]
            unfinished, done = goes_on * sums[:, :, -1], len(own) - goes_on
            yield own[:done], sums[:, :, :done]

    def masses(self, weights: Array) -> list[Array]:
        """For each term, the `weights` (rows, columns) at each cell of its grid."""
        mass = self._cell_sums(weights)
        return [mass[own] for own in self._cells]

    def tables(self, coefficients: Array) -> list[Array]:
        """V times coefficients (modes, columns), as (cells, columns) for each term."""
        owners = zip(self.terms, self.modes, strict=True)
        return [each.to_cells(coefficients[own]) for each, own in owners]

    def from_cells(self, cells: Array) -> Array:
        """Vᵀ times values (cells, columns), as (modes, columns)."""
        owners = zip(self.terms, self._cells, strict=True)
        return np.concatenate([each.from_cells(cells[own]) for each, own in owners], dtype=float)

    def _cell_sums(self, values: Array) -> Array:
        values = values.astype(np.float32)
        parts = list(zip(self._transposed, self._spans, strict=True))
        sums = in_threads(lambda part: part[0] @ values[part[1]], parts)
        return sum(sums, np.zeros((self.cell_count, values.shape[1])))

    def _hats_at(self, rows: slice) -> sparse.csr_array:
        """H at some rows: the designs of the terms' grids side by side."""
        count, locate = len(self._rows[rows]), cache(lambda feature: feature.locate(rows))
        all_cells, all_shares = [], []
        for each, own in zip(self.terms, self._cells, strict=True):
            cells, shares = np.zeros((1, count), np.int32), np.ones((1, count), np.float32)
            for feature in each.features:
                slot, share = locate(feature)
                cells = (cells[:, None] * feature.axis.size + slot).reshape(-1, count)
                shares = (shares[:, None] * share).reshape(-1, count)
            all_cells.append(cells + own.start)
            all_shares.append(shares)
        cells, shares = np.concatenate(all_cells), np.concatenate(all_shares)
        starts = np.arange(count + 1, dtype=np.int32) * len(cells)
        shape = count, self.cell_count
        hats = sparse.csr_array((shares.T.ravel(), cells.T.ravel(), starts), shape=shape)
        hats.eliminate_zeros()
        return hats


def slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise([0, *np.cumsum(sizes).tolist()])]
