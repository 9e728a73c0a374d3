"""The numbers behind a term's plot: where it is evaluated, its values, and the rows' density."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, subsets
from sian_plug.grids.bases import Axis
from sian_plug.grids.functions import GridFunction, mesh
from sian_plug.model.components import MOST_DRAWN_FEATURES
from sian_plug.plots.effects import Effects
from sian_plug.plots.rulers import FEW, MOST_VALUES, Ruler, edges_of

# How many points to draw along a continuous feature, by the term's order.
POINTS = {1: 160, 2: 48, 3: 32}
SPARSE = 0.2  # a plot fades where the density is below this share of that of evenly spread rows
LENIENCE = 0.2  # a factor on SPARSE for each discrete feature, whose rows lie exactly at its values
# A value is notable if its square times its solidity reaches this share of the largest.
NOTABLE = 0.1


@dataclass(frozen=True)
class View:
    """A term on a mesh. The first ruler runs along the x axis, and a third one picks the panel."""

    title: str
    quantity: str
    rulers: list[Ruler]
    values: Array  # one axis for each ruler, and then one for each of `classes`, if any
    solidity: Array  # from 0 where there are no rows to 1, with an axis for each ruler
    margin: Array | None  # how far the band, if there is one, reaches to each side of `values`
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
        shown = [np.arange(len(ruler)) for ruler in whole[:2]] + [r.slices() for r in whole[2:]]
        rulers = whole[:2] + [ruler[shown[2]] for ruler in whole[2:]]

        shape = [len(ruler) for ruler in rulers]
        X = np.full((math.prod(shape), len(effects.scales)), np.nan)
        X[:, [ruler.feature for ruler in rulers]] = mesh([ruler.values for ruler in rulers])
        # The subsets' histograms are finer, and may show an empty region that the term's own blurs.
        inside, by_feature = [term, *subsets(term)], {ruler.feature: ruler for ruler in whole}
        joint = [_density(histograms[part], X, by_feature) for part in inside if len(part) > 1]
        own = mesh([_own_density(r)[indices] for r, indices in zip(whole, shown, strict=True)])
        solidity = np.minimum(np.min([*joint, *own.T], axis=0) / SPARSE, 1)
        parts = inside if with_subsets else [term]
        values = np.sum([effects.evaluate(part, X) for part in parts], axis=0)
        # The errors of a term and of its subsets are correlated, so their bands don't add up.
        margin = effects.margin(term, X) if len(parts) == 1 else None

        title = effects.label(term) + ", with its subsets" * (len(parts) > 1)
        if output is None and len(term) == 1 and 0 < len(effects.classes) <= FEW:
            quantity = "each class's logit"
            return cls(title, quantity, rulers, values, solidity, margin, effects.classes)
        if output is None:
            output = int(np.argmax(solidity @ values**2))  # the class that it moves the most
        values, solidity = values[:, output].reshape(shape), solidity.reshape(shape)
        margin = None if margin is None else margin[:, output].reshape(shape)
        return cls(title, effects.quantities[output], rulers, values, solidity, margin)

    @property
    def counts(self) -> Array:
        """A mask of the values that set the scale: those with many rows, or few but a large effect.

        Where there are no rows, a term may take arbitrary values, so those are left out.
        """
        solidity = self.solidity[:, None] if self.classes else self.solidity
        size = solidity * (self.values / (np.abs(self.values).max() or 1)) ** 2
        is_notable = (size > 0) & (size >= NOTABLE * size.max())
        return np.asarray(is_notable | (solidity >= min(0.5, solidity.max())))

    def extremes(self) -> list[tuple[float, str]]:
        """The highest and the lowest value among those that set the scale, each with its place."""
        values, extremes = np.where(self.counts, self.values, np.nan), []
        for pick in (np.nanargmax, np.nanargmin):
            place = np.unravel_index(pick(values), values.shape)
            words = (
                f"{r.scale.name} = {r.texts[i]}" for r, i in zip(self.rulers, place, strict=True)
            )
            extremes.append((float(values[place]), ", ".join(words)))
        return extremes


def _own_density(ruler: Ruler) -> Array:
    """The density of a feature's rows at each of its values, where an even spread gives 1."""
    if ruler.is_discrete:
        return ruler.weight * max(len(ruler), 2) / LENIENCE
    return ruler.weight * np.where(np.isnan(ruler.values), MOST_VALUES, ruler.known)


def _density(histogram: GridFunction, X: Array, rulers: dict[int, Ruler]) -> Array:
    """The joint density of several features at the points `X`, where an even spread gives 1."""
    grid = histogram.grid
    widths = [_widths(axis, rulers[j]) for j, axis in zip(grid.term, grid.axes, strict=True)]
    return np.asarray(
        grid.design(X) @ (histogram.values / reduce(np.multiply.outer, widths)).ravel()
    )


def _widths(axis: Axis, ruler: Ruler) -> Array:
    """The width of each slot of an axis, as a share of the range that the ruler spans."""
    knots = axis.knots
    if ruler.is_discrete:
        # The spare slot also holds the levels that have none of their own.
        spare = max(1, len(ruler) - len(knots)) if axis.is_category else 1
        each = 1 / (ruler.known if axis.is_category else len(knots))
        return LENIENCE * np.append(np.full(len(knots), each), spare / max(len(ruler), FEW))
    low, high = ruler.values[0], ruler.values[ruler.known - 1]
    spans = np.diff(edges_of(knots).clip(low, high)) / (high - low)
    return np.append(np.where(spans > 0, spans, np.inf), 1 / MOST_VALUES)
