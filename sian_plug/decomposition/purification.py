"""Purification: move mass down until each component is orthogonal to its subsets.

Whatever a term shares with a function of fewer features is taken from it and given to that
subset. The sum stays as it was, and the split no longer depends on how the backend made it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from sian_plug.decomposition.grids import Grid, Gridder
from sian_plug.problem import Array, Feature, Rows, Term, closure, subsets

# A basis soaks up about (cells / rows) of a pure interaction by chance, so it grows with the rows.
ROWS_A_KNOT, ROWS_A_CELL = 40, 100  # for one feature, and for several
FEWEST_CELLS, MOST_CELLS = 9, 256
RIDGE, RIDGE_PASSES = 0.03, 6


@dataclass(frozen=True)
class Transfer:
    """A function on a subset's grid that is taken from a term and given to the subset."""

    source: Term
    grid: Grid
    coefficients: Array  # (cells, outputs)


class Projector:
    """Projects terms on fixed bases of their subsets, under the distribution of some rows."""

    def __init__(self, rows: Rows, features: Sequence[Feature]) -> None:
        self._rows = rows
        self._gridder = Gridder(rows.X, features)

    def transfers(self, term: Term, values: Array) -> list[Transfer]:
        """What centred `values` (rows, outputs) of `term` share with its subsets."""
        if len(term) == 1:
            return []
        # Past three features, the subsets are many and share the cells of a triple's six.
        share = min(1, 6 / len(subsets(term)))
        grids = [self._grid(subset, share) for subset in subsets(term)]
        designs = [grid.design(self._rows.X) for grid in grids]
        solution = _least_squares(sparse.hstack(designs, format="csr"), values, self._rows.weight)
        parts = np.split(solution, np.cumsum([design.shape[1] for design in designs])[:-1])
        return [Transfer(term, grid, part) for grid, part in zip(grids, parts, strict=True)]

    def _grid(self, subset: Term, share: float) -> Grid:
        cells = len(self._rows) / (ROWS_A_KNOT if len(subset) == 1 else ROWS_A_CELL)
        return self._gridder.grid(subset, max(FEWEST_CELLS, share * min(cells, MOST_CELLS)))


def _least_squares(design: sparse.csr_array, values: Array, weight: Array) -> Array:
    """Weighted least squares by iterated ridge regression.

    The passes take the ridge's bias off all that the rows determine well. It stays on the rest,
    where two near-duplicate features would otherwise get huge effects that cancel.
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


def moved(transfers: Iterable[Transfer], X: Array) -> Iterable[tuple[Transfer, Array]]:
    """Each transfer with its values (rows, outputs) at `X`."""
    for transfer in transfers:
        yield transfer, transfer.grid.design(X) @ transfer.coefficients


@dataclass(frozen=True)
class Purification:
    """The corrections that turn a backend's terms into pure components."""

    terms: list[Term]  # the backend's terms, then the implied ones
    transfers: list[Transfer]
    means: Array  # (terms, outputs), given to the intercept

    def apply(self, raw: Array, X: Array) -> Array:
        """The components (rows, terms, outputs), from the backend's contributions at `X`."""
        parts = _padded(raw, len(self.terms)) - self.means
        _move(self.transfers, X, parts, self.terms)
        return parts

    def correction(self, term: Term, X: Array) -> Array:
        """What `apply` adds to one term. It reads that term's features only."""
        total = np.zeros((len(X), 1)) - self.means[self.terms.index(term)]
        involved = (each for each in self.transfers if term in (each.source, each.grid.term))
        for transfer, values in moved(involved, X):
            total += -values if transfer.source == term else values
        return np.asarray(total)


def purify(
    raw: Array, terms: Sequence[Term], rows: Rows, features: Sequence[Feature]
) -> Purification:
    """Purify contributions `raw` (rows, terms, outputs) under the distribution of `rows`."""
    closed = closure(terms)
    parts = _padded(raw, len(closed))
    projector = Projector(rows, features)
    transfers: list[Transfer] = []
    means = np.zeros(parts.shape[1:])
    # Largest first: a pair passes on what it got from a triple.
    for index, term in sorted(enumerate(closed), key=lambda item: -len(item[1])):
        found = projector.transfers(term, parts[:, index] - rows.mean(parts[:, index]))
        _move(found, rows.X, parts, closed)
        transfers += found
        means[index] = rows.mean(parts[:, index])
    return Purification(closed, transfers, means)


def _padded(raw: Array, terms: int) -> Array:
    return np.pad(raw.astype(float), [(0, 0), (0, terms - raw.shape[1]), (0, 0)])


def _move(transfers: Iterable[Transfer], X: Array, parts: Array, terms: list[Term]) -> None:
    for transfer, values in moved(transfers, X):
        parts[:, terms.index(transfer.source)] -= values
        parts[:, terms.index(transfer.grid.term)] += values
