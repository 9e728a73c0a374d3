"""The checks of a backend that takes monotone constraints."""

import numpy as np

from sian_plug.contract.backends import Shapes
from sian_plug.contract.problem import Monotone, Problem
from sian_plug.plugging.guards import total_of
from sian_plug.testing.cases import FORMULA, unexplained
from sian_plug.testing.suite import require

ROWS, MISSING_SHARE = 200, 0.15
NUMBERS = np.linspace(-1.2, 1.2, 121)  # a little beyond the rows
ROUNDING = 1e-5  # of float32, relative to the largest value
# The two features that rise as demanded make up 64% of the variance.
MOST_UNEXPLAINED = 0.5


def demands(problem: Problem) -> tuple[Monotone, ...]:
    """The truth rises in x0. In x1 it turns with x2, and in x4 any slope is noise."""
    order = (2, 0, 1) if problem.features[4].is_category else ()
    return Monotone(0, 1), Monotone(1, -1), Monotone(4, 1, order)


def require_monotone(shapes: Shapes, problem: Problem, method: str) -> None:
    """Move each constrained feature along its range, in rows that mix the columns at random."""
    rng = np.random.default_rng(0)
    rows = rng.permuted(problem.train.X, axis=0)[:ROWS]
    rows[(rng.random(rows.shape) < MISSING_SHARE) & np.isnan(problem.train.X).any(axis=0)] = np.nan
    for demand in problem.monotone:
        path = np.array(demand.order) if demand.order else NUMBERS
        X = np.repeat(rows, len(path), axis=0)
        X[:, demand.feature] = np.tile(path, len(rows))
        totals = total_of(shapes, X, problem.objective).reshape(len(rows), len(path))
        rising = demand.sign * totals
        fall = np.max(np.maximum.accumulate(rising, axis=1) - rising)
        require(
            fall <= ROUNDING * np.abs(totals).max(),
            f"After {method}, the sum of the terms goes against {demand} by {fall:.2g}. It must be "
            "monotone for all values of the other features, missing ones too. If it "
            "can't be, leave `takes_monotone` False.",
        )


def require_unharmed(shapes: Shapes, problem: Problem) -> None:
    """A constant is monotone too, so the plain case must still be fitted."""
    left = unexplained(total_of(shapes, problem.validation.X, problem.objective), problem)
    require(
        left < MOST_UNEXPLAINED,
        f"Under monotone constraints it leaves {left:.0%} of the variance of {FORMULA}, and may "
        f"leave {MOST_UNEXPLAINED:.0%}. Keep the effects that go in the demanded direction.",
    )
