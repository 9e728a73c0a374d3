"""How solidly a plot is drawn at each point: from 0 where there are no rows, up to 1."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.grids.bases import Axis
from sian_plug.grids.functions import GridFunction, mesh
from sian_plug.model.means import MOST_VALUES
from sian_plug.plots.views.axis_values import FEW, Ruler

SOLID = 0.5  # from here up, a curve is drawn in full colour, and sentences speak of a point
SPARSE = 0.2  # a plot fades where the density is below this share of that of evenly spread rows
LENIENCE = 0.2  # a factor on SPARSE for each discrete feature, whose rows lie exactly at its values


def solidity_of(rulers: Sequence[Ruler], histograms: Sequence[GridFunction], X: Array) -> Array:
    """The solidity at the points `X`, which are the rulers' mesh.

    The histograms of a term's subsets are finer, and may show an empty region that its own blurs.
    """
    by_feature = {ruler.feature: ruler for ruler in rulers}
    inside = (each for each in histograms if by_feature.keys() >= {*each.grid.term})
    joint = [_density(each, X, by_feature) for each in inside if len(each.grid.term) > 1]
    own = mesh([_own_density(ruler) / _spread_share(ruler) for ruler in rulers])
    return np.asarray(np.minimum(np.min([*joint, *own.T], axis=0) / SPARSE, 1))


def _own_density(ruler: Ruler) -> Array:
    """The density of a feature's rows at each of its values, where an even spread gives 1."""
    if ruler.is_discrete:
        return ruler.weight * max(len(ruler), 2) / LENIENCE
    return ruler.weight * np.where(np.isnan(ruler.values), MOST_VALUES, ruler.known)


def _spread_share(ruler: Ruler) -> float:
    """The share of the rows that lie along a number line. Many zeros don't make the rest sparse."""
    is_spread = ~(ruler.is_spike | np.isnan(ruler.values))
    return 1 if ruler.is_discrete else float(ruler.weight[is_spread].sum()) or 1


def _density(histogram: GridFunction, X: Array, rulers: dict[int, Ruler]) -> Array:
    """The joint density of several features at the points `X`, where an even spread gives 1."""
    grid = histogram.grid
    widths = [_widths(axis, rulers[j]) for j, axis in zip(grid.term, grid.axes, strict=True)]
    density = grid.design(X) @ (histogram.values / reduce(np.multiply.outer, widths)).ravel()
    # An outer cell is wide, and its rows thin out as each feature's own finer histogram does.
    for k, (j, axis) in enumerate(zip(grid.term, grid.axes, strict=True)):
        if not (ruler := rulers[j]).is_discrete:
            margin = np.moveaxis(histogram.values, k, 0).reshape(len(widths[k]), -1).sum(axis=1)
            coarse = np.interp(X[:, j], axis.knots, (margin / widths[k])[:-1])
            known = slice(ruler.known)
            fine = np.interp(X[:, j], ruler.values[known], _own_density(ruler)[known])
            density *= np.divide(fine, coarse, out=np.ones(len(X)), where=fine < coarse)
    return np.asarray(density)


def _widths(axis: Axis, ruler: Ruler) -> Array:
    """The width of each slot of an axis, as a share of the range that the ruler spans."""
    knots = axis.knots
    if ruler.is_discrete:
        # The spare slot also holds the levels that have none of their own.
        spare = max(1, len(ruler) - len(knots)) if axis.is_category else 1
        each = 1 / (ruler.known if axis.is_category else len(knots))
        return LENIENCE * np.append(np.full(len(knots), each), spare / max(len(ruler), FEW))
    low, high = ruler.warp(ruler.values[[0, ruler.known - 1]])
    spans = np.diff(ruler.warp(ruler.warp.edges(knots)).clip(low, high)) / (high - low)
    return np.append(np.where(spans > 0, spans, np.inf), 1 / MOST_VALUES)
