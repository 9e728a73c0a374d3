"""How far a new target may lie from its prediction, learnt from rows that the fit didn't see.

The quantiles of the residuals near each size of prediction give a family of nested intervals. As in
conformal prediction, a level takes the first of them that covers so many of those rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.rows import Array, Rows

ROWS_A_KNOT, MOST_KNOTS, FEWEST_ROWS, FOLDS = 100, 12, 10, 5
DOUBT, FAR = 1.5, 2  # in standard errors of a coverage, and as a factor on a prediction
CENTRAL = np.linspace(0, 1, 201)  # the shares of the residuals that the intervals hold
WIDER = np.geomspace(1, 16, 30)[1:]  # the factors on the widest of those


@dataclass(frozen=True)
class Spread:
    predictions: Array  # (knots,), rising
    lows: Array  # (knots, intervals), each wider than the one before
    highs: Array
    coverage: Array  # (intervals,)
    # (knots, intervals): the most that each may cover near a knot, by those few rows' evidence.
    ceilings: Array
    largest: float  # of the rows' predictions
    is_ratio: bool  # whether the ends are factors on the prediction, and not added to it
    is_positive: bool  # whether no target was below zero

    @classmethod
    def of(cls, rows: Rows, predicted: Array, is_ratio: bool, is_positive: bool) -> Spread | None:
        """None if the rows are too few."""
        if len(rows) < FEWEST_ROWS:
            return None
        y, weight, none = rows.y, rows.weight, np.zeros(0)
        residuals = y / predicted.clip(1e-300) if is_ratio else y - predicted

        def learnt(own: Array) -> Spread:
            family = _nested(predicted[own], residuals[own], weight[own])
            return cls(*family, none, none, float(predicted.max()), is_ratio, is_positive)

        units = np.lexsort((y, predicted)).argsort()
        if rows.group is not None and len(np.unique(rows.group)) >= FOLDS:
            units = np.unique_inverse(rows.group)[1]
        whole = learnt(units >= 0)
        is_covered = np.zeros((len(y), whole.lows.shape[1]), bool)
        for out in (units % FOLDS == each for each in range(FOLDS)):
            others = learnt(~out)
            low, high = others._ends(predicted[out], others.lows, others.highs)
            is_covered[out] = (low <= y[out, None]) & (y[out, None] <= high)
        # The new row counts too, and may be the one that is missed.
        coverage = weight @ is_covered / (weight.sum() + weight.mean())
        near = _shares(predicted) * weight
        near /= near.sum(axis=1, keepdims=True)
        local, noise = (near @ is_covered).clip(0, 1), np.sum(near**2, axis=1, keepdims=True)
        ceilings = local + DOUBT * np.sqrt(local * (1 - local) * noise)
        return replace(whole, coverage=coverage, ceilings=ceilings)

    def interval(self, predicted: Array, level: float) -> tuple[Array, Array]:
        low, high = self._ends(predicted, *self.at_knots(level))
        if self.is_ratio and (predicted > FAR * self.largest).any():
            notes.warning(
                f"Some predictions are far above any in training, which reach {self.largest:.3g}. "
                "Their intervals can't be relied on."
            )
        return low[:, 0], high[:, 0]

    def at_knots(self, level: float) -> tuple[Array, Array]:
        """The two ends, each as (knots, 1).

        Where most targets are zero, the average alone would be met by intervals of zero.
        """
        if not (is_enough := self.coverage >= level).any():
            raise SianError(
                f"This model has too few held-out rows to show that an interval covers {level:g}. "
                f"The highest level is {np.floor(1000 * self.coverage.max()) / 1000:g}."
            )
        steps = np.maximum(is_enough.argmax(), (self.ceilings >= level).argmax(axis=1))[:, None]
        return np.take_along_axis(self.lows, steps, 1), np.take_along_axis(self.highs, steps, 1)

    def _ends(self, predicted: Array, lows: Array, highs: Array) -> tuple[Array, Array]:
        """Both as (rows, intervals)."""

        def end(at_knots: Array) -> Array:
            own = np.array([np.interp(predicted, self.predictions, each) for each in at_knots.T]).T
            values = predicted[:, None] * own if self.is_ratio else predicted[:, None] + own
            return values.clip(0) if self.is_positive else values

        return end(lows), end(highs)


def _shares(predicted: Array) -> Array:
    """The knots share the rows evenly, and each row counts for the two knots around its rank."""
    count, ordered = int(np.clip(len(predicted) // ROWS_A_KNOT, 2, MOST_KNOTS)), np.sort(predicted)
    ranks = sum(np.searchsorted(ordered, predicted, side) for side in ("left", "right"))
    places = ranks / 2 / len(predicted) * (count - 1)
    shares = (1 - np.abs(places - np.arange(count)[:, None])).clip(0)
    # A knot between equal predictions may get no rows. Rounding frees this of the rows' order.
    sizes = shares.sum(axis=1).round(6)
    return np.asarray(shares[sizes >= min(FEWEST_ROWS, sizes.max())])


def _nested(predicted: Array, residuals: Array, weight: Array) -> tuple[Array, Array, Array]:
    order = np.argsort(residuals)
    predicted, residuals = predicted[order], residuals[order]
    near = _shares(predicted) * weight[order]

    def ends(own: Array, side: int) -> Array:
        is_used = own > 0
        places = (own.cumsum() - own / 2)[is_used] / own.sum()
        inner = np.interp(0.5 + side * CENTRAL / 2, places, residuals[is_used])
        return np.append(inner, inner[0] + WIDER * (inner[-1] - inner[0]))

    lows, highs = (np.array([ends(own, side) for own in near]) for side in (-1, 1))
    return np.maximum.accumulate(near @ predicted / near.sum(axis=1)), lows, highs
