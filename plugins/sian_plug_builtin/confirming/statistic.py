"""The score test of some probes: the textbook's F test, checked by a sandwich estimate."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from sian_plug import Array, Rows
from sian_plug_builtin.confirming.tails import log_tail

# A direction counts only as far as the model leaves more than this share of its variance. What is
# left of the others is mostly the model's own coarseness.
LEAST_NEW = 0.02
ROUNDING = 1e-5  # of sums in 32 bits
TINY = 1e-30


@dataclass(frozen=True)
class Noise:
    """What a model without the tested term leaves of the noise. A unit is a row or a group."""

    rows: Rows
    groups: sparse.csr_array | None  # sums the rows of each
    kept: Array  # the share of each unit's noise
    freedom: float  # of all rows
    weight_effect: float
    is_known: bool  # whether its variance follows from the mean, as for classes

    def log_ps(self, probes: Array, score: Array, weight: Array, sizes: Sequence[int]) -> Iterator[float]:
        """Test the first so many `probes` (modes, rows), for one output's scores and curvatures."""
        score, weight = score.astype(np.float32), weight.astype(np.float32)
        gram = np.asarray((probes * weight) @ probes.T, float)
        least = np.diag(LEAST_NEW * weight.sum() + ROUNDING * gram.diagonal() + TINY)
        # The factor is triangular, so the first few whitened probes are those of the first modes.
        whitening = linalg.inv(linalg.cholesky(gram + least, lower=True))
        white, gram = whitening.astype(np.float32) @ probes, whitening @ gram @ whitening.T
        for size in sizes:
            yield self._log_p(white[:size], np.linalg.eigvalsh(gram[:size, :size]), score, weight)

    def _log_p(self, white: Array, spectrum: Array, score: Array, weight: Array) -> float:
        """The larger of two log p-values.

        The textbook's fails where the noise is uneven or rows are dependent, and the sandwich's
        where rare events happen not to occur.
        """
        sums, dispersion, freedom = white @ score, self.weight_effect, math.inf
        if not self.is_known:  # the noise may be far less than the effect, so it is what is left
            score, freedom = score - weight * (sums @ white), self.freedom - spectrum.sum()
            squares = np.sum(np.square(score, dtype=float) / self.rows.weight)
            dispersion *= squares / weight.sum() * self.rows.total / freedom
        assumed, (seen, few) = dispersion * spectrum, self._sandwich(white, score, weight)
        # Only what the sandwich adds to the textbook's variance rests on its few degrees of freedom.
        added = max(1 - assumed.max() / (seen.max() + TINY), 0)
        mixed = 1 / ((1 - added) ** 2 / freedom + added**2 / few + TINY)
        return max(
            log_tail(float(sums @ sums), variances.clip(0) + ROUNDING * dispersion + TINY, own)
            for variances, own in [(assumed, freedom), (seen, min(mixed, freedom))]
        )

    def _sandwich(self, white: Array, score: Array, weight: Array) -> tuple[Array, float]:
        """The eigenvalues of the sums' covariance, and the degrees of freedom of their scale."""
        terms, shares = (white * score).T, weight * np.einsum("kr,kr->r", white, white)
        if self.groups is None:
            counts = self.rows.counts
            leverage = shares / counts
        else:  # a group's leverage is that along its own sum
            terms, shares, counts = self.groups @ terms, self.groups @ shares, np.ones(len(self.kept))
            along = np.einsum("rk,kr->r", self.groups.T @ terms, white)
            leverage = self.groups @ (weight * along**2) / (np.sum(terms**2, axis=1) + TINY)
        # What is left of a unit's noise. One that stands out is measured against a fit without it.
        left = self.kept
        if not self.is_known:
            left = np.maximum(left - leverage, 0.01)
            left = left * np.minimum(left / self.kept / np.median(left / self.kept), 1)
        terms = terms / np.sqrt(left * counts, dtype=np.float32)[:, None]
        # Satterthwaite's rule, for the design and for the squares as they came out.
        squares = np.einsum("rk,rk->r", terms, terms, dtype=float)
        even = [own.sum() ** 2 / (np.sum(own**2 / counts) + TINY) for own in (shares, squares)]
        freedom = min(even[0], 3 * even[1]) * np.average(left, weights=shares + TINY)
        covariance = np.asarray(terms.T @ terms, float)
        return np.linalg.eigvalsh(covariance), math.inf if self.is_known else max(freedom, 1)
