"""The quadratic approximation of a loss around a fit."""

from functools import cached_property, partial

import numpy as np

from sian_plug.contract.hazards import Cox, RiskSets
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Rows


class Quadratic:
    """Each row's weighted `score` (−gradient) and `curvature` at `fit`, all as (rows, outputs)."""

    def __init__(self, rows: Rows, objective: Objective, fit: Array) -> None:
        link, self._weight = objective.link_at(fit, rows), rows.weight[:, None]
        self.score = -self._weight * objective.gradient(link, objective.targets(rows.y))
        self.curvature = self._weight * objective.row_curvatures(fit, rows)
        # Among several classes, a row's curvature is diag(p) − p pᵀ.
        self.probabilities = objective.mean(link) if objective.link == "softmax" else None
        # The share of the outputs that can move freely, since only differences of logits count.
        self.free = 1.0 if self.probabilities is None else 1 - 1 / objective.outputs
        has_baseline = isinstance(objective, Cox) and rows.y.any()
        self._risks = partial(RiskSets, rows, fit) if has_baseline else None

    @cached_property
    def baseline(self) -> tuple[Array, Array] | None:
        """The effect of profiling out a Cox model's baseline hazard: P and R, both (rows, periods).

        It subtracts P Pᵀ from the curvature, and R Pᵀ b from the rows' scores along a column b. The
        constant is not profiled out, since the fit has it.
        """
        if self._risks is None:
            return None
        seen, expected = self._risks().periods()
        totals = expected.sum(axis=0)
        centred = expected - np.outer(expected.sum(axis=1), totals / totals.sum())
        return centred / np.sqrt(totals), (seen - expected) / np.sqrt(totals)

    @property
    def weights(self) -> Array:
        """Curvatures that treat the outputs as independent; one column if they all share it."""
        return self.curvature[:, :1] if self.probabilities is None else self.curvature / self.free

    def times(self, change: Array) -> Array:
        """W times a change of the fit, which is by how much that change lowers the scores."""
        if self.baseline:
            shared, _ = self.baseline
            return np.asarray(self.curvature * change - shared @ (shared.T @ change))
        if self.probabilities is None:
            return np.asarray(self.curvature * change)
        mean = np.einsum("ro,ro->r", self.probabilities, change)[:, None]
        return np.asarray(self._weight * self.probabilities * (change - mean))
