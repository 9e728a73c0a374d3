"""Standard errors of the components, from a backend's random draws of its own error.

Let P purify under the population, and Q be the shrunk estimate of P from the rows. A component of
the fit g then misses that of the truth f by Qg − Pf = P(g − f) + (Q − P)g. The backend's draws
stand for g − f, and each projection adds draws of its own error, Q − P.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sian_plug.contract.backends import Shapes
from sian_plug.contract.errors import SianError
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction, mesh
from sian_plug.grids.knots import knots_of
from sian_plug.model.purification import purify_by_term

if TYPE_CHECKING:
    from sian_plug.model.modes import Modes

KNOTS = {1: 256, 2: 64}  # along a numeric feature, by the order of the term
MOST_BANDED_FEATURES = max(KNOTS)
BATCH_CELLS = 8192


def bands_of(
    errors: Shapes | None,
    raw: Array,
    terms: Sequence[Term],
    rows: Rows,
    features: Sequence[Feature],
    objective: Objective,
) -> list[GridFunction]:
    """The standard error of each main effect and pair, implied ones too, in the units of the fit.

    `errors` is what `Backend.errors` returned for `terms`. The model's own terms were purified on
    `rows`, where their contributions are `raw`.
    """
    from sian_plug.model.projection import Projection, random_signs  # which load SciPy

    if errors is None:
        return []
    draws = _Draws.of(errors, len(terms), rows.X[:1], objective)
    outputs, rng = objective.outputs, np.random.default_rng(0)
    signs = random_signs(rows, draws.width // outputs, rng)

    # The fit goes along in the first columns, since the projections' own errors depend on it.
    def fit_and_draws(index: int) -> Array:
        return np.hstack([raw[:, index], draws.at(rows.X, index)])

    def project(subsets: list[Modes], values: Array) -> list[Array]:
        fit, drawn = values[:, :outputs], values[:, outputs:]
        projection = Projection(subsets, fit, rows)
        parts = projection(fit), projection.unshrunk(drawn), projection.errors(signs, rng)
        return [np.hstack([own, moved + error]) for own, moved, error in zip(*parts, strict=True)]

    columns = outputs + draws.width
    purification = purify_by_term(fit_and_draws, columns, project, terms, rows, features)

    def standard_error(index: int, term: Term, points: Array) -> Array:
        X = np.full((len(points), len(features)), np.nan)
        X[:, term] = points
        pure = purification.correction(term, X)[:, outputs:]
        if index < len(terms):
            pure += draws.at(X, index)
        squares = pure.reshape(len(X), outputs, -1) ** 2
        return np.asarray(np.sqrt(squares.mean(axis=2)), np.float32)

    bands = []
    for index, term in enumerate(purification.terms):
        if len(term) <= MOST_BANDED_FEATURES:
            axes = tuple(_axis(rows.X[:, j], features[j], KNOTS[len(term)]) for j in term)
            points = mesh([np.append(axis.knots, np.nan) for axis in axes])  # NaN is the spare slot
            batches = np.split(points, range(BATCH_CELLS, len(points), BATCH_CELLS))
            cells = np.concatenate([standard_error(index, term, batch) for batch in batches])
            bands.append(GridFunction.of_cells(KnotGrid(term, axes), cells))
    return bands


def _axis(x: Array, feature: Feature, most_knots: int) -> Axis:
    """Every label has a slot of its own, since the rarest have the widest bands."""
    if feature.is_category:
        return Axis(np.arange(feature.levels, dtype=float), is_category=True)
    return Axis(knots_of(x, most_knots), is_category=False)


@dataclass(frozen=True)
class _Draws:
    """A backend's draws, checked against the contract."""

    errors: Shapes
    objective: Objective
    width: int  # outputs × draws

    @classmethod
    def of(cls, errors: Shapes, terms: int, X: Array, objective: Objective) -> _Draws:
        if not isinstance(errors, Shapes):
            raise SianError(
                f"The backend's `errors` must return Shapes or None, not {type(errors).__name__}."
            )
        shape, outputs = np.shape(errors.contributions(X)), objective.outputs
        if shape[:-1] != (len(X), terms) or not shape[-1] or shape[-1] % outputs:
            raise SianError(
                "The backend's errors must have the shape (rows, terms, outputs × draws) = "
                f"({len(X)}, {terms}, {outputs} × draws), not {shape}."
            )
        return cls(errors, objective, shape[-1])

    def at(self, X: Array, index: int) -> Array:
        """The draws of one term, as (rows, outputs × draws)."""
        values = np.asarray(self.errors.contribution(X, index), dtype=float)
        if values.shape != (len(X), self.width):
            raise SianError(
                "The backend's errors for one term must have the shape (rows, outputs × draws) = "
                f"{len(X), self.width}, not {values.shape}."
            )
        if not np.isfinite(values).all():
            raise SianError("The backend's errors must be finite, and some are not.")
        outputs_last = values.reshape(len(X), self.objective.outputs, -1).swapaxes(1, 2)
        return self.objective.identified(outputs_last).swapaxes(1, 2).reshape(values.shape)
