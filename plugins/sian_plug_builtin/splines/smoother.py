"""Fits a spline model, and learns the smoothness of each of its terms.

The penalty is a normal prior on the modes. Beside the real rows, each step fits a few simulated
tables: a truth drawn from that prior, plus the real residuals with random signs. The variances are
then scaled until the simulated fits are as large as the real one, which is REML by Monte Carlo
(García-Cortés et al., 1992). The errors of the simulated fits also give the bands.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sian_plug import Array, Problem, Term
from sian_plug_builtin.splines.design import Design
from sian_plug_builtin.splines.equations import Equations, Preconditioner
from sian_plug_builtin.splines.modes import ModeMaker, TermModes
from sian_plug_builtin.splines.quadratic import Quadratic

STEPS = 3  # of each round
SIMULATIONS = 7  # shared among the outputs
MARGIN = 0.2  # by which a spectrum must stand out from chance, in standard deviations
ROUGH_ERROR = 0.03  # of a step's solution, for each leading mode; the last step's is 1 in all
LONGEST_STEP, LARGEST_FACTOR = 2.0, 20.0  # of one step, in a row's link and in a variance
LEAST_DISPERSION = 1e-6  # below this, the rounding of float32 would be taken for signal
# A first guess at a main effect's variance in each spectrum. Each further feature divides it by 10.
FIRST_VARIANCES = np.array([0.03, 0.03, 0.003])
# A grid is refined if the fit uses over this share of the degrees of freedom of its occupied cells.
USED_SHARE, MOST_CELLS = 0.15, 30_000


@dataclass(frozen=True)
class Smoothness:
    fineness: int  # how often the grid was refined
    scales: Array  # the factor on each of the term's spectra


class Smoother:
    """Fits `problem.train`. Each fit starts from the values and the smoothness of the one before."""

    design: Design
    coefficients: Array  # (modes, outputs)
    intercept: Array  # (outputs,)

    def __init__(
        self,
        problem: Problem,
        seed: int,
        smoothness: Mapping[Term, Smoothness] | None = None,
        values: Array | None = None,
    ) -> None:
        self.rows, self.objective = problem.train, problem.objective
        self.modes = ModeMaker(self.rows, problem.features)
        self.smoothness = dict(smoothness or {})
        self.values = np.zeros(self.rows.offset.shape) if values is None else values
        # Each simulation's error in the values, as (rows, outputs, simulations).
        count = max(1, SIMULATIONS // self.objective.outputs)
        self.errors = np.zeros((*self.values.shape, count), np.float32)
        self._rng = np.random.default_rng(seed)

    def fit(
        self, terms: Sequence[Term], rounds: int, progress: Callable[[float], None] | None = None
    ) -> None:
        """Fit terms that include all their subsets. Grids are refined between the rounds."""
        for term in terms:
            if term not in self.smoothness:
                totals = np.maximum(self.modes(term).spectra.sum(axis=1), 1)
                self.smoothness[term] = Smoothness(0, FIRST_VARIANCES / 10 ** (len(term) - 1) / totals)
        for index in range(rounds):
            if index == 0 or self._refine():
                self._lay_out(terms)
            preconditioner = None
            for step in range(STEPS):
                is_last = (index, step) == (rounds - 1, STEPS - 1)
                preconditioner = self._step(preconditioner, is_last)
            if progress:
                progress((index + 1) / rounds)

    @property
    def variances(self) -> Array:
        """The prior variance of each mode."""
        parts = [self.smoothness[each.term].scales @ each.spectra for each in self.design.terms]
        return np.asarray(np.concatenate(parts) + 1e-30)

    @property
    def quadratic(self) -> Quadratic:
        return Quadratic(self.rows, self.objective, self.values)

    def noise(self, quadratic: Quadratic) -> tuple[Array, float]:
        """Draws of the scores at the true function, and their variance over the curvature.

        The scores at the fit are too small, most of all in rows of high leverage or weight.
        """
        noise, total = quadratic.score + quadratic.times(self.errors), quadratic.curvature.sum()
        if self.objective.has_classes:  # whose variance is known
            return noise, float((self.rows.weight @ quadratic.curvature).sum() / total)
        squares = np.square(noise, dtype=float).mean(axis=2).sum()
        return noise, max(float(squares / total), LEAST_DISPERSION)

    def error_draws(self, count: int) -> Array:
        """Draws of the error in the coefficients, as (modes, outputs, count)."""
        quadratic = self.quadratic
        noise, dispersion = self.noise(quadratic)
        # A term that has shrunk to nothing may still be as large as its standard error.
        least = np.concatenate([each.spectra[1] for each in self.design.terms])
        least *= dispersion / quadratic.curvature.mean(axis=1).sum()
        equations = Equations(self.design, quadratic, self.variances + least, dispersion)
        preconditioner = Preconditioner(self.design, equations.weight, equations.signal)
        draws = []
        for _ in range(math.ceil(count / noise.shape[2] / 2)):
            signs = self._signs(2 * noise.shape[2])
            b = self._truths(signs.shape[2]) - equations.moments(signs * np.tile(noise, 2))
            tolerance = ROUGH_ERROR * len(preconditioner.leading)
            z = equations.solve(b, np.zeros_like(b), preconditioner, tolerance)
            draws.append((equations.deviations * z).astype(np.float32))
        return np.concatenate(draws, axis=2)[:, :, :count]

    def _lay_out(self, terms: Sequence[Term]) -> None:
        modes = [self.modes(term, self.smoothness[term].fineness) for term in terms]
        vars(self).pop("design", None)  # frees its memory for the next one
        self.design, (_, outputs, count) = Design(modes, self.rows.X), self.errors.shape
        self._simulated = self._truths(count), self._signs(count)
        self._solution = np.zeros((self.design.size, outputs, 1 + count))

    def _truths(self, count: int) -> Array:
        return self._rng.choice([-1.0, 1.0], (self.design.size, self.objective.outputs, count))

    def _signs(self, count: int) -> Array:
        """A sign for each group of rows, so that simulated noise is as dependent as the real."""
        group = self.rows.group
        codes = np.arange(len(self.rows)) if group is None else np.unique_inverse(group)[1]
        return self._rng.choice(np.array([-1, 1], np.float32), (codes.max() + 1, 1, count))[codes]

    def _step(self, preconditioner: Preconditioner | None, is_last: bool) -> Preconditioner:
        """One Newton step for the real rows and the simulations, and then one for the variances."""
        quadratic, (truths, signs) = self.quadratic, self._simulated
        noise, dispersion = self.noise(quadratic)
        equations = Equations(self.design, quadratic, self.variances, dispersion)
        preconditioner = preconditioner or Preconditioner(
            self.design, equations.weight, equations.signal
        )
        # Column 0 solves for the real fit, and the others for the truths minus their fits.
        working = quadratic.score + quadratic.times(self.values[:, :, None].astype(np.float32))
        scores = np.concatenate([working, -signs * noise], axis=2)
        b = equations.moments(scores)
        b[:, :, 1:] += truths
        tolerance = 1.0 if is_last else ROUGH_ERROR * len(preconditioner.leading)
        z = equations.solve(b, self._solution / equations.deviations, preconditioner, tolerance)

        self._solution, values = equations.deviations * z, equations.values(z)
        constants = quadratic.constant(scores - quadratic.times(values))
        values += constants
        self.coefficients, self.intercept = self._solution[:, :, 0], constants[0, :, 0]
        longest = np.inf if self.objective.name == "squared_error" else LONGEST_STEP
        self.values = self.values + np.clip(values[:, :, 0] - self.values, -longest, longest)
        self.errors = values[:, :, 1:]
        # A simulated fit's mean square is the mode's effective degrees of freedom.
        self._freedom = np.mean((truths - z[:, :, 1:]) ** 2, axis=(1, 2))
        if not is_last:
            self._rescale(np.mean(z[:, :, 0] ** 2, axis=1))
        return preconditioner

    def _rescale(self, squares: Array) -> None:
        variances = self.variances
        for each, own in zip(self.design.terms, self.design.modes, strict=True):
            shares, freedom = each.spectra / variances[own], self._freedom[own]
            # A spectrum must stand out from chance by a margin, or else it shrinks to nothing.
            chance = np.sqrt(shares**2 @ (freedom * np.maximum(1 - freedom, 0)) ** 2 / self.objective.outputs)
            factor = shares @ squares[own] / (shares @ freedom + MARGIN * chance + 1e-30)
            old = self.smoothness[each.term]
            scales = old.scales * np.clip(factor, 1 / LARGEST_FACTOR, LARGEST_FACTOR)
            self.smoothness[each.term] = replace(old, scales=scales)

    def _refine(self) -> bool:
        """Give a finer grid to each term that makes full use of its own. Return whether any did."""
        design, is_changed = self.design, False
        for each, own, cells in zip(design.terms, design.modes, design.occupied(), strict=True):
            if self._freedom[own].sum() > USED_SHARE * cells and self._can_refine(each):
                old = self.smoothness[each.term]
                self.smoothness[each.term], is_changed = replace(old, fineness=old.fineness + 1), True
        return is_changed

    def _can_refine(self, modes: TermModes) -> bool:
        fineness = self.smoothness[modes.term].fineness
        return fineness < 3 and modes.size < self.modes(modes.term, fineness + 1).size <= MOST_CELLS
