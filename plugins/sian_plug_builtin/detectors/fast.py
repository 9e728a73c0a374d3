"""The detector `fast`."""

from dataclasses import dataclass

import numpy as np

from sian_plug import Array, Detector, Evidence, Job, Problem, Strengths, bounded
from sian_plug_builtin.backends.spline import SplineBackend
from sian_plug_builtin.detectors.binning import binned, derivatives, sampled_problem

LEAST_CURVATURE = 1e-4  # of a quadrant; below it, the Newton step is rounding error


@dataclass(frozen=True)
class Fast(Detector):
    """The gain of a pair's best four quadrants on the main effects' residuals. It uses the rows.

    FAST (Lou, Caruana, Gehrke and Hooker, 2013) is how EBM chooses its pairs, and scores pairs
    only. It fits the main effects. Then it cuts each feature of a pair once, gives each quadrant a
    constant, and tries every pair of cuts. The strength is the largest fall in the mean loss, with
    the target standardized. On the same residuals, the strengths are proportional to those of the
    package `interpret`, within 1%.

    It departs from the paper in three ways. The main effects are splines, not boosted trees. For a
    loss other than squared error, the fall is that of one Newton step, as in `interpret`. A
    category's levels are ordered by their mean target, and missing values come first.

    Parameters
    ----------
    bins : int, default=8
        The most bins of a feature, besides one for its missing values. Eight rank pairs better than
        the 64 of `interpret`, so set 64 to stand in for that package.
    leaf_rows : int, default=4
        The fewest rows in a quadrant.
    rows : int, default=50_000
        The most rows to use. A wide table gives fewer, so that there are at most 10 million cells.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(detector=Fast(bins=64), K=2)
    """

    name = "fast"
    rests_on = "rows"
    orders = (2,)
    imports = ("scipy.sparse", "scipy.linalg")
    bins: int = bounded(8, ge=2, le=1024)
    leaf_rows: int = bounded(4, ge=1)
    rows: int = bounded(50_000, ge=100)

    def prepare(self, evidence: Evidence) -> Strengths:
        problem = sampled_problem(evidence, self.rows)
        codes = binned(problem, self.bins)
        fit = main_effects(problem, Job(int(evidence.rng.integers(2**31))))
        gradient, curvature = derivatives(problem, fit)
        total = problem.train.weight.sum()
        return lambda terms: [
            best_gain(codes[:, i], codes[:, j], gradient, curvature, self.leaf_rows) / total
            for i, j in terms
        ]


def main_effects(problem: Problem, job: Job) -> Array:
    """The fit (rows, outputs) of an additive model to the training rows."""
    singles = [(j,) for j in range(len(problem.features))]
    return SplineBackend().fit(problem, singles, job).total_contribution(problem.train.X)


def best_gain(a: Array, b: Array, gradient: Array, curvature: Array, leaf_rows: int) -> float:
    """The most that the loss falls from one constant to four, with one cut in `a` and one in `b`.

    A constant lowers the loss of its rows by G² / 2H, where G and H sum their gradients and
    curvatures. For squared error that is exact, and otherwise it is Newton's estimate.
    """
    shape = a.max() + 1, b.max() + 1
    cells = a * shape[1] + b

    def sums(values: Array | None) -> Array:
        return _quadrants(np.bincount(cells, values, shape[0] * shape[1]).reshape(shape))

    is_allowed = (sums(None) >= leaf_rows).all(axis=0)  # (cuts in a, cuts in b)
    gain = np.zeros(is_allowed.shape)
    for g, h in zip(gradient.T, curvature.T, strict=True):
        gain += (sums(g) ** 2 / np.maximum(sums(h), LEAST_CURVATURE)).sum(axis=0)
        gain -= g.sum() ** 2 / max(h.sum(), LEAST_CURVATURE)
    return float(gain.max(where=is_allowed, initial=0)) / 2


def _quadrants(histogram: Array) -> Array:
    """The four quadrants' sums at every pair of cuts, from the cumulative histogram."""
    below = histogram.cumsum(axis=0).cumsum(axis=1)
    both, first, second, whole = below[:-1, :-1], below[:-1, -1:], below[-1:, :-1], below[-1, -1]
    return np.array([both, first - both, second - both, whole - first - second + both])
