"""The equations of penalized least squares, solved by preconditioned conjugate gradients."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from sian_plug import Array
from sian_plug_builtin.splines.design import Design
from sian_plug_builtin.splines.quadratic import Quadratic

LEADING_MODES, LEADING_ROWS = 800, 8000
CROWDING = 3  # by how much correlated features typically raise the curvature of the other modes
MOST_ITERATIONS = 150
ROUNDING = 1e-5  # added to the diagonal of a float32 Gram matrix, relative to that diagonal


class Preconditioner:
    """Treats the modes of the largest variance exactly, and the others as uncorrelated."""

    def __init__(self, design: Design, weight: Array, signal: Array) -> None:
        """`signal` is each mode's variance, in units of that of its least-squares estimate."""
        count = min(LEADING_MODES, np.count_nonzero(signal > 1) + 1)
        self.leading = np.sort(np.argsort(-signal, kind="stable")[:count])
        share = weight[:LEADING_ROWS] + np.finfo(np.float32).tiny
        share = (share / share.sum()).astype(np.float32)
        columns = design.columns(self.leading, slice(LEADING_ROWS))
        columns -= (columns @ share)[:, None]
        columns *= np.sqrt(share)
        self._gram = (columns @ columns.T).astype(float)
        self._gram[np.diag_indices(len(columns))] *= 1 + ROUNDING

    def inverse(self, signal: Array) -> Callable[[Array], Array]:
        """The function that approximately solves the equations for these variances."""
        root, diagonal = np.sqrt(signal[self.leading]), 1 + CROWDING * signal[:, None, None]
        factor = linalg.cho_factor(root[:, None] * self._gram * root + np.eye(len(root)))

        def solved(values: Array) -> Array:
            solution, own = values / diagonal, values[self.leading]
            flat = linalg.cho_solve(factor, own.reshape(len(own), -1), check_finite=False)
            solution[self.leading] = flat.reshape(own.shape)
            return np.asarray(solution)

        return solved


class Equations:
    """(I + S Bᵀ W B S / φ) z = b, for coefficients S z whose prior deviations are S.

    B is the design, W the curvature with the intercept profiled out, and φ the dispersion. Arrays
    have the shape (modes or rows, outputs, columns), and each column is a system of its own.
    """

    def __init__(
        self, design: Design, quadratic: Quadratic, variances: Array, dispersion: float
    ) -> None:
        self._design, self._quadratic, self._dispersion = design, quadratic, dispersion
        self.deviations = np.sqrt(variances)[:, None, None]
        self.weight = quadratic.curvature.mean(axis=1)
        self.signal = variances * self.weight.sum() / dispersion

    def moments(self, scores: Array) -> Array:
        """The right side b for the rows' scores."""
        sums = self._design.transposed_times(self._quadratic.centred(scores))
        return np.asarray(self.deviations * sums / self._dispersion)

    def values(self, z: Array) -> Array:
        return self._design.times(self.deviations * z)

    def solve(
        self, b: Array, start: Array, preconditioner: Preconditioner, tolerance: float
    ) -> Array:
        """Iterate until the error is about `tolerance`, in squared standard errors of all modes."""

        def product(z: Array) -> Array:
            return np.asarray(z + self.moments(self._quadratic.times(self.values(z))))

        def dot(u: Array, v: Array) -> Array:
            return np.asarray(np.einsum("moc,moc->c", u, v) + np.finfo(float).tiny)

        solved, z = preconditioner.inverse(self.signal), start.copy()
        residual = b - product(z) if z.any() else b.copy()
        direction = solved(residual)
        error = dot(residual, direction)
        for _ in range(MOST_ITERATIONS):
            if error.max() <= tolerance:
                break
            image = product(direction)
            length = error / dot(direction, image)
            z += length * direction
            residual -= length * image
            step, before = solved(residual), error
            error = dot(residual, step)
            direction = step + error / before * direction
        return z
