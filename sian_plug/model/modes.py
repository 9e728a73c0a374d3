"""The modes of a grid: functions that are orthonormal over some rows, from smooth to rough.

They are the principal components of a random curve along each numeric feature, and of independent
effects of each category's labels. So a variance for each mode stands for a whole penalty matrix:
on second and first differences for a number, and a ridge for labels.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import linalg, sparse

from sian_plug.contract.rows import Array
from sian_plug.grids.bases import Axis, KnotGrid

STEP_SIZE = 0.01  # of a random curve's steps in all, where its line and its kinks have about 1
TINY = 1e-13  # a variance that is left by rounding


@dataclass(frozen=True)
class Modes:
    grid: KnotGrid
    design: sparse.csr_array  # (rows, cells)
    cells: Array  # (cells, modes); over the rows, each mode has mean 0 and variance 1
    spectrum: Array  # (modes,): their variances in the random function, of which the largest is 1

    @classmethod
    def over(cls, grid: KnotGrid, X: Array, shares: Array) -> Modes:
        """The modes under rows `X` whose weights, `shares`, sum to 1."""
        design = grid.design(X)
        mass = shares @ design
        table, order = mass.reshape(grid.shape), range(len(grid.axes))
        margins = (table.sum(axis=tuple(j for j in order if j != i)) for i in order)
        effects = reduce(np.kron, map(_effects, grid.axes, margins))
        effects = effects - mass @ effects
        variances, vectors = np.linalg.eigh(effects.T @ (gram(design, shares, design) @ effects))
        largest = variances.max(initial=TINY)
        kept = variances > TINY * max(largest, TINY**0.5)
        cells = effects @ (vectors[:, kept] / np.sqrt(variances[kept]))
        return cls(grid, design, cells, variances[kept] / largest)

    def scores(self, weighted: Array) -> Array:
        """The sum over the rows of each mode times `weighted` (rows, columns)."""
        return np.asarray(self.cells.T @ (self.design.T @ weighted))


def gram(left: sparse.csr_array, weight: Array, right: sparse.csr_array) -> sparse.csr_array:
    """The weighted inner products of the columns of two designs."""
    data = right.data * np.repeat(weight, np.diff(right.indptr))
    return left.T @ sparse.csr_array((data, right.indices, right.indptr), shape=right.shape)


def _effects(axis: Axis, mass: Array) -> Array:
    """The independent parts of a random function of one feature, as (slots, parts).

    They are centred, so that their products leave to a grid's subsets what those can express.
    """
    effects = np.eye(axis.size)
    if not axis.is_category and mass[:-1].any() and len(axis.knots) > 1:
        effects = linalg.block_diag(_curves(axis.knots, mass[:-1]), 1.0)  # a gap is like a label
    # A slot without rows, such as that of gaps if there are none, stays at the mean.
    effects = (effects - mass @ effects) * (mass > 0)[:, None]
    return np.asarray(effects[:, effects.any(axis=0)])


def _curves(knots: Array, mass: Array) -> Array:
    """A straight line with a kink and a small step at each knot, as (knots, parts)."""
    places = (knots - knots[0]) / np.ptp(knots)
    kinks = np.maximum(places[:, None] - places[1:-1], 0)
    kinks *= np.sqrt((places[2:] - places[:-2]) / 2)  # each counts for the range around it
    # The steps let a skewed feature bend where its knots are crowded.
    steps = np.tri(len(knots), len(knots) - 1, -1) * STEP_SIZE / np.sqrt(len(knots))
    # The bends give up their trend, so that the line is a mode by itself and is moved unbent.
    line, bends = places - np.average(places, weights=mass), np.hstack([kinks, steps])
    bends -= np.average(bends, axis=0, weights=mass)
    bends -= np.outer(line, (mass * line) @ bends / (mass @ line**2))
    root = np.asarray(np.linalg.qr(np.column_stack([line, bends]).T, mode="r"))
    return root.T  # the same covariance, in fewer parts
