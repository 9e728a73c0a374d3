"""The modes of a term: functions on its grid that run from plain to rough.

A feature's plain modes are its straight line and its gaps, or the contrasts of its labels. Its
other modes are the principal components of a random walk along its knots, less the plain ones. All
have mean zero and are orthonormal over the rows (Demmler and Reinsch, 1975). A term's modes are
their products. So one variance for each mode stands for a whole penalty matrix, and a term leaves
to its subsets what they can express.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import linalg

from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction

MAIN_STEPS, NUMBER_CELLS = 32, 512  # between a main effect's first knots, and in other first grids
MOST_KNOTS, MOST_LABELS, MOST_CELLS = 256, 4096, 30_000
PLAIN, SMOOTH, JAGGED = range(3)  # the first of a term's spectra


@dataclass(frozen=True, eq=False)
class FeatureModes:
    axis: Axis
    mass: Array  # (slots,): their shares of the rows
    vectors: Array  # (slots, modes): the plain modes, and then the others from the smoothest on
    duals: Array  # (modes, slots): what turns values in the slots into coefficients
    variances: Array  # (modes,), of which the largest is 1
    plain: int
    positions: Array  # of the rows that the modes were made over

    @classmethod
    def over(
        cls, axis: Axis, x: Array, weight: Array, in_own_units: bool, is_stiff: bool
    ) -> FeatureModes:
        """Unless it is `in_own_units`, a number's line is drawn through the walk's places."""
        slots, shares = axis.locate(x)
        positions = (slots[:, 0] + shares[:, 1:].sum(axis=1)).astype(np.float32)
        weighted = shares * (weight / weight.sum())[:, None]
        mass = np.bincount(slots.T.ravel(), weighted.T.ravel(), axis.size)
        used = np.flatnonzero(mass)  # the spare slot stays at the mean, 0, if no row has a gap
        if axis.is_category or len(axis.knots) == 1:
            root = np.sqrt(mass[used])
            variances, turn = np.linalg.eigh(np.diag(root**2) - np.outer(root**2, root**2))
            variances, turn, plain = variances[:0:-1], turn[:, :0:-1], len(used) - 1
            own = turn / root[:, None], turn * root[:, None]
        else:
            overlap = np.bincount(slots[:, 0], weighted[:, 0] * shares[:, 1], axis.size)[:-1]
            gram = np.diag(overlap, 1) + np.diag(overlap, -1)
            root = linalg.cholesky((gram + np.diag(mass - gram.sum(axis=0)))[np.ix_(used, used)])
            variances, turn, plain = _walk(axis.knots, mass, root, in_own_units, is_stiff)
            own = linalg.solve_triangular(root, turn), root.T @ turn
        vectors, duals = np.zeros((2, axis.size, len(used) - 1))
        vectors[used], duals[used] = own
        variances = np.maximum(variances / variances.max(initial=1e-30), 1e-12)
        return cls(axis, mass, vectors, duals.T, variances, plain, positions)

    def locate(self, where: Array | slice) -> tuple[Array, Array]:
        """The slots and the shares of some of its own rows, as (1 or 2, rows) in 32 bits."""
        beyond, below = np.modf(self.positions[where])
        slots = below.astype(np.int32)
        if not beyond.any():  # every value is on a knot, as those of a count often are
            return slots[None], 1 - beyond[None]
        above = np.minimum(slots + 1, self.axis.size - 1)
        return np.array([slots, above]), np.array([1 - beyond, beyond])

    def sums(self, values: Array) -> Array:
        """Each mode's sum over its own rows with `values` (rows, columns), as (modes, columns)."""
        slots, shares = self.locate(slice(None))
        cells = [np.bincount(slots.ravel(), (shares * v).ravel(), self.axis.size) for v in values.T]
        return np.asarray(self.vectors.T @ np.transpose(cells))

    def at(self, slots: Array, shares: Array, count: int) -> Array:
        """The first modes at located values, as (count, rows)."""
        vectors = self.vectors[:, :count].T.astype(np.float32, "C")
        corners = zip(slots, shares.astype(np.float32, copy=False), strict=True)
        return reduce(
            operator.iadd, (vectors.take(slot, axis=1) * share for slot, share in corners)
        )


def _walk(
    knots: Array, mass: Array, root: Array, in_own_units: bool, is_stiff: bool
) -> tuple[Array, Array, int]:
    """A number's modes, in the coordinates that `root` makes orthonormal.

    Return their variances in the walk, the modes as (slots, modes), and how many are plain.
    """
    # A step between knots is long if many rows lie in it, or if it spans much of the range. The
    # constant keeps a column that is mostly one value from being flat everywhere else.
    measures = mass[:-2] + mass[1:-1], np.diff(knots), np.ones(len(knots) - 1)
    steps = np.mean([each / each.sum() for each in measures], axis=0)
    places = np.append(0, np.cumsum(steps))
    # A gap is on a branch of its own, from the middle.
    places, is_gap = np.append(places, 0.5)[: len(root)], np.arange(len(root)) == len(knots)
    own = np.append((knots - knots[0]) / np.ptp(knots), 0.5)[: len(root)]
    covariance = -np.abs(places[:, None] - places) - (is_gap[:, None] != is_gap)
    if is_stiff:  # a little of the walk lets a skewed feature bend where its knots are crowded
        apart = np.abs(own[:, None] - own)
        covariance = 1e-4 * covariance + (1 - apart) ** 2 * (1 + 2 * apart)
    covariance = root @ covariance @ root.T
    line = own if in_own_units or is_stiff else places
    line = ~is_gap * (line - np.average(line[: len(knots)], weights=mass[:-1]))
    fixed = np.column_stack([np.ones(len(root)), line, is_gap])[:, : 2 + is_gap.any()]
    plain, rest = np.split(np.linalg.qr(root @ fixed, "complete").Q, [fixed.shape[1]], axis=1)
    turn = np.hstack([plain[:, 1:], rest @ np.linalg.eigh(rest.T @ covariance @ rest)[1][:, ::-1]])
    return np.sum(turn * (covariance @ turn), axis=0), turn, fixed.shape[1] - 1


@dataclass(frozen=True)
class TermModes:
    """The term () has one mode, the constant."""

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
    def is_plain(self) -> Array:
        """Which modes are products of plain ones alone."""
        own = (np.arange(len(each.variances)) < each.plain for each in self.features)
        return np.ravel(reduce(np.logical_and.outer, own, np.ones((), bool)))

    @cached_property
    def spectra(self) -> Array:
        """Each mode's variance in a plain, a smooth, a jagged and a patchy function: (4, modes).

        The second and third penalize second and first differences along each feature in turn. The
        fourth sums the first differences over the features, which suits a map. Labels have no
        order, so theirs is the same in all four. A main effect's curve leaves out its line.
        """
        own = np.meshgrid(*(each.variances for each in self.features), indexing="ij")
        variances = np.reshape(own, (len(self.term), self.size))
        is_label = np.array([each.axis.is_category for each in self.features], bool)
        labels, numbers = variances[is_label].prod(axis=0), variances[~is_label]
        jagged = numbers.prod(axis=0)
        patchy = 1 / (1 / numbers).sum(axis=0) if len(numbers) > 1 else np.sqrt(jagged)
        is_curve = ~self.is_plain | (len(self.term) > 1 and not self.is_plain.all())
        spectra = labels * np.vstack([self.is_plain, is_curve * [jagged**2, jagged, patchy]])
        return np.asarray(spectra / spectra.max(axis=1, keepdims=True, initial=1e-30))

    def to_cells(self, values: Array) -> Array:
        """Turn coefficients (modes, columns) into values on the grid (cells, columns)."""
        return _along_axes([each.vectors for each in self.features], values)

    def from_cells(self, values: Array) -> Array:
        """The transpose of `to_cells`."""
        return _along_axes([each.vectors.T for each in self.features], values)

    def variance(self, variances: Array) -> GridFunction:
        """The variance on the grid, if the coefficients are independent with these variances."""
        cells = _along_axes([each.vectors**2 for each in self.features], variances)
        return GridFunction.of_cells(self.grid, cells)

    def squares(self, mass: Array) -> Array:
        """About the sum of each mode's square, under weights (cells, columns) on the grid."""
        squares = [each.vectors**2 for each in self.features]
        # A rough mode is larger at the knots than between them, where the rows are.
        means = [each.mass @ own for each, own in zip(self.features, squares, strict=True)]
        return _along_axes([(a / b).T for a, b in zip(squares, means, strict=True)], mass)

    def coefficients_of(self, function: GridFunction) -> Array:
        """Those that come closest to a function of this term on any grid, as (modes, outputs)."""
        cells = function(self.grid.points)
        return _along_axes([each.duals for each in self.features], cells)

    def at(self, X: Array, modes: Array) -> Array:
        """The values of some modes at any encoded rows, as (rows, modes)."""
        located = (
            each.axis.locate(X[:, j]) for j, each in zip(self.term, self.features, strict=True)
        )
        values = self.columns([(slots.T, shares.T) for slots, shares in located], modes)
        return np.broadcast_to(values, (len(modes), len(X))).T

    def columns(self, located: Sequence[tuple[Array, Array]], modes: Array) -> Array:
        """The same from each feature's slots and shares. It broadcasts to (modes, rows)."""
        if not (self.term and len(modes)):
            return np.ones((len(modes), 1), np.float32)
        parts = zip(self.features, located, np.unravel_index(modes, self.shape), strict=True)
        factors = (each.at(*where, index.max() + 1)[index] for each, where, index in parts)
        return reduce(operator.imul, factors)


def _along_axes(matrices: Sequence[Array], values: Array) -> Array:
    """Multiply by the Kronecker product of the matrices."""
    columns, done = values.shape[1], 1
    if not all(matrix.size for matrix in matrices):  # a constant feature has no modes
        return np.zeros((math.prod(map(len, matrices)), columns))
    for matrix in matrices:
        values = values.reshape(done, matrix.shape[1], -1)
        values = values[:, :, 0] @ matrix.T if values.shape[2] == 1 else matrix @ values
        done *= len(matrix)
    return values.reshape(done, columns)


class ModeMaker:
    """Makes the modes of terms over some rows.

    If `is_stiff`, a number's modes are those of a cubic spline in its own units, and not a walk's.
    """

    def __init__(self, rows: Rows, features: Sequence[Feature], is_stiff: bool = False) -> None:
        self._rows, self._features, self._is_stiff = rows, features, is_stiff
        self._made: dict[tuple[int, int, bool], FeatureModes] = {}

    def __call__(self, term: Term, fineness: int = 0) -> TermModes:
        """Each degree of `fineness` halves the steps between knots. Labels get the cells left."""
        steps = min(MAIN_STEPS, 2 ** (int(math.log2(NUMBER_CELLS)) // max(len(term), 1)))
        numbers = [j for j in term if not self._features[j].is_category]
        # Knots are values of the rows, of which a saved model should hold only a small share.
        knots = min((steps << fineness) + 1, MOST_KNOTS, max(len(self._rows) // 4, steps + 1))
        made = {j: self.feature(j, knots, len(term) == 1) for j in numbers}
        room = MOST_CELLS / math.prod(min(len(each.axis.knots), steps) for each in made.values())
        labels = {j: self._features[j].levels for j in term if j not in made}
        for j in sorted(labels, key=labels.__getitem__):
            most = min(labels[j], MOST_LABELS, int(room ** (1 / (len(term) - len(made)))))
            made[j], room = self.feature(j, max(most, 2)), room / most
        return TermModes(term, tuple(made[j] for j in term))

    def of_main(self, j: int) -> FeatureModes:
        return self((j,)).features[0]

    def of_interactions(self, j: int) -> FeatureModes:
        """Those that a feature's interactions are looked for with."""
        return self.of_main(j) if self._features[j].is_category else self.feature(j)

    def feature(self, j: int, most: int = MAIN_STEPS + 1, is_main: bool = False) -> FeatureModes:
        """One feature's modes, on at most so many knots or labels."""
        if (j, most, is_main) not in self._made:
            x = np.ascontiguousarray(self._rows.X[:, j])
            axis = Axis.over(x, self._features[j].is_category, most)
            # Products of long tails would rest on a few rows. A feature of few values has none.
            in_own_units = is_main or len(np.unique(x)) <= MAIN_STEPS
            self._made[j, most, is_main] = FeatureModes.over(
                axis, x, self._rows.weight, in_own_units, self._is_stiff
            )
        return self._made[j, most, is_main]
