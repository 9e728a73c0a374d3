"""What the detectors that probe share: calls of the reference, mixed differences, and budgets.

A corner of a term is one of its subsets: the features that a row takes from its donor row.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from sian_plug import Array, Evidence, Strengths, Term, predict_each

VARIANCE_SHARE = 0.02  # of a budget; Var f only scales the strengths, so it needs little
MOST_REUSE = 10  # reused predictions may pay for up to this many times the usual samples


def corners(term: Term) -> list[Term]:
    """Every subset of a term, the empty one and the whole included."""
    return [subset for size in range(len(term) + 1) for subset in combinations(term, size)]


def corner_count(terms: Sequence[Term]) -> int:
    """The most predictions that `Differences` needs for each of its rows."""
    return len({corner for term in terms for corner in corners(term)})


def within_budget(
    evidence: Evidence,
    sampled: Callable[[int], Strengths],
    usual: int,
    points: int = 1,
    cost: Callable[[Sequence[Term]], int] = corner_count,
) -> Strengths:
    """Strengths that are means over samples, from as many samples as the budget pays for.

    `sampled(count)` draws `count` samples. Each needs at most `cost(terms)` predictions at each of
    its `points`. Without a budget, all orders share one draw of `usual` samples.
    """
    budget = evidence.budget
    if budget.limit is None:
        return sampled(usual)

    def strengths(terms: Sequence[Term]) -> Array:
        # Rounds of at most `usual` samples bound the memory. They also spend what was saved where a
        # row shares values with its donor, up to a limit, as very sparse columns save nearly all.
        each = points * cost(terms)
        most = MOST_REUSE * budget.samples(usual, each)
        total, taken = np.zeros(len(terms)), 0
        while taken < most and (budget.allowance or 0) >= each:
            count = min(usual, budget.samples(usual, each))
            total += count * np.fromiter(sampled(count)(terms), float)
            taken += count
        return total / taken

    return strengths


def differ(a: Array, b: Array) -> Array:
    """Where two arrays hold different values. Two missing values are the same."""
    return (a != b) & ~(np.isnan(a) & np.isnan(b))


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
        self._is_same: Array = ~differ(rows, donors)

    def of(self, terms: Sequence[Term]) -> Iterator[Array]:
        """Each term's difference, as (rows, outputs)."""
        new = {corner for term in terms for corner in corners(term)} - self._links.keys()
        self._probe(sorted(new, key=lambda corner: (len(corner), corner)))
        for term in terms:
            yield mixed_difference(term, (self._links[corner] for corner in corners(term)))

    def squares(self, terms: Sequence[Term]) -> Iterator[Array]:
        """Each term's squared difference, summed over the outputs."""
        return ((difference**2).sum(axis=1) for difference in self.of(terms))

    def scaled(self, terms: Sequence[Term], factors: Array) -> Iterator[Array]:
        """Each term's difference, times the `factors` (rows, features) of its features."""
        for term, difference in zip(terms, self.of(terms), strict=True):
            yield difference * factors[:, term].prod(axis=1)[:, None]

    def _probe(self, new: Sequence[Term]) -> None:
        """Predict and cache the link at new corners, which must come smallest first.

        Where the donor has the row's own value of a feature, the corner equals a smaller one, whose
        link is reused. With categories and sparse columns, that leaves few rows to predict.
        """
        moves: dict[Term, Any] = {each: ~self._is_same[:, each].any(axis=1) for each in new}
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


def link_variance(evidence: Evidence) -> float:
    """Var f, summed over the outputs; 1 for a constant f, whose strengths are zero anyway."""
    X, weight = evidence.X, evidence.weight
    if evidence.budget.limit is not None:
        # A variance needs two rows.
        count = max(2, int(VARIANCE_SHARE * 2 * evidence.budget.samples(len(X), cost=2)))
        if count < len(X):
            X, weight = evidence.sample(count), np.ones(count)
    link = link_at(evidence, X)
    centred = link - np.average(link, axis=0, weights=weight)
    variance = float(np.average((centred**2).sum(axis=1), weights=weight))
    return variance if np.ptp(link, axis=0).any() else 1.0
