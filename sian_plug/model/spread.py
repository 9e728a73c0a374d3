"""How far a new target may lie from its prediction, learnt from rows that the fit didn't see.

The quantiles of the residuals near each size of prediction give a family of nested intervals. As in
conformal prediction, a level takes the first of them that covers so many of those rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array

ROWS_A_KNOT, MOST_KNOTS, FEWEST_ROWS, FOLDS = 100, 12, 10, 5
CENTRAL = np.linspace(0, 1, 201)  # the shares of the residuals that the intervals hold
WIDER = np.geomspace(1, 16, 30)[1:]  # the factors on the widest of those


@dataclass(frozen=True)
class Spread:
    predictions: Array  # (knots,), rising
    lows: Array  # (knots, intervals), each wider than the one before
    highs: Array
    coverage: Array  # (intervals,)
    is_ratio: bool  # whether the ends are factors on the prediction, and not added to it
    is_positive: bool  # whether no target was below zero

    @classmethod
    def of(
        cls, y: Array, predicted: Array, weight: Array, is_ratio: bool, is_positive: bool
    ) -> Spread | None:
        """None if the rows are too few."""
        if len(y) < FEWEST_ROWS:
            return None
        residuals = y / predicted.clip(1e-300) if is_ratio else y - predicted

        def learnt(rows: Array) -> Spread:
            knots, lows, highs = _nested(predicted[rows], residuals[rows], weight[rows])
            return cls(knots, lows, highs, np.zeros(0), is_ratio, is_positive)

        folds, covered = np.lexsort((y, predicted)).argsort() % FOLDS, 0
        for out in (folds == each for each in range(FOLDS)):
            low, high = learnt(~out)._ends(predicted[out], slice(None))
            covered += weight[out] @ ((low <= y[out, None]) & (y[out, None] <= high))
        # The new row counts too, and may be the one that is missed.
        return replace(learnt(folds >= 0), coverage=covered / (weight.sum() + weight.mean()))

    def interval(self, predicted: Array, level: float) -> tuple[Array, Array]:
        if not (is_enough := self.coverage >= level).any():
            raise SianError(
                f"This model has too few held-out rows to show that an interval covers {level:g}. "
                f"The highest level is {np.floor(1000 * self.coverage.max()) / 1000:g}."
            )
        low, high = self._ends(predicted, [int(is_enough.argmax())])
        return low[:, 0], high[:, 0]

    def _ends(self, predicted: Array, intervals: slice | list[int]) -> tuple[Array, Array]:
        """Both as (rows, intervals)."""

        def end(at_knots: Array) -> Array:
            own = np.array([np.interp(predicted, self.predictions, each) for each in at_knots.T]).T
            values = predicted[:, None] * own if self.is_ratio else predicted[:, None] + own
            return values.clip(0) if self.is_positive else values

        return end(self.lows[:, intervals]), end(self.highs[:, intervals])


def _nested(predicted: Array, residuals: Array, weight: Array) -> tuple[Array, Array, Array]:
    """The knots share the rows evenly, and each row counts for the two knots around its rank."""
    order = np.argsort(residuals)
    predicted, residuals, weight = predicted[order], residuals[order], weight[order]
    count, ordered = int(np.clip(len(order) // ROWS_A_KNOT, 2, MOST_KNOTS)), np.sort(predicted)
    ranks = sum(np.searchsorted(ordered, predicted, side) for side in ("left", "right"))
    shares = (1 - np.abs(ranks / 2 / len(order) * (count - 1) - np.arange(count)[:, None])).clip(0)
    sizes = shares.sum(axis=1)  # a knot between equal predictions may get none
    near = shares[sizes >= min(FEWEST_ROWS, sizes.max())] * weight

    def ends(own: Array, side: int) -> Array:
        is_used = own > 0
        places = (own.cumsum() - own / 2)[is_used] / own.sum()
        inner = np.interp(0.5 + side * CENTRAL / 2, places, residuals[is_used])
        return np.append(inner, inner[0] + WIDER * (inner[-1] - inner[0]))

    lows, highs = (np.array([ends(own, side) for own in near]) for side in (-1, 1))
    return np.maximum.accumulate(near @ predicted / near.sum(axis=1)), lows, highs
