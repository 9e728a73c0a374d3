"""The values of one feature that a plot shows, and where its rows lie among them."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from sian_plug.contract.errors import SianError, unknown
from sian_plug.contract.rows import Array
from sian_plug.grids.bins import Bins
from sian_plug.grids.functions import GridFunction
from sian_plug.model.means import MOST_VALUES
from sian_plug.plots.effects import OTHER, Scale

FEW = 6  # with up to this many values, each can have a line or a panel of its own
PANELS = 4  # of a number with more values than that
TAIL = 0.02  # the most weight that may lie beyond the ends of an axis
HEAVY = 0.1  # knots lie at quantiles, so one with this share of the weight is a repeated value
GAP_SLOT = 0.1  # how far the gaps stand apart, as a share of the axis


@dataclass(frozen=True)
class Ruler:
    feature: int
    scale: Scale
    values: Array  # encoded; a gap comes last
    texts: Array
    weight: Array  # the share of the rows that is nearest to each
    # The edges of the values' cells on a number line. Without any, they stand side by side.
    borders: Array | None
    is_discrete: bool
    is_spike: Array  # marks a value on a fine scale that holds many rows, like a zero among amounts
    is_binned: bool = False  # whether each value stands for the range that its text gives
    left_out: str = ""  # what the axis doesn't reach

    @classmethod
    def over(cls, histogram: GridFunction, scale: Scale, points: int) -> Ruler:
        """Make a ruler from a feature's histogram, with about `points` values if it has many."""
        (feature,), (axis,), mass = histogram.grid.term, histogram.grid.axes, histogram.values
        knots, weight, left_out = axis.knots, mass[:-1].astype(float), ""
        spikes = np.zeros(0, int)
        if not (is_discrete := axis.is_category or len(knots) <= MOST_VALUES):
            low, high = _bulk(knots, weight)
            if (low, high) != (knots[0], knots[-1]):
                first, last = scale.text(knots[0]), scale.text(knots[-1])
                left_out = f"cut off; its rows run from {first} to {last}"
            values = _round_values(low, high, points, bool((knots == knots.round()).all()))
            # A heavy knot, like the zero of a column of mostly zeros, is drawn exactly.
            heavy = knots[weight > HEAVY]
            spikes = np.abs(values[:, None] - heavy).argmin(axis=0)
            values[spikes] = heavy
            knots, weight = values, _spread(knots, weight, values, spikes)
        elif axis.is_category:
            common = np.sort(np.argsort(-weight, kind="stable")[:MOST_VALUES])
            order = common[_label_order(scale, knots[common])]
            if len(scale.levels) > MOST_VALUES:
                left_out = f"the {MOST_VALUES} most common of {len(scale.levels):,} labels"
            knots, weight = knots[order], weight[order]
        borders = None if axis.is_category or len(knots) <= 2 else edges_of(knots)
        if mass[-1]:
            knots, weight = np.append(knots, np.nan), np.append(weight, mass[-1])
        texts = np.array(scale.texts(knots, knots), object)
        is_spike = np.isin(np.arange(len(knots)), spikes)
        return cls(
            feature, scale, knots, texts, weight, borders, is_discrete, is_spike, left_out=left_out
        )

    def binned(self, bins: Bins, rows: Array) -> tuple[Ruler, Array]:
        """A ruler of the same reach for bins with these `rows` in their slots, and its slots."""
        scale, count, borders = self.scale, len(bins.lows), None
        shown = _label_order(scale, bins.lows) if bins.is_category else np.arange(count)
        if self.borders is not None:
            # The round values stop up to a step short of the rows.
            (first, *_, last), step = self.borders, np.diff(self.borders).max()
            shown = shown[(first - step <= bins.middles) & (bins.middles <= last + step)]
            ends = np.r_[first, bins.middles[shown], last]
            between = bins.highs[shown][:-1] / 2 + bins.lows[shown][1:] / 2
            borders = np.r_[ends.min(), between, ends.max()]
        slots = np.append(shown, count + np.flatnonzero(rows[count:]))
        values, lows, highs = (
            np.append(each, [OTHER, np.nan])[slots]
            for each in (bins.middles, bins.lows, bins.highs)
        )
        ranges = zip(scale.texts(lows, values), scale.texts(highs, values), strict=True)
        texts = np.array([a if a == b else f"{a} to {b}" for a, b in ranges], object)
        weight, is_discrete = rows[slots] / max(rows.sum(), 1), not (lows < highs).any()
        ruler = Ruler(
            *(self.feature, scale, values, texts, weight, borders, is_discrete),
            is_spike=(lows == highs) & (weight > HEAVY) & (not is_discrete),
            is_binned=True,
            left_out=self.left_out * (len(shown) < count),
        )
        return ruler, slots

    def __len__(self) -> int:
        return len(self.values)

    @property
    def known(self) -> int:
        """The number of values that are not missing."""
        return int(np.isfinite(self.values).sum())

    @property
    def is_few(self) -> bool:
        return (self.is_discrete or self.is_binned) and self.known <= FEW

    @property
    def is_labelled(self) -> bool:
        """Whether the values stand side by side with a label each, and not on a number line."""
        return self.borders is None

    @property
    def positions(self) -> Array:
        """Where each value stands along its axis."""
        if self.borders is None:
            return np.arange(len(self), dtype=float)
        gap = self.borders[-1] + GAP_SLOT * np.ptp(self.borders)
        return np.where(np.isnan(self.values), gap, self.values)

    def cells(self) -> tuple[Array, Array]:
        """The cells' edges along the axis, and the index of each one's value; −1 is a spacer."""
        positions, indices = self.positions, np.arange(len(self))
        edges = edges_of(positions) if self.borders is None else self.borders
        if len(edges) > len(self):
            return edges, indices
        slot = positions[-1] + (positions[-1] - edges[-1]) * np.array([-0.5, 0.5])
        return np.append(edges, slot), np.insert(indices, self.known, -1)

    @property
    def spikes(self) -> list[tuple[float, str]]:
        """The position of each spike, and its share of the rows as text."""
        own = zip(self.positions[self.is_spike], self.weight[self.is_spike], strict=True)
        return [(float(at), f"{share:.0%}") for at, share in own]

    @property
    def heights(self) -> Array:
        """Each value's bar in a histogram, up to 1. A spike doesn't flatten the others."""
        edges, shown = self.cells()
        density = self.weight / (1 if self.is_discrete else np.diff(edges)[shown >= 0])
        return np.asarray((density / (density[~self.is_spike].max(initial=0) or 1)).clip(max=1))

    def slices(self, strengths: Array) -> Array:
        """The indices of the values that get a panel each, given how much there is to see at each.

        A number with many values gets the strongest in each quarter of its rows.
        """
        weight = self.weight[: self.known]
        if self.is_few or self.scale.levels:
            chosen = np.sort(np.argsort(-weight, kind="stable")[:FEW])
        else:
            ranks = (weight.cumsum() - weight / 2) / (weight.sum() or 1)
            quarters = (ranks * PANELS).astype(int).clip(max=PANELS - 1)
            members = (np.flatnonzero(quarters == each) for each in np.unique(quarters))
            chosen = np.array([own[strengths[own].argmax()] for own in members])
        return np.append(chosen, np.arange(self.known, len(self)))

    def find(self, wanted: object) -> int:
        """The index of a label, or of the value whose cell holds a number. None is the gap."""
        texts, text = self.texts.tolist(), "(gap)" if wanted is None else str(wanted)
        if text in texts:
            return int(texts.index(text))
        if self.scale.levels or not isinstance(wanted, Real):
            raise unknown(f"value of {self.scale.name}", text, texts)
        edges = edges_of(self.values[: self.known]) if self.borders is None else self.borders
        if not edges[0] <= float(wanted) <= edges[-1]:
            ends = " to ".join(self.scale.texts(edges[[0, -1]], edges))
            raise SianError(f"The plot covers {self.scale.name} from {ends}, and not {wanted}.")
        return int(np.searchsorted(edges[1:-1], float(wanted)))

    def __getitem__(self, chosen: Array) -> Ruler:
        """Some of the values, as labels."""
        arrays = "values", "texts", "weight", "is_spike"
        own = {name: getattr(self, name)[chosen] for name in arrays}
        return replace(self, **own, borders=None, left_out="")


def edges_of(positions: Array) -> Array:
    """The borders of a cell around each of some sorted positions."""
    halves = np.diff(positions) / 2 if len(positions) > 1 else np.array([0.5])
    return np.r_[positions[0] - halves[0], positions[:-1] + halves, positions[-1] + halves[-1]]


def _spread(knots: Array, weight: Array, values: Array, spikes: Array) -> Array:
    """Share the knots' weights among `values`, spreading each halfway to its neighbouring knots.

    The heavy knots are not spread. They go to the indices `spikes`.
    """
    is_heavy, ends = weight > HEAVY, edges_of(knots).clip(knots[0], knots[-1])
    below = np.interp(edges_of(values), ends, np.r_[0, (weight * ~is_heavy).cumsum()])
    return np.asarray(np.diff(below) + np.bincount(spikes, weight[is_heavy], len(values)))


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


def _label_order(scale: Scale, codes: Array) -> Array:
    place: Any = scale.order.index if scale.order else _natural
    order = sorted(range(len(codes)), key=lambda slot: place(scale.levels[int(codes[slot])]))
    return np.array(order, dtype=int)


def _natural(text: str) -> list[int | str]:
    """Sorts 2 before 10."""
    return [
        int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"(\d+)", text))
    ]
