"""The functions with which a term is tested: its smoothest modes."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from sian_plug import Array, Feature, Smoother, Term

# A term is tested with its first so many modes, in turn. Few modes find a faint and simple effect,
# and many a local or wavy one. For three numbers, these are the modes whose frequencies multiply to
# at most 1, 2, 4 and 8.
SIZES = (1, 4, 13, 38)
# Labels have no order to be smooth in, so a pair gets up to this many, three for each label.
MOST_PROBES = 160
CUTS = 0.04, 0.08, 0.15, 0.3, 0.5, 0.7, 0.85, 0.92, 0.96  # of corners, as shares of the rows


class Probes:
    """Evaluates the smoothest modes of any term at the rows of a fit."""

    def __init__(self, smoother: Smoother, features: Sequence[Feature]) -> None:
        modes = smoother.modes

        @cache
        def of_feature(j: int) -> tuple[Array, Array]:
            own = modes.of_interactions(j)
            count = MOST_PROBES if features[j].is_category else SIZES[-2]
            return own.first(count), own.variances[:count]

        @cache
        def steps(j: int) -> Array:
            """The coefficients of a step at each of the `CUTS`, as (cuts, modes)."""
            own = modes.of_interactions(j)
            below = np.cumsum(own.mass[:, None] * own.vectors[:, : len(of_feature(j)[1])], axis=0)
            return np.asarray(below[np.unique(np.searchsorted(np.cumsum(own.mass), CUTS))])

        def labels(term: Term) -> int:
            return math.prod(len(of_feature(j)[1]) for j in term if features[j].is_category)

        @cache
        def indices(term: Term) -> Array:
            """Each feature's mode in each of the term's, as (features, modes)."""
            count = np.clip(3 * labels(term) * (len(term) < 3), SIZES[-1], MOST_PROBES)
            chosen, variances = np.zeros((0, 1), int), np.ones(1)
            for j in term:
                products = np.outer(variances, of_feature(j)[1])
                best = np.argsort(-products, axis=None, kind="stable")[:count]
                old, new = np.unravel_index(best, products.shape)
                chosen, variances = np.vstack([chosen[:, old], new]), products[old, new]
            return chosen

        self._of_feature, self._labels, self._indices = of_feature, labels, indices
        self._steps, self._features = steps, features

    def count(self, term: Term) -> int:
        return int(self._indices(term).shape[1])

    def sizes(self, term: Term) -> list[int]:
        """The numbers of probes to try. Each has every label, and over twice the one before."""
        sizes = [self.count(term)]
        for size in sorted({max(size, self._labels(term)) for size in SIZES}, reverse=True):
            sizes += [size] * (2 * size < sizes[-1])
        return sizes[::-1]

    def variances(self, term: Term) -> Array:
        """The modes' variances in a jagged function, falling from 1."""
        own = [
            self._of_feature(j)[1][index]
            for j, index in zip(term, self._indices(term), strict=True)
        ]
        return np.asarray(np.prod(own, axis=0))

    def corners(self, term: Term) -> Array | None:
        """For a pair of numbers, the modes' coefficients in products of steps: (corners, modes)."""
        if len(term) != 2 or any(self._features[j].is_category for j in term):
            return None
        a, b = (self._steps(j)[:, own] for j, own in zip(term, self._indices(term), strict=True))
        return np.asarray((a[:, None] * b).reshape(len(a) * len(b), -1))

    def columns(self, term: Term, count: int = MOST_PROBES) -> Array:
        """The values of the first `count` modes, as (modes, rows)."""
        return self._product(term, self._indices(term)[:, :count])

    def sums(self, term: Term, values: Array) -> Array:
        """`columns(term) @ values`, at a fraction of its cost."""
        *_, last = indices = self._indices(term)
        distinct = np.unique_all(MOST_PROBES ** np.arange(len(term) - 1) @ indices[:-1])
        rest = self._product(term[:-1], indices[:-1, distinct.indices])
        own = self._of_feature(term[-1])[0][: last.max() + 1]
        sums = [(rest @ (own * each).T)[distinct.inverse_indices, last] for each in values.T]
        return np.stack(sums, axis=1)

    def mean_square(self, term: Term, values: Array) -> float:
        """The mean square of `sums`, in which each mode counts by its variance."""
        if not self.count(term):
            return 0.0
        squares = np.mean(self.sums(term, values) ** 2, axis=1)
        return float(np.average(squares, weights=self.variances(term)))

    def _product(self, term: Term, indices: Array) -> Array:
        values = self._of_feature(term[0])[0][indices[0]]
        for j, index in zip(term[1:], indices[1:], strict=True):
            values *= self._of_feature(j)[0][index]
        return np.asarray(values)
