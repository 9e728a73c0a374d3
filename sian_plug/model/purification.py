"""Purification: move mass down until each component is orthogonal to its subsets.

Whatever a term shares with a function of fewer features is taken from it and given to that
subset. The sum stays as it was, and the split no longer depends on how the backend made it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import linalg, sparse

from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term, closure, subsets
from sian_plug.grids.bases import Gridder, KnotGrid
from sian_plug.grids.functions import GridFunction

# By chance, a basis absorbs a share of about cells / rows of a pure interaction's variance. The
# number of cells is therefore proportional to the number of rows.
ROWS_A_KNOT, ROWS_A_CELL = 40, 100  # for one feature, and for several
FEWEST_CELLS, MOST_CELLS = 9, 256
RIDGE, RIDGE_PASSES = 0.03, 6
KEPT_BASES = 48  # how many are cached: terms share subsets, but a basis takes up to 10 MB

Move = tuple[Term, Term, Array]  # from a term to a subset, with its values (rows, outputs)


class Projector:
    """Projects terms on fixed bases of their subsets, under the distribution of some rows."""

    def __init__(self, rows: Rows, features: Sequence[Feature]) -> None:
        self._rows = rows
        gridder = Gridder(rows.X, features)

        @lru_cache(KEPT_BASES)
        def basis(subset: Term, subset_count: int) -> tuple[KnotGrid, sparse.csr_array]:
            # A triple has six subsets. Those of a larger term share as many cells in all.
            cells = len(rows) / (ROWS_A_KNOT if len(subset) == 1 else ROWS_A_CELL)
            cells = 6 / subset_count * min(cells, MOST_CELLS)
            grid = gridder.grid(subset, max(FEWEST_CELLS, cells))
            return grid, grid.design(rows.X)

        self._basis = lambda subset, term: basis(subset, max(6, len(subsets(term))))

    def transfers(self, term: Term, values: Array) -> list[GridFunction]:
        """The projection of a term's centred `values` (rows, outputs) on each of its subsets."""
        grids, designs = zip(*(self._basis(subset, term) for subset in subsets(term)), strict=True)
        solution = _least_squares(sparse.hstack(designs, format="csr"), values, self._rows.weight)
        parts = np.split(solution, np.cumsum([design.shape[1] for design in designs])[:-1])
        return list(map(GridFunction.of_cells, grids, parts))

    def design(self, term: Term, transfer: GridFunction) -> sparse.csr_array:
        """The cached design of one of a term's transfers, at the projector's own rows."""
        return self._basis(transfer.grid.term, term)[1]


def _least_squares(design: sparse.csr_array, values: Array, weight: Array) -> Array:
    """Weighted least squares by iterated ridge regression.

    Iterating removes the ridge's bias from the coefficients that the data determine well. The
    others stay shrunk, so that two near-duplicate features don't get huge effects that cancel.
    """
    used = np.flatnonzero(design.sum(axis=0))
    weighted = design[:, used].T * weight
    gram, moments = (weighted @ design[:, used]).toarray(), weighted @ values
    # The floor keeps a cell that rows barely touch from taking a huge value.
    factor = linalg.cho_factor(gram + RIDGE * np.diag(np.maximum(gram.diagonal(), weight.mean())))
    solution = np.zeros((design.shape[1], values.shape[1]))
    for _ in range(RIDGE_PASSES):
        solution[used] += linalg.cho_solve(factor, moments - gram @ solution[used])
    return solution


@dataclass(frozen=True)
class Purification:
    """The corrections that turn a backend's terms into pure components."""

    terms: list[Term]  # the backend's terms, then the implied ones
    transfers: dict[Term, list[GridFunction]]  # what each term gives to its subsets
    means: Array  # (terms, outputs), given to the intercept

    def apply(self, raw: Array, X: Array) -> Array:
        """The components (rows, terms, outputs), from the backend's contributions at `X`."""
        # The implied terms start at zero. Fortran order keeps each term's values contiguous.
        parts = np.zeros((len(raw), len(self.terms), raw.shape[2]), order="F")
        parts[:, : raw.shape[1]] = raw
        parts -= self.means
        for source, subset, values in self._moves(X):
            parts[:, self.terms.index(source)] -= values
            parts[:, self.terms.index(subset)] += values
        return parts

    def correction(self, term: Term, X: Array) -> Array:
        """What `apply` adds to one term. It reads that term's features only."""
        total = np.zeros((len(X), 1)) - self.means[self.terms.index(term)]
        for source, _, values in self._moves(X, only=term):
            total += -values if source == term else values
        return np.asarray(total)

    def _moves(self, X: Array, only: Term | None = None) -> Iterable[Move]:
        for source, transfers in self.transfers.items():
            for transfer in transfers:
                if only in (None, source, transfer.grid.term):
                    yield source, transfer.grid.term, transfer(X)


def purify(
    raw: Array, terms: Sequence[Term], rows: Rows, features: Sequence[Feature]
) -> Purification:
    """Purify contributions `raw` (rows, terms, outputs) under the distribution of `rows`."""
    return purify_by_term(lambda index: raw[:, index], raw.shape[2], terms, rows, features)


def purify_by_term(
    raw: Callable[[int], Array],
    outputs: int,
    terms: Sequence[Term],
    rows: Rows,
    features: Sequence[Feature],
) -> Purification:
    """`purify`, holding the contributions (rows, outputs) of only one term at a time."""
    closed, shares = closure(terms), rows.weight / rows.weight.sum()
    projector = Projector(rows, features)
    transfers: dict[Term, list[GridFunction]] = {}
    means = np.zeros((len(closed), outputs))
    # The largest terms go first, so that a pair can pass on what it got from a triple.
    for index, term in sorted(enumerate(closed), key=lambda item: -len(item[1])):
        own = raw(index) if index < len(terms) else np.zeros((len(rows), outputs))
        means[index] += shares @ own
        if len(term) == 1:
            continue
        centred = own - means[index]
        for source, given in transfers.items():
            for transfer in (each for each in given if each.grid.term == term):
                centred += projector.design(source, transfer) @ transfer.cells
        transfers[term] = projector.transfers(term, centred)
        for transfer in transfers[term]:
            moved = shares @ projector.design(term, transfer) @ transfer.cells
            means[index] -= moved
            means[closed.index(transfer.grid.term)] += moved
    return Purification(closed, transfers, means)
