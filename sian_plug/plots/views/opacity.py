"""How opaque a plot is at each point: from 0 where there are no rows, up to 1."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.grids.bases import Axis
from sian_plug.grids.functions import GridFunction, mesh
from sian_plug.model.means import MOST_VALUES
from sian_plug.plots.views.axis_values import FEW, AxisValues

SOLID = 0.5  # from this opacity up, a curve is drawn in full colour and sentences may cite a point
SPARSE = 0.2  # a plot fades where the density is below this share of that of evenly spread rows
LENIENCE = 0.2  # a factor on SPARSE for each discrete feature, whose rows lie exactly at its values


def opacity_of(axes: Sequence[AxisValues], histograms: Sequence[GridFunction], X: Array) -> Array:
    """Return the opacity at the points `X`, which are all combinations of the axes' values.

    The histograms of a term's subsets are finer, and may show an empty region that its own blurs.
    """
    by_feature = {axis.feature: axis for axis in axes}
    inside = (each for each in histograms if by_feature.keys() >= {*each.grid.term})
    joint = [_joint_density(each, X, by_feature) for each in inside if len(each.grid.term) > 1]
    marginal = mesh([_density(axis) / _smooth_share(axis) for axis in axes])
    return np.minimum(np.min([*joint, *marginal.T], axis=0) / SPARSE, 1)


def _density(axis: AxisValues) -> Array:
    """The density of a feature's rows at each of its values, where an even spread gives 1."""
    if axis.is_discrete:
        return axis.weight * max(len(axis), 2) / LENIENCE
    return axis.weight * np.where(np.isnan(axis.values), MOST_VALUES, axis.present)


def _smooth_share(axis: AxisValues) -> float:
    """The share of the rows that are no spike and not missing. Those don't make the rest sparse."""
    is_smooth = ~(axis.is_spike | np.isnan(axis.values))
    return 1 if axis.is_discrete else float(axis.weight[is_smooth].sum()) or 1


def _joint_density(histogram: GridFunction, X: Array, axes: dict[int, AxisValues]) -> Array:
    """The density of several features' rows at the points `X`, where an even spread gives 1."""
    grid = histogram.grid
    widths = [_widths(slots, axes[j]) for j, slots in zip(grid.term, grid.axes, strict=True)]
    density = grid.design(X) @ (histogram.values / reduce(np.multiply.outer, widths)).ravel()
    # An outer cell is wide, and its rows thin out as each feature's own finer histogram does.
    for k, j in enumerate(grid.term):
        if not (axis := axes[j]).is_discrete:
            margin = np.moveaxis(histogram.values, k, 0).reshape(len(widths[k]), -1).sum(axis=1)
            coarse = np.interp(X[:, j], grid.axes[k].knots, (margin / widths[k])[:-1])
            fine = np.interp(X[:, j], axis.values[: axis.present], _density(axis)[: axis.present])
            density *= np.divide(fine, coarse, out=np.ones(len(X)), where=fine < coarse)
    return density


def _widths(slots: Axis, axis: AxisValues) -> Array:
    """The width of each of a histogram's slots, as a share of the range that the plot shows."""
    knots, symlog = slots.knots, axis.symlog
    if axis.is_discrete:
        # The last slot also holds the labels that have none of their own.
        spare = max(1, len(axis) - len(knots)) if slots.is_category else 1
        each = 1 / (axis.present if slots.is_category else len(knots))
        return LENIENCE * np.append(np.full(len(knots), each), spare / max(len(axis), FEW))
    low, high = symlog(axis.values[[0, axis.present - 1]])
    spans = np.diff(symlog(symlog.edges(knots)).clip(low, high)) / (high - low)
    return np.append(np.where(spans > 0, spans, np.inf), 1 / MOST_VALUES)
