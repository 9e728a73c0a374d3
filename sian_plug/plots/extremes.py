"""Where a view is at its lowest and at its highest, among the places where rows lie."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term
from sian_plug.grids.functions import points_at
from sian_plug.model.means import Means
from sian_plug.plots.effects import Effects
from sian_plug.plots.rulers import Ruler
from sian_plug.plots.views import View

Index = tuple[np.intp, ...]


@dataclass(frozen=True)
class Extreme:
    value: float
    place: str  # such as "hr = 17, workingday = 1"
    rows: int | None = None  # behind a mean


def extremes_of_means(view: View) -> list[list[Extreme]]:
    """For each output, the lowest and the highest observed mean, unless all are the same."""

    def at(index: Index, output: int) -> Extreme:
        assert view.rows is not None
        texts = [ruler.texts[i] for ruler, i in zip(view.rulers, index, strict=True)]
        return Extreme(
            float(view.values[index][output]), _place(view, texts), int(view.rows[index])
        )

    return [
        [at(index, k) for index in ends] for k, ends in enumerate(_ends(view, view.solidity > 0))
    ]


def extremes_of_effect(view: View, effects: Effects, term: Term) -> list[list[Extreme]]:
    """The same for what a term adds. Each is moved from the mesh to values that rows have."""
    means, is_solid = effects.means.get(term), view.solidity >= 0.5

    def nearest(ruler: Ruler, value: float) -> float:
        if ruler.is_discrete or np.isnan(value):
            return value
        (axis,) = next(h.grid.axes for h in effects.histograms if h.grid.term == (ruler.feature,))
        bins = [means.bins[term.index(ruler.feature)]] if means else []
        real = np.hstack([axis.knots, *(np.r_[b.lows, b.middles, b.highs] for b in bins)])
        return float(real[np.abs(real - value).argmin()])

    def at(index: Index, output: int) -> Extreme:
        rulers = view.rulers
        values = [np.array([nearest(r, r.values[i])]) for r, i in zip(rulers, index, strict=True)]
        X = points_at([r.feature for r in rulers], values, len(effects.scales))
        found = effects.evaluate(term, X)
        texts = [r.scale.texts(own, r.values)[0] for r, own in zip(rulers, values, strict=True)]
        return Extreme(float(found[0, output]), _place(view, texts))

    has_rows = _has_rows(view, term, means, is_solid) if means else is_solid
    return [[at(index, k) for index in ends] for k, ends in enumerate(_ends(view, has_rows))]


def _ends(view: View, has_rows: Array) -> Iterator[list[Index]]:
    for own in np.where(has_rows, np.moveaxis(view.values, -1, 0), np.nan):
        picks = (np.nanargmin, np.nanargmax) if len(np.unique(own[has_rows])) > 1 else ()
        yield [np.unravel_index(pick(own), own.shape) for pick in picks]


def _place(view: View, texts: list[str]) -> str:
    return ", ".join(f"{r.scale.name} = {text}" for r, text in zip(view.rulers, texts, strict=True))


def _has_rows(view: View, term: Term, means: Means, is_solid: Array) -> Array:
    """The solidity is blurred, so a point's cell must have rows too. An exact cell suffices."""
    axes = [term.index(ruler.feature) for ruler in view.rulers]
    slots, inside, single = [], [], []
    for ruler, axis in zip(view.rulers, axes, strict=True):
        bins, is_gap = means.bins[axis], np.isnan(ruler.values)
        slots.append(slot := bins.locate(ruler.values))
        low, high = (np.r_[ends, -np.inf, np.inf][slot] for ends in (bins.lows, bins.highs))
        inside.append(is_gap | (low <= ruler.values) & ((ruler.values <= high) | bins.is_category))
        single.append(is_gap | (low == high) & np.isfinite(low))
    is_inside, is_single = (reduce(np.logical_and.outer, each) for each in (inside, single))
    is_filled = means.rows.transpose(axes)[np.ix_(*slots)] > 0
    return np.asarray(is_filled & is_inside & (is_single | is_solid))
