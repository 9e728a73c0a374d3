"""The numbers behind a term's plots, before they are described as charts."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, subsets
from sian_plug.grids.functions import points_at
from sian_plug.model.components import MOST_DRAWN_FEATURES
from sian_plug.model.means import FEWEST_ROWS, MOST_VALUES, Means
from sian_plug.plots.text import DIGITS
from sian_plug.plots.views.axis_values import Ruler
from sian_plug.plots.views.effects import Effects
from sian_plug.plots.views.opacity import SOLID, solidity_of

# How many points to draw along a continuous feature, by the term's order.
POINTS = {1: 160, 2: 48, 3: 24}
# A value is notable if its square times its solidity reaches this share of the largest.
NOTABLE = 0.1
LEAST_SPREAD = 0.1  # that a scale of means covers, so that a trifle doesn't look like a miss
WIDEST_BAND = 2  # the scale makes room for up to this many times the band's median width


@dataclass(frozen=True)
class View:
    """Values on a mesh. The first ruler runs along the x axis, and a third one picks the panel."""

    title: str
    rulers: list[Ruler]
    values: Array  # an axis for each ruler, and one for the outputs; NaN where there is no mean
    solidity: Array  # from 0 where there are no rows to 1, with an axis for each ruler
    quantities: tuple[str, ...]  # what the values of each output are
    unit: Literal["effect", "ratio", "mean", "share"]  # a ratio's values are its logarithms
    low: Array | None = None  # the ends of an effect's band
    high: Array | None = None
    predicted: Array | None = None  # the mean predictions, beside observed `values`
    rows: Array | None = None  # behind each mean, or in the cell of means around an effect's point
    spread: Array | None = None  # (outputs,), the widest range of any term's means
    classes: tuple[str, ...] = ()  # if each output is drawn as a curve of its own

    @classmethod
    def of_effect(
        cls, effects: Effects, term: Term, with_subsets: bool = False, as_ratio: bool = False
    ) -> View:
        """What a term adds. With its subsets, the term itself need not be in the model."""
        if as_ratio and not effects.ratio:
            raise SianError("Effects are ratios only for two classes, and for poisson and gamma.")
        rulers = rulers_of(effects, term)
        shape = [len(ruler) for ruler in rulers]
        X = points_at([r.feature for r in rulers], [r.values for r in rulers], len(effects.scales))
        known = {each.term for each in effects.components}
        parts = [t for t in (term, *subsets(term)) if t in known] if with_subsets else [term]
        values = np.sum([effects.evaluate(part, X) for part in parts], axis=0)
        # The errors of a term and of its subsets are correlated, so their bands don't add up.
        band = effects.band(term, X) if len(parts) == 1 else None
        quantities = tuple(f"effect on {each}" for each in effects.quantities)
        view = cls(
            title=effects.label(term) + ", with its subsets" * (len(parts) > 1),
            rulers=rulers,
            values=values.reshape(*shape, -1),
            solidity=solidity_of(rulers, effects.histograms, X).reshape(shape),
            quantities=(effects.ratio,) if as_ratio else quantities,
            unit="ratio" if as_ratio else "effect",
            low=band and band[0].reshape(*shape, -1),
            high=band and band[1].reshape(*shape, -1),
        )
        means = effects.means.get(term)
        return view._counted(term, means) if means and means.rows.any() else view

    @classmethod
    def of_means(cls, effects: Effects, term: Term) -> View:
        """What happens: the observed means in a term's cells, and the whole model's."""
        fine = rulers_of(effects, term)
        if not (means := effects.means.get(term)):
            raise SianError(
                "Only a model that was fitted with sian-plug 0.5 or later keeps its rows' means."
            )
        if not means.rows.any():
            raise SianError(
                f"No cell of {effects.label(term)} has {FEWEST_ROWS} rows, so none has a mean."
            )
        axes = [term.index(ruler.feature) for ruler in fine]
        rows = means.rows.transpose(axes)
        rulers, slots = zip(
            *(
                ruler.binned(means.bins[axis], _sums_along(rows, index))
                for index, (ruler, axis) in enumerate(zip(fine, axes, strict=True))
            ),
            strict=True,
        )
        cells = np.ix_(*slots)
        observed, predicted = (
            each.transpose(*axes, -1)[cells] for each in (means.observed, means.predicted)
        )
        return cls(
            *(effects.label(term), list(rulers), observed, 1.0 * (rows[cells] > 0)),
            quantities=effects.measures,
            unit="share" if effects.has_shares else "mean",
            predicted=predicted,
            rows=rows[cells],
            spread=effects.spread,
        )

    @property
    def is_effect(self) -> bool:
        return self.unit in ("effect", "ratio")

    @property
    def nothing(self) -> str:
        return "×1" if self.unit == "ratio" else "zero"

    @property
    def may_be_nothing(self) -> bool:
        """Whether it has a band, which includes zero wherever the plot is solid."""
        band = self.band
        return band is not None and bool((band.prod(axis=0) <= 0)[self.solidity >= SOLID].all())

    @cached_property
    def digits(self) -> int:
        """Those to state a value with. Large numbers that differ little need more."""
        low, high = self.limits()
        size, step = (math.floor(math.log10(each)) for each in (max(-low, high), high - low))
        return DIGITS[self.unit] + max(0, size - step - 1)

    @property
    def is_map(self) -> bool:
        """Whether it is a heat map, since its second feature has too many values for curves."""
        return len(self.rulers) > 1 and not self.rulers[1].is_few

    def of_output(self, output: int) -> View:
        taken = self._taken(lambda each: each[..., [output]], (self.quantities[output],))
        return replace(taken, spread=None if self.spread is None else self.spread[[output]])

    def place(self, index: Sequence[Any]) -> str:
        return ", ".join(ruler.stated[i] for ruler, i in zip(self.rulers, index, strict=True))

    def rounded(self, digits: int) -> View:
        """With so many digits of its scale's range."""
        decimals = digits - math.floor(math.log10(np.ptp(self.limits())))
        return self._taken(lambda each: each.round(decimals), self.quantities)

    def in_panels(self, axis: int, chosen: Array | None = None) -> View:
        """A triple with one ruler last, to make the panels: at all its values, or at some."""

        def panels(values: Array) -> Array:
            moved = np.moveaxis(values, axis, 2)
            return moved if chosen is None else moved[:, :, chosen]

        ruler = self.rulers[axis] if chosen is None else self.rulers[axis][chosen]
        return replace(
            self._taken(panels, self.quantities),
            rulers=[*self.rulers[:axis], *self.rulers[axis + 1 :], ruler],
            solidity=panels(self.solidity),
            rows=None if self.rows is None else panels(self.rows),
        )

    def strengths(self, axis: int) -> Array:
        """How much there is to see at each value of a ruler, as (values, outputs)."""
        values = np.nan_to_num(self.values)
        if not self.is_effect:
            values = values - values[self.solidity > 0].mean(axis=0)
        size = self.solidity[..., None] * (values / (np.abs(values).max() or 1)) ** 2
        return np.stack([_sums_along(each, axis) for each in np.moveaxis(size, -1, 0)], axis=-1)

    def limits(self, with_band: bool = True) -> tuple[float, float]:
        """The range of the scale. A single feature's covers all its values."""
        if self.predicted is not None and self.spread is not None:
            known = np.stack([self.values, self.predicted])
            low, high = (0, 0) if np.isnan(known).all() else (np.nanmin(known), np.nanmax(known))
            span = max(high - low, LEAST_SPREAD * self.spread.max()) or 1
            start = max((low + high - span) / 2, 0 if low >= 0 else -np.inf)
            return min(start, low), max(start + span, high)
        counts, ends = self._counts(), np.array([self.values, self.values])
        shown = counts if len(self.rulers) > 1 else np.ones_like(counts)
        # Where rows are few, a band may be so wide that showing all of it would flatten the rest.
        if with_band and self.band is not None:
            room = WIDEST_BAND * np.median(np.ptp(self.band, axis=0)[counts]) / 2
            ends = self.band.clip(self.values - room, self.values + room)
        low, high = ends[0][shown].min(), ends[1][shown].max()
        return (min(low, 0), max(high, 0)) if low or high else (-1, 1)

    @property
    def band(self) -> Array | None:
        """`low` and `high`, along a first axis."""
        return None if self.low is None else np.array([self.low, self.high])

    def colour_limits(self) -> tuple[float, float]:
        """The range of a heat map's colours. An effect's has zero in the middle."""
        low, high = self.limits(with_band=False)
        return (-max(-low, high), max(-low, high)) if self.is_effect else (low, high)

    def _counts(self) -> Array:
        """A mask of the values that set the scale: those with many rows, or few but a large effect.

        Where there are no rows, a term may take arbitrary values, so those are left out.
        """
        solidity = self.solidity[..., None]
        size = solidity * (self.values / (np.abs(self.values).max() or 1)) ** 2
        is_notable = (size > 0) & (size >= NOTABLE * size.max())
        return np.asarray(is_notable | (solidity >= min(SOLID, solidity.max())))

    def _counted(self, term: Term, means: Means) -> View:
        """With the rows of each point's cell, which correct the blur of the histograms."""
        axes = [term.index(ruler.feature) for ruler in self.rulers]
        located = (r.located(means.bins[k]) for r, k in zip(self.rulers, axes, strict=True))
        rulers, slots, alone = zip(*located, strict=True)
        rows = means.rows.transpose(axes)[np.ix_(*slots)]
        least = SOLID * reduce(np.logical_and.outer, alone)
        solidity = np.where(rows > 0, self.solidity.clip(least), self.solidity.clip(0, 0.8 * SOLID))
        return replace(self, rulers=list(rulers), rows=rows, solidity=solidity)

    def _taken(self, take: Callable[[Array], Array], quantities: tuple[str, ...]) -> View:
        arrays = {name: getattr(self, name) for name in ("values", "low", "high", "predicted")}
        taken: Any = {name: take(each) for name, each in arrays.items() if each is not None}
        return replace(self, quantities=quantities, **taken)


def rulers_of(effects: Effects, term: Term) -> list[Ruler]:
    """A ruler for each feature. Those with few values come last, to be curves or panels."""
    if len(term) > MOST_DRAWN_FEATURES:
        raise SianError(
            f"{effects.label(term)} has {len(term)} features, and a plot shows up to "
            f"{MOST_DRAWN_FEATURES}. Draw one of its subsets, or evaluate it with `component`."
        )
    histograms = {each.grid.term: each for each in effects.histograms}
    rulers = [Ruler.over(histograms[j,], effects.scales[j], POINTS[len(term)]) for j in term]

    def place(ruler: Ruler) -> tuple[bool, bool, int]:
        size = min(len(ruler), MOST_VALUES) if ruler.is_discrete else MOST_VALUES
        return ruler.is_few, ruler.is_labelled, -size

    return sorted(rulers, key=place)


def _sums_along(values: Array, axis: int) -> Array:
    return np.asarray(values.sum(axis=tuple(k for k in range(values.ndim) if k != axis)))
