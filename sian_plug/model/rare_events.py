"""Widens the interval between two labels where one of them has few events.

An interval that is even on the log scale doesn't reach far enough below a label with one event,
and no finite one does if it has none. An effect can't be known better than each label's own rate.
So the interval reaches at least as far as the likelihood-ratio interval of that label's events.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction
from sian_plug.model.means import Outcomes

PLENTY = 1e9  # events, which set no limit


def events_by_label(
    outcomes: Outcomes, rows: Rows, features: Iterable[tuple[int, Feature]], objective: Objective
) -> dict[int, GridFunction]:
    """Each class's events at each label of a category, or at each value of a number with two.

    They are effective counts: the squared total over its variance. That is the count itself for
    rare events, and is the same in any unit for weights and amounts.
    """
    if objective.link == "identity":
        return {}
    seen = outcomes.observed
    seen = np.hstack([rows.weight[:, None] - seen, seen]) if objective.link == "logit" else seen
    squares = (seen if objective.has_known_variance else seen - outcomes.predicted) ** 2
    squares /= rows.counts[:, None]
    found = {}
    for j, feature in features:
        axis = Axis.over(rows.X[:, j], is_category=True, most=len(rows))
        if feature.is_category or len(axis.knots) == 2:
            members = (grid := KnotGrid((j,), (axis,))).design(rows.X).T
            total, variance = members @ seen, members @ squares
            events = total**2 / np.maximum(variance, total**2 / PLENTY + 1e-300)
            events[members @ rows.weight == 0] = PLENTY  # a slot without rows
            found[j] = GridFunction(grid, events.astype(np.float32))
    return found


@dataclass(frozen=True)
class RareEvents:
    """The events at the two ends of some differences in the link."""

    events: Array  # (differences, rates, 1): one rate for each class at each end
    slopes: Array  # (rates, outputs): how the difference follows the logarithm of each rate

    @classmethod
    def between(
        cls, start: Array, end: Array, events: GridFunction, objective: Objective
    ) -> RareEvents:
        """For the differences from the encoded rows `start` to the rows `end`."""
        slopes = objective.identified(np.eye(objective.outputs))
        slopes = np.array([[-1], [1]]) if objective.link == "logit" else slopes
        both = np.hstack(np.broadcast_arrays(events(end), events(start)))
        return cls(both[:, :, None], np.vstack([slopes, -slopes]))

    def limits(self, estimate: Array, low: Array, high: Array, level: float) -> tuple[Array, Array]:
        """The ends of an interval, each (differences, outputs), after widening."""
        from scipy.special import chdtri, lambertw  # slow to load, and predicting needs none

        # A fall d in the logarithm of k events has the deviance 2k (d - 1 + exp(-d)).
        with np.errstate(divide="ignore"):
            bar = 1 + chdtri(1, 1 - level) / (2 * self.events)
        ends = estimate[:, None] - (bar + lambertw(-np.exp(-bar)).real) * self.slopes
        is_free = low < high  # a label's difference from itself is known
        return (
            np.where(is_free, np.minimum(low, ends.min(axis=1)), low),
            np.where(is_free, np.maximum(high, ends.max(axis=1)), high),
        )

    def least_p_value(self, estimate: Array) -> Array:
        """The p-value that goes with those limits: that of a fall which undoes the `estimate`."""
        from scipy.special import chdtrc

        falls = estimate[:, None] / self.slopes
        deviances = 2 * self.events * (abs(falls) + np.expm1(-abs(falls)))
        return np.asarray(np.where(falls > 0, chdtrc(1, deviances), 0).max(axis=1))
