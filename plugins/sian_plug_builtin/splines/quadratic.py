"""The quadratic approximation of a loss around a fit."""

import numpy as np

from sian_plug import Array, Objective, Rows


class Quadratic:
    """The weighted score and curvature of each row at `fit` (rows, outputs).

    The methods take and return arrays of the shape (rows, outputs, columns).
    """

    def __init__(self, rows: Rows, objective: Objective, fit: Array) -> None:
        link, weight = rows.offset + fit, rows.weight[:, None]
        self.score = _single(-weight * objective.gradient(link, objective.targets(rows.y)))
        self.curvature = weight * objective.curvature(link)  # (rows, outputs)
        self._diagonal, self._weight = _single(self.curvature), _single(weight)
        self._chances, total = None, np.diag(self.curvature.sum(axis=0))
        if objective.outputs > 1:  # a row's curvature is then diag(p) − p pᵀ
            chances = objective.mean(link)
            self._chances = _single(chances)
            total = np.diag(rows.weight @ chances) - (weight * chances).T @ chances
        self._inverse_total = np.linalg.pinv(total, rcond=1e-9, hermitian=True)

    def times(self, change: Array) -> Array:
        """By how much a change of the fit lowers the scores."""
        if (chances := self._chances) is None:
            return np.asarray(self._diagonal * change)
        mean = (chances * change).sum(axis=1, keepdims=True)
        return np.asarray(self._weight * chances * (change - mean))

    def constant(self, scores: Array) -> Array:
        """The constant change of the fit after which `scores` sum to zero, as one row."""
        return np.asarray(self._inverse_total @ scores.sum(axis=0, dtype=float), np.float32)[None]

    def centred(self, scores: Array) -> Array:
        """What is left of `scores` after that change."""
        return np.asarray(scores - self.times(self.constant(scores)))


def _single(values: Array) -> Array:
    return values.astype(np.float32)[:, :, None]
