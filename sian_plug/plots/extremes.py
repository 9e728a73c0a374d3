"""Where a view is at its lowest and at its highest, among the places where rows lie."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.model.means import Means
from sian_plug.plots.views import View


@dataclass(frozen=True)
class Extreme:
    value: float
    place: str  # such as "hr = 17, workingday = 1"
    rows: int | None  # behind a mean


def extremes_of(view: View, means: Means | None) -> list[list[Extreme]]:
    """For each output, the lowest and the highest value, or nothing if all are the same."""
    has_rows = view.solidity >= 0.5
    if view.is_effect and means:
        has_rows = _has_rows(view, means, has_rows)

    def at(own: Array, flat: np.intp) -> Extreme:
        place = np.unravel_index(flat, own.shape)
        words = (f"{r.scale.name} = {r.texts[i]}" for r, i in zip(view.rulers, place, strict=True))
        rows = None if view.rows is None else int(view.rows[place])
        return Extreme(float(own[place]), ", ".join(words), rows)

    return [
        [at(own, np.nanargmin(own)), at(own, np.nanargmax(own))]
        if len(np.unique(own[has_rows])) > 1
        else []
        for own in np.where(has_rows, np.moveaxis(view.values, -1, 0), np.nan)
    ]


def _has_rows(view: View, means: Means, is_solid: Array) -> Array:
    """The solidity is blurred, so a point's cell must have rows too. An exact cell suffices."""
    term = sorted(ruler.feature for ruler in view.rulers)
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
