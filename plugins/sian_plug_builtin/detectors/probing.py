"""What the detectors share: batched calls of the reference, and mixed differences."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from sian_plug import Array, Evidence, Term, predict_each


def corners(term: Term) -> list[Term]:
    """Every subset of a term, the empty one and the whole included."""
    return [subset for size in range(len(term) + 1) for subset in combinations(term, size)]


def swapped(rows: Array, donors: Array, features: Term) -> Array:
    """`rows` with the given features taken from `donors`."""
    mixed = rows.copy()
    mixed[:, features] = donors[:, features]
    return mixed


def link_at(evidence: Evidence, X: Array) -> Array:
    return evidence.objective.identified(np.asarray(evidence.reference.predict(X), dtype=float))


def links_at(evidence: Evidence, tables: Iterable[Array]) -> Iterator[Array]:
    """The link at each of many tables, from a few large calls of the reference."""
    return predict_each(partial(link_at, evidence), tables)


def mixed_difference(term: Term, links: Iterator[Array]) -> Array:
    """Σ (−1)^|U| f(U) over the corners U of a term, taking one link for each from `links`."""
    return np.asarray(sum((-1) ** len(corner) * next(links) for corner in corners(term)))


class Differences:
    """Mixed differences from rows towards donors. Terms share corners, so their links are kept."""

    def __init__(self, evidence: Evidence, rows: Array, donors: Array) -> None:
        self._evidence, self._rows, self._donors = evidence, rows, donors
        self._links: dict[Term, Array] = {}

    def of(self, terms: Sequence[Term]) -> Iterator[Array]:
        """Each term's difference, as (rows, outputs)."""
        new = sorted({corner for term in terms for corner in corners(term)} - self._links.keys())
        tables = (swapped(self._rows, self._donors, corner) for corner in new)
        self._links.update(zip(new, links_at(self._evidence, tables), strict=True))
        for term in terms:
            yield mixed_difference(term, (self._links[corner] for corner in corners(term)))

    def squares(self, terms: Sequence[Term]) -> Iterator[Array]:
        """Each term's squared difference, summed over the outputs."""
        return ((difference**2).sum(axis=1) for difference in self.of(terms))


def link_variance(evidence: Evidence) -> float:
    """Var f, summed over the outputs; 1 for a constant f, whose strengths are zero anyway."""
    link = link_at(evidence, evidence.X)
    centred = link - np.average(link, axis=0, weights=evidence.weight)
    variance = float(np.average((centred**2).sum(axis=1), weights=evidence.weight))
    return variance if np.ptp(link, axis=0).any() else 1.0
