"""The values of one feature that a plot shows, and where the rows lie among them."""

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
from sian_plug.plots.views.effects import OTHER_CODE, Scale
from sian_plug.plots.views.spacing import LINEAR, SPIKE, SymLog, evenly_spaced, without_tails
from sian_plug.tables.cells import MISSING, unambiguous

FEW = 6  # with up to this many values, each can have a line or a panel of its own
PANELS = 4  # how many panels a number with more values than that gets
MISSING_OFFSET = 0.1  # how far apart the missing value stands, as a share of the axis


@dataclass(frozen=True)
class AxisValues:
    feature: int
    scale: Scale
    values: Array  # encoded; any missing value comes last
    texts: Array
    weight: Array  # the share of the rows that is nearest to each value
    # The edges of the values' cells on a number line, or None if they stand side by side as labels.
    edges: Array | None
    is_discrete: bool
    is_spike: Array  # marks a value on a fine scale that holds many rows, like a zero among amounts
    symlog: SymLog
    left_out: str  # says which rows the axis doesn't reach
    is_binned: bool = False  # whether each value stands for the range that its text gives
    ranges: Array | None = None  # the text of each value's bin, if any bin is wider than its value
    unbinned: tuple[str, ...] = ()  # the texts of the few values that the bins were made from

    @classmethod
    def of_histogram(cls, histogram: GridFunction, scale: Scale, points: int) -> AxisValues:
        """Choose a feature's values. A number with many gets about `points` round ones."""
        (feature,), (axis,), mass = histogram.grid.term, histogram.grid.axes, histogram.values
        knots, weight = axis.knots, mass[:-1].astype(float)
        values, spikes, symlog, left_out = knots, np.zeros(0, int), LINEAR, ""
        is_discrete = axis.is_category or len(knots) <= MOST_VALUES
        if axis.is_category:
            common = commonest(weight, MOST_VALUES)
            order = common[label_order(scale, knots[common])]
            values, weight = knots[order], weight[order]
            if len(scale.levels) > MOST_VALUES:
                left_out = f"the {MOST_VALUES} most common of {len(scale.levels):,} labels"
        elif not is_discrete:
            symlog = SymLog.suiting(knots, weight)
            first, last = without_tails(symlog(knots), weight)
            values, weight, spikes = evenly_spaced(knots, weight, (first, last), points, symlog)
            if last - first < len(knots) - 1:
                low, high = scale.texts(knots[[0, -1]], values)
                left_out = f"cut off; its rows run from {low} to {high}"
        edges = None if axis.is_category or len(values) <= 2 else symlog.edges(values)
        if mass[-1]:
            values, weight = np.append(values, np.nan), np.append(weight, mass[-1])
        texts = np.array(scale.texts(values, values), object)
        is_spike = np.isin(np.arange(len(values)), spikes)
        return cls(
            feature, scale, values, texts, weight, edges, is_discrete, is_spike, symlog, left_out
        )

    def binned(self, bins: Bins, rows: Array) -> tuple[AxisValues, Array]:
        """Return an axis of the same reach with a value for each bin, and the slots that it shows.

        `rows` counts the rows in each slot of the bins.
        """
        count, edges = len(bins.lows), None
        shown = label_order(self.scale, bins.lows) if bins.is_category else np.arange(count)
        if self.edges is None:
            shown = shown[rows[shown] > 0]
        else:
            # The round values stop up to a step short of the rows.
            (first, *_, last), (before, *_, after) = self.edges, np.diff(self.edges)
            shown = shown[(first - before <= bins.middles) & (bins.middles <= last + after)]
            ends = np.r_[first, bins.middles[shown], last]
            between = bins.highs[shown][:-1] / 2 + bins.lows[shown][1:] / 2
            edges = np.r_[ends.min(), between, ends.max()]
        slots = np.append(shown, count + np.flatnonzero(rows[count:]))
        values, lows, highs, texts = self._describe(bins, slots)
        weight, is_discrete = rows[slots] / max(rows.sum(), 1), not (lows < highs).any()
        axis = AxisValues(
            *(self.feature, self.scale, values, texts, weight, edges, is_discrete),
            is_spike=(lows == highs) & (weight > SPIKE) & (not is_discrete),
            symlog=self.symlog,
            left_out=self.left_out if edges is not None and len(shown) < count else "",
            is_binned=True,
            unbinned=tuple(self.texts) if self.is_few else (),
        )
        return axis, slots

    def located(self, bins: Bins) -> tuple[AxisValues, Array, Array]:
        """Return this axis with its `ranges`, each value's slot, and whether it is alone there."""
        slots = bins.locate(self.values)
        _, lows, highs, texts = self._describe(bins, slots)
        is_alone = np.isnan(self.values) | (lows == self.values) & (highs == self.values)
        return replace(self, ranges=None if is_alone.all() else texts), slots, is_alone

    def _describe(self, bins: Bins, slots: Array) -> tuple[Array, Array, Array, Array]:
        """Return the middles, the lows, the highs and the texts of some slots of the bins."""
        middles, lows, highs = (
            np.append(each, [OTHER_CODE, np.nan])[slots]
            for each in (bins.middles, bins.lows, bins.highs)
        )
        ends = zip(*(self.scale.texts(each, bins.middles) for each in (lows, highs)), strict=True)
        texts = [low if low == high else f"{low} to {high}" for low, high in ends]
        return middles, lows, highs, np.array(texts, object)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Array) -> AxisValues:
        """Take some of the values, to stand side by side as labels."""
        arrays = "values", "texts", "weight", "is_spike"
        taken = {name: getattr(self, name)[chosen] for name in arrays}
        taken["ranges"] = None if self.ranges is None else self.ranges[chosen]
        return replace(self, **taken, edges=None, symlog=LINEAR, left_out="")

    @property
    def present(self) -> int:
        """The number of values that are not missing."""
        return int(np.isfinite(self.values).sum())

    @property
    def is_few(self) -> bool:
        return (self.is_discrete or self.is_binned) and self.present <= FEW

    @property
    def is_labelled(self) -> bool:
        """Whether the values stand side by side with a label each, and not on a number line."""
        return self.edges is None

    @property
    def positions(self) -> Array:
        """Where each value stands along the axis."""
        if self.edges is None:
            return np.arange(len(self), dtype=float)
        places = self.symlog(self.edges)
        missing = self.symlog.inverse(places[-1] + MISSING_OFFSET * np.ptp(places))
        return np.where(np.isnan(self.values), missing, self.values)

    @property
    def cells(self) -> Array:
        """The two edges of each value's cell, as (values, 2)."""
        edges = np.arange(len(self) + 1) - 0.5 if self.edges is None else self.edges
        cells = np.column_stack([edges[:-1], edges[1:]])
        if len(cells) == len(self):
            return cells
        missing, end = self.symlog(np.array([self.positions[-1], edges[-1]]))
        apart = self.symlog.inverse(missing + (missing - end) * np.array([-0.5, 0.5]))
        return np.vstack([cells, apart])

    @property
    def named_texts(self) -> Array:
        """The texts with the feature's name, such as "hr = 8"."""
        return f"{self.scale.name} = " + self.texts

    @property
    def ranks(self) -> Array:
        """The weight of the rows below each value that is not missing, with half of its own."""
        weight = self.weight[: self.present]
        return weight.cumsum() - weight / 2

    def panels(self, strengths: Array) -> Array:
        """Return the indices of the values that get a panel each.

        A number with many values gets the strongest in each quarter of its rows.
        """
        weight = self.weight[: self.present]
        if self.is_few or self.scale.levels:
            chosen = commonest(weight, FEW)
        else:
            quarters = (self.ranks / (weight.sum() or 1) * PANELS).astype(int).clip(max=PANELS - 1)
            members = (np.flatnonzero(quarters == each) for each in np.unique(quarters))
            chosen = np.array([own[strengths[own].argmax()] for own in members])
        return np.append(chosen, np.arange(self.present, len(self)))

    def find(self, wanted: object) -> int:
        """Return the index of a label, of the cell that holds a number, or of a missing None."""
        texts, text = self.texts.tolist(), MISSING if wanted is None else str(wanted)
        if wanted is not None and text in self.scale.levels:
            text = unambiguous(text)
        if text in texts:
            return texts.index(text)
        if self.scale.levels or not isinstance(wanted, Real):
            raise unknown(f"value of {self.scale.name}", text, texts)
        edges = LINEAR.edges(self.values[: self.present]) if self.edges is None else self.edges
        if not edges[0] <= float(wanted) <= edges[-1]:
            ends = " to ".join(self.scale.texts(edges[[0, -1]], edges))
            raise SianError(f"The plot covers {self.scale.name} from {ends}, and not {wanted}.")
        return int(np.searchsorted(edges[1:-1], float(wanted)))


def commonest(weight: Array, most: int) -> Array:
    """Return the sorted indices of the largest weights."""
    return np.sort(np.argsort(-weight, kind="stable")[:most])


def label_order(scale: Scale, codes: Array) -> Array:
    """Return the indices that put a category's codes in its own order, or else alphabetically."""
    key: Any = scale.order.index if scale.order else _natural_key
    order = sorted(range(len(codes)), key=lambda slot: key(scale.levels[int(codes[slot])]))
    return np.array(order, dtype=int)


def _natural_key(text: str) -> list[int | str]:
    """A key that sorts 2 before 10."""
    parts = enumerate(re.split(r"(\d+)", text))
    return [int(part) if index % 2 else part.casefold() for index, part in parts]
