"""Where a view is at its lowest and at its highest, among the points that are drawn solid."""

from dataclasses import dataclass

import numpy as np

from sian_plug.plots.text import amount
from sian_plug.plots.views.opacity import SOLID
from sian_plug.plots.views.term_views import View


@dataclass(frozen=True)
class Extreme:
    value: float
    place: str  # such as "hr = 17, workingday = 1"
    said: str  # the place, followed by the value


def extremes_of(view: View) -> list[Extreme]:
    """Those of a view of one output. There are none if all are the same, or may be zero."""
    values = np.where(view.solidity >= SOLID, view.values[..., 0], np.nan)
    if len(np.unique(values[~np.isnan(values)])) < 2 or view.may_be_nothing:
        return []

    def at(flat: np.intp) -> Extreme:
        index = np.unravel_index(flat, values.shape)
        place = view.place(index)
        rows = "" if view.is_effect or view.rows is None else f", from {view.rows[index]:,} rows"
        value = amount(values[index], view.unit, view.digits)
        return Extreme(float(values[index]), place, f"{place} ({value}{rows})")

    return [at(np.nanargmin(values)), at(np.nanargmax(values))]
