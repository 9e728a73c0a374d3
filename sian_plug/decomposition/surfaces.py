"""What the methods of `decompose` are given, and what they give: functions on grids."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sian_plug.decomposition.dependence import Predict
from sian_plug.decomposition.grids import Axis, Grid, Gridder
from sian_plug.problem import Array, Feature, Term

SINGLE_CELLS = 256  # so many levels of a category; a number gets fewer knots


@dataclass(frozen=True)
class Subject:
    """A function, the rows that it is decomposed over, and the terms to find."""

    predict: Predict  # gives (rows,)
    X: Array  # shuffled, so that any stretch is a fair sample
    features: Sequence[Feature]
    terms: Sequence[Term]  # downward closed, smallest first
    budget: int  # about how many predictions to spend
    rng: np.random.Generator

    @cached_property
    def _gridder(self) -> Gridder:
        return Gridder(self.X, self.features)

    def grid(self, term: Term, cells: float) -> Grid:
        return self._gridder.grid(term, SINGLE_CELLS if len(term) == 1 else cells)

    def probes(self, feature: int, axis: Axis) -> Array:
        """A value that occurs for each slot of an axis. An empty spare slot gets none."""
        x = self.X[:, feature]
        spare = x[np.isnan(x)] if not axis.is_category else x[~np.isin(x, axis.knots)]
        knots = np.where(np.isin(axis.knots, x), axis.knots, np.nan)  # a column of gaps has none
        return np.concatenate([knots, np.sort(spare)[-1:]])


@dataclass(frozen=True)
class Surface:
    """A function that is linear between the knots of a grid."""

    grid: Grid
    values: Array  # at the slots that have a probe; at an empty spare one it is zero

    def __call__(self, X: Array) -> Array:
        missing = [
            (0, size - got) for size, got in zip(self.grid.shape, self.values.shape, strict=True)
        ]
        return np.asarray(self.grid.design(X) @ np.pad(self.values, missing).ravel())

    def centred(self, X: Array) -> "Surface":
        return Surface(self.grid, self.values - self(X).mean())


@dataclass(frozen=True)
class Parts:
    intercept: float
    functions: Mapping[Term, Callable[[Array], Array]]
    rows: Array  # a sample of the distribution that variances are taken under
    link: Array  # the predictions there
    unexplained: float | None = None  # a variance, where that at `rows` would flatter the fit
    h_squared: Mapping[Term, float] = field(default_factory=dict)


def mesh(values: Sequence[Array]) -> Array:
    """All combinations of one value from each, as (combinations, len(values))."""
    return np.stack(np.meshgrid(*values, indexing="ij"), axis=-1).reshape(-1, len(values))
