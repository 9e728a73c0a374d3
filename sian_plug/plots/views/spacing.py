"""How the values that a plot shows are spaced along a number's axis."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from sian_plug.contract.rows import Array

TAIL = 0.02  # the most weight that may lie beyond the ends of an axis
HEAVY = 0.1  # knots lie at quantiles, so one with this share of the weight is a repeated value
SQUEEZED = 0.1  # an axis is warped if the middle half of the rows has less than this share of it


@dataclass(frozen=True)
class Warp:
    """An axis that is linear within `constant` of zero and logarithmic beyond, or all linear."""

    constant: float | None = None

    @classmethod
    def suiting(cls, knots: Array, weight: Array) -> Warp:
        """A warp for a skewed feature, most of whose rows a linear axis would put in one corner."""
        light = weight * (weight <= HEAVY)
        if not (weights := light * (knots != 0)).any():
            return cls()
        warp = cls(float(_quantiles(np.abs(knots), weights, [0.05])[0]))

        def room(along: Array) -> float:
            first, last = bulk(along, weight)
            return float(
                np.ptp(_quantiles(along, light, [0.25, 0.75])) / (along[last] - along[first])
            )

        return warp if room(knots) < min(SQUEEZED, room(warp(knots)) / 2) else cls()

    def __call__(self, values: Array) -> Array:
        if self.constant is None:
            return values
        sizes = np.log(np.abs(values) + self.constant) - math.log(self.constant)
        return np.asarray(np.sign(values) * sizes)

    def undone(self, places: Array) -> Array:
        if self.constant is None:
            return places
        sizes = np.exp(np.abs(places) + math.log(self.constant)) - self.constant
        return np.asarray(np.sign(places) * sizes)

    def edges(self, values: Array) -> Array:
        """The borders of a cell around each of some sorted values."""
        places = self(values)
        halves = np.diff(places) / 2 if len(places) > 1 else np.array([0.5])
        return self.undone(
            np.r_[places[0] - halves[0], places[:-1] + halves, places[-1] + halves[-1]]
        )


@dataclass(frozen=True)
class Spacing:
    values: Array
    weight: Array  # the share of the rows that is nearest to each
    spikes: Array  # the indices of the values that are heavy knots
    warp: Warp
    is_cut: bool

    @classmethod
    def over(cls, knots: Array, weight: Array, points: int) -> Spacing:
        """About `points` values for a histogram with this `weight` at its knots."""
        warp, is_heavy = Warp.suiting(knots, weight), weight > HEAVY
        first, last = bulk(warp(knots), weight)
        is_whole = bool((knots == knots.round()).all())
        values = _round_values(knots[first], knots[last], points, is_whole, warp)
        # Each knot's weight is spread halfway to its neighbours.
        ends = warp(warp.edges(knots)).clip(*warp(knots[[0, -1]]))
        cumulated = np.r_[0, (weight * ~is_heavy).cumsum()]
        if np.interp(warp(warp.edges(values))[0], ends, cumulated) > cumulated[first] + TAIL:
            values = np.r_[knots[first], values]  # the first round value would miss these rows
        # A heavy knot, like the zero of a column of mostly zeros, is drawn exactly and not spread.
        spikes = np.abs(values[:, None] - knots[is_heavy]).argmin(axis=0)
        values[spikes] = knots[is_heavy]
        spread = np.diff(np.interp(warp(warp.edges(values)), ends, cumulated))
        spread[spikes] = weight[is_heavy]
        return cls(values, spread, spikes, warp, is_cut=last - first < len(knots) - 1)


def bulk(knots: Array, weight: Array) -> tuple[int, int]:
    """The first and last knot without a thin, long tail, which would squeeze all else."""
    first, last, spare = 0, len(knots) - 1, TAIL * weight.sum()
    while True:
        tails = [(knots[first + 1] - knots[first], first), (knots[last] - knots[last - 1], last)]
        length, end = max(tails)
        if length < (knots[last] - knots[first]) / 4 or (spare := spare - weight[end]) < 0:
            return first, last
        first, last = (first + 1, last) if end == first else (first, last - 1)


def _quantiles(values: Array, weight: Array, shares: list[float]) -> Array:
    return np.asarray(np.quantile(values, shares, weights=weight, method="inverted_cdf"))


def _round_values(low: float, high: float, most: int, is_whole: bool, warp: Warp) -> Array:
    """Evenly spaced values within a range, with few digits, so that a title can state one."""
    if warp.constant:
        start, stop = warp(np.array([low, high]))
        even = warp.undone(np.linspace(start, stop, most))
        values = np.array([float(f"{value:.2g}") for value in even])
        return np.unique(values.round() if is_whole else values)
    apart = max((high - low) / most, float(is_whole))
    power = math.floor(math.log10(apart))
    steps = np.array([1, 2, 5, 10]) * 10.0**power
    step = steps[np.abs(np.log(steps / apart)).argmin()]
    # A round value that the rows all but reach belongs to the range.
    first, last = math.ceil(low / step - 0.1), math.floor(high / step + 0.1)
    return np.asarray(np.round(step * np.arange(first, last + 1), -power))
