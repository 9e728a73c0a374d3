"""What the detectors share: batched calls of the reference, and mixed differences."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from sian_plug import Array, Evidence, Term, predict_each


def corners(term: Term) -> list[Term]:
    """Every subset of a term, the empty one and the whole included."""
    return [subset for size in range(len(term) + 1) for subset in combinations(term, size)]


def link_at(evidence: Evidence, X: Array) -> Array:
    return evidence.objective.identified(np.asarray(evidence.reference.predict(X), dtype=float))


def links_at(evidence: Evidence, tables: Iterable[Array]) -> Iterator[Array]:
    """The link at each of many tables, from a few large calls of the reference."""
    return predict_each(partial(link_at, evidence), tables)


def mixed_difference(term: Term, links: Iterator[Array]) -> Array:
    """Σ (−1)^|U| f(U) over the corners U of a term, taking one link for each from `links`."""
    return np.asarray(sum((-1) ** len(corner) * next(links) for corner in corners(term)))


class Differences:
    """Mixed differences between rows and donor rows. Predictions at shared corners are cached."""

    def __init__(self, evidence: Evidence, rows: Array, donors: Array) -> None:
        self._evidence, self._rows, self._donors = evidence, rows, donors
        self._links: dict[Term, Array] = {(): link_at(evidence, rows.copy())}
        self._is_same = (rows == donors) | (np.isnan(rows) & np.isnan(donors))

    def of(self, terms: Sequence[Term]) -> Iterator[Array]:
        """Each term's difference, as (rows, outputs)."""
        new = {corner for term in terms for corner in corners(term)} - self._links.keys()
        self._probe(sorted(new, key=lambda corner: (len(corner), corner)))
        for term in terms:
            yield mixed_difference(term, (self._links[corner] for corner in corners(term)))

    def _probe(self, new: Sequence[Term]) -> None:
        """Predict and cache the link at new corners, which must come smallest first.

        Where the donor has the row's own value of a feature, the corner equals a smaller one, whose
        link is reused. With categories and sparse columns, that leaves few rows to predict.
        """
        moves = {corner: ~self._is_same[:, corner].any(axis=1) for corner in new}
        tables = (self._table(corner, rows) for corner, rows in moves.items() if rows.any())
        predicted = links_at(self._evidence, tables)
        for corner, rows in moves.items():
            link = self._links[corner] = np.empty_like(self._links[()])
            if rows.any():
                link[rows] = next(predicted)
            for feature in corner:
                same = self._is_same[:, feature]
                link[same] = self._links[tuple(j for j in corner if j != feature)][same]

    def _table(self, corner: Term, rows: Array) -> Array:
        table = self._rows[rows]
        table[:, corner] = self._donors[:, corner][rows]
        return table

    def squares(self, terms: Sequence[Term]) -> Iterator[Array]:
        """Each term's squared difference, summed over the outputs."""
        return ((difference**2).sum(axis=1) for difference in self.of(terms))


def link_variance(evidence: Evidence) -> float:
    """Var f, summed over the outputs; 1 for a constant f, whose strengths are zero anyway."""
    link = link_at(evidence, evidence.X)
    centred = link - np.average(link, axis=0, weights=evidence.weight)
    variance = float(np.average((centred**2).sum(axis=1), weights=evidence.weight))
    return variance if np.ptp(link, axis=0).any() else 1.0
