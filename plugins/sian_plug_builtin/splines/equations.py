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


class Equations:
    """(I + S Bᵀ W B S / φ) z = b, for coefficients S z whose prior deviations are S.

    B is the design, W the curvature with the intercept profiled out, and φ the dispersion. Arrays
    have the shape (modes or rows, outputs, columns), and each column is a system of its own.
    """

    def __init__(
        self,
        design: Design,
        quadratic: Quadratic,
        variances: Array,
        dispersion: float,
        leading: "LeadingModes | None" = None,
    ) -> None:
        """`leading` may come from similar equations on the same design, which saves time."""
        self._design, self._quadratic, self._dispersion = design, quadratic, dispersion
        self.deviations = np.sqrt(variances)[:, None, None]  # S
        weight = quadratic.curvature.mean(axis=1)
        # Each mode's variance, in units of that of its least-squares estimate.
        signal = variances * weight.sum() / dispersion
        self.leading = leading or LeadingModes(design, weight, signal)
        self.preconditioned = self.leading.preconditioner(signal)

    def moments(self, scores: Array) -> Array:
        """S Bᵀ scores / φ, which is the right side b for the rows' scores."""
        sums = self._design.transposed_times(self._quadratic.centred(scores))
        return self.deviations / self._dispersion * sums

    def values(self, z: Array) -> Array:
        """B S z."""
        return self._design.times(self.deviations * z)

    def solve(self, b: Array, tolerance: float, start: Array | None = None) -> Array:
        """Iterate until the error is about `tolerance`, in squared standard errors of all modes."""
        z = np.zeros_like(b) if start is None else start.copy()
        residual = b - self.product(z) if z.any() else b.copy()
        direction = self.preconditioned(residual)
        error = _dot(residual, direction)
        for _ in range(MOST_ITERATIONS):
            if error.max() <= tolerance:
                break
            image = self.product(direction)
            length = error / _dot(direction, image)
            z += length * direction
            residual -= length * image
            step, before = self.preconditioned(residual), error
            error = _dot(residual, step)
            direction = step + error / before * direction
        return z

    def product(self, z: Array) -> Array:
        """The left side at z."""
        return z + self.moments(self._quadratic.times(self.values(z)))


class LeadingModes:
    """The modes of the largest variance, and their covariances over the first rows."""

    def __init__(self, design: Design, weight: Array, signal: Array) -> None:
        count = min(LEADING_MODES, int(np.count_nonzero(signal > 1)) + 1)
        self.modes = np.sort(np.argsort(-signal, kind="stable")[:count])
        share = weight[:LEADING_ROWS] + np.finfo(np.float32).tiny
        share = (share / share.sum()).astype(np.float32)
        columns = design.columns(self.modes, slice(LEADING_ROWS))
        columns -= (columns @ share)[:, None]
        columns *= np.sqrt(share)
        self._gram = (columns @ columns.T).astype(float)
        self._gram[np.diag_indices(len(columns))] *= 1 + ROUNDING

    def preconditioner(self, signal: Array) -> Callable[[Array], Array]:
        """What solves the equations if all other modes are uncorrelated."""
        root, diagonal = np.sqrt(signal[self.modes]), 1 + CROWDING * signal[:, None, None]
        matrix = root[:, None] * self._gram
        matrix *= root
        matrix[np.diag_indices(len(root))] += 1
        # The transpose is in LAPACK's order, so it is factored in place.
        factor = linalg.cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)

        def solved(values: Array) -> Array:
            solution, own = values / diagonal, values[self.modes]
            flat = own.reshape(len(own), values.shape[1] * values.shape[2])
            flat = linalg.cho_solve(factor, flat, check_finite=False)
            solution[self.modes] = flat.reshape(own.shape)
            return solution

        return solved


def _dot(u: Array, v: Array) -> Array:
    """The inner product for each column. It is never 0, so that a solved column stays finite."""
    return np.einsum("moc,moc->c", u, v) + np.finfo(float).tiny
