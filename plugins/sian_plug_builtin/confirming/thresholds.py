"""What an interaction must reach, given all the terms that could have been chosen."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import stats

from sian_plug import Array, Term

OVERWHELMING = 1e-6  # a corrected p-value
HEREDITY = 0.5  # the share of the error rate that follows the main effects; the rest is even


@dataclass(frozen=True)
class Thresholds:
    fdr: float
    least_gain: float  # in units of the mean loss
    features: int
    K: int
    # The size of each feature's main effect. They are all but independent of an interaction's
    # test, so they may weigh it (Dai, Kooperberg, LeBlanc and Prentice, 2012).
    mains: Mapping[int, float] = field(default_factory=dict)

    def log_tests(self, term: Term) -> float:
        """The log of the factor that corrects a term's p-value for the others of its order.

        The orders share the error rate equally. A false term brings its subsets with it, so it
        counts as that many.
        """
        order, orders = len(term), max(min(self.K, self.features) - 1, 1)
        share = 1 / math.comb(self.features, order)
        if self.mains:
            own = math.prod(self.mains.get(j, 0) for j in term) / self._products[order]
            share += HEREDITY * (own - share)
        return math.log(orders * (2**order - order - 1) / share)

    def log_threshold(self, term: Term, count: int) -> float:
        """The log p-value that a term must reach, if `count` others pass."""
        return math.log(self.fdr * (count + 1)) - self.log_tests(term)

    def is_overwhelming(self, term: Term, log_p: float) -> bool:
        return log_p + self.log_tests(term) < math.log(OVERWHELMING)

    def adjusted(self, log_ps: Mapping[Term, float]) -> dict[Term, float]:
        """Benjamini and Hochberg's p-values. Every term that is not given counts as having 1."""
        logs = np.array([log_p + self.log_tests(term) for term, log_p in log_ps.items()])
        # SciPy multiplies by the number of values that it is given, and `log_tests` replaces that.
        shares = np.exp(np.minimum(logs - math.log(max(len(logs), 1)), 0))
        adjusted = np.ravel(stats.false_discovery_control(shares))
        return dict(zip(log_ps, adjusted.tolist(), strict=True))

    def passed(self, log_ps: Mapping[Term, float]) -> dict[Term, float]:
        return {term: p for term, p in self.adjusted(log_ps).items() if p <= self.fdr}

    @cached_property
    def _products(self) -> Array:
        """For each order, the sum over all its terms of their main effects' product."""
        sums = np.eye(1, self.features + 1)[0, : self.K + 1]
        for size in self.mains.values():
            sums[1:] += size * sums[:-1]
        return sums
