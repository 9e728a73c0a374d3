"""The numbers behind a term's plot: where it is evaluated, its values, and the rows' density."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from sian_plug.components import MOST_DRAWN_FEATURES, Histogram
from sian_plug.decomposition.grids import Axis
from sian_plug.decomposition.surfaces import mesh
from sian_plug.effects import Effects, Scale
from sian_plug.errors import SianError
from sian_plug.problem import Array, Term, subsets

FEW = 6  # values, each of which can have a line or a panel of its own
MOST_VALUES = 31  # of a number that is drawn at just the values that occur, and of levels
POINTS = {1: 160, 2: 48, 3: 32}  # along any other number, by the term's order
SLICES = (0.125, 0.375, 0.625, 0.875)  # the quantiles of a number that get a panel
TAIL = 0.02  # the most weight that may lie beyond the ends of an axis
SPARSE = 0.2  # of the density that evenly spread rows would have: below it, a plot fades
LENIENCE = 0.2  # on that for each discrete feature, whose rows lie right at their values


@dataclass(frozen=True)
class Ruler:
    """The values of one feature that a plot shows."""

    feature: int
    scale: Scale
    values: Array  # encoded; a gap comes last
    weight: Array  # the share of the rows that is nearest to each
    is_discrete: bool
    left_out: str = ""  # what the axis doesn't reach

    @classmethod
    def over(cls, histogram: Histogram, scale: Scale, points: int) -> Ruler:
        (feature,), (axis,), mass = histogram.grid.term, histogram.grid.axes, histogram.mass
        knots, weight, left_out = axis.knots, mass[:-1].astype(float), ""
        if not (is_discrete := axis.is_category or len(knots) <= MOST_VALUES):
            low, high = _bulk(knots, weight)
            if (low, high) != (knots[0], knots[-1]):
                left_out = (
                    f"cut off; its rows run from {scale.text(knots[0])} to {scale.text(knots[-1])}"
                )
            values = _round_values(low, high, points, bool((knots == knots.round()).all()))
            # Each knot's weight is spread over its half of the way to its neighbours.
            below = np.interp(
                edges_of(values), edges_of(knots).clip(knots[0], knots[-1]), [0, *weight.cumsum()]
            )
            knots, weight = values, np.diff(below)
        elif axis.is_category:
            common = np.argsort(-weight, kind="stable")[:MOST_VALUES]
            order = sorted(common, key=lambda slot: _natural(scale.levels[int(axis.knots[slot])]))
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
        """How many of the values are no gap."""
        return int(np.isfinite(self.values).sum())

    @property
    def is_few(self) -> bool:
        return self.is_discrete and self.known <= FEW

    @property
    def is_labelled(self) -> bool:
        """Whether its values stand side by side with a label each, and not on a number line."""
        return bool(self.scale.levels) or self.known <= 2

    @property
    def texts(self) -> list[str]:
        return [self.scale.text(value) for value in self.values]

    def sliced(self) -> Ruler:
        """A few of its values, for a panel each."""
        weight = self.weight[: self.known]
        if self.is_few:
            return self
        if self.scale.levels:
            chosen = np.sort(np.argsort(-weight, kind="stable")[:FEW])
        else:
            chosen = np.unique(np.searchsorted(weight.cumsum() / weight.sum(), SLICES))
        chosen = np.append(chosen, np.arange(self.known, len(self)))
        return replace(self, values=self.values[chosen], weight=self.weight[chosen], left_out="")


@dataclass(frozen=True)
class View:
    """A term on a mesh. The first ruler runs along the x axis, and a third one picks the panel."""

    title: str
    quantity: str
    rulers: list[Ruler]
    values: Array  # one axis for each ruler, and then one for each of `classes`, if any
    solidity: Array  # from 0 where there are no rows to 1, with an axis for each ruler
    classes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, effects: Effects, term: Term, with_subsets: bool, output: int | None = None
    ) -> View:
        if len(term) > MOST_DRAWN_FEATURES:
            raise SianError(
                f"{effects.label(term)} has {len(term)} features, and a plot shows up to "
                f"{MOST_DRAWN_FEATURES}. Draw one of its subsets, or evaluate it with `component`."
            )
        histograms = {each.grid.term: each for each in effects.histograms}
        whole = [Ruler.over(histograms[j,], effects.scales[j], POINTS[len(term)]) for j in term]
        whole.sort(
            key=lambda ruler: (ruler.is_few, ruler.is_labelled, -min(len(ruler), MOST_VALUES))
        )
        rulers = [*whole[:2], *(ruler.sliced() for ruler in whole[2:])]

        shape = [len(ruler) for ruler in rulers]
        X = np.full((math.prod(shape), len(effects.scales)), np.nan)
        X[:, [ruler.feature for ruler in rulers]] = mesh([ruler.values for ruler in rulers])
        inside, by_feature = [term, *subsets(term)], {ruler.feature: ruler for ruler in whole}
        # The subsets' histograms are finer, and may show a void that the term's own blurs.
        solidity = np.min([_solidity(histograms[part], X, by_feature) for part in inside], axis=0)
        parts = inside if with_subsets else [term]
        values = np.sum([effects.evaluate(part, X) for part in parts], axis=0)

        title = effects.label(term) + ", with its subsets" * (len(parts) > 1)
        if output is None and len(term) == 1 and 0 < len(effects.classes) <= FEW:
            return cls(title, "each class's logit", rulers, values, solidity, effects.classes)
        if output is None:
            output = int(np.argmax(solidity @ values**2))  # the class that it moves the most
        shaped = values[:, output].reshape(shape), solidity.reshape(shape)
        return cls(title, effects.quantities[output], rulers, *shaped)

    @property
    def is_solid(self) -> Array:
        """Where there are rows enough to trust the values."""
        return np.asarray(self.solidity >= min(0.5, self.solidity.max()))

    def extremes(self) -> list[tuple[float, str]]:
        """The highest and the lowest value where the rows are dense, each with its place."""
        dense = np.where(self.is_solid, self.values, np.nan)
        places = [
            np.unravel_index(pick(dense), dense.shape) for pick in (np.nanargmax, np.nanargmin)
        ]
        return [
            (
                float(dense[place]),
                ", ".join(
                    f"{r.scale.name} = {r.texts[i]}"
                    for r, i in zip(self.rulers, place, strict=True)
                ),
            )
            for place in places
        ]


def edges_of(positions: Array) -> Array:
    """The borders of a cell around each of some sorted positions."""
    steps = np.diff(positions) if len(positions) > 1 else np.ones(1)
    return np.concatenate(
        [
            positions[:1] - steps[0] / 2,
            positions + np.append(steps, steps[-1])[: len(positions)] / 2,
        ]
    )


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


def _solidity(histogram: Histogram, X: Array, rulers: dict[int, Ruler]) -> Array:
    grid = histogram.grid
    widths = [_widths(axis, rulers[j]) for j, axis in zip(grid.term, grid.axes, strict=True)]
    density = histogram.mass / reduce(np.multiply.outer, widths)
    return np.asarray(np.minimum(grid.design(X) @ density.ravel() / SPARSE, 1))


def _widths(axis: Axis, ruler: Ruler) -> Array:
    """The share of what a ruler spans that each slot of an axis stands for."""
    knots = axis.knots
    if ruler.is_discrete:
        # The spare slot also holds the levels that have none of their own.
        spare = max(1, len(ruler) - len(knots)) if axis.is_category else 1
        each = 1 / (ruler.known if axis.is_category else len(knots))
        return LENIENCE * np.append(np.full(len(knots), each), spare / max(len(ruler), FEW))
    low, high = ruler.values[0], ruler.values[ruler.known - 1]
    spans = np.diff(edges_of(knots).clip(low, high)) / (high - low)
    return np.append(np.where(spans > 0, spans, np.inf), 1 / MOST_VALUES)


def _natural(text: str) -> list[int | str]:
    """Sorts 2 before 10."""
    return [
        int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"(\d+)", text))
    ]
