"""A backend's random draws of its own error, checked against the contract."""

from collections.abc import Mapping, Sequence

import numpy as np

from sian_plug.contract.backends import Shapes
from sian_plug.contract.errors import SianError
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term
from sian_plug.grids.functions import GridFunction


class Draws:
    """They answer as a `Posterior` does, with each draw as a basis function of every term."""

    freedom = np.inf

    def __init__(
        self, errors: Shapes, terms: Sequence[Term], X: Array, objective: Objective
    ) -> None:
        if not isinstance(errors, Shapes):
            raise SianError(
                f"The backend's `errors` must return Shapes or None, not {type(errors).__name__}."
            )
        shape, outputs = np.shape(errors.contributions(X[:1])), objective.outputs
        if shape[:-1] != (1, len(terms)) or not shape[-1] or shape[-1] % outputs:
            raise SianError(
                "The backend's errors must have the shape (rows, terms, outputs × draws) = "
                f"(1, {len(terms)}, {outputs} × draws), not {shape}."
            )
        self._errors, self._terms, self._objective = errors, terms, objective
        self.width: int = shape[-1]
        self.columns = dict.fromkeys(terms, slice(0, self.width))
        self.tails: Mapping[Term, GridFunction] = {}

    def basis(self, term: Term, X: Array) -> Array:
        """The draws of one term, as (rows, outputs × draws)."""
        values = np.asarray(self._errors.contribution(X, self._terms.index(term)), dtype=float)
        if values.shape != (len(X), self.width):
            raise SianError(
                "The backend's errors for one term must have the shape (rows, outputs × draws) = "
                f"{len(X), self.width}, not {values.shape}."
            )
        if not np.isfinite(values).all():
            raise SianError("The backend's errors must be finite, and some are not.")
        outputs_last = values.reshape(len(X), self._objective.outputs, -1).swapaxes(1, 2)
        return self._objective.identified(outputs_last).swapaxes(1, 2).reshape(values.shape)

    def interval(self, values: Array, maps: Array) -> tuple[Array, Array]:
        """No shift, and the draws' mean square, each as (rows, outputs)."""
        draws = (values @ maps).reshape(len(values), self._objective.outputs, -1)
        return np.zeros(draws.shape[:2]), np.mean(draws**2, axis=2)
