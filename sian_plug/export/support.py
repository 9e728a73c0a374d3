"""What stands behind each cell of a term's table: its share of the rows or of the exposure."""

from collections.abc import Sequence

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction
from sian_plug.model.components import MOST_DRAWN_FEATURES, histogram_of

LEVEL = 0.95


def shares_of(histograms: Sequence[GridFunction], grid: KnotGrid) -> Array | None:
    """The share of training's rows or exposure at each cell, spread from the term's histogram."""
    if not histograms or len(grid.term) > MOST_DRAWN_FEATURES:
        return None
    histogram = histogram_of(histograms, grid.term)
    mass = histogram.values.astype(float)
    for j, source, axis in zip(grid.term, histogram.grid.axes, grid.axes, strict=True):
        if axis.is_category:  # the labels in a spare slot share it as they share all rows
            alone = histogram_of(histograms, (j,))
            labels = alone.grid.axes[0]
            overlap = _slots(source, labels).T * alone.values @ _slots(axis, labels)
        else:
            overlap = np.maximum(_slots(axis, source), _slots(source, axis).T)
        totals = overlap.sum(axis=1, keepdims=True)
        mass = np.tensordot(mass, overlap / np.where(totals > 0, totals, 1), (0, 0))
    return mass.ravel()


def _slots(axis: Axis, other: Axis) -> Array:
    """How each slot of `other` falls into those of `axis`, as (other's slots, slots)."""
    X = KnotGrid((0,), (other,)).points
    return np.asarray(KnotGrid((0,), (axis,)).design(X).toarray())
