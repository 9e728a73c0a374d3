"""The working model: a spline fit made linear, so that terms can be tested and dropped at once."""

import copy
import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import linalg, sparse

from sian_plug import Array, Smoother, Term
from sian_plug_builtin.confirming.tails import log_tail
import os
P = lambda n, d: float(os.environ.get(n, d))

# A term may have taken over what belongs to a curve, which the fit then shrank. So each curve gets
# this many squared standard errors on top of its fitted variance.
CURVE_SIGNAL = P("CS", 2)
# A direction counts only as far as the model leaves more than this share of its variance. What is
# left of the others is mostly the model's own coarseness.
LEAST_NEW = 0.02
ROUNDING = 1e-5  # of sums in 32 bits


class WorkingModel:
    """A fit's leading modes as dense columns B, with the inverse of Bᵀ W B plus the penalty."""

    def __init__(self, smoother: Smoother) -> None:
        design, rows = smoother.design, smoother.rows
        self._rows, self._has_classes = rows, smoother.objective.has_classes
        self._quadratic = quadratic = smoother.quadratic
        self.dispersion, self.score = smoother.dispersion, quadratic.score
        self._weight_effect = smoother.weight_effect
        self.weight = quadratic.curvature.mean(axis=1).astype(np.float32)  # W
        self.information = quadratic.curvature.sum(axis=0)  # of each output
        # The mean losses of the fit, before any term is dropped, and of a constant.
        self.loss, self.constant_loss = (
            float(rows.mean(smoother.objective.row_losses(values, rows)))
            for values in (smoother.values, 0 * smoother.values)
        )
        variances = smoother.lenient(CURVE_SIGNAL)
        modes, terms = smoother.leading(variances), [each.term for each in design.terms]
        self._columns, self._coefficients = design.columns(modes), smoother.coefficients[modes]
        self._own = dict(zip(terms, design.parts(modes), strict=True))
        used = (smoother.freedom[own].sum() / len(self.information) for own in design.modes)
        self._used = dict(zip(terms, used, strict=True))  # degrees of freedom
        gram = self._gram(self._columns)
        gram += np.diag(ROUNDING * gram.diagonal() + self.dispersion / variances[modes])
        self._inverse = linalg.cho_solve(linalg.cho_factor(gram), np.eye(len(gram)))

        self._groups, self._left_between = None, 1.0
        if rows.group is not None:
            codes, ones = np.unique_inverse(rows.group)[1], np.ones(len(rows), np.float32)
            self._groups = sparse.csr_array((ones, (codes, np.arange(len(rows)))))
            sums = self._groups @ (self._columns * self.weight).T
            taken = np.sum((sums @ self._inverse) * sums, axis=1) / (self._groups @ self.weight + 1e-30)
            self._left_between = max(1 - taken.mean(), 0.5)  # as for the bands

    @property
    def interactions(self) -> list[Term]:
        return [term for term in self._own if len(term) > 1]

    def __contains__(self, term: Term) -> bool:
        return term in self._own

    @property
    def unit_gain(self) -> float:
        """The mean loss that an effect of one standard error saves."""
        return self.dispersion / 2 / len(self._rows)

    def correlations(self, columns: Array) -> Array:
        """The covariances of the sums of `standardized` scores times `columns`."""
        return np.asarray(self._gram(columns) / self.information.mean())

    def residual(self, columns: Array, without: Term | None = None) -> Array:
        """What the model, or the model `without` one of its terms, can't express of `columns`."""
        slopes = self._inverse @ (self._columns @ (columns * self.weight).T)
        if without:
            slopes -= self._absorption(without) @ slopes[self._own[without]]
        return np.asarray(columns - slopes.T.astype(np.float32) @ self._columns)

    def residuals(self, blocks: Sequence[Array], without: Term | None = None) -> list[Array]:
        """The `residual` of each block of columns."""
        ends = np.cumsum([len(each) for each in blocks])[:-1]
        return np.split(self.residual(np.vstack(blocks), without), ends)

    def test(self, term: Term, probes: Array, sizes: Sequence[int], by_group: bool = True) -> float:
        """The log p-value of a term, in the model or not, from its `probes` (modes, rows).

        The first so many of them are tried for each of the `sizes` that the rows can estimate.
        """
        left = self._rows.counts.sum() - sum(self._used[each] for each in self._own if each != term)
        sizes = [size for size in sizes if size <= left / 2] or [s for s in sizes[:1] if s < left - 1]
        if not any(sizes):
            return 0.0
        is_in = term in self._own
        score = self.score_without(term) if is_in else self.score
        new = self.residual(probes[: sizes[-1]], term if is_in else None)
        groups = self._groups if by_group else None
        log_ps = []
        for own, weight in zip(score.T, self._quadratic.curvature.T, strict=True):
            # The triangular factor makes the first few whitened probes those of the first modes.
            gram = np.asarray((new * weight.astype(np.float32)) @ new.T, float)
            least = np.diag(LEAST_NEW * weight.sum() + ROUNDING * gram.diagonal())
            whitening = linalg.inv(linalg.cholesky(gram + least, lower=True))
            white, gram = whitening.astype(np.float32) @ new, whitening @ gram @ whitening.T
            log_ps += [self._log_p(white[:k], gram[:k, :k], own, weight, left, groups) for k in sizes]
        return min(0.0, min(log_ps) + math.log(len(log_ps)))  # Bonferroni

    def _log_p(
        self,
        white: Array,
        gram: Array,
        score: Array,
        weight: Array,
        left: float,
        groups: sparse.csr_array | None,
    ) -> float:
        """The larger of two log p-values: the textbook's, and one from a sandwich estimate.

        The first fails where the noise is uneven or rows are dependent, and the second where rare
        events happen not to occur. `left` counts the degrees of freedom without the probes.
        """
        counts, sums = self._rows.counts, white @ score.astype(np.float32)
        value, left = float(sums @ sums), left - np.trace(gram)
        # An amount's noise may be far smaller than the effect, so it is what the probes leave.
        dispersion = self._weight_effect
        if not self._has_classes:
            score = score - weight * (sums @ white)
            dispersion *= np.sum(score**2 / self._rows.weight) / weight.sum() * counts.sum() / left
        terms, shares = (white * score.astype(np.float32)).T, weight * np.einsum("kr,kr->r", white, white)
        if groups is None:
            terms, leverage = terms / np.sqrt(counts, dtype=np.float32)[:, None], shares / counts
            kept = left / (counts.sum() - np.trace(gram))
        else:
            terms, shares, kept = groups @ terms, groups @ shares, self._left_between
            along = np.einsum("rk,kr->r", groups.T @ terms, white)
            leverage = groups @ (weight * along**2) / (np.sum(terms**2, axis=1) + 1e-30)
            counts = np.ones(len(terms))
        assumed = dispersion * np.linalg.eigvalsh(gram)
        if self._has_classes:
            freedoms = math.inf, math.inf
        else:  # each row or group is measured against a fit without it
            terms = terms / (1 - leverage.clip(0, 0.99)).astype(np.float32)[:, None]
            # Satterthwaite's rule, for the design and for the squares as they came out.
            squares = np.einsum("rk,rk->r", terms, terms, dtype=float)
            even = [own.sum() ** 2 / (np.sum(own**2 / counts) + 1e-300) for own in (shares, squares)]
            spare = kept * (1 - np.average(leverage, weights=shares + 1e-300))
            freedoms = left, max(min(even[0], 3 * even[1]) * spare, 1)
        sandwich = np.linalg.eigvalsh(np.asarray(terms.T @ terms, float)) / kept
        least = ROUNDING * self.dispersion
        return max(
            log_tail(value, weights.clip(0) + least, freedom)
            for weights, freedom in zip((assumed, sandwich), freedoms, strict=True)
        )

    def score_without(self, term: Term) -> Array:
        """The rows' scores, as (rows, outputs), once the other terms have made up for `term`."""
        coefficients = self._absorption(term) @ self._coefficients[self._own[term]]
        part = self._columns.T @ coefficients.astype(np.float32)  # what only this term adds
        return np.asarray(self.score + self._quadratic.times(part))

    def standardized(self, score: Array) -> Array:
        """Scores in units in which a mode that has no effect has a sum of variance 1."""
        return (score / np.sqrt(self.dispersion * self.information)).astype(np.float32)

    def design_effect(self, columns: Array) -> float:
        """By what factor the groups raise the variance of the sums of scores times `columns`."""
        if self._groups is None:
            return 1.0
        terms = (columns[:, :, None] * self.score).transpose(1, 0, 2).reshape(len(self._rows), -1)
        return max(1.0, float(np.sum((self._groups @ terms) ** 2) / (np.sum(terms**2) or 1)))

    def gain(self, term: Term) -> float:
        """The mean loss that a term saves, in the quadratic approximation."""
        own = self._own[term]
        coefficients = self._coefficients[own]
        squares = coefficients * np.linalg.solve(self._inverse[own, own], coefficients)
        shares = self.information / self.information.mean()
        return float(squares.sum(axis=0) @ shares) / 2 / len(self._rows)

    def copy(self) -> Self:
        """A model whose terms can be dropped without changing this one."""
        other = copy.copy(self)
        other._own, other._inverse = dict(self._own), self._inverse.copy()
        other._coefficients = self._coefficients.copy()
        return other

    def drop(self, term: Term) -> None:
        """Take a term out, and let the others make up for it as far as they can."""
        self.score = self.score_without(term)
        absorption, own = self._absorption(term), self._own.pop(term)
        self._coefficients -= absorption @ self._coefficients[own]
        self._inverse -= absorption @ self._inverse[own]

    def _gram(self, columns: Array) -> Array:
        weighted = columns * np.sqrt(self.weight)
        return np.asarray(weighted @ weighted.T, float)

    def _absorption(self, term: Term) -> Array:
        """Coefficients that give what the other terms can't express of each of a term's modes."""
        own = self._own[term]
        return np.asarray(np.linalg.solve(self._inverse[own, own], self._inverse[own]).T)
