"""The equations of one Newton step, solved by conjugate gradients.

The preconditioner is the exact inverse in the leading basis functions, and a diagonal in the tail.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import linalg, special

from sian_plug.contract.rows import Array
from sian_plug.smoothing.design import Design
from sian_plug.smoothing.modes import TermBasis
from sian_plug.smoothing.quadratic import Quadratic

MOST_ITERATIONS = 200
ROUNDING = 1e-5  # added to the diagonal of a float32 Gram matrix, relative to that diagonal


@dataclass(frozen=True)
class Information:
    """Bᵀ W B: dense in the leading basis functions, and a diagonal in the tail."""

    leading: Array  # sorted columns of B
    grams: Array  # (1 or outputs, leading, leading)
    weights: Array  # W, as (rows, 1 or outputs)
    diagonal: Array  # (functions, 1 or outputs)
    redundancy: Array  # (functions,); see `_redundancy`

    @classmethod
    def of(cls, design: Design, weights: Array, leading: Array) -> "Information":
        owners = list(zip(design.terms, design.masses(weights), strict=True))
        diagonal = np.concatenate([each.gram_diagonal(mass) for each, mass in owners])
        redundancy = design.repeated([_redundancy(each, mass.sum(axis=1)) for each, mass in owners])
        return cls(leading, design.grams(leading, weights), weights, diagonal, redundancy)


def _redundancy(basis: TermBasis, mass: Array) -> float:
    """About how many of a term's functions there are for each direction that the rows determine.

    It is 1 if the weight on the grid is the product of the features' margins, which makes the basis
    orthogonal. It is k if the weight fills only 1/k of the grid.
    """
    even = np.ravel(reduce(np.multiply.outer, (each.mass for each in basis.features), np.ones(())))
    return float(np.exp(special.rel_entr(mass / (mass.sum() or 1), even).sum()))


def inverse(matrix: Array) -> Array:
    """The inverse of I + a Gram matrix that was summed in 32 bits. The argument is overwritten."""
    matrix[np.diag_indices(len(matrix))] = 1 + (1 + ROUNDING) * matrix.diagonal()
    # The transpose is in LAPACK's order, so it is factored in place.
    root = linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    half = linalg.lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    whole = half + half.T
    whole[np.diag_indices(len(whole))] /= 2
    return np.asarray(whole)


class Equations:
    """(I + S Bᵀ W B S / φ) z = b, where β = S z, and S holds the prior standard deviations.

    Arrays are (functions, outputs) or (rows, outputs).
    """

    def __init__(
        self,
        design: Design,
        quadratic: Quadratic,
        information: Information,
        variances: Array,
        dispersion: float,
    ) -> None:
        self._design, self._quadratic, self._dispersion = design, quadratic, dispersion
        self.deviations, self.leading = np.sqrt(variances)[:, None], information.leading
        scales = self.deviations[self.leading] * self.deviations[self.leading].T / dispersion
        self._inverses = np.array([inverse(gram * scales) for gram in information.grams])
        # Each prior variance, in units of the variance of the least-squares estimate.
        signal = variances[:, None] * information.diagonal / dispersion
        self._redundancy = information.redundancy
        self._diagonal = 1 + self._redundancy[:, None] * signal
        # Each function's effective degrees of freedom, over all outputs.
        self._outputs = quadratic.free * quadratic.score.shape[1]
        shares = (signal / self._diagonal).mean(axis=1)
        shares[self.leading] = 1 - np.einsum("omm->m", self._inverses) / len(self._inverses)
        self.freedom = self._outputs * shares

    def squared_influence(self) -> tuple[Array, Array]:
        """The squared entries of the influence matrix, summed over the outputs.

        The first result is for the leading functions, and the second a diagonal for the tail.
        """
        squares = np.einsum("oij,oij->ij", self._inverses, self._inverses)
        own = 1 - np.einsum("omm->om", self._inverses)
        squares[np.diag_indices(len(squares))] = np.sum(own**2, axis=0)
        tail = self._redundancy * self.freedom**2 / self._outputs
        tail[self.leading] = 0
        return squares * (self._outputs / len(own)), tail

    def inverse_grams(self) -> Array:
        """The inverses of Bᵀ W B plus the penalty, in the leading functions."""
        deviations = self.deviations[self.leading]
        return np.asarray(self._inverses * (deviations * deviations.T / self._dispersion))

    def leverages(self) -> Array:
        """Each row's influence on its own fit, for one output. The tail's is spread evenly."""
        design, inverse = self._design, self.inverse_grams()[0].astype(np.float32)
        parts = (design.columns(self.leading, rows) for rows in design.batches)
        forms = np.concatenate([np.einsum("mr,mr->r", inverse @ each, each) for each in parts])
        tail = (self.freedom.sum() - self.freedom[self.leading].sum()) / len(forms)
        return np.asarray(forms * self._quadratic.curvature[:, 0] + tail)

    def moments(self, scores: Array) -> Array:
        """S Bᵀ scores / φ."""
        return self.deviations / self._dispersion * self._design.transposed_times(scores)

    def values(self, z: Array) -> Array:
        """B S z."""
        return self._design.times(self.deviations * z)

    def product(self, z: Array) -> Array:
        """The left side at z."""
        return z + self.moments(self._quadratic.times(self.values(z)))

    def preconditioned(self, b: Array) -> Array:
        """The solution if the tail were uncorrelated. For one output, `b` may be wide."""
        z, own = b / self._diagonal, b[self.leading]
        if len(self._inverses) == 1:
            z[self.leading] = self._inverses[0] @ own
            return np.asarray(z)
        z[self.leading] = (self._inverses @ own.T[:, :, None])[:, :, 0].T
        return np.asarray(z - z.mean(axis=1, keepdims=True))

    def solve(self, b: Array, tolerance: float, share: float = 0.01) -> Array:
        """Conjugate gradients, until the error is `tolerance` squared standard errors in all.

        A long Newton step is itself only approximate, so a `share` of its squared length may be
        left as error.
        """
        z, residual, direction = np.zeros_like(b), b.copy(), self.preconditioned(b)
        error = np.vdot(residual, direction)
        goal = min(max(tolerance, share * error), error / 4)
        for _ in range(MOST_ITERATIONS):
            if error <= goal:
                break
            image = self.product(direction)
            length = error / np.vdot(direction, image)
            z += length * direction
            residual -= length * image
            step, before = self.preconditioned(residual), error
            error = np.vdot(residual, step)
            direction = step + error / before * direction
        return z
