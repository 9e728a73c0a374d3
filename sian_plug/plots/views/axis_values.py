"""The values of one feature that a plot shows, and where its rows lie among them."""

from __future__ import annotations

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
from sian_plug.plots.text import MISSING
from sian_plug.plots.views.effects import OTHER, Scale
from sian_plug.plots.views.spacing import HEAVY, Spacing, Warp

FEW = 6  # with up to this many values, each can have a line or a panel of its own
PANELS = 4  # of a number with more values than that
GAP_SLOT = 0.1  # how far the gaps stand apart, as a share of the axis
LINEAR = Warp()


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
    warp: Warp
    left_out: str  # what the axis doesn't reach
    is_binned: bool = False  # whether each value stands for the range that its text gives
    ranges: Array | None = None  # the text of each value's bin, if any bin is wider than its value
    finer: tuple[str, ...] = ()  # the texts of the few values that these bins were made from

    @classmethod
    def over(cls, histogram: GridFunction, scale: Scale, points: int) -> Ruler:
        """Make a ruler from a feature's histogram, with about `points` values if it has many."""
        (feature,), (axis,), mass = histogram.grid.term, histogram.grid.axes, histogram.values
        knots, weight, left_out = axis.knots, mass[:-1].astype(float), ""
        spikes, warp = np.zeros(0, int), LINEAR
        if not (is_discrete := axis.is_category or len(knots) <= MOST_VALUES):
            spacing = Spacing.over(knots, weight, points)
            if spacing.is_cut:
                left_out = "cut off; its rows run from {} to {}".format(
                    *scale.texts(knots[[0, -1]], spacing.values)
                )
            knots, weight, spikes, warp = (
                spacing.values,
                spacing.weight,
                spacing.spikes,
                spacing.warp,
            )
        elif axis.is_category:
            common = np.sort(np.argsort(-weight, kind="stable")[:MOST_VALUES])
            order = common[label_order(scale, knots[common])]
            if len(scale.levels) > MOST_VALUES:
                left_out = f"the {MOST_VALUES} most common of {len(scale.levels):,} labels"
            knots, weight = knots[order], weight[order]
        borders = None if axis.is_category or len(knots) <= 2 else warp.edges(knots)
        if mass[-1]:
            knots, weight = np.append(knots, np.nan), np.append(weight, mass[-1])
        texts = np.array(scale.texts(knots, knots), object)
        is_spike = np.isin(np.arange(len(knots)), spikes)
        return cls(
            feature, scale, knots, texts, weight, borders, is_discrete, is_spike, warp, left_out
        )

    def binned(self, bins: Bins, rows: Array) -> tuple[Ruler, Array]:
        """A ruler of the same reach for bins with these `rows` in their slots, and its slots."""
        scale, count, borders = self.scale, len(bins.lows), None
        shown = label_order(scale, bins.lows) if bins.is_category else np.arange(count)
        if self.borders is None:
            shown = shown[rows[shown] > 0]
        else:
            # The round values stop up to a step short of the rows.
            (first, *_, last), (before, *_, after) = self.borders, np.diff(self.borders)
            shown = shown[(first - before <= bins.middles) & (bins.middles <= last + after)]
            ends = np.r_[first, bins.middles[shown], last]
            between = bins.highs[shown][:-1] / 2 + bins.lows[shown][1:] / 2
            borders = np.r_[ends.min(), between, ends.max()]
        slots = np.append(shown, count + np.flatnonzero(rows[count:]))
        values, lows, highs, texts = self._in_bins(bins, slots)
        weight, is_discrete = rows[slots] / max(rows.sum(), 1), not (lows < highs).any()
        ruler = Ruler(
            *(self.feature, scale, values, texts, weight, borders, is_discrete),
            is_spike=(lows == highs) & (weight > HEAVY) & (not is_discrete),
            warp=self.warp,
            left_out=self.left_out * (borders is not None and len(shown) < count),
            is_binned=True,
            finer=tuple(self.texts) * self.is_few,
        )
        return ruler, slots

    def located(self, bins: Bins) -> tuple[Ruler, Array, Array]:
        """This ruler with its `ranges`, each value's slot, and whether it has that to itself."""
        slots = bins.locate(self.values)
        _, lows, highs, texts = self._in_bins(bins, slots)
        is_alone = np.isnan(self.values) | (lows == self.values) & (highs == self.values)
        return replace(self, ranges=None if is_alone.all() else texts), slots, is_alone

    def _in_bins(self, bins: Bins, slots: Array) -> tuple[Array, Array, Array, Array]:
        """The middles, the ends and the texts of some slots."""
        values, lows, highs = (
            np.append(each, [OTHER, np.nan])[slots]
            for each in (bins.middles, bins.lows, bins.highs)
        )
        ends = zip(*(self.scale.texts(each, bins.middles) for each in (lows, highs)), strict=True)
        return (
            values,
            lows,
            highs,
            np.array([a if a == b else f"{a} to {b}" for a, b in ends], object),
        )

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
        ends = self.warp(self.borders)
        gap = self.warp.undone(ends[-1] + GAP_SLOT * np.ptp(ends))
        return np.where(np.isnan(self.values), gap, self.values)

    def cells(self) -> tuple[Array, Array]:
        """The cells' edges along the axis, and the index of each one's value; −1 is a spacer."""
        positions, indices = self.positions, np.arange(len(self))
        edges = LINEAR.edges(positions) if self.borders is None else self.borders
        if len(edges) > len(self):
            return edges, indices
        gap, end = self.warp(np.array([positions[-1], edges[-1]]))
        slot = self.warp.undone(gap + (gap - end) * np.array([-0.5, 0.5]))
        return np.append(edges, slot), np.insert(indices, self.known, -1)

    @property
    def ends(self) -> list[list[float]]:
        """The two edges of each value's cell."""
        edges, shown = self.cells()
        return list(np.column_stack([edges[:-1], edges[1:]])[shown >= 0].tolist())

    @property
    def stated(self) -> Array:
        return np.asarray(f"{self.scale.name} = " + self.texts)

    @property
    def looks(self) -> list[int]:
        """Each value's colour, which is the same in both views of a term."""
        known = [*dict.fromkeys([*self.finer, *self.texts])]
        return [known.index(text) for text in self.texts]

    @property
    def note(self) -> str:
        """What a reader must know about the axis."""
        return "; ".join(filter(None, ["log scale" * bool(self.warp.constant), self.left_out]))

    @property
    def spikes(self) -> list[tuple[float, str]]:
        """The position of each spike, and its share of the rows as text."""
        own = zip(self.positions[self.is_spike], self.weight[self.is_spike], strict=True)
        return [(float(at), f"{share:.0%}") for at, share in own]

    @property
    def heights(self) -> Array:
        """Each value's bar in a histogram, up to 1. A spike doesn't flatten the others."""
        edges, shown = self.cells()
        density = self.weight / (1 if self.is_discrete else np.diff(self.warp(edges))[shown >= 0])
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
        texts, text = self.texts.tolist(), MISSING if wanted is None else str(wanted)
        if text in texts:
            return int(texts.index(text))
        if self.scale.levels or not isinstance(wanted, Real):
            raise unknown(f"value of {self.scale.name}", text, texts)
        edges = LINEAR.edges(self.values[: self.known]) if self.borders is None else self.borders
        if not edges[0] <= float(wanted) <= edges[-1]:
            ends = " to ".join(self.scale.texts(edges[[0, -1]], edges))
            raise SianError(f"The plot covers {self.scale.name} from {ends}, and not {wanted}.")
        return int(np.searchsorted(edges[1:-1], float(wanted)))

    def __getitem__(self, chosen: Array) -> Ruler:
        """Some of the values, as labels."""
        arrays = "values", "texts", "weight", "is_spike"
        own = {name: getattr(self, name)[chosen] for name in arrays}
        own["ranges"] = None if self.ranges is None else self.ranges[chosen]
        return replace(self, **own, borders=None, warp=LINEAR, left_out="")


def label_order(scale: Scale, codes: Array) -> Array:
    place: Any = scale.order.index if scale.order else _natural
    order = sorted(range(len(codes)), key=lambda slot: place(scale.levels[int(codes[slot])]))
    return np.array(order, dtype=int)


def _natural(text: str) -> list[int | str]:
    """Sorts 2 before 10."""
    return [
        int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"(\d+)", text))
    ]
