"""Statistics for a few paired scores of one table, from its folds or its repeats."""

import math
from collections.abc import Sequence, Set
from itertools import combinations

import numpy as np
from scipy import stats

from sian_plug.contract.rows import Array

LEVEL = 0.05


def standard_error(scores: Array) -> float | None:
    return _deviation(scores) / math.sqrt(len(scores)) if len(scores) > 1 else None


def p_value(differences: Array, test_to_train: float) -> float:
    """The two-sided p-value of the corrected paired t-test of Nadeau and Bengio (2003).

    Folds share training rows, so the mean's variance is s² (1/n + test rows / training rows).
    Fresh draws of a table share none, and their `test_to_train` is 0.
    """
    count, mean = len(differences), abs(differences.mean())
    error = _deviation(differences) * math.sqrt(1 / count + test_to_train)
    return float(2 * stats.t.sf(mean / error, count - 1)) if error else float(mean == 0)


def marks(losses: Sequence[Array], test_to_train: float, margin: float) -> list[str | None]:
    """Mark the lowest mean loss as "best", and say what the test can tell of each other one.

    A loss that is significantly higher has no mark, however close it is: on a noisy target, a small
    share of the loss can be most of what a model explains. Any other is "tied" only if it is
    significantly less than `margin` above the best, and is else "undecided".
    """
    best = min(losses, key=lambda each: each.mean())

    def mark(each: Array) -> str | None:
        if math.isclose(each.mean(), best.mean(), rel_tol=1e-12):
            return "best"
        if len(excess := each - best) < 2 or p_value(excess, test_to_train) < LEVEL:
            return None
        is_close = excess.mean() < margin and p_value(excess - margin, test_to_train) / 2 < LEVEL
        return "tied" if is_close else "undecided"

    return [mark(each) for each in losses]


def stability(selections: Sequence[Set[object]]) -> float | None:
    """The mean Jaccard index over pairs of folds' selections; None if one fold or all are empty."""
    if len(selections) < 2 or not any(selections):
        return None
    pairs = combinations(selections, 2)
    return float(np.mean([len(a & b) / len(a | b) if a | b else 1 for a, b in pairs]))


def _deviation(scores: Array) -> float:
    # hypot doesn't overflow on the squares of a huge MSE.
    return math.hypot(*(scores - scores.mean())) / math.sqrt(len(scores) - 1)
