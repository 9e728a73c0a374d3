"""The modes of a term: functions on its grid that run from smooth to rough.

A feature's modes are the principal components of a random walk along its knots, or of independent
effects of its labels. They have mean zero and are uncorrelated over the rows (Demmler and Reinsch,
1975). A term's modes are their products. So one variance for each mode stands for a whole penalty
matrix, and a term leaves to its subsets what they can express.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np

from sian_plug import Array, Axis, Feature, KnotGrid, Rows, Term

# A term's first grid has about so many cells if its features are numbers, or if they are labels.
NUMBER_CELLS, LABEL_CELLS = 512, 4096
MAIN_STEPS = 32  # between the first knots of a main effect


@dataclass(frozen=True, eq=False)
class FeatureModes:
    axis: Axis
    vectors: Array  # (slots, modes), the smoothest first
    variances: Array  # (modes,), falling from 1

    @classmethod
    def over(cls, axis: Axis, x: Array, weight: Array) -> FeatureModes:
        slots, shares = axis.locate(x)
        totals = np.bincount(slots.T.ravel(), (shares.T * weight).ravel(), axis.size)
        mass = totals / totals.sum()
        used = np.flatnonzero(mass)
        root, centring = np.sqrt(mass[used]), np.eye(len(used)) - mass[used]
        covariance = -centring @ _distances(axis, mass)[np.ix_(used, used)] @ centring.T
        variances, vectors = np.linalg.eigh(root[:, None] * covariance * root)
        # The lowest is the constant. The spare slot stays at the mean, 0, if no row has a gap.
        padded = np.zeros((axis.size, len(used) - 1))
        padded[used] = vectors[:, :0:-1] / root[:, None]
        return cls(axis, padded, np.maximum(variances[:0:-1] / (variances[-1] or 1), 1e-12))

    def locate(self, x: Array) -> tuple[Array, Array]:
        """The slots of the values `x` and their shares, both as (1 or 2, rows) in 32 bits."""
        slots, shares = self.axis.locate(x)
        # Where every value is on a knot, as those of a count often are, one slot is enough.
        count = None if shares[:, 1:].any() else 1
        return slots.T[:count].astype(np.int32, "C"), shares.T[:count].astype(np.float32, "C")

    def at(self, x: Array, count: int) -> Array:
        """The first modes at the values `x`, as (count, rows)."""
        vectors = self.vectors[:, :count].T.astype(np.float32, "C")
        corners = zip(*self.locate(x), strict=True)
        return reduce(np.add, (vectors.take(slot, axis=1) * share for slot, share in corners))


def _distances(axis: Axis, mass: Array) -> Array:
    """How much the values of any two slots are expected to differ, as a variance."""
    if axis.is_category or len(axis.knots) == 1:
        return 1 - np.eye(axis.size)
    # A step between knots is long if many rows lie in it, or if it spans much of the range. The
    # constant keeps a column that is mostly one value from being flat everywhere else.
    measures = mass[:-2] + mass[1:-1], np.diff(axis.knots), np.ones(len(axis.knots) - 1)
    places = np.append(0, np.cumsum(np.mean([each / each.sum() for each in measures], axis=0)))
    # A gap is on a branch of its own, from the middle.
    places = np.append(places, 0.5)
    is_gap = np.arange(axis.size) == len(axis.knots)
    return np.abs(places[:, None] - places) + (is_gap[:, None] != is_gap)


@dataclass(frozen=True)
class TermModes:
    term: Term
    features: tuple[FeatureModes, ...]

    @property
    def grid(self) -> KnotGrid:
        return KnotGrid(self.term, tuple(each.axis for each in self.features))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(each.variances) for each in self.features)

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def spectra(self) -> Array:
        """Each mode's variance in a smooth, a jagged and a patchy function, as (3, modes).

        The first two penalize second and first differences along each feature in turn. The third
        sums the first differences over the features, which suits a map. Labels have no order, so
        theirs is the same in all three.
        """
        own = np.meshgrid(*(each.variances for each in self.features), indexing="ij")
        variances = np.reshape(own, (len(self.term), self.size))
        is_label = np.array([each.axis.is_category for each in self.features])
        labels, numbers = variances[is_label].prod(axis=0), variances[~is_label]
        jagged = numbers.prod(axis=0)
        patchy = 1 / (1 / numbers).sum(axis=0) if len(numbers) > 1 else np.sqrt(jagged)
        return np.asarray(labels * [jagged**2, jagged, patchy])

    def to_cells(self, values: Array) -> Array:
        """Turn coefficients (modes, columns) into values on the grid (cells, columns)."""
        return _along_axes([each.vectors for each in self.features], values)

    def from_cells(self, values: Array) -> Array:
        """The transpose of `to_cells`."""
        return _along_axes([each.vectors.T for each in self.features], values)

    def at(self, X: Array, modes: Array) -> Array:
        """The values of some modes, as (modes, rows)."""
        parts = zip(self.term, self.features, np.unravel_index(modes, self.shape), strict=True)
        factors = (each.at(X[:, j], index.max(initial=0) + 1)[index] for j, each, index in parts)
        return reduce(operator.imul, factors)


def _along_axes(matrices: Sequence[Array], values: Array) -> Array:
    """Multiply by the Kronecker product of the matrices, in the precision of `values`."""
    columns, done = values.shape[1], 1
    if not all(matrix.size for matrix in matrices):  # a constant feature has no modes
        return np.zeros((math.prod(map(len, matrices)), columns), values.dtype)
    for matrix in matrices:
        values = matrix.astype(values.dtype) @ values.reshape(done, matrix.shape[1], -1)
        done *= len(matrix)
    return values.reshape(done, columns)


class ModeMaker:
    """Makes the modes of terms over some rows."""

    def __init__(self, rows: Rows, features: Sequence[Feature]) -> None:
        @cache
        def of_feature(j: int, most: int) -> FeatureModes:
            x = np.ascontiguousarray(rows.X[:, j])
            return FeatureModes.over(Axis.over(x, features[j].is_category, most), x, rows.weight)

        self._of_feature, self._features = of_feature, features

    def __call__(self, term: Term, fineness: int = 0) -> TermModes:
        """Each degree of `fineness` halves the steps between knots, and doubles the labels."""
        steps = min(MAIN_STEPS, 2 ** (int(math.log2(NUMBER_CELLS)) // len(term))) << fineness
        labels = round(LABEL_CELLS ** (1 / len(term))) << fineness
        most = {j: labels if self._features[j].is_category else steps + 1 for j in term}
        return TermModes(term, tuple(self._of_feature(j, most[j]) for j in term))
