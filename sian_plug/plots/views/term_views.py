"""The numbers behind a term's plots, before they are described as charts."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, subsets
from sian_plug.grids.functions import points_at
from sian_plug.model.components import MOST_DRAWN_FEATURES, histogram_of
from sian_plug.model.means import FEWEST_ROWS, MOST_VALUES, Means
from sian_plug.plots.text import DIGITS, amount
from sian_plug.plots.views.axis_values import AxisValues
from sian_plug.plots.views.effects import Effects
from sian_plug.plots.views.opacity import SOLID, opacity_of

POINTS = {1: 160, 2: 48, 3: 24}  # along a continuous feature, by the term's order
NOTABLE = 0.1  # a value is notable if its square times its opacity is this share of the largest
# A scale of means covers this share of the widest term's range, so that a trifle looks small.
LEAST_RANGE = 0.1
WIDEST_BAND = 2  # the scale makes room for up to this many times the band's median width


class Extreme(NamedTuple):
    value: float
    place: str  # such as "hr = 17, workingday = 1"
    text: str  # the place, followed by the value


@dataclass(frozen=True)
class View:
    """Values at all combinations of some axes. The first is x, and a third one picks the panel."""

    title: str
    axes: list[AxisValues]
    values: Array  # (*axes, outputs); NaN where there is no mean
    opacity: Array  # (*axes), from 0 where there are no rows up to 1
    quantities: tuple[str, ...]  # what the values of each output are
    unit: Literal["effect", "ratio", "mean", "share"]  # a ratio's values are its logarithms
    low: Array | None = None  # the ends of an effect's band
    high: Array | None = None
    predicted: Array | None = None  # the mean predictions, beside observed `values`
    rows: Array | None = None  # behind each mean, or in the cell of means around an effect's point
    widest_range: Array | None = None  # (outputs,), of any term's means
    classes: tuple[str, ...] = ()  # if each output is drawn as a curve of its own

    @classmethod
    def of_effect(
        cls, effects: Effects, term: Term, with_subsets: bool = False, as_ratio: bool = False
    ) -> View:
        """Show what a term adds. With its subsets, the term itself need not be in the model."""
        if as_ratio and not effects.ratio:
            raise SianError("Effects are ratios only for two classes, and for poisson and gamma.")
        axes = _axes_of(effects, term)
        shape = [len(axis) for axis in axes]
        X = points_at([a.feature for a in axes], [a.values for a in axes], len(effects.scales))
        known = {each.term for each in effects.components}
        parts = [t for t in (term, *subsets(term)) if t in known] if with_subsets else [term]
        values = np.sum([effects.evaluate(part, X) for part in parts], axis=0)
        # The errors of a term and of its subsets are correlated, so their bands don't add up.
        band = effects.band(term, X) if len(parts) == 1 else None
        quantities = tuple(f"effect on {each}" for each in effects.quantities)
        view = cls(
            title=effects.label(term) + (", with its subsets" if len(parts) > 1 else ""),
            axes=axes,
            values=values.reshape(*shape, -1),
            opacity=opacity_of(axes, effects.histograms, X).reshape(shape),
            quantities=(effects.ratio,) if as_ratio else quantities,
            unit="ratio" if as_ratio else "effect",
            low=band and band[0].reshape(*shape, -1),
            high=band and band[1].reshape(*shape, -1),
        )
        return view._with_rows(term, effects.means[term]) if effects.has_means(term) else view

    @classmethod
    def of_means(cls, effects: Effects, term: Term) -> View:
        """Show what happens: the observed means in a term's cells, and the whole model's."""
        fine = _axes_of(effects, term)
        if not (means := effects.means.get(term)):
            raise SianError(
                "Only a model that was fitted with sian-plug 0.5 or later keeps its rows' means."
            )
        if not means.rows.any():
            raise SianError(
                f"No cell of {effects.label(term)} has {FEWEST_ROWS} rows, so none has a mean."
            )
        order = [term.index(axis.feature) for axis in fine]
        binned = (
            axis.binned(means.bins[k], _sums_along(means.rows, k))
            for axis, k in zip(fine, order, strict=True)
        )
        axes, slots = zip(*binned, strict=True)
        rows = means.rows.transpose(order)[cells := np.ix_(*slots)]
        return cls(
            title=effects.label(term),
            axes=list(axes),
            values=means.observed.transpose(*order, -1)[cells],
            opacity=1.0 * (rows > 0),
            quantities=effects.measures,
            unit=effects.unit_of_means,
            predicted=means.predicted.transpose(*order, -1)[cells],
            rows=rows,
            widest_range=effects.widest_range,
        )

    @property
    def is_effect(self) -> bool:
        return self.unit in ("effect", "ratio")

    @property
    def is_map(self) -> bool:
        """Whether it is a heat map, since its second feature has too many values for curves."""
        return len(self.axes) > 1 and not self.axes[1].is_few

    @property
    def band(self) -> Array | None:
        """`low` and `high`, along a first axis."""
        return None if self.low is None else np.array([self.low, self.high])

    @property
    def zero_text(self) -> str:
        return "×1" if self.unit == "ratio" else "zero"

    @property
    def may_be_zero(self) -> bool:
        """Whether it has a band, which includes zero wherever the plot is solid."""
        band = self.band
        return band is not None and bool((band.prod(axis=0) <= 0)[self.opacity >= SOLID].all())

    @cached_property
    def digits(self) -> int:
        """The digits to state a value with. Large numbers that differ little need more."""
        low, high = self.limits()
        size, step = (math.floor(math.log10(each)) for each in (max(-low, high), high - low))
        return DIGITS[self.unit] + max(0, size - step - 1)

    def of_output(self, output: int) -> View:
        view = self._mapped(lambda each: each[..., [output]])
        widest = None if self.widest_range is None else self.widest_range[[output]]
        return replace(view, quantities=(self.quantities[output],), widest_range=widest)

    def rounded(self, digits: int) -> View:
        """Round the values to so many digits of the scale's range."""
        decimals = digits - math.floor(math.log10(np.ptp(self.limits())))
        return self._mapped(lambda each: each.round(decimals))

    def in_panels(self, k: int, chosen: Array | None = None) -> View:
        """Move a triple's axis `k` last, so that all its values or the chosen ones are panels."""

        def panels(values: Array) -> Array:
            moved = np.moveaxis(values, k, 2)
            return moved if chosen is None else moved[:, :, chosen]

        axis = self.axes[k] if chosen is None else self.axes[k][chosen]
        return replace(
            self._mapped(panels),
            axes=[*self.axes[:k], *self.axes[k + 1 :], axis],
            opacity=panels(self.opacity),
            rows=None if self.rows is None else panels(self.rows),
        )

    def strengths(self, k: int) -> Array:
        """Return how much there is to see at each value of axis `k`, as (values, outputs)."""
        values = np.nan_to_num(self.values)
        if not self.is_effect:
            values = values - values[self.opacity > 0].mean(axis=0)
        sizes = np.moveaxis(self._visible_squares(values), -1, 0)
        return np.stack([_sums_along(each, k) for each in sizes], axis=-1)

    def place(self, index: Sequence[Any]) -> str:
        return ", ".join(axis.named_texts[i] for axis, i in zip(self.axes, index, strict=True))

    def extremes(self) -> list[Extreme]:
        """Return the lowest and highest solid point, unless all are the same or may be zero."""
        values = np.where(self.opacity >= SOLID, self.values[..., 0], np.nan)
        if len(np.unique(values[~np.isnan(values)])) < 2 or self.may_be_zero:
            return []

        def at(flat: np.intp) -> Extreme:
            index = np.unravel_index(flat, values.shape)
            place, value = self.place(index), amount(values[index], self.unit, self.digits)
            if not self.is_effect and self.rows is not None:
                value += f", from {self.rows[index]:,} rows"
            return Extreme(float(values[index]), place, f"{place} ({value})")

        return [at(np.nanargmin(values)), at(np.nanargmax(values))]

    def limits(self, with_band: bool = True) -> tuple[float, float]:
        """Return the range of the scale. That of a single feature covers all its values."""
        if self.predicted is not None and self.widest_range is not None:
            both = np.stack([self.values, self.predicted])
            low, high = (0, 0) if np.isnan(both).all() else (np.nanmin(both), np.nanmax(both))
            span = max(high - low, LEAST_RANGE * self.widest_range.max()) or 1
            start = max((low + high - span) / 2, 0 if low >= 0 else -np.inf)
            return min(start, low), max(start + span, high)
        # Where there are no rows, a term may take any value. So the scale is set by the values
        # with many rows, and by those with few rows but a large effect.
        sizes, opacity = self._visible_squares(self.values), self.opacity[..., None]
        is_notable = (sizes > 0) & (sizes >= NOTABLE * sizes.max())
        is_trusted = is_notable | (opacity >= min(SOLID, opacity.max()))
        lows = highs = self.values
        # Where rows are few, a band may be so wide that showing all of it would flatten the rest.
        if with_band and self.band is not None:
            room = WIDEST_BAND * np.median(np.ptp(self.band, axis=0)[is_trusted]) / 2
            lows, highs = self.band.clip(self.values - room, self.values + room)
        shown = is_trusted | (len(self.axes) == 1)
        low, high = lows[shown].min(), highs[shown].max()
        return (min(low, 0), max(high, 0)) if low or high else (-1, 1)

    def _visible_squares(self, values: Array) -> Array:
        return self.opacity[..., None] * (values / (np.abs(values).max() or 1)) ** 2

    def _with_rows(self, term: Term, means: Means) -> View:
        """Add the rows of each point's cell, which correct the blur of the histograms."""
        order = [term.index(axis.feature) for axis in self.axes]
        located = (axis.located(means.bins[k]) for axis, k in zip(self.axes, order, strict=True))
        axes, slots, is_alone = zip(*located, strict=True)
        rows = means.rows.transpose(order)[np.ix_(*slots)]
        least = SOLID * reduce(np.logical_and.outer, is_alone)
        opacity = np.where(rows > 0, self.opacity.clip(least), self.opacity.clip(0, 0.8 * SOLID))
        return replace(self, axes=list(axes), rows=rows, opacity=opacity)

    def _mapped(self, change: Callable[[Array], Array]) -> View:
        """Change each of the arrays that has an axis of outputs."""
        arrays = {name: getattr(self, name) for name in ("values", "low", "high", "predicted")}
        changed: Any = {name: change(each) for name, each in arrays.items() if each is not None}
        return replace(self, **changed)


def _axes_of(effects: Effects, term: Term) -> list[AxisValues]:
    """Make an axis for each feature. Those with few values come last, to be curves or panels."""
    if len(term) > MOST_DRAWN_FEATURES:
        raise SianError(
            f"{effects.label(term)} has {len(term)} features, and a plot shows up to "
            f"{MOST_DRAWN_FEATURES}. Draw one of its subsets, or evaluate it with `component`."
        )

    def axis_of(j: int) -> AxisValues:
        histogram = histogram_of(effects.histograms, (j,))
        return AxisValues.of_histogram(histogram, effects.scales[j], POINTS[len(term)])

    def rank(axis: AxisValues) -> tuple[bool, bool, int]:
        size = min(len(axis), MOST_VALUES) if axis.is_discrete else MOST_VALUES
        return axis.is_few, axis.is_labelled, -size

    return sorted(map(axis_of, term), key=rank)


def _sums_along(values: Array, axis: int) -> Array:
    return values.sum(axis=tuple(k for k in range(values.ndim) if k != axis))
