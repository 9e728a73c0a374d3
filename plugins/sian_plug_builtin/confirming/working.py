"""The working model: a spline fit made linear, so that terms can be tested and dropped at once."""

import copy
import math
from typing import Self

import numpy as np
from scipy import linalg, sparse

from sian_plug import Array, Term
from sian_plug_builtin.confirming.probes import sizes_within
from sian_plug_builtin.confirming.tails import log_tail
from sian_plug_builtin.splines.equations import ROUNDING
from sian_plug_builtin.splines.smoother import Smoother

MOST_MODES = 600
MOST_LABEL_MODES = 2000  # more, since a category's main effect can't be cut short as a curve can
# A term may have taken over what belongs to another, which the fit then shrank. So each term's
# smoothest mode gets LEAST_SIGNAL times its estimate's variance on top of its fitted variance.
# Modes under FAINT_SIGNAL are left out.
LEAST_SIGNAL, FAINT_SIGNAL = 5, 0.5
# A direction counts only as far as the model leaves more than this share of its variance. What is
# left of the others is mostly the model's own coarseness.
LEAST_NEW = 0.02


class WorkingModel:
    """A fit's leading modes as dense columns B, with the inverse of Bᵀ W B plus the penalty."""

    def __init__(self, smoother: Smoother) -> None:
        design, self._rows = smoother.design, smoother.rows
        self._quadratic = quadratic = smoother.quadratic
        self.dispersion = smoother.noise(quadratic)[1]
        self.weight = quadratic.curvature.mean(axis=1).astype(np.float32)  # W
        self.information = quadratic.curvature.sum(axis=0)  # of each output
        self.score = quadratic.score[:, :, 0]
        # The mean losses of the fit, before any term is dropped, and of the constant in the offset.
        self.loss, self.constant_loss = (
            float(self._rows.mean(smoother.objective.row_losses(values, self._rows)))
            for values in (smoother.values, 0 * smoother.values)
        )
        # What the fit's own error hides of each score's variance, as leverage does.
        self._hidden = np.mean(quadratic.times(smoother.errors) ** 2, axis=2)
        variance = self._rows.weight[:, None] * quadratic.curvature
        variance *= self.dispersion * self.information.sum() / variance.sum()
        self._variance = variance.astype(np.float32)  # of each score, if the model is right
        self._groups = _summing(self._rows.group)

        total = self.information.mean()
        least = LEAST_SIGNAL * np.concatenate([each.spectra[0] for each in design.terms])
        signal = smoother.variances * total / self.dispersion + least
        labels = sum(
            np.count_nonzero(signal[own] > FAINT_SIGNAL)
            for each, own in zip(design.terms, design.modes, strict=True)
            if len(each.term) == 1 and each.features[0].axis.is_category
        )
        most = MOST_MODES + min(labels, MOST_LABEL_MODES)
        count = min(most, np.count_nonzero(signal > FAINT_SIGNAL))
        modes = np.sort(np.argsort(-signal, kind="stable")[:count])
        constant = np.ones((1, len(self._rows)), np.float32)
        self._columns = np.vstack([design.columns(modes), constant])
        self._coefficients = np.pad(smoother.coefficients[modes], ((0, 1), (0, 0)))
        self._own = {
            each.term: slice(*np.searchsorted(modes, [own.start, own.stop]))
            for each, own in zip(design.terms, design.modes, strict=True)
        }
        gram = self._gram(self._columns)
        gram += np.diag(ROUNDING * gram.diagonal() + np.append(total / signal[modes], 0))
        self._inverse = linalg.inv(gram)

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

    def test(self, term: Term, probes: Array, by_group: bool = True) -> float:
        """The log p-value of a term, in the model or not, from its `probes` (modes, rows)."""
        is_in = term in self._own
        score = self.score_without(term) if is_in else self.score
        new = self.residual(probes, term if is_in else None)
        outputs = range(score.shape[1])
        log_ps = [log_p for c in outputs for log_p in self._log_ps(new, score, c, by_group)]
        return min(0.0, min(log_ps) + math.log(len(log_ps)))  # Bonferroni

    def score_without(self, term: Term) -> Array:
        """The rows' scores, as (rows, outputs), once the other terms have made up for `term`."""
        return np.asarray(self.score + self._quadratic.times(self._part(term)[:, :, None])[:, :, 0])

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

    def _log_ps(self, new: Array, score: Array, output: int, by_group: bool) -> list[float]:
        variance = self._variance[:, output]
        # The scores are whitened under the model's own variance, by a triangular factor, so that
        # the first few of them are those of the first few modes.
        assumed = np.asarray((new * variance) @ new.T, float)
        least = LEAST_NEW * variance.sum() + ROUNDING * assumed.diagonal()
        whitening = linalg.inv(linalg.cholesky(assumed + np.diag(least), lower=True))
        white = whitening.astype(np.float32) @ new
        terms = (white * score[:, output]).T  # (rows, modes)
        sums = self._groups @ terms if by_group and self._groups is not None else terms
        sandwich = sums.T @ sums + (white * self._hidden[:, output]) @ white.T
        assumed, squares = whitening @ assumed @ whitening.T, terms.sum(axis=0, dtype=float) ** 2
        # The sandwich is far too small where rare events happen not to occur, and the model's
        # variance where the noise is uneven or rows are dependent. So the larger counts.
        log_ps = []
        for size in sizes_within(len(new)):
            spectra = [np.linalg.eigvalsh(each[:size, :size]) for each in (sandwich, assumed)]
            log_ps.append(log_tail(squares[:size].sum(), np.max(spectra, axis=0) + ROUNDING))
        return log_ps

    def _absorption(self, term: Term) -> Array:
        """Coefficients that give what the other terms can't express of each of a term's modes."""
        own = self._own[term]
        return np.asarray(np.linalg.solve(self._inverse[own, own], self._inverse[own]).T)

    def _part(self, term: Term) -> Array:
        """What only this term adds to the fit, as (rows, outputs)."""
        coefficients = self._absorption(term) @ self._coefficients[self._own[term]]
        return np.asarray(self._columns.T @ coefficients.astype(np.float32))


def _summing(group: Array | None) -> sparse.csr_array | None:
    """The matrix that sums the rows of each group."""
    if group is None:
        return None
    ones, codes = np.ones(len(group), np.float32), np.unique_inverse(group)[1]
    return sparse.csr_array((ones, (codes, np.arange(len(group)))))
