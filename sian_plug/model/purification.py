"""Purification: move mass down until each component is orthogonal to its subsets.

Whatever a term shares with a function of fewer features is taken from it and given to that
subset. The sum stays as it was, and the split no longer depends on how the backend made it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term, closure, subsets
from sian_plug.grids.bases import Axis, Gridder, KnotGrid
from sian_plug.grids.functions import GridFunction

# SciPy is slow to load and predicting needs none, so what uses it is imported where it is needed.
if TYPE_CHECKING:
    from sian_plug.model.modes import Modes

# A grid has far fewer cells than there are rows, so that a fit on it leaves the pure part behind.
ROWS_A_KNOT = 15  # for one feature
CELLS_A_ROOT = 1.25  # for several, times the square root of the number of rows
FEWEST_CELLS, MOST_CELLS = 9, 256
EVEN_KNOTS = 16  # a numeric feature alone gets these as well, since quantiles skip its tails
KEPT_BASES = 48  # how many are cached: terms share subsets, but a basis takes up to 10 MB
MOST_PURIFIED_ROWS = 100_000  # divided by the number of outputs, which bounds the memory

Move = tuple[Term, Term, Array]  # from a term to a subset, with its values (rows, outputs)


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
        moves = [
            (source, transfer)
            for source, transfers in self.transfers.items()
            for transfer in transfers
            if only in (None, source, transfer.grid.term)
        ]
        values = GridFunction.evaluate((transfer for _, transfer in moves), X)
        for (source, transfer), own in zip(moves, values, strict=True):
            yield source, transfer.grid.term, own


def purify(
    raw: Array, terms: Sequence[Term], rows: Rows, features: Sequence[Feature]
) -> Purification:
    """Purify contributions `raw` (rows, terms, outputs) under the distribution of `rows`."""
    from sian_plug.model.projection import Projection

    def project(subsets: list[Modes], values: Array) -> list[Array]:
        return Projection(subsets, values, rows)(values)

    return purify_by_term(lambda index: raw[:, index], raw.shape[2], project, terms, rows, features)


def purify_by_term(
    raw: Callable[[int], Array],
    columns: int,
    project: Callable[[list[Modes], Array], list[Array]],
    terms: Sequence[Term],
    rows: Rows,
    features: Sequence[Feature],
) -> Purification:
    """`purify`, holding the contributions (rows, columns) of only one term at a time.

    From a term's centred values, `project` gives the cells of a centred function for each subset.
    """
    from threadpoolctl import threadpool_limits

    closed, shares = closure(terms), rows.weight / rows.weight.sum()
    modes_of = _mode_maker(rows.X, shares, features)
    transfers: dict[Term, list[GridFunction]] = {}
    means = np.zeros((len(closed), columns))
    # NumPy and SciPy each bring a BLAS, whose idle threads take the cores from the other's.
    with threadpool_limits(1, "blas"):
        # The largest terms go first, so that a pair can pass on what it got from a triple.
        for index, term in sorted(enumerate(closed), key=lambda item: -len(item[1])):
            own = raw(index) if index < len(terms) else np.zeros((len(rows), columns))
            means[index] = shares @ own
            if len(term) == 1:
                continue
            centred = own - means[index]
            for source, given in transfers.items():
                for transfer in (each for each in given if each.grid.term == term):
                    centred += modes_of(term, source).design @ transfer.cells
            modes = [modes_of(subset, term) for subset in subsets(term)]
            grids = (each.grid for each in modes)
            transfers[term] = list(map(GridFunction.of_cells, grids, project(modes, centred)))
    return Purification(closed, transfers, means)


def _mode_maker(
    X: Array, shares: Array, features: Sequence[Feature]
) -> Callable[[Term, Term], Modes]:
    """A function from a subset and its term to the modes on which the term is projected."""
    from sian_plug.model.modes import Modes

    gridder = Gridder(X, features)

    @lru_cache(KEPT_BASES)
    def modes(subset: Term, subset_count: int) -> Modes:
        # A triple has six subsets. Those of a larger term share as many cells in all.
        cells = len(X) / ROWS_A_KNOT if len(subset) == 1 else CELLS_A_ROOT * len(X) ** 0.5
        cells = 6 / subset_count * min(cells, MOST_CELLS)
        grid = gridder.grid(subset, max(FEWEST_CELLS, cells))
        if len(subset) == 1 and not features[subset[0]].is_category:
            grid = KnotGrid(subset, (_with_even_knots(grid.axes[0], X[:, subset[0]]),))
        return Modes.over(grid, X, shares)

    return lambda subset, term: modes(subset, max(6, len(subsets(term))))


def _with_even_knots(axis: Axis, x: Array) -> Axis:
    values = np.union1d(axis.knots, x[~np.isnan(x)])
    even = values[np.searchsorted(values, np.linspace(values[0], values[-1], EVEN_KNOTS))]
    return Axis(np.union1d(axis.knots, even), is_category=False)
