"""The exact condition under which a sum of tables is monotone in a feature.

Take the knots of all the tables together. Between two neighbours the sum is linear in the feature,
so it is monotone if it rises over each such step, wherever the other features are. That rise is
multilinear between the others' knots, so it is lowest at a knot or another slot of each. Tables
that share no other feature reach their lowest rises independently, and so those add up.
"""

import math
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
from scipy import optimize, sparse

from sian_plug import Array, Axis, GridFunction, KnotGrid, Monotone

# The most points at which tables that share other features are searched together. Beyond it they
# are split, and the sum of the parts' lowest rises is a bound that errs on the safe side.
MOST_POINTS = 2_000_000
LEAST_RISE = 1e-9  # over a step, so that rounding can't make a flat stretch fall


class Rises:
    """The rise over each step along a feature, of tables on `grids`, in the demanded direction."""

    def __init__(self, grids: Sequence[KnotGrid], demand: Monotone) -> None:
        self._grids, self._feature, self._sign = grids, demand.feature, demand.sign
        own = [index for index, grid in enumerate(grids) if demand.feature in grid.term]
        knots = self._knots(own)[demand.feature]
        order = np.array(demand.order, float)
        self.path = order[np.isin(order, knots)] if demand.order else knots
        # Each group's tables, with the values at which its other features are tried.
        self._groups = [(group, self._others(group)) for group in self._grouped(own)]

    def lowest(self, cells: Sequence[Array]) -> tuple[Array, Array]:
        """Each step's lowest rise, and where each group has it, from each table's flat values."""
        steps = len(self.path) - 1
        rises, places = np.zeros(steps), []
        for group, others in self._groups:
            parts = (self._rises(self._grids[index], cells[index], others) for index in group)
            total = reduce(np.add, parts).reshape(steps, math.prod(map(len, others.values())))
            places.append(total.argmin(axis=1))
            rises += total[np.arange(steps), places[-1]]
        return rises, np.array(places)

    def gradients(self, steps: Array, places: Array) -> sparse.csr_array:
        """What gives the rises over some `steps` at `places` from all tables' flat values."""
        blocks = [sparse.csr_array((len(steps), math.prod(grid.shape))) for grid in self._grids]
        for (group, others), place in zip(self._groups, places[:, steps], strict=True):
            X = np.empty((2, len(steps), max([self._feature, *others]) + 1))
            X[:, :, self._feature] = self.path[steps], self.path[steps + 1]
            for j, values in reversed(others.items()):
                place, position = np.divmod(place, len(values))
                X[:, :, j] = values[position]
            for index in group:
                before, after = map(self._grids[index].design, X)
                blocks[index] = self._sign * (after - before)
        return sparse.hstack(blocks, format="csr")

    def _rises(self, grid: KnotGrid, cells: Array, others: dict[int, Array]) -> Array:
        """One table's rises, with an axis for the steps and then one for each of `others`."""
        values = cells.reshape(grid.shape)
        for position, (j, axis) in enumerate(zip(grid.term, grid.axes, strict=True)):
            values = _along(values, position, axis, others.get(j, self.path))
        values = np.moveaxis(values, grid.term.index(self._feature), 0)
        absent = [position for position, j in enumerate(others, 1) if j not in grid.term]
        return np.expand_dims(self._sign * np.diff(values, axis=0), absent)

    def _grouped(self, indices: Sequence[int]) -> list[list[int]]:
        """Join the tables that share another feature, as far as MOST_POINTS allows."""

        def points(group: list[int]) -> int:
            return len(self.path) * math.prod(map(len, self._others(group).values()))

        groups: list[list[int]] = []
        for index in sorted(indices, key=lambda index: -len(self._grids[index].term)):
            joined = [index]
            for group in list(groups):
                is_tied = self._others(joined).keys() & self._others(group).keys()
                if is_tied and points(group + joined) <= max(MOST_POINTS, points(group)):
                    groups.remove(group)
                    joined = group + joined
            groups.append(joined)
        return groups

    def _others(self, indices: Iterable[int]) -> dict[int, Array]:
        knots = self._knots(indices)
        return {j: np.append(knots[j], np.nan) for j in sorted(knots) if j != self._feature}

    def _knots(self, indices: Iterable[int]) -> dict[int, Array]:
        knots: dict[int, Array] = {}
        for grid in (self._grids[index] for index in indices):
            for j, axis in zip(grid.term, grid.axes, strict=True):
                knots[j] = np.union1d(knots.get(j, []), axis.knots)
        return knots


def made_exact(tables: Sequence[GridFunction], demand: Monotone) -> list[GridFunction]:
    """The tables, with the feature's main effect changed as little as makes them monotone.

    That leaves the rises along every other feature as they are.
    """
    j = demand.feature
    present = Rises([table.grid for table in tables], demand).path
    if absent := {*demand.order} - {*present}:
        tables = [_with_labels(table, demand, absent) for table in tables]
    rises = Rises([table.grid for table in tables], demand)
    spare = rises.lowest([table.cells for table in tables])[0] - LEAST_RISE
    if (spare >= 0).all():
        return list(tables)
    # The least change after which no step lacks anything is an isotonic regression of their sums.
    worst = np.append(0, np.cumsum(spare))
    lift = demand.sign * (optimize.isotonic_regression(worst).x - worst)

    def lifted(main: GridFunction) -> GridFunction:
        (axis,), knots = main.grid.axes, np.sort(rises.path)
        values = _along(main.values, 0, axis, np.append(knots, np.nan))
        values[np.searchsorted(knots, rises.path)] += lift[:, None]
        return GridFunction(KnotGrid((j,), (Axis(knots, axis.is_category),)), values)

    return [lifted(each) if each.grid.term == (j,) else each for each in tables]


def _with_labels(table: GridFunction, demand: Monotone, absent: set[int]) -> GridFunction:
    """Give each label that no row has the values of its nearest neighbour in the order."""
    if demand.feature not in table.grid.term:
        return table
    position, axes = table.grid.term.index(demand.feature), list(table.grid.axes)
    ranks = {code: rank for rank, code in enumerate(demand.order)}
    present = [code for code in demand.order if code not in absent]
    nearest = {a: min(present, key=lambda p: abs(ranks[p] - ranks[a]), default=a) for a in absent}
    knots = np.union1d(axes[position].knots, list(absent))
    sources = np.array([*(nearest.get(code, code) for code in knots), np.nan])
    values = _along(table.values, position, axes[position], sources)
    axes[position] = Axis(knots, is_category=True)
    return GridFunction(KnotGrid(table.grid.term, tuple(axes)), values)


def _along(values: Array, position: int, axis: Axis, x: Array) -> Array:
    """A table's values with the slots of the axis at `position` replaced by the values at `x`."""
    slots, shares = axis.locate(x)
    ends = np.moveaxis(values, position, -1)[..., slots]
    return np.moveaxis((ends * shares).sum(axis=-1), -1, position)
