"""What an interaction must reach, given all the terms that could have been chosen."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import stats

from sian_plug import Term

OVERWHELMING = 1e-6  # a corrected p-value


@dataclass(frozen=True)
class Standard:
    fdr: float
    least_gain: float  # in units of the mean loss
    features: int
    K: int

    def log_tests(self, term: Term) -> float:
        """The log of the factor that corrects a term's p-value for the others of its order.

        The orders share the error rate equally. A false term brings its subsets with it, so it
        counts as that many.
        """
        order, orders = len(term), max(min(self.K, self.features) - 1, 1)
        return math.log(math.comb(self.features, order) * orders * (2**order - order - 1))

    def log_bar(self, term: Term, count: int) -> float:
        """The log p-value that a term must reach, if `count` others pass."""
        return math.log(self.fdr * (count + 1)) - self.log_tests(term)

    def is_overwhelming(self, term: Term, log_p: float) -> bool:
        return log_p + self.log_tests(term) < math.log(OVERWHELMING)

    def passed(self, log_ps: Mapping[Term, float]) -> dict[Term, float]:
        """The terms that pass, with Benjamini and Hochberg's adjusted p-values.

        Every term that is not in `log_ps` counts as having a p-value of 1.
        """
        logs = np.array([log_p + self.log_tests(term) for term, log_p in log_ps.items()])
        # SciPy multiplies by the number of values that it is given, and `log_tests` replaces that.
        shares = np.exp(np.minimum(logs - math.log(max(len(logs), 1)), 0))
        adjusted = zip(log_ps, stats.false_discovery_control(shares).tolist(), strict=True)
        return {term: p for term, p in adjusted if p <= self.fdr}
