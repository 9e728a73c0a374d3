"""Accumulated local effects (Apley and Zhu, 2020), for features and pairs."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph
from scipy.spatial import distance
from scipy.stats import rankdata

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.decomposition.task import DecompositionTask, Parts, centred
from sian_plug.grids.bases import Axis
from sian_plug.grids.functions import GridFunction
from sian_plug.search.dependence import Predict, predict_each

FEWEST_ROWS, MOST_ROWS = 1000, 50_000
ROWS_A_CELL, FEWEST_CELLS, MOST_CELLS = 10, 9, 1000  # of a pair's grid


@dataclass(frozen=True)
class Steps:
    """A tree over an axis's slots, in which each slot but the root is one step from its parent.

    The knots of a number form a chain. Each level of a category is joined to the levels whose rows
    are most similar to its own.
    """

    feature: int
    probes: Array  # (slots,), a value of the feature for each slot
    parents: Array  # (slots,); the root is its own
    of_rows: Array  # (rows,), the slot whose step from its parent each row measures

    @property
    def paths(self) -> Array:
        """(slots, slots): which steps lead from the root to each slot."""
        paths, at = np.zeros((len(self.parents),) * 2), np.arange(len(self.parents))
        while (moving := self.parents[at] != at).any():
            paths[moving, at[moving]] = 1
            at = self.parents[at]
        return paths


def ale(task: DecompositionTask) -> Parts:
    if max(map(len, task.terms)) > 2:
        raise SianError("The method ale handles only features and pairs. Give order=2.")
    count = task.budget // sum(2 ** len(term) for term in task.terms)
    rows = task.X[: int(np.clip(count, FEWEST_ROWS, MOST_ROWS))]
    cells = np.clip(len(rows) / ROWS_A_CELL, FEWEST_CELLS, MOST_CELLS)
    ranks = rankdata(np.nan_to_num(rows, nan=np.inf), axis=0) / len(rows)

    functions = {}
    for grid in (task.grid(term, cells) for term in task.terms):
        axes = list(zip(grid.term, grid.axes, strict=True))
        steps = [_steps(task, rows, ranks, feature, axis) for feature, axis in axes]
        table = _accumulated(task.predict, rows, steps)
        if len(steps) == 2:
            # Subtract the table's first-order effects, which belong to the pair's features.
            first, second = (
                _accumulated(GridFunction.padded(grid, table), rows, [each]) for each in steps
            )
            table = table - first[:, None] - second
        functions[grid.term] = centred(grid, table, rows)
    link = task.predict(rows)
    return Parts(float(link.mean()), functions, rows, link)


def _accumulated(predict: Predict, rows: Array, steps: list[Steps]) -> Array:
    """The mean mixed difference across each cell, summed along the paths from the roots."""
    corners = list(product([0, 1], repeat=len(steps)))  # 1 for the parent's end of a step

    def moved(corner: tuple[int, ...]) -> Array:
        table = rows.copy()
        for back, each in zip(corner, steps, strict=True):
            table[:, each.feature] = each.probes[
                each.parents[each.of_rows] if back else each.of_rows
            ]
        return table

    links = zip(corners, predict_each(predict, map(moved, corners)), strict=True)
    differences = np.sum([(-1) ** sum(corner) * link for corner, link in links], axis=0)
    shape = [len(each.probes) for each in steps]
    cells = np.ravel_multi_index([each.of_rows for each in steps], shape)
    counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    local = np.bincount(cells, differences, counts.size).reshape(shape) / np.maximum(counts, 1)
    if len(steps) == 1:
        return np.asarray(steps[0].paths @ local)
    # A cell without rows takes the value of the nearest cell that has some.
    nearest = ndimage.distance_transform_edt(
        counts == 0, return_distances=False, return_indices=True
    )
    return np.asarray(steps[0].paths @ local[tuple(nearest)] @ steps[1].paths.T)


def _steps(task: DecompositionTask, rows: Array, ranks: Array, feature: int, axis: Axis) -> Steps:
    probes, x = task.probes(feature, axis), rows[:, feature]
    last, knots = len(probes) - 1, len(axis.knots)
    if axis.is_category:
        slots = axis.locate(x)[0][:, 0]
        parents = _most_similar(slots, len(probes), np.delete(ranks, feature, axis=1))
    else:
        slots = np.minimum(np.searchsorted(axis.knots, x), last)  # NaN sorts last
        parents = np.maximum(np.arange(len(probes)) - 1, 0)
        parents[knots:] = knots // 2  # a missing value is one step from the middle knot
    # The root has no step of its own, so its rows measure the step to one of its children.
    children = np.flatnonzero(parents[1:] == 0) + 1
    return Steps(feature, probes, parents, np.where(slots, slots, children[0] if last else 0))


def _most_similar(slots: Array, count: int, others: Array) -> Array:
    """Each level's parent in the minimum spanning tree of the levels' mean rows, rooted at 0."""
    members = slots == np.arange(count)[:, None]
    means = members @ others / np.maximum(members.sum(axis=1), 1)[:, None]
    tree = csgraph.minimum_spanning_tree(1 + distance.cdist(means, means))  # 0 would be no edge
    return np.asarray(np.maximum(csgraph.breadth_first_order(tree, 0, directed=False)[1], 0))
