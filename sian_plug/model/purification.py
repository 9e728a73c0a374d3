"""Purification: move mass down until each component is orthogonal to its subsets.

Whatever a term shares with a function of fewer features is taken from it and given to that
subset. The sum stays as it was, and the split no longer depends on how the backend made it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term, closure
from sian_plug.grids.functions import GridFunction

# SciPy is slow to load and predicting needs none, so what uses it is imported where it is needed.
if TYPE_CHECKING:
    from sian_plug.model.projection import Projection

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
    raw: Array,
    terms: Sequence[Term],
    rows: Rows,
    features: Sequence[Feature],
    follow: Callable[[Term, Projection], None] | None = None,
) -> Purification:
    """Purify contributions `raw` (rows, terms, outputs) under the distribution of `rows`.

    `follow` is shown each interaction's projection.
    """
    from sian_plug.model.projection import Projection
    from sian_plug.smoothing.modes import ModeMaker

    # What a smooth term gives to a subset is smooth in the features' own units.
    closed, modes = closure(terms), ModeMaker(rows, features, is_stiff=True)
    transfers: dict[Term, list[GridFunction]] = {}
    means = np.pad(rows.mean(raw), ((0, len(closed) - len(terms)), (0, 0)))
    # The largest terms go first, so that a pair can pass on what it got from a triple.
    for term in sorted((term for term in closed if len(term) > 1), key=len, reverse=True):
        own = raw[:, terms.index(term)] if term in terms else np.zeros_like(raw[:, 0])
        given = (each for moved in transfers.values() for each in moved if each.grid.term == term)
        values = sum(GridFunction.evaluate(given, rows.X), own)
        projection = Projection(term, values, rows, modes)
        transfers[term] = projection.transfers()
        if follow:
            follow(term, projection)
    return Purification(closed, transfers, means)
