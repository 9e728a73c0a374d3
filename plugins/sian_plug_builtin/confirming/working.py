"""The working model: a spline fit made linear, so that terms can be tested and dropped at once."""

import copy
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from scipy import linalg, sparse

from sian_plug import Array, Smoother, Term, in_threads
from sian_plug_builtin.confirming.statistic import ROUNDING, Noise

# A term may have taken over what belongs to a curve, which the fit then shrank. So each curve gets
# this share of the noise's variance on top of its own, up to so many squared standard errors.
HIDDEN_CURVE, CURVE_SIGNAL = 0.007, 5
REACH = 10  # of a standardized link, beyond that of the fit


class WorkingModel:
    """A fit's leading modes as dense columns B, with the inverse of Bᵀ W B plus the penalty."""

    def __init__(self, smoother: Smoother) -> None:
        """It moves the fit to the lenient variances, under which no term hides another."""
        design, rows = smoother.design, smoother.rows
        variances = smoother.lenient(min(HIDDEN_CURVE * rows.total, CURVE_SIGNAL))
        smoother.newton_step(0.1, variances)
        self._rows, self._values = rows, smoother.values
        self._ends = smoother.values.min() - REACH, smoother.values.max() + REACH
        self._around = smoother.quadratic_at
        self._quadratic = quadratic = smoother.quadratic
        self.dispersion, self.score = smoother.dispersion, quadratic.score
        self._variance = smoother.weight_effect, smoother.objective.has_known_variance
        self.weight = quadratic.curvature.mean(axis=1).astype(np.float32)  # W
        self.information = quadratic.curvature.sum(axis=0)  # of each output
        # The mean losses of the fit, before any term is dropped, and of a constant.
        self.loss, self.constant_loss = (
            float(rows.mean(smoother.objective.row_losses(values, rows)))
            for values in (smoother.values, smoother.constant)
        )
        modes, terms = smoother.leading(variances, share=1.5), [each.term for each in design.terms]
        self._columns, self._coefficients = design.columns(modes), smoother.coefficients[modes]
        self._own = dict(zip(terms, design.parts(modes), strict=True))
        used = (smoother.freedom[own].sum() / len(self.information) for own in design.modes)
        self._used = dict(zip(terms, used, strict=True))  # degrees of freedom
        self._batches, self._groups = design.batches, _summing(rows.group)
        self._gram = self._products(self._columns)
        penalties = ROUNDING * self._gram.diagonal() + self.dispersion / variances[modes]
        root = linalg.cholesky(self._gram + np.diag(penalties), lower=True)
        root = linalg.lapack.dtrtri(root, lower=True)[0]
        self._inverse = root.T @ root
        self._leverage: Array | None = None  # of each row or group, once a test has needed it

    @property
    def interactions(self) -> list[Term]:
        return [term for term in self._own if len(term) > 1]

    def __contains__(self, term: Term) -> bool:
        return term in self._own

    @property
    def unit_gain(self) -> float:
        """The mean loss that an effect of one standard error saves."""
        return self.dispersion / 2 / len(self._rows)

    def net(self, columns: Array, without: Term | None = None) -> tuple[Array, Array]:
        """Test what the model, or the model `without` a term, can't express of `columns`.

        Return the sums of `standardized` scores times those remainders, and their covariances.
        """
        score = self.standardized(self.score_without(without) if without else self.score)
        cross = self._products(self._columns, columns)
        slopes = self._slopes(cross, without)
        taken = slopes.T @ (cross - self._gram @ slopes / 2)
        gram = self._products(columns) - taken - taken.T
        return columns @ score - slopes.T @ (self._columns @ score), gram / self.information.mean()

    def test(self, term: Term, probes: Array, sizes: Sequence[int], by_group: bool = True) -> float:
        """The log p-value of a term, in the model or not, from its `probes` (modes, rows).

        The first so many of them are tried for each of the `sizes` that the rows can estimate.
        """
        others = [each for each in self._own if each not in self._leaving(term)]
        left = self._rows.counts.sum() - sum(self._used[each] for each in others)
        sizes = [size for size in sizes if size <= left / 4] or sizes[:1]
        if not 0 < sizes[0] < left - 1:
            return 0.0
        is_in = term in self._own
        # Under a log link, the term's own fit would distort the noise that it is judged by.
        null = self._around(self._without(term)) if is_in else self._quadratic
        score = null.score if is_in else self.score
        probes = probes[: sizes[-1]]
        slopes = self._slopes(self._products(self._columns, probes), term if is_in else None)
        new = probes - slopes.T.astype(np.float32) @ self._columns
        kept = 1 - self._leverage_without(term).clip(0, 0.99)
        if self._groups is not None:  # comparisons within groups lose nothing to their means' fit
            kept = np.full(len(kept) if by_group else len(score), max(kept.mean(), 0.5))
        noise = Noise(self._rows, self._groups if by_group else None, kept, left, *self._variance)
        log_ps = [
            log_p
            for own, weight in zip(score.T, null.curvature.T, strict=True)
            for log_p in noise.log_ps(new, own, weight, sizes)
        ]
        shares = np.arange(1, len(log_ps) + 1) / len(log_ps)
        return float(np.min(np.sort(log_ps) - np.log(shares)))  # Simes's rule

    def unevenness(self, columns: Array) -> float:
        """By what factor uneven noise raises the variance of the sums of scores times `columns`."""
        sizes = np.einsum("mr,mr->r", columns, columns)
        seen = sizes @ (np.sum(self.score**2, axis=1) / self._rows.counts)
        assumed = self.dispersion * sizes @ self._quadratic.curvature.sum(axis=1)
        return max(1.0, seen / (assumed or 1))

    def score_without(self, term: Term) -> Array:
        """The rows' scores, as (rows, outputs), once the other terms have made up for `term`."""
        return np.asarray(self.score + self._quadratic.times(self._part(term)))

    def _without(self, term: Term) -> Array:
        """The fit without a term. Rows that weigh next to nothing could otherwise overflow."""
        return np.asarray(np.clip(self._values - self._part(term), *self._ends))

    def _part(self, term: Term) -> Array:
        """What only this term adds to the fit, as (rows, outputs)."""
        coefficients = self._absorption(term) @ self._coefficients[self._modes(term)]
        return np.asarray(self._columns.T @ coefficients.astype(np.float32))

    def standardized(self, score: Array) -> Array:
        """Scores in units in which a mode that has no effect has a sum of variance 1."""
        return (score / np.sqrt(self.dispersion * self.information)).astype(np.float32)

    def design_effect(self, term: Term, probes: Callable[[], Array]) -> float:
        """By what factor the groups raise the variance of the sums for a term's `probes`."""
        if self._groups is None:
            return 1.0
        score = self.score_without(term) if term in self else self.score
        terms = (probes()[:, :, None] * score).transpose(1, 0, 2).reshape(len(score), -1)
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
        self.score, self._values = self.score_without(term), self._values - self._part(term)
        self._leverage = None if self._leverage is None else self._leverage_without(term)
        absorption, own = self._absorption(term), self._own.pop(term)
        self._coefficients -= absorption @ self._coefficients[own]
        self._inverse -= absorption @ self._inverse[own]

    def _slopes(self, cross: Array, without: Term | None) -> Array:
        """The penalized regression of some columns on B, from their products `cross` with it."""
        slopes = self._inverse @ cross
        if without:
            slopes -= self._absorption(without) @ slopes[self._modes(without)]
        return np.asarray(slopes)

    def _leverage_without(self, term: Term) -> Array:
        """The share of each row's or group's noise that the other terms take."""
        if self._leverage is None:
            self._leverage = self._leverage_of(np.r_[*self._own.values()])
        return self._leverage - self._leverage_of(self._modes(term))

    def _leverage_of(self, modes: Array) -> Array:
        """What some modes add to the leverage of all the others."""
        root = np.linalg.cholesky(self._inverse[np.ix_(modes, modes)])
        orthonormal = linalg.solve_triangular(root, self._inverse[modes], lower=True)
        values = orthonormal.astype(np.float32) @ self._columns
        if self._groups is None:
            squares = np.einsum("mr,mr->r", values, values)
            return np.asarray(squares * self.weight / self._rows.counts)
        sums = self._groups @ (values * self.weight).T
        return np.asarray(np.sum(sums**2, axis=1) / (self._groups @ self.weight + 1e-30))

    def _products(self, left: Array, right: Array | None = None) -> Array:
        """left W rightᵀ, or else left W leftᵀ."""

        def of_batch(rows: slice) -> Array:
            if right is not None:
                return np.asarray(left[:, rows] @ (right[:, rows] * self.weight[rows]).T)
            scaled = left[:, rows] * np.sqrt(self.weight[rows])
            return np.asarray(scaled @ scaled.T)

        return sum(in_threads(of_batch, self._batches), np.zeros((len(left), 1)))

    def _absorption(self, term: Term) -> Array:
        """Coefficients that give what the other terms can't express of each of a term's modes."""
        own = self._modes(term)
        return np.asarray(np.linalg.solve(self._inverse[np.ix_(own, own)], self._inverse[own]).T)

    def _leaving(self, term: Term) -> list[Term]:
        """What the model lacks without a term. As in a Type II analysis, a main effect takes its
        interactions along, or else it would depend on how they happen to be centred.
        """
        return [each for each in self._own if each == term or (len(term) == 1 and term[0] in each)]

    def _modes(self, term: Term) -> Array:
        """The positions of those terms' modes."""
        return np.asarray(np.r_[0:0, *(self._own[each] for each in self._leaving(term))])


def _summing(group: Array | None) -> sparse.csr_array | None:
    """The matrix that sums the rows of each group."""
    if group is None:
        return None
    ones, codes = np.ones(len(group), np.float32), np.unique_inverse(group)[1]
    return sparse.csr_array((ones, (codes, np.arange(len(group)))))
