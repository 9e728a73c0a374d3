"""Screens very many features or pairs by their smoothest basis functions, without fitting them."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term
from sian_plug.smoothing.modes import FeatureBasis
from sian_plug.smoothing.smoother import Smoother
from sian_plug.smoothing.threads import in_threads, own_threads

RANK = 3  # basis functions of each feature: enough for a step, a kink, or one period of a wave
BLOCK = 400  # features, whose pairs with as many others are scanned at once
WIDE = 200  # among more features than this, only those that show an effect are fitted
FDR, ROUNDS, MOST_RELEVANT = 0.05, 4, 400


@own_threads()
def relevant(smoother: Smoother, features: Sequence[int]) -> list[int]:
    """Return the features whose main effects are worth fitting.

    Of up to 200 features, that is all. Of more, it is those that pass an iterated screen at a false
    discovery rate of 5% (Fan and Lv, 2008). The smoother is then left with a rough fit of them.

    Parameters
    ----------
    smoother : Smoother
        It has the rows, and has fitted nothing yet.
    features : sequence of int
        The positions of the features to choose from.

    Examples
    --------
    >>> from sian_plug import Smoother, relevant
    >>> def main_effects(problem):
    ...     smoother = Smoother(problem.train, problem.features, problem.objective)
    ...     smoother.fit([(j,) for j in relevant(smoother, range(len(problem.features)))])
    """
    if len(features) <= WIDE:
        return list(features)
    chosen: list[int] = []
    score = smoother.quadratic_at(smoother.constant).score
    most = min(MOST_RELEVANT, smoother.rows.total // 4)
    for _ in range(ROUNDS):
        rest = sorted({*features}.difference(chosen))
        p_values = _p_values(smoother, rest, score)
        # Benjamini and Hochberg's rule, in which the features chosen before count as discoveries.
        order = np.argsort(p_values, kind="stable")
        levels = FDR * (len(chosen) + np.arange(1, len(rest) + 1)) / len(features)
        count = np.flatnonzero(p_values[order] <= levels).max(initial=-1) + 1
        # Correlated features pass together, so room is left for the effects that they hide.
        if not (count := min(count, (most - len(chosen) + 1) // 2)):
            break
        chosen = sorted([*chosen, *(rest[rank] for rank in order[:count])])
        smoother.fit([(j,) for j in chosen], rounds=1, tolerance=1, finest=0)
        score = smoother.quadratic.score
    return chosen


def _p_values(smoother: Smoother, features: Sequence[int], score: Array) -> Array:
    """Score tests of each feature's first few basis functions, with Bonferroni's correction."""
    outputs = max(score.shape[1] - 1, 1)  # the scores of several classes sum to zero
    errors = np.sqrt(np.sum(score.T**2 / smoother.rows.counts, axis=1) + 1e-300)
    score = score / errors * np.sqrt(outputs / score.shape[1])
    tests = [_chi_squares(smoother.modes.of_main(j), score) for j in features]
    # As in genomic control: where many features have small effects, one must stand out from those.
    inflation = max(np.median([each[0] for each, _ in tests]) / special.chdtri(outputs, 0.5), 1)
    tails = (special.chdtrc(ranks * outputs, each / inflation) for each, ranks in tests)
    return np.array([len(each) * each.min() for each in tails])


def _chi_squares(basis: FeatureBasis, score: Array) -> tuple[Array, Array]:
    """Those of the first function, the parametric ones and the smoothest, with their ranks."""
    squares = np.cumsum(np.append(np.sum(basis.transposed_times(score) ** 2, axis=1), 0))
    ranks = np.unique(np.clip([1, basis.plain, RANK], 1, max(len(squares) - 1, 1)))
    return squares[ranks - 1], ranks


def leading_modes(smoother: Smoother, features: Sequence[int]) -> Array:
    """Return each feature's three smoothest basis functions, as (features, functions, rows).

    Function k is divided by √k, since a smooth effect lies mostly in the first. Any that a feature
    lacks are zero.

    Parameters
    ----------
    smoother : Smoother
        It has the rows.
    features : sequence of int
        The features' positions.

    Examples
    --------
    >>> from sian_plug import leading_modes, strongest_pairs
    >>> def ten_pairs(smoother, features):
    ...     basis = leading_modes(smoother, features)
    ...     return strongest_pairs(basis, smoother.quadratic.score.T, most=10)
    """
    own = [smoother.modes.of_interactions(j) for j in features]
    count = min(RANK, max([1, *(len(each.variances) for each in own)]))
    values = np.zeros((len(own), count, len(smoother.rows)), np.float32)
    for into, each in zip(values, own, strict=True):
        into[: len(each.variances)] = each.first(count)
    values /= np.sqrt(np.arange(1, count + 1, dtype=np.float32))[:, None]
    return values


@own_threads()
def strongest_pairs(basis: Array, scores: Array, most: int) -> dict[Term, float]:
    """Scan every pair of features by matrix products, and return the strongest.

    A pair's strength is Σ (Σ_rows u v s)², over its features' functions u and v, and scores s.

    Parameters
    ----------
    basis : ndarray of shape (features, functions, rows)
        From `leading_modes`. The pairs hold positions along its first axis.
    scores : ndarray of shape (columns, rows)
        Such as a fit's residuals.
    most : int
        How many pairs to return, the strongest first. None has a strength of zero.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import strongest_pairs
    >>> x = np.random.default_rng(0).normal(size=(5, 1, 200))
    >>> list(strongest_pairs(x, x[1] * x[3], most=1))
    [(1, 3)]
    """
    count, size, rows = basis.shape
    scores = scores.astype(np.float32, copy=False)

    def best(codes: Array, squares: Array) -> tuple[Array, Array]:
        top = np.flatnonzero(squares)
        if len(top) > most:
            top = top[np.argpartition(-squares[top], most)[:most]]
        return codes[top], squares[top]

    def of_block(starts: tuple[int, int]) -> tuple[Array, Array]:
        first, second = (np.arange(count)[start : start + BLOCK] for start in starts)
        left, right = (basis[start : start + BLOCK].reshape(-1, rows) for start in starts)
        squares = np.asarray(sum(((left * score) @ right.T) ** 2 for score in scores))
        squares = squares.reshape(len(first), size, -1).sum(axis=1).reshape(len(first), -1, size)
        squares = squares.sum(axis=2) * (first[:, None] < second)
        return best(np.add.outer(first * count, second).ravel(), squares.ravel())

    starts = range(0, count, BLOCK)
    codes, squares = np.zeros(0, int), np.zeros(0)
    for more in in_threads(of_block, [(a, b) for a in starts for b in starts if a <= b]):
        codes, squares = best(np.append(codes, more[0]), np.append(squares, more[1]))
    order = np.lexsort((codes, -squares))
    return {divmod(int(codes[i]), count): float(squares[i]) for i in order}
