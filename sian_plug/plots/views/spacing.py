"""How the values that a plot shows are spaced along a number's axis."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from sian_plug.contract.rows import Array

TAIL = 0.02  # the most weight that may lie beyond the ends of an axis
SPIKE = 0.1  # knots lie at quantiles, so one with this share of the weight is a repeated value
SQUEEZED = 0.1  # an axis gets a log scale if the middle half of the rows has less than this of it


@dataclass(frozen=True)
class SymLog:
    """A scale that is linear within `constant` of zero and logarithmic beyond, or all linear."""

    constant: float | None = None

    @classmethod
    def suiting(cls, knots: Array, weight: Array) -> SymLog:
        """Choose a log scale if a linear one would put most of a histogram's rows in one corner."""
        smooth = weight * (weight <= SPIKE)
        if not (weights := smooth * (knots != 0)).any():
            return LINEAR
        symlog = cls(float(_quantiles(np.abs(knots), weights, [0.05])[0]))

        def middle_half(places: Array) -> float:
            first, last = without_tails(places, weight)
            return np.ptp(_quantiles(places, smooth, [0.25, 0.75])) / (places[last] - places[first])

        is_squeezed = middle_half(knots) < min(SQUEEZED, middle_half(symlog(knots)) / 2)
        return symlog if is_squeezed else LINEAR

    def __call__(self, values: Array) -> Array:
        if self.constant is None:
            return values
        return np.sign(values) * (np.log(np.abs(values) + self.constant) - math.log(self.constant))

    def inverse(self, places: Array) -> Array:
        if self.constant is None:
            return places
        return np.sign(places) * (np.exp(np.abs(places) + math.log(self.constant)) - self.constant)

    def edges(self, values: Array) -> Array:
        """Return the edges of a cell around each of some sorted values."""
        places = self(values)
        halves = np.diff(places) / 2 if len(places) > 1 else np.array([0.5])
        edges = np.r_[places[0] - halves[0], places[:-1] + halves, places[-1] + halves[-1]]
        return self.inverse(edges)


LINEAR = SymLog()


def without_tails(knots: Array, weight: Array) -> tuple[int, int]:
    """Return the first and last knot without a thin, long tail, which would squeeze all else."""
    first, last, spare = 0, len(knots) - 1, TAIL * weight.sum()
    while True:
        tails = [(knots[first + 1] - knots[first], first), (knots[last] - knots[last - 1], last)]
        length, end = max(tails)
        if length < (knots[last] - knots[first]) / 4 or (spare := spare - weight[end]) < 0:
            return first, last
        first, last = (first + 1, last) if end == first else (first, last - 1)


def evenly_spaced(
    knots: Array, weight: Array, reach: tuple[int, int], points: int, symlog: SymLog
) -> tuple[Array, Array, Array]:
    """Resample a histogram at about `points` round values between the two knots of `reach`.

    Return the values, the share of the rows that is nearest to each, and the indices of the spikes.
    """
    (first, last), is_spike = reach, weight > SPIKE
    is_whole = bool((knots == knots.round()).all())
    values = _round_values(knots[first], knots[last], points, is_whole, symlog)
    # Each knot's weight is spread halfway to its neighbours.
    ends = symlog(symlog.edges(knots)).clip(*symlog(knots[[0, -1]]))
    cumulated = np.r_[0, (weight * ~is_spike).cumsum()]
    if np.interp(symlog(symlog.edges(values))[0], ends, cumulated) > cumulated[first] + TAIL:
        values = np.r_[knots[first], values]  # the first round value would miss these rows
    # A spike, like the zero of a column of mostly zeros, is drawn exactly and is not spread.
    spikes = np.abs(values[:, None] - knots[is_spike]).argmin(axis=0)
    values[spikes] = knots[is_spike]
    shares = np.diff(np.interp(symlog(symlog.edges(values)), ends, cumulated))
    shares[spikes] = weight[is_spike]
    return values, shares, spikes


def _quantiles(values: Array, weight: Array, shares: list[float]) -> Array:
    return np.quantile(values, shares, weights=weight, method="inverted_cdf")


def _round_values(low: float, high: float, most: int, is_whole: bool, symlog: SymLog) -> Array:
    """Return evenly spaced values with few digits, so that a title can state one."""
    if symlog.constant:
        start, stop = symlog(np.array([low, high]))
        even = symlog.inverse(np.linspace(start, stop, most))
        values = np.array([float(f"{value:.2g}") for value in even])
        return np.unique(values.round() if is_whole else values)
    apart = max((high - low) / most, float(is_whole))
    power = math.floor(math.log10(apart))
    steps = np.array([1, 2, 5, 10]) * 10.0**power
    step = steps[np.abs(np.log(steps / apart)).argmin()]
    # A round value that the rows all but reach belongs to the range.
    first, last = math.ceil(low / step - 0.1), math.floor(high / step + 0.1)
    return np.round(step * np.arange(first, last + 1), -power)
