"""The values of one feature that a plot shows, and where its rows lie among them."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.grids.functions import GridFunction
from sian_plug.plots.effects import Scale

FEW = 6  # with up to this many values, each can have a line or a panel of its own
# The most levels that are drawn, and the most values of a number shown as discrete.
MOST_VALUES = 31
SLICES = (0.125, 0.375, 0.625, 0.875)  # the quantiles of a number that get a panel
TAIL = 0.02  # the most weight that may lie beyond the ends of an axis
HEAVY = 0.1  # knots lie at quantiles, so one with this share of the weight is a repeated value
GAP_SLOT = 0.1  # how far the gaps stand apart, as a share of the axis


@dataclass(frozen=True)
class Ruler:
    feature: int
    scale: Scale
    values: Array  # encoded; a gap comes last
    weight: Array  # the share of the rows that is nearest to each
    is_discrete: bool
    left_out: str = ""  # what the axis doesn't reach

    @classmethod
    def over(cls, histogram: GridFunction, scale: Scale, points: int) -> Ruler:
        """Make a ruler from a feature's histogram, with about `points` values if it has many."""
        (feature,), (axis,), mass = histogram.grid.term, histogram.grid.axes, histogram.values
        knots, weight, left_out = axis.knots, mass[:-1].astype(float), ""
        if not (is_discrete := axis.is_category or len(knots) <= MOST_VALUES):
            low, high = _bulk(knots, weight)
            if (low, high) != (knots[0], knots[-1]):
                first, last = scale.text(knots[0]), scale.text(knots[-1])
                left_out = f"cut off; its rows run from {first} to {last}"
            values = _round_values(low, high, points, bool((knots == knots.round()).all()))
            knots, weight = values, _spread(knots, weight, values)
        elif axis.is_category:
            order = sorted(np.argsort(-weight, kind="stable")[:MOST_VALUES].tolist())
            place: Any = scale.order.index if scale.order else _natural
            order.sort(key=lambda slot: place(scale.levels[int(axis.knots[slot])]))
            if len(scale.levels) > MOST_VALUES:
                left_out = f"the {MOST_VALUES} most common of {len(scale.levels):,} labels"
            knots, weight = knots[order], weight[order]
        if mass[-1]:
            knots, weight = np.append(knots, np.nan), np.append(weight, mass[-1])
        return cls(feature, scale, knots, weight, is_discrete, left_out)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def known(self) -> int:
        """The number of values that are not missing."""
        return int(np.isfinite(self.values).sum())

    @property
    def is_few(self) -> bool:
        return self.is_discrete and self.known <= FEW

    @property
    def is_labelled(self) -> bool:
        """Whether the values stand side by side with a label each, and not on a number line."""
        return bool(self.scale.levels) or self.known <= 2

    @property
    def texts(self) -> list[str]:
        return [self.scale.text(value) for value in self.values]

    @property
    def positions(self) -> Array:
        """Where each value stands along its axis."""
        if self.is_labelled:
            return np.arange(len(self), dtype=float)
        known = self.values[: self.known]
        return np.append(known, edges_of(known)[-1] + GAP_SLOT * np.ptp(known))[: len(self)]

    def cells(self) -> tuple[Array, Array]:
        """The cells' edges along the axis, and the index of each one's value; −1 is a spacer."""
        positions, indices = self.positions, np.arange(len(self))
        if self.is_labelled or len(self) == self.known:
            return edges_of(positions), indices
        edges = edges_of(positions[:-1])
        slot = positions[-1] + (positions[-1] - edges[-1]) * np.array([-0.5, 0.5])
        return np.append(edges, slot), np.insert(indices, self.known, -1)

    def slices(self) -> Array:
        """The indices of the values that get a panel each."""
        weight = self.weight[: self.known]
        if self.is_few or self.scale.levels:
            chosen = np.sort(np.argsort(-weight, kind="stable")[:FEW])
        else:
            chosen = np.unique(np.searchsorted(weight.cumsum() / weight.sum(), SLICES))
        return np.append(chosen, np.arange(self.known, len(self)))

    def __getitem__(self, chosen: Array) -> Ruler:
        return replace(self, values=self.values[chosen], weight=self.weight[chosen], left_out="")


def edges_of(positions: Array) -> Array:
    """The borders of a cell around each of some sorted positions."""
    halves = np.diff(positions) / 2 if len(positions) > 1 else np.array([0.5])
    return np.r_[positions[0] - halves[0], positions[:-1] + halves, positions[-1] + halves[-1]]


def _spread(knots: Array, weight: Array, values: Array) -> Array:
    """Share the knots' weights among `values`, spreading each halfway to its neighbouring knots."""
    is_heavy = weight > HEAVY  # not spread, such as the zero of a column that is mostly zeros
    ends = edges_of(knots).clip(knots[0], knots[-1])
    below = np.interp(edges_of(values), ends, np.r_[0, (weight * ~is_heavy).cumsum()])
    nearest = np.abs(values[:, None] - knots[is_heavy]).argmin(axis=0)
    return np.asarray(np.diff(below) + np.bincount(nearest, weight[is_heavy], len(values)))


def _round_values(low: float, high: float, most: int, is_whole: bool) -> Array:
    """Evenly spaced values within a range, with few digits, so that a title can state one."""
    step = (high - low) / most
    digits = 0 if is_whole else 1 - math.floor(math.log10(step))
    step = math.ceil(step * 10**digits) / 10**digits
    return np.round(step * np.arange(math.ceil(low / step), math.floor(high / step) + 1), digits)


def _bulk(knots: Array, weight: Array) -> tuple[float, float]:
    """The range without a thin, long tail, which would squeeze all else into a corner."""
    first, last, spare = 0, len(knots) - 1, TAIL * weight.sum()
    while True:
        tails = [(knots[first + 1] - knots[first], first), (knots[last] - knots[last - 1], last)]
        length, end = max(tails)
        if length < (knots[last] - knots[first]) / 4 or (spare := spare - weight[end]) < 0:
            return knots[first], knots[last]
        first, last = (first + 1, last) if end == first else (first, last - 1)


def _natural(text: str) -> list[int | str]:
    """Sorts 2 before 10."""
    return [
        int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"(\d+)", text))
    ]
