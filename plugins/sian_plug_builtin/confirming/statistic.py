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

    def log_ps(
        self, probes: Array, score: Array, weight: Array, sizes: Sequence[int]
    ) -> Iterator[float]:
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
        sums = white @ score

        def log_p(variances: Array, freedom: float = math.inf) -> float:
            least = ROUNDING * variances.max() + TINY
            return log_tail(float(sums @ sums), variances.clip(least), freedom)

        robust = log_p(_spectrum(self._terms(white, score), self.kept * self._counts))
        if self.is_known:
            return max(log_p(self.weight_effect * spectrum), robust)
        # That sandwich takes the effect itself for noise, so one without the effect counts too.
        score, freedom = score - weight * (sums @ white), self.freedom - spectrum.sum()
        squares = np.sum(np.square(score, dtype=float) / self.rows.weight) / weight.sum()
        assumed = self.weight_effect * squares * self.rows.total / freedom * spectrum
        seen, few = self._left_sandwich(white, score, weight)
        # Only what it adds to the textbook's variance rests on its few degrees of freedom.
        added = max(1 - assumed.max() / (seen.max() + TINY), 0)
        mixed = min(freedom, 1 / ((1 - added) ** 2 / freedom + added**2 / few))
        return max(log_p(assumed, freedom), min(robust, log_p(seen, mixed)))

    def _left_sandwich(self, white: Array, score: Array, weight: Array) -> tuple[Array, float]:
        """The eigenvalues for scores that the probes have been fitted to, and their freedom."""
        terms, shares = self._terms(white, score), weight * np.einsum("kr,kr->r", white, white)
        if self.groups is None:
            leverage = shares / self._counts
        else:  # a group's leverage is that along its own sum
            along = np.einsum("rk,kr->r", self.groups.T @ terms, white)
            shares = self.groups @ shares
            leverage = self.groups @ (weight * along**2) / (np.sum(terms**2, axis=1) + TINY)
        # A unit that has more leverage than most is measured against a fit without it.
        left = np.maximum(self.kept - leverage, 0.01)
        left *= np.minimum(left / self.kept / np.median(left / self.kept), 1)
        # Satterthwaite's rule, for the design and for the squares as they came out.
        squares = np.einsum("rk,rk->r", terms, terms, dtype=float) / left / self._counts
        even = [
            own.sum() ** 2 / (np.sum(own**2 / self._counts) + TINY) for own in (shares, squares)
        ]
        freedom = min(even[0], 3 * even[1]) * np.average(left, weights=shares + TINY)
        return _spectrum(terms, left * self._counts), max(freedom, 1)

    def _terms(self, white: Array, score: Array) -> Array:
        """What each unit adds to the sums, as (units, probes)."""
        terms = (white * score).T
        return np.asarray(terms if self.groups is None else self.groups @ terms)

    @property
    def _counts(self) -> Array:
        return self.rows.counts if self.groups is None else np.ones(len(self.kept))


def _spectrum(terms: Array, divisors: Array) -> Array:
    scaled = terms / np.sqrt(divisors, dtype=np.float32)[:, None]
    return np.linalg.eigvalsh(np.asarray(scaled.T @ scaled, float))
