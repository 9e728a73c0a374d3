"""A single-index model: least squares for y = g(Σ β · columns), with any increasing curve g."""

import numpy as np
from scipy import optimize

from sian_plug.contract.rows import Array

MOST_RAMPS, ROWS_A_RAMP = 16, 12  # g is a sum of ramps along the index
STEPS, LEAST_GAIN = 25, 1e-3  # a fit ends with a step that saves less than this share of its loss
RIDGE = 1e-6


class SingleIndex:
    """The fit so far. It has its `residuals`, and the `straight_residuals` of a fit without g."""

    def __init__(self, y: Array, weight: Array) -> None:
        self._weight = weight / weight.sum()
        self._y, self._columns = self._centred(y), np.zeros((0, len(y)))
        self._shares = np.linspace(0, 1, np.clip(len(y) // ROWS_A_RAMP, 2, MOST_RAMPS) + 1)
        self._index = self.residuals = self.straight_residuals = self._y

    def add(self, columns: Array) -> None:
        """Add columns (columns, rows), and fit again."""
        is_first = not len(self._columns)
        self._columns = np.vstack([self._columns, self._centred(columns)])
        straight = self._least_squares(self._columns, self._y) @ self._columns
        self.straight_residuals = self._y - straight
        starts = [straight] if is_first else [straight, self._index]
        self._index = min(starts, key=lambda index: self._loss(self._curve(index)[0]))
        self.residuals, slopes, ramps = self._curve(self._index)
        for _ in range(STEPS):
            # A Gauss-Newton step for β, in which the curve may move too.
            jacobian = np.vstack([self._centred(self._columns * slopes), ramps])
            step = (
                self._least_squares(jacobian, self.residuals)[: len(self._columns)] @ self._columns
            )
            loss = self._loss(self.residuals)
            for length in 0.5 ** np.arange(6):
                if self._loss((tried := self._curve(self._index + length * step))[0]) < loss:
                    self._index = self._index + length * step
                    self.residuals, slopes, ramps = tried
                    break
            if self._loss(self.residuals) >= (1 - LEAST_GAIN) * loss:
                break

    def matches(self, columns: Array, share: float, chance: float) -> bool:
        """Whether g lowers the loss nearly as far as more `columns` would in a fit without g.

        It may fall short by a `share` of their gain, plus `chance` squared standard errors.
        """
        every = np.vstack([self._columns, self._centred(columns)])
        least = self._loss(self._y - self._least_squares(every, self._y) @ every)
        gain = self._loss(self.straight_residuals) - least
        return self._loss(self.residuals) <= least + (share * gain + chance * least / len(self._y))

    def _curve(self, index: Array) -> tuple[Array, Array, Array]:
        """The best g for an index: its residuals, its slope at each row, and the ramps in use."""
        # A long tail holds few rows, and may yet be where the curve bends most.
        ends = np.linspace(index.min(), index.max(), len(self._shares))
        knots = np.unique((np.quantile(index, self._shares) + ends) / 2)
        if len(knots) < 2:
            return self._y, np.ones(len(index)), np.zeros((0, len(index)))
        widths, root = np.diff(knots), np.sqrt(self._weight)
        ramps = self._centred(((index - knots[:-1, None]) / widths[:, None]).clip(0, 1))
        orthonormal, triangle = np.linalg.qr((ramps * root).T)
        heights = optimize.nnls(triangle, (self._y * root) @ orthonormal, maxiter=1000)[0]
        piece = np.searchsorted(knots[1:-1], index)
        return self._y - heights @ ramps, (heights / widths)[piece], ramps[heights > 0]

    def _least_squares(self, columns: Array, y: Array) -> Array:
        scaled = columns * np.sqrt(self._weight)
        gram = scaled @ scaled.T
        gram += np.diag(RIDGE * gram.diagonal() + 1e-14 * gram.max() + 1e-300)
        return np.linalg.solve(gram, columns @ (self._weight * y))

    def _centred(self, values: Array) -> Array:
        return np.asarray(values - (values @ self._weight)[..., None])

    def _loss(self, residuals: Array) -> float:
        return float(self._weight @ residuals**2)
