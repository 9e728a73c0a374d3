"""Fits a spline model, and learns the smoothness of each of its terms.

The penalty is a normal prior on the modes. Beside the real rows, each step fits a few simulated
tables: a truth drawn from that prior, plus the real residuals with random signs. The variances are
then scaled until the simulated fits are as large as the real one, which is REML by Monte Carlo
(García-Cortés et al., 1992). The errors of the simulated fits also give the bands.

The equations take the rows as independent. Where groups multiply a term's noise by a design effect,
its truth is drawn with so many times the variance that they assume, which keeps the penalty right.
So it is where `drift.py` raises a penalty, which puts the bias of that into the bands.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from sian_plug import Array, GridFunction, Problem, Term
from sian_plug_builtin.splines.design import Design
from sian_plug_builtin.splines.drift import Drift
from sian_plug_builtin.splines.equations import Equations, LeadingModes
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
USED_SHARE, MOST_CELLS, MOST_REFINEMENTS = 0.15, 30_000, 3
DESIGN_DRAWS = 16  # of the noise, from which the design effects are estimated
LEAST_GROUP_SIZE = 1.05  # averaged over the rows; smaller groups have no design effect to speak of
BATCH_VALUES = 4_000_000  # of the draws that are solved together, which bounds the memory
TINY = 1e-30  # keeps a variance that has shrunk to nothing from dividing by zero


@contextmanager
def one_thread() -> Iterator[None]:
    """NumPy and SciPy each bring a BLAS, whose idle threads take the cores from the other's."""
    with threadpool_limits(1, "blas"):
        yield


@dataclass(frozen=True)
class Smoothness:
    fineness: int  # how often the grid was refined
    scales: Array  # the factor on each of the term's spectra


@dataclass(frozen=True)
class Checkpoint:
    """What a fit needs to go on, on the same rows or on others."""

    smoothness: Mapping[Term, Smoothness]
    # They sum to the fit and the simulations' errors, as (rows, outputs × (1 + simulations)).
    functions: Sequence[GridFunction]
    damping: float = 1.0  # that was applied afterwards; the functions are those from before


class Smoother:
    """Fits `problem.train`. Each fit starts from the values and smoothness of the one before."""

    design: Design
    _damped: Array  # the factor on each mode's penalty
    # Their last axis holds the real fit, and then each simulation's truth minus its fit.
    _solution: Array  # (modes, outputs, 1 + simulations)
    _constants: Array  # (1, outputs, 1 + simulations)

    def __init__(self, problem: Problem, seed: int, start: Checkpoint | None = None) -> None:
        self.rows, self.objective = problem.train, problem.objective
        self.modes = ModeMaker(self.rows, problem.features)
        self.smoothness = dict(start.smoothness) if start else {}
        outputs = self.objective.outputs
        columns = np.zeros((len(self.rows), outputs, 1 + max(1, SIMULATIONS // outputs)))
        for function in start.functions if start else ():
            columns += function(self.rows.X).reshape(columns.shape)
        self.values = columns[:, :, 0].copy()  # (rows, outputs)
        self.errors = columns[:, :, 1:].astype(np.float32)  # (rows, outputs, simulations)
        self._rng = np.random.default_rng(seed)
        # The first row of each row's group.
        self._leaders = np.arange(len(self.rows))
        if self.rows.group is not None:
            groups = np.unique_all(self.rows.group)
            self._leaders = groups.indices[groups.inverse_indices]

    @one_thread()
    def fit(
        self, terms: Sequence[Term], rounds: int, progress: Callable[[float], None] | None = None
    ) -> None:
        """Fit terms that include all their subsets. Grids are refined between the rounds."""
        for index in range(rounds):
            if index == 0 or self._refine():
                self._lay_out(terms)
            leading = None
            for step in range(STEPS):
                leading = self._step(leading, is_last=(index, step) == (rounds - 1, STEPS - 1))
            if progress:
                progress((index + 1) / rounds)

    @one_thread()
    def damp_drift(self) -> float:
        """End the fit by damping its slow modes as far as forecasts call for. Return how far."""
        drift, quadratic = Drift(self.design, self.rows), self.quadratic
        ratios = self.variances / self.noise(quadratic)[1]
        if (damping := drift.best_damping(quadratic, self.values, ratios)) > 1:
            self._damped = drift.factors(damping)
            for _ in range(1 if self.objective.name == "squared_error" else STEPS):
                self._step(None, is_last=True)
        return damping

    @property
    def coefficients(self) -> Array:
        """The fit, as (modes, outputs)."""
        return self._solution[:, :, 0]

    @property
    def intercept(self) -> Array:
        return self._constants[0, :, 0]

    @property
    def variances(self) -> Array:
        """The variance of each mode that its penalty stands for."""
        parts = [self.smoothness[each.term].scales @ each.spectra for each in self.design.terms]
        return np.asarray(np.concatenate(parts) / self._damped + TINY)

    @property
    def quadratic(self) -> Quadratic:
        return Quadratic(self.rows, self.objective, self.values)

    def checkpoint(self) -> Checkpoint:
        functions = self.design.functions(self._solution, self._constants)
        return Checkpoint(dict(self.smoothness), functions)

    def noise(self, quadratic: Quadratic) -> tuple[Array, float]:
        """Draws of the scores at the true function, and their variance over the curvature.

        The scores at the fit are too small, most of all in rows of high leverage or weight.
        """
        noise, total = quadratic.score + quadratic.times(self.errors), quadratic.curvature.sum()
        if self.objective.has_classes:  # whose variance is known
            return noise, float((self.rows.weight @ quadratic.curvature).sum() / total)
        squares = np.square(noise, dtype=float).mean(axis=2).sum()
        return noise, max(float(squares / total), LEAST_DISPERSION)

    @one_thread()
    def error_draws(self, terms: Sequence[Term], count: int, damping: float) -> list[GridFunction]:
        """Draws of the error in each term of the present fit, as outputs × count columns."""
        self._lay_out(terms)
        if damping > 1:
            self._damped = Drift(self.design, self.rows).factors(damping)
        quadratic = self.quadratic
        noise, dispersion = self.noise(quadratic)
        # A term that has shrunk to nothing may still be as large as its standard error.
        least = np.concatenate([each.spectra[1] for each in self.design.terms])
        least *= dispersion / quadratic.curvature.mean(axis=1).sum() / self._damped
        equations = Equations(self.design, quadratic, self.variances + least, dispersion)
        values = count * self.objective.outputs * max(len(self.rows), self.design.size)
        draws, inflation = [], self._inflation(noise)
        for batch in np.array_split(range(count), min(count, math.ceil(values / BATCH_VALUES))):
            scores = self._signs(len(batch))[self._leaders] * noise[:, :, batch % noise.shape[2]]
            b = inflation * self._truths(len(batch)) - equations.moments(scores)
            z = equations.solve(b, _rough_error(equations))
            draws.append((equations.deviations * z).astype(np.float32))
        return self.design.functions(np.concatenate(draws, axis=2))

    def _lay_out(self, terms: Sequence[Term]) -> None:
        """Make the design, and draw the simulations that go with it."""
        for term in set(terms) - self.smoothness.keys():
            totals = np.maximum(self.modes(term).spectra.sum(axis=1), 1)
            self.smoothness[term] = Smoothness(0, FIRST_VARIANCES / 10 ** (len(term) - 1) / totals)
        modes = [self.modes(term, self.smoothness[term].fineness) for term in terms]
        vars(self).pop("design", None)  # frees its memory for the next one
        self.design = Design(modes, self.rows.X)
        self._damped = np.ones(self.design.size)
        _, outputs, count = self.errors.shape
        # A group's rows share their sign, so that simulated noise is as dependent as the real.
        self._simulated = self._truths(count), self._signs(count)[self._leaders]
        self._solution = np.zeros((self.design.size, outputs, 1 + count))

    def _truths(self, count: int) -> Array:
        """Draws of z from the prior. Random signs have its variance, with the least noise."""
        return self._rng.choice([-1.0, 1.0], (self.design.size, self.objective.outputs, count))

    def _signs(self, count: int) -> Array:
        return self._rng.choice(np.array([-1, 1], np.float32), (len(self.rows), 1, count))

    def _inflation(self, noise: Array) -> Array:
        """For each mode, the deviation of its truth over the one that the equations assume."""
        return np.asarray(np.sqrt(self._design_effects(noise) * self._damped)[:, None, None])

    def _design_effects(self, noise: Array) -> Array:
        """For each mode, by what factor the groups raise the variance of its term's scores."""
        effects = np.ones(self.design.size)
        if np.bincount(self._leaders)[self._leaders].mean() > LEAST_GROUP_SIZE:
            signs = self._signs(max(1, DESIGN_DRAWS // self.objective.outputs))
            apart, together = (
                np.square(self.design.transposed_times(each * noise[:, :, :1])).sum(axis=(1, 2))
                for each in (signs, signs[self._leaders])
            )
            for own in self.design.modes:
                effects[own] = max(1, together[own].sum() / (apart[own].sum() + TINY))
        return effects

    def _step(self, leading: LeadingModes | None, is_last: bool) -> LeadingModes:
        """One Newton step for the real rows and the simulations, and then one for the variances."""
        quadratic, (truths, signs) = self.quadratic, self._simulated
        noise, dispersion = self.noise(quadratic)
        equations = Equations(self.design, quadratic, self.variances, dispersion, leading)
        working = quadratic.score + quadratic.times(self.values[:, :, None].astype(np.float32))
        scores = np.concatenate([working, -signs * noise], axis=2)
        b = equations.moments(scores)
        inflation = self._inflation(noise)
        b[:, :, 1:] += inflation * truths
        tolerance = 1.0 if is_last else _rough_error(equations)
        z = equations.solve(b, tolerance, start=self._solution / equations.deviations)

        self._solution, values = equations.deviations * z, equations.values(z)
        self._constants = quadratic.constant(scores - quadratic.times(values))
        values += self._constants
        longest = np.inf if self.objective.name == "squared_error" else LONGEST_STEP
        self.values = self.values + np.clip(values[:, :, 0] - self.values, -longest, longest)
        self.errors = values[:, :, 1:]
        # A simulated fit's mean square is the mode's effective degrees of freedom.
        z /= inflation
        self._freedom = np.mean((truths - z[:, :, 1:]) ** 2, axis=(1, 2))
        if not is_last:
            self._rescale(np.mean(z[:, :, 0] ** 2, axis=1))
        return equations.leading

    def _rescale(self, squares: Array) -> None:
        """Multiply each spectrum's scale by its share of the real z² over that of the simulated."""
        variances = self.variances
        for each, own in zip(self.design.terms, self.design.modes, strict=True):
            shares, freedom = each.spectra / variances[own], self._freedom[own]
            # A spectrum must stand out from chance by a margin, or else it shrinks to nothing.
            spread = freedom * np.maximum(1 - freedom, 0)
            chance = np.sqrt(shares**2 @ spread**2 / self.objective.outputs)
            factor = shares @ squares[own] / (shares @ freedom + MARGIN * chance + TINY)
            old = self.smoothness[each.term]
            scales = old.scales * np.clip(factor, 1 / LARGEST_FACTOR, LARGEST_FACTOR)
            self.smoothness[each.term] = replace(old, scales=scales)

    def _refine(self) -> bool:
        """Give a finer grid to each term that makes full use of its own. Return whether any did."""
        design = self.design
        full = [
            each.term
            for each, own, cells in zip(design.terms, design.modes, design.occupied(), strict=True)
            if self._freedom[own].sum() > USED_SHARE * cells and self._can_refine(each)
        ]
        for term in full:
            old = self.smoothness[term]
            self.smoothness[term] = replace(old, fineness=old.fineness + 1)
        return bool(full)

    def _can_refine(self, modes: TermModes) -> bool:
        finer = self.smoothness[modes.term].fineness + 1
        if finer > MOST_REFINEMENTS:
            return False
        return modes.size < self.modes(modes.term, finer).size <= MOST_CELLS


def _rough_error(equations: Equations) -> float:
    return ROUGH_ERROR * len(equations.leading.modes)
