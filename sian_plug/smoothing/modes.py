"""The Demmler-Reinsch (1975) basis of a term, in which the smoothing penalty is diagonal.

A feature's basis starts with its *parametric* functions: a number's straight line and the indicator
of its missing values, or a category's contrasts. The others are the principal components of a
random walk along the knots, from smooth to rough. All have mean zero and are orthonormal over the
rows. A term's basis is the tensor product of its features' bases, so it leaves to the term's
subsets what they can express.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce

import numpy as np
from scipy import linalg

from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term
from sian_plug.grids.bases import Axis, KnotGrid, Located
from sian_plug.grids.functions import GridFunction

# Before any refinement, a number has at most so many intervals, and a term's numbers so many cells.
FIRST_INTERVALS, FIRST_CELLS = 32, 512
MOST_SPLINE_KNOTS, MOST_LABELS, MOST_CELLS = 256, 4096, 30_000
PLAIN, SMOOTH, JAGGED = range(3)  # the first rows of `TermBasis.spectra`


@dataclass(frozen=True, eq=False)
class FeatureBasis:
    """One feature's basis functions, given by their values in the slots of its axis."""

    axis: Axis
    mass: Array  # (slots,): each slot's share of the rows
    vectors: Array  # (slots, functions)
    duals: Array  # (functions, slots): turns values in the slots into coefficients
    variances: Array  # (functions,): under the random walk, scaled so that the largest is 1
    plain: int  # the number of parametric functions, which come first
    positions: Array  # (rows,): where the rows lie on the axis, as fractional slots

    @classmethod
    def over(
        cls, axis: Axis, x: Array, weight: Array, in_own_units: bool, is_stiff: bool
    ) -> FeatureBasis:
        """The basis that is orthonormal over the values `x`. See `_spline_basis` for the flags."""
        slots, shares = axis.locate(x)
        positions = (slots[:, 0] + shares[:, 1:].sum(axis=1)).astype(np.float32)
        weighted = shares * (weight / weight.sum())[:, None]
        mass = np.bincount(slots.T.ravel(), weighted.T.ravel(), axis.size)
        if axis.is_category or len(axis.knots) == 1:
            vectors, duals, variances, parametric = _contrasts(mass)
        else:
            overlap = np.bincount(slots[:, 0], weighted[:, 0] * shares[:, 1], axis.size)
            summary = np.array([np.append(axis.knots, np.nan), mass, overlap]).tobytes()
            make = _cached_spline_basis if axis.size <= FIRST_INTERVALS + 2 else _spline_basis
            vectors, duals, variances, parametric = make(summary, in_own_units, is_stiff)
        variances = np.maximum(variances / variances.max(initial=1e-30), 1e-12)
        return cls(axis, mass, vectors, duals.T, variances, parametric, positions)

    def locate(self, rows: Array | slice) -> Located:
        """The slots and the shares of some of its own rows, in 32 bits."""
        beyond, below = np.modf(self.positions[rows])
        slots = below.astype(np.int32)
        if not beyond.any():  # every value is on a knot, as those of a count often are
            return slots[None], 1 - beyond[None]
        above = np.minimum(slots + 1, self.axis.size - 1)
        return np.array([slots, above]), np.array([1 - beyond, beyond])

    def at(self, slots: Array, shares: Array, count: int) -> Array:
        """The first `count` functions at located values, as (functions, rows)."""
        vectors = self.vectors[:, :count].T.astype(np.float32, "C")
        corners = zip(slots, shares.astype(np.float32, copy=False), strict=True)
        return reduce(
            operator.iadd, (vectors.take(slot, axis=1) * share for slot, share in corners)
        )

    def first(self, count: int) -> Array:
        """The first `count` functions at its own rows, as (functions, rows)."""
        return self.at(*self.locate(slice(None)), count)

    def transposed_times(self, values: Array) -> Array:
        """Bᵀ times values (rows, columns) at its own rows, as (functions, columns)."""
        slots, shares = self.locate(slice(None))
        cells = [np.bincount(slots.ravel(), (shares * v).ravel(), self.axis.size) for v in values.T]
        return np.asarray(self.vectors.T @ np.transpose(cells))


# The vectors and the duals, both (slots, functions), the variances, and the parametric count. A
# slot without rows stays at the mean, 0.
_Parts = tuple[Array, Array, Array, int]


def _contrasts(mass: Array) -> _Parts:
    """The principal components of a category's indicators, without the constant."""
    used = np.flatnonzero(mass)
    root = np.sqrt(mass[used])
    variances, rotation = np.linalg.eigh(np.diag(root**2) - np.outer(root**2, root**2))
    rotation = rotation[:, :0:-1]
    vectors, duals = np.zeros((2, len(mass), len(used) - 1))
    vectors[used], duals[used] = rotation / root[:, None], rotation * root[:, None]
    return vectors, duals, variances[:0:-1], len(used) - 1


def _spline_basis(summary: bytes, in_own_units: bool, is_stiff: bool) -> _Parts:
    """A number's basis, from its knots, their masses, and the overlaps of neighbouring hats.

    The straight line is straight along the random walk's clock, unless it is `in_own_units`. If
    `is_stiff`, the covariance is a cubic spline's in the feature's own units, and not the walk's.
    """
    knots, mass, overlap = np.frombuffer(summary).reshape(3, -1)
    knots, used, size = knots[:-1], np.flatnonzero(mass), np.count_nonzero(mass)
    gram = np.diag(overlap[:-1], 1) + np.diag(overlap[:-1], -1)
    root = linalg.cholesky((gram + np.diag(mass - gram.sum(axis=0)))[np.ix_(used, used)])

    # On the clock, an interval is long if many rows lie in it, or if it spans much of the range.
    # The equal third part keeps a column that is mostly one value from being flat everywhere else.
    lengths = mass[:-2] + mass[1:-1], np.diff(knots), np.ones(len(knots) - 1)
    clock = np.cumsum(np.mean([each / each.sum() for each in lengths], axis=0))
    # Missing values are on a branch of their own, which leaves the walk at its middle.
    clock, is_missing = np.concatenate([[0], clock, [0.5]])[:size], np.arange(size) == len(knots)
    scaled = np.append((knots - knots[0]) / np.ptp(knots), 0.5)[:size]
    covariance = -np.abs(clock[:, None] - clock) - (is_missing[:, None] != is_missing)
    if is_stiff:  # a little of the walk lets a skewed feature bend where its knots are crowded
        distance = np.abs(scaled[:, None] - scaled)
        covariance = 1e-4 * covariance + (1 - distance) ** 2 * (1 + 2 * distance)
    covariance = root @ covariance @ root.T  # in coordinates that are orthonormal over the rows

    line = scaled if in_own_units or is_stiff else clock
    line = ~is_missing * (line - np.average(line[: len(knots)], weights=mass[:-1]))
    count = 2 + int(is_missing.any())
    fixed = np.column_stack([np.ones(size), line, is_missing])[:, :count]
    orthonormal = np.linalg.qr(root @ fixed, "complete").Q
    parametric, rest = orthonormal[:, 1:count], orthonormal[:, count:]
    curves = rest @ np.linalg.eigh(rest.T @ covariance @ rest).eigenvectors[:, ::-1]
    rotation = np.hstack([parametric, curves])

    vectors, duals = np.zeros((2, len(mass), size - 1))
    vectors[used], duals[used] = linalg.solve_triangular(root, rotation), root.T @ rotation
    return vectors, duals, np.sum(rotation * (covariance @ rotation), axis=0), count - 1


# The stages of a fit ask for the same bases again. One on a first grid takes 18 kB.
_cached_spline_basis = lru_cache(2048)(_spline_basis)


@dataclass(frozen=True)
class TermBasis:
    """The tensor product of the features' bases. The term () has one function, the constant."""

    term: Term
    features: tuple[FeatureBasis, ...]

    @cached_property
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
        """Which functions are products of parametric ones alone."""
        own = (np.arange(len(each.variances)) < each.plain for each in self.features)
        return np.ravel(reduce(np.logical_and.outer, own, np.ones((), bool)))

    @cached_property
    def spectra(self) -> Array:
        """Each function's relative variance in the term's four variance components: (4, functions).

        The first component is the parametric part. The second and third penalize second and first
        differences along each feature in turn. The fourth sums the first differences over the
        features, which suits local detail, as on a map. Labels have no order, so their factor is
        the same in all four. A main effect's last three leave out its line.
        """
        own = np.meshgrid(*(each.variances for each in self.features), indexing="ij")
        variances = np.reshape(own, (len(self.term), self.size))
        is_label = np.array([each.axis.is_category for each in self.features], bool)
        labels, numbers = variances[is_label].prod(axis=0), variances[~is_label]
        rough = numbers.prod(axis=0)
        local = 1 / (1 / numbers).sum(axis=0) if len(numbers) > 1 else np.sqrt(rough)
        is_curve = ~self.is_plain | (len(self.term) > 1 and not self.is_plain.all())
        spectra = labels * np.vstack([self.is_plain, is_curve * [rough**2, rough, local]])
        return np.asarray(spectra / spectra.max(axis=1, keepdims=True, initial=1e-30))

    def to_cells(self, coefficients: Array) -> Array:
        """Turn coefficients (functions, columns) into values on the grid (cells, columns)."""
        return _kronecker_times([each.vectors for each in self.features], coefficients)

    def from_cells(self, values: Array) -> Array:
        """The transpose of `to_cells`."""
        return _kronecker_times([each.vectors.T for each in self.features], values)

    def variance(self, variances: Array) -> GridFunction:
        """The variance on the grid, if the coefficients are independent with these variances."""
        cells = _kronecker_times([each.vectors**2 for each in self.features], variances)
        return GridFunction.of_cells(self.grid, cells)

    def gram_diagonal(self, mass: Array) -> Array:
        """Approximately the diagonal of Bᵀ W B, from W summed on the grid as (cells, columns)."""
        # A rough function is larger at the knots than between them, where the rows are.
        squares = [each.vectors**2 for each in self.features]
        means = [each.mass @ own for each, own in zip(self.features, squares, strict=True)]
        return _kronecker_times([(a / b).T for a, b in zip(squares, means, strict=True)], mass)

    def coefficients_of(self, function: GridFunction) -> Array:
        """Project a function of this term, on any grid, on the basis: (functions, outputs)."""
        return _kronecker_times([each.duals for each in self.features], function(self.grid.points))

    def at(self, X: Array, chosen: Array) -> Array:
        """The `chosen` functions at any encoded rows, as (rows, functions)."""
        axes = zip(self.term, self.grid.axes, strict=True)
        located = (axis.locate(X[:, j]) for j, axis in axes)
        values = self.columns([(slots.T, shares.T) for slots, shares in located], chosen)
        return np.broadcast_to(values, (len(chosen), len(X))).T

    def columns(self, located: Sequence[Located], chosen: Array) -> Array:
        """The same at rows located on each axis. The result broadcasts to (functions, rows)."""
        if not (self.term and len(chosen)):
            return np.ones((len(chosen), 1), np.float32)
        parts = zip(self.features, located, np.unravel_index(chosen, self.shape), strict=True)
        factors = (each.at(*where, index.max() + 1)[index] for each, where, index in parts)
        return reduce(operator.imul, factors)


def _kronecker_times(matrices: Sequence[Array], values: Array) -> Array:
    """Multiply `values` by the Kronecker product of the matrices, without forming it."""
    columns, done = values.shape[1], 1
    for matrix in matrices:
        if not matrix.size:  # a constant feature has no basis functions
            return np.zeros((math.prod(map(len, matrices)), columns))
        values = values.reshape(done, matrix.shape[1], -1)
        values = values[:, :, 0] @ matrix.T if values.shape[2] == 1 else matrix @ values
        done *= len(matrix)
    return values.reshape(done, columns)


class ModeMaker:
    """Makes the bases of terms over some rows, and keeps them.

    If `is_stiff`, a number's basis is that of a cubic spline, and not that of a random walk.
    """

    def __init__(self, rows: Rows, features: Sequence[Feature], is_stiff: bool = False) -> None:
        self._rows, self._features, self._is_stiff = rows, features, is_stiff
        self._of_features: dict[tuple[int, int, bool], FeatureBasis] = {}
        self._of_terms: dict[tuple[Term, int], TermBasis] = {}

    def __call__(self, term: Term, fineness: int = 0) -> TermBasis:
        """A term's basis. Each degree of `fineness` halves the intervals between the knots."""
        if (term, fineness) not in self._of_terms:
            self._of_terms[term, fineness] = self._made(term, fineness)
        return self._of_terms[term, fineness]

    def of_main(self, j: int) -> FeatureBasis:
        """The basis of a feature's main effect."""
        return self((j,)).features[0]

    def of_interactions(self, j: int) -> FeatureBasis:
        """The basis with which a feature's interactions are screened and tested."""
        return self.of_main(j) if self._features[j].is_category else self.feature(j)

    def feature(
        self, j: int, most: int = FIRST_INTERVALS + 1, is_main: bool = False
    ) -> FeatureBasis:
        """One feature's basis, on at most so many knots or labels."""
        if (j, most, is_main) not in self._of_features:
            x = np.ascontiguousarray(self._rows.X[:, j])
            axis = Axis.over(x, self._features[j].is_category, most)
            # In its own units, a product of long-tailed features would rest on a few rows.
            in_own_units = is_main or len(np.unique(x)) <= FIRST_INTERVALS
            self._of_features[j, most, is_main] = FeatureBasis.over(
                axis, x, self._rows.weight, in_own_units, self._is_stiff
            )
        return self._of_features[j, most, is_main]

    def _made(self, term: Term, fineness: int) -> TermBasis:
        intervals = min(FIRST_INTERVALS, 2 ** (int(math.log2(FIRST_CELLS)) // max(len(term), 1)))
        # Knots are values of the rows, of which a saved model should hold only a small share.
        most = max(len(self._rows) // 4, intervals + 1)
        knots = min((intervals << fineness) + 1, MOST_SPLINE_KNOTS, most)
        numbers = [j for j in term if not self._features[j].is_category]
        made = {j: self.feature(j, knots, len(term) == 1) for j in numbers}
        # The categories share the cells that are left, and the smallest takes its part first.
        room = MOST_CELLS / math.prod(min(len(f.axis.knots), intervals) for f in made.values())
        labels = {j: self._features[j].levels for j in term if j not in made}
        for j in sorted(labels, key=labels.__getitem__):
            most = min(labels[j], MOST_LABELS, int(room ** (1 / (len(term) - len(made)))))
            made[j], room = self.feature(j, max(most, 2)), room / most
        return TermBasis(term, tuple(made[j] for j in term))
