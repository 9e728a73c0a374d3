"""Features as a few ordered bins, for the detectors that cut them."""

import numpy as np

from sian_plug import Array, Evidence, Problem, knots_of

MOST_CELLS = 10_000_000  # so a wide table gives fewer rows


def sampled_problem(evidence: Evidence, most: int) -> Problem:
    """At most `most` rows in random order, standardized, as training rows."""
    most = min(most, MOST_CELLS // len(evidence.features))
    rows = evidence.rows[evidence.rng.permutation(len(evidence.X))[:most]]
    return Problem(rows, rows[:0], evidence.features, evidence.objective).standardized()[0]


def derivatives(problem: Problem, fit: Array | float = 0.0) -> tuple[Array, Array]:
    """The weighted gradient and curvature of each training row's loss, as (rows, outputs)."""
    rows, objective = problem.train, problem.objective
    link, weight = rows.offset + fit, rows.weight[:, None]
    gradient = objective.gradient(link, objective.targets(rows.y))
    return weight * gradient, weight * objective.curvature(link)


def binned(problem: Problem, bins: int) -> Array:
    """Each training cell's bin, as (rows, features): 0 if it is missing, and else 1 to `bins`."""
    X, (gradient, curvature) = problem.train.X, derivatives(problem)
    codes = np.zeros(X.shape, dtype=np.int32, order="F")
    for j, feature in enumerate(problem.features):
        present = ~np.isnan(X[:, j])
        x = X[present, j]
        if feature.is_category:
            x = _level_ranks(x.astype(int), gradient[present], curvature[present])
        # The smallest knot is no upper edge, unless each value can have a bin to itself.
        edges = knots_of(x, bins + 1)[-bins:]
        codes[present, j] = 1 + np.searchsorted(edges, x)
    return codes


def _level_ranks(levels: Array, gradient: Array, curvature: Array) -> Array:
    """Each row's level as its rank by mean target, which is the order in which CART cuts them."""
    if not len(levels):
        return levels.astype(float)
    G, H = (np.array([np.bincount(levels, v) for v in each.T]) for each in (gradient, curvature))
    steps = np.divide(-G, H, out=np.zeros_like(G), where=H > 0)  # (outputs, levels)
    # Of several classes, the one whose share differs most among the levels decides.
    deciding = np.argmax((steps**2 * H).sum(axis=1))
    return steps[deciding].argsort(kind="stable").argsort()[levels].astype(float)
