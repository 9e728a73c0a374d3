"""Intervals around the components.

Let P purify under the population, and Q be the shrunk estimate of P from the rows. A component of
the fit g then misses that of the truth f by Qg − Pf = P(g − f) + (Q − P)g. The backend knows the
distribution of g − f, and P is linear, so the first part is a quadratic form. Each projection adds
the variance of its own error, Q − P.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sian_plug.contract.backends import Shapes
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term, closure
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction
from sian_plug.grids.knots import knots_of
from sian_plug.model.draws import Draws
from sian_plug.smoothing.covariance import Block, Covariance

if TYPE_CHECKING:
    from sian_plug.model.projection import Projection

KNOTS = {1: 256, 2: 64}  # along a numeric feature, by the order of the term
MOST_BANDED_FEATURES = max(KNOTS)
BATCH_ROWS = 8192
MOST_KEPT = 1000  # modes or labels; a saved model grows with their square

Basis = Callable[[Array], Array]  # from encoded rows to (rows, functions)


@dataclass(frozen=True)
class Interval:
    """An estimate that is not shrunk, and its standard error, in the units of the fit."""

    shift: GridFunction  # from the fitted value to that estimate
    error: GridFunction


@dataclass(frozen=True)
class Band:
    around: Interval  # of the component
    against_base: Interval  # of its difference from its value at the features' base levels
    freedom: float | None = None  # of Student's t; None for the normal distribution

    def against(self, X: Array, base: Array) -> tuple[Array, Array]:
        """The shift and the error against any row. By way of its own base, the errors add up."""
        own, term = self.against_base, self.against_base.error.grid.term
        is_other = (X[:, term] != base[:, term]).any(axis=1, keepdims=True)
        return own.shift(X) - own.shift(base), is_other * (own.error(X) + own.error(base))


class BandMaker:
    """Follows a purification with the backend's `errors`, and then makes the bands."""

    def __init__(
        self, errors: Shapes, terms: Sequence[Term], rows: Rows, objective: Objective
    ) -> None:
        from sian_plug.smoothing.posterior import Posterior  # which loads SciPy

        known = errors if isinstance(errors, Posterior) else Draws(errors, terms, rows.X, objective)
        self._errors = known
        self._rows, self._terms = rows, closure(terms)
        # A term's error is the sum of basis(X) @ map @ the errors of the backend's coefficients.
        self._pieces = defaultdict[Term, list[tuple[Basis, Array]]](list)
        self._variances = defaultdict[Term, list[GridFunction]](list)  # that are added to it
        for term in known.columns.keys() & self._terms:
            columns = known.columns[term]
            own = np.eye(columns.stop - columns.start, known.width, columns.start, np.float32)
            self._pieces[term].append((partial(known.basis, term), own))
            self._variances[term].extend([known.tails[term]] if term in known.tails else [])

    def follow(self, term: Term, projection: Projection) -> None:
        """Move a term's errors to its subsets."""
        basis, maps = self._joined(term)
        for subset, (own, coefficients) in projection.least_squares(basis).items():
            moved = coefficients @ maps
            self._pieces[subset].append((own, moved))
            self._pieces[term].append((own, -moved))
        for variance in projection.uncertainty():
            self._variances[variance.grid.term].append(variance)
            self._variances[term].append(variance)

    def bands(self, features: Sequence[Feature], bases: Mapping[int, float]) -> dict[Term, Band]:
        """One for each main effect and pair. `bases` holds each feature's base level."""
        terms = (term for term in self._terms if len(term) <= MOST_BANDED_FEATURES)
        return {
            term: self._band(term, features, bases)
            if term in self._pieces
            else self._unfitted(term)
            for term in terms
        }

    def covariance(self, features: Sequence[Feature]) -> Covariance | None:
        """What contrasts need of an exact posterior, for each feature where that is small."""
        if isinstance(known := self._errors, Draws):
            return None

        def block(j: int) -> Block | None:
            terms = [term for term in known.bases if j in term]
            modes = np.r_[0:0, *(known.columns[term] for term in terms)]
            slots = (size for term in terms for size in known.bases[term].grid.shape)
            if not terms or max(len(modes), *slots) > MOST_KEPT:
                return None
            axis, (basis, maps) = known.bases[(j,)].grid.axes[0], self._joined((j,))
            if axis.is_category:
                axis = Axis(np.arange(features[j].levels, dtype=float), is_category=True)
            grid = KnotGrid((j,), (axis,))
            added = sum(each(grid.points) for each in self._variances[(j,)])
            tables = basis(grid.points) @ maps[:, modes], added
            functions = (GridFunction.of_cells(grid, np.asarray(t, np.float32)) for t in tables)
            return Block(known.of_contrasts[modes].in_32_bits(), *functions)

        blocks = {j: own for j in range(len(features)) if (own := block(j))}
        bases = {term: basis for term, basis in known.bases.items() if blocks.keys() & term}
        return Covariance(bases, blocks, known.freedom if np.isfinite(known.freedom) else None)

    def _unfitted(self, term: Term) -> Band:
        """That of a term which has only a variance. Its base's error is at most the largest."""
        grid, variance = self._errors.tails[term].grid, self._errors.tails[term].values
        error = np.repeat(np.sqrt(variance, dtype=np.float32), self._rows.offset.shape[1], axis=-1)
        none, own, apart = (GridFunction(grid, e) for e in (0 * error, error, error + error.max()))
        return Band(Interval(none, own), Interval(none, apart))

    def _band(self, term: Term, features: Sequence[Feature], bases: Mapping[int, float]) -> Band:
        X, (basis, maps) = self._rows.X, self._joined(term)
        grid = KnotGrid(term, tuple(_axis(X[:, j], features[j], len(term), bases[j]) for j in term))
        points, base = grid.points, np.array([[bases.get(j, np.nan) for j in range(max(term) + 1)]])
        points, base = (
            np.pad(own, ((0, 0), (0, X.shape[1] - own.shape[1]))) for own in (points, base)
        )
        weight = self._rows.weight / self._rows.weight.sum()
        # A projection has taken an interaction's mean already.
        mean = sum(weight[own] @ basis(X[own]) for own in _batches(len(X) * (len(term) == 1)))

        def added(X: Array) -> Array:
            return sum((each(X) for each in self._variances[term]), np.zeros((len(X), 1)))

        def interval(origin: Array | float, more: Array) -> Interval:
            parts = (
                self._errors.interval(basis(points[own]) - origin, maps)
                for own in _batches(len(points))
            )
            shift, variance = map(np.concatenate, zip(*parts, strict=True))
            values = shift, np.sqrt(np.maximum(variance + more, 0))
            return Interval(
                *(GridFunction.of_cells(grid, own.astype(np.float32)) for own in values)
            )

        # The added parts of two points may go either way, and those of the base itself cancel.
        is_other = (points[:, term] != base[:, term]).any(axis=1, keepdims=True)
        apart = is_other * (np.sqrt(more := added(points)) + np.sqrt(added(base))) ** 2
        freedom = self._errors.freedom if np.isfinite(self._errors.freedom) else None
        return Band(interval(mean, more), interval(basis(base), apart), freedom)

    def _joined(self, term: Term) -> tuple[Basis, Array]:
        bases, maps = zip(*self._pieces[term], strict=True)
        return lambda X: np.hstack([each(X) for each in bases]), np.vstack(maps)


def _axis(x: Array, feature: Feature, order: int, base: float) -> Axis:
    """Every label has a slot of its own, since the rarest have the widest bands."""
    if feature.is_category:
        return Axis(np.arange(feature.levels, dtype=float), is_category=True)
    return Axis(np.union1d(knots_of(x, KNOTS[order] - 1), [base]), is_category=False)


def _batches(count: int) -> list[slice]:
    return [slice(start, start + BATCH_ROWS) for start in range(0, count, BATCH_ROWS)]
