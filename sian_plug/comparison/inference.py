"""Tests on paired scores: those of one table's folds or repeats, or those of several tables."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy import stats

from sian_plug.comparison.records import Mark
from sian_plug.contract.rows import Array

LEVEL = 0.05
ROUNDING = 1e-12  # the relative error of floats that should be equal


def standard_error(scores: Array) -> float | None:
    return float(_deviation(scores)) / math.sqrt(len(scores)) if len(scores) > 1 else None


def p_value(excess: Array, test_to_train: float, step: float = 0) -> Array:
    """The one-sided p-value of the corrected paired t-test of Nadeau and Bengio (2003).

    `excess` holds differences along its last axis.

    Folds share training rows, so the mean's variance is s² (1/n + test rows / training rows).
    Fresh draws of a table share none, and their `test_to_train` is 0. Scores that move in a `step`
    may differ by the same in every fold by chance. s is then that of rounding both to the step.
    """
    count, mean = excess.shape[-1], excess.mean(axis=-1)
    varies = np.ptp(excess, axis=-1) > ROUNDING * abs(mean)
    deviation = np.where(varies, _deviation(excess), step / math.sqrt(6))
    with np.errstate(divide="ignore", invalid="ignore"):
        t = mean / deviation / math.sqrt(1 / count + test_to_train)
    return np.nan_to_num(stats.t.sf(t, count - 1), nan=1)


def signed_rank_p_value(excess: Array) -> float:
    """The exact one-sided p-value of Wilcoxon's signed-rank test. Differences of zero are dropped.

    Where there are ties, SciPy's takes a second for a dozen differences, and approximates for more.
    """
    excess = excess[excess != 0]
    sizes = np.sort(abs(excess))
    # Twice the midranks, which makes them whole numbers.
    ranks = sizes.searchsorted(abs(excess)) + sizes.searchsorted(abs(excess), "right") + 1
    chances = np.zeros(ranks.sum() + 1)  # of each sum of the positive ranks, under random signs
    chances[0] = 0.5 ** len(ranks)
    for rank in ranks:
        chances[rank:] += chances[:-rank]
    return float(chances[ranks[excess > 0].sum() :].sum())


def holm(raw: Array) -> Array:
    order, corrected = np.argsort(raw), np.empty(len(raw))
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return corrected.clip(max=1)


def against_best(losses: Array, best: int, test: Callable[[Array], Array]) -> Array:
    """For each row of `losses` (methods, units), the p-value of its being worse than `best`.

    The best was picked by these very scores, so any two methods might have been compared. Holm's
    correction therefore covers all pairs. `test` gives each row of differences a one-sided p-value.
    """
    first, second = np.triu_indices(len(losses), 1)
    excess = losses[first] - losses[second]
    sides = np.column_stack([test(excess), test(-excess)])
    corrected, worse = holm(2 * sides.min(axis=1)), np.ones((len(losses), len(losses)))
    is_first = sides[:, 0] < sides[:, 1]
    worse[np.where(is_first, first, second), np.where(is_first, second, first)] = corrected
    return worse[:, best]


def marks(
    losses: Array | Sequence[Array], test_to_train: float, margin: float, coarsest: float = 0
) -> list[Mark | None]:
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
    found: dict[int, Mark | None] = dict.fromkeys(np.flatnonzero(is_best), "best")
    if distinct.shape[1] > 1 and len(others := np.flatnonzero(~is_best)):
        test = partial(p_value, test_to_train=test_to_train, step=min(_step(distinct), coarsest))
        worse = against_best(distinct, best, test)
        close = holm(test(margin + distinct[best] - distinct[others]))
        for j, p_close in zip(others.tolist(), close, strict=True):
            found[j] = None if worse[j] < LEVEL else "tied" if p_close < LEVEL else "undecided"
    return [found.get(j) for j in own.ravel().tolist()]


def _step(scores: Array) -> float:
    """The least by which two of the scores differ, apart from the rounding of floats."""
    steps = np.diff(np.unique(scores))
    return float(min(steps[steps > ROUNDING * np.abs(scores).max()], default=0))


def _deviation(scores: Array) -> Array:
    # hypot doesn't overflow on the squares of a huge MSE.
    centred = scores - scores.mean(axis=-1, keepdims=True)
    return np.hypot.reduce(centred, axis=-1) / math.sqrt(scores.shape[-1] - 1)
