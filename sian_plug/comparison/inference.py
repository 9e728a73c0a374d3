"""Tests on paired scores: those of one table's folds or repeats, or those of several tables."""

import math
from collections.abc import Callable, Sequence, Set
from functools import partial
from itertools import combinations

import numpy as np
from scipy import stats

from sian_plug.contract.rows import Array

LEVEL = 0.05
ROUNDING = 1e-12  # the relative error of floats that should be equal


def standard_error(scores: Array) -> float | None:
    return _deviation(scores) / math.sqrt(len(scores)) if len(scores) > 1 else None


def p_value(excess: Array, test_to_train: float, step: float = 0) -> float:
    """The one-sided p-value of the corrected paired t-test of Nadeau and Bengio (2003).

    Folds share training rows, so the mean's variance is s² (1/n + test rows / training rows).
    Fresh draws of a table share none, and their `test_to_train` is 0. Scores that move in a `step`
    may differ by the same in every fold by chance. s is then that of rounding both to the step.
    """
    count, mean = len(excess), excess.mean()
    deviation = _deviation(excess) if np.ptp(excess) > ROUNDING * abs(mean) else step / math.sqrt(6)
    error = deviation * math.sqrt(1 / count + test_to_train)
    return float(stats.t.sf(mean / error, count - 1)) if error else float(mean <= 0)


def holm(raw: Array) -> Array:
    order, corrected = np.argsort(raw), np.empty(len(raw))
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return corrected.clip(max=1)


def against_best(losses: Array, best: int, test: Callable[[Array], float]) -> Array:
    """For each row of `losses` (methods, units), the p-value of its being worse than `best`.

    The best was picked by these very scores, so any two methods might have been compared. Holm's
    correction therefore covers all pairs. `test` is one-sided, against a positive difference.
    """
    first, second = np.triu_indices(len(losses), 1)
    sides = np.array([[test(each), test(-each)] for each in losses[first] - losses[second]])
    corrected, worse = holm(2 * sides.min(axis=1)), np.ones((len(losses), len(losses)))
    is_first = sides[:, 0] < sides[:, 1]
    worse[np.where(is_first, first, second), np.where(is_first, second, first)] = corrected
    return worse[:, best]


def marks(
    losses: Sequence[Array], test_to_train: float, margin: float, coarsest: float = 0
) -> list[str | None]:
    """Mark the lowest mean loss as "best", and say what the tests can tell of each other one.

    A loss that is significantly higher has no mark, however close it is: on a noisy target, a small
    share of the loss can be most of what a model explains. Any other is "tied" only if it is
    significantly less than `margin` above the best, and is else "undecided". `coarsest` is the
    largest step in which the scores may move.
    """
    # Methods with the same scores, such as one search under two backends, are one contender.
    distinct, own = np.unique(losses, axis=0, return_inverse=True)
    means = distinct.mean(axis=1)
    is_best, best = np.isclose(means, means.min(), rtol=ROUNDING, atol=0), int(means.argmin())
    found: dict[int, str | None] = dict.fromkeys(np.flatnonzero(is_best), "best")
    if distinct.shape[1] > 1 and len(others := np.flatnonzero(~is_best)):
        test = partial(p_value, test_to_train=test_to_train, step=min(_step(distinct), coarsest))
        worse = against_best(distinct, best, test)
        close = holm(np.array([test(margin + distinct[best] - distinct[j]) for j in others]))
        for j, p_close in zip(others, close, strict=True):
            found[j] = None if worse[j] < LEVEL else "tied" if p_close < LEVEL else "undecided"
    return [found.get(j) for j in own.ravel()]


def _step(scores: Array) -> float:
    """The least by which two of the scores differ, apart from the rounding of floats."""
    steps = np.diff(np.unique(scores))
    return float(min(steps[steps > ROUNDING * np.abs(scores).max()], default=0))


def stability(selections: Sequence[Set[object]]) -> float | None:
    """The mean Jaccard index over pairs of folds' selections; None if one fold or all are empty."""
    if len(selections) < 2 or not any(selections):
        return None
    pairs = combinations(selections, 2)
    return float(np.mean([len(a & b) / len(a | b) if a | b else 1 for a, b in pairs]))


def _deviation(scores: Array) -> float:
    # hypot doesn't overflow on the squares of a huge MSE.
    return math.hypot(*(scores - scores.mean())) / math.sqrt(len(scores) - 1)
