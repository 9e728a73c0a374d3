"""The fit: Newton steps for the coefficients alternate with REML steps for their variances."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term
from sian_plug.grids.functions import GridFunction
from sian_plug.smoothing.design import Design
from sian_plug.smoothing.equations import Equations, Information
from sian_plug.smoothing.groups import group_scores
from sian_plug.smoothing.modes import JAGGED, MOST_CELLS, SMOOTH, ModeMaker
from sian_plug.smoothing.prior import Prior
from sian_plug.smoothing.quadratic import Quadratic
from sian_plug.smoothing.sampling import as_sampled
from sian_plug.smoothing.threads import own_threads

ROUNDS, STEPS = 20, 8  # at most; a round's steps share their grids and their Gram matrix
# At most so many basis functions are leading, besides the main effects' parametric ones, which
# can't be truncated as a curve can. Each needs a prior variance of so many squared standard errors.
MOST_LEADING, MOST_PARAMETRIC, LEAST_SIGNAL = 400, 2000, 0.2
STALE = 0.1  # a Gram matrix is summed again once this share of its weights or functions has changed
# A grid is refined if the fit uses over this share of the degrees of freedom of its occupied cells.
USED_SHARE, FINEST = 0.15, 3
LEAST_DISPERSION = 1e-6  # below this, the rounding of float32 would be taken for signal
PARAMETRIC_SIGNAL = 50  # in squared standard errors; such a prior hardly shrinks at all


@dataclass(frozen=True)
class Checkpoint:
    """The state from which a `Smoother` can continue, on any rows. It holds no rows itself.

    Examples
    --------
    >>> from sian_plug import Smoother
    >>> def continued(smoother, problem):
    ...     start = smoother.checkpoint()
    ...     return Smoother(problem.train, problem.features, problem.objective, start)
    """

    fineness: Mapping[Term, int] = field(default_factory=dict)  # how often each grid was refined
    scales: Mapping[Term, Array] = field(default_factory=dict)
    functions: Mapping[Term, GridFunction] = field(default_factory=dict)
    constant: Array | float = 0.0
    design_effects: Mapping[Term, float] = field(default_factory=dict)
    freedom: float = 0.0  # the effective degrees of freedom of the whole fit, for each output


class Smoother:
    """Penalized regression splines of degree one, whose smoothness is estimated by REML.

    It draws no random numbers, and each call of `fit` starts where the last ended.

    Parameters
    ----------
    rows : Rows
        The rows to fit.
    features : sequence of Feature
        One for each column of `X`.
    objective : Objective
        The link and the loss.
    start : Checkpoint, optional
        Where an earlier fit ended.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import Smoother
    >>> def main_effects(problem):
    ...     smoother = Smoother(problem.train, problem.features, problem.objective)
    ...     smoother.fit([(j,) for j in range(len(problem.features))])
    ...     return smoother.functions()
    """

    margins: Sequence[float] | None = None  # see `Prior`
    is_uneven = False  # whether single rows get design effects, as groups always do
    design: Design  # its first term is the constant
    coefficients: Array  # (functions, outputs)
    freedom: Array  # (functions,): the effective degrees of freedom, over all outputs
    design_effects: Array  # (functions,): the factors by which the groups raise the penalties
    values: Array  # (rows, outputs): the fit at the rows
    dispersion: float  # φ: the variance of the scores over their curvature
    quadratic: Quadratic

    def __init__(
        self,
        rows: Rows,
        features: Sequence[Feature],
        objective: Objective,
        start: Checkpoint | None = None,
    ) -> None:
        rows = as_sampled(rows) if objective.has_classes else rows
        # Standardizing again makes the fit independent of the units that the rows came in.
        self.units = objective.units(rows)
        self.rows = rows = _rounded(objective.standardize(rows, self.units))
        self.objective = objective = objective.in_units(self.units)
        self.constant = objective.balance(0 * rows.offset, rows)  # the best fit without any term
        self.modes = ModeMaker(rows, features)
        self._start = start or Checkpoint(constant=self.constant)
        # The design effect of unequal weights. It holds even if they depend on the target.
        squares = np.sum(self.quadratic_at(self.constant).score ** 2, axis=1)
        squares += 1e-12 * rows.weight**2
        self.weight_effect = float(np.sum(squares / rows.counts) / np.sum(squares / rows.weight))

    @own_threads()
    def fit(
        self,
        terms: Sequence[Term],
        rounds: int = ROUNDS,
        tolerance: float = 0.1,
        finest: int = FINEST,
        progress: Callable[[float], None] = lambda done: None,
    ) -> bool:
        """Fit terms that include all their subsets, and return whether the fit has converged.

        It has converged when no step is longer than `tolerance` standard errors. No grid is refined
        more than `finest` times.
        """
        self.lay_out(terms)
        self.newton_step(tolerance)
        for index in range(rounds):
            progress(1 - 0.7**index)
            if self.is_uneven or self.rows.group is not None:
                self.design_effects = self._measured_design_effects()
            self._update_information()
            lengths = [self._step(tolerance)]
            # There is no need to converge on grids that are about to change.
            while (
                len(lengths) < STEPS
                and lengths[-1] > tolerance
                and not (lengths[-1] < 1 and self._refinements(finest))
            ):
                lengths.append(self._step(tolerance))
            if finer := self._refinements(finest):
                self.lay_out(terms, finer)
            elif len(lengths) < 3:
                self.newton_step(tolerance)
                return True
        self.newton_step(tolerance)
        return False

    @own_threads()
    def lay_out(self, terms: Sequence[Term], fineness: Mapping[Term, int] | None = None) -> None:
        """Make the design for these terms, and carry the fit so far over to it."""
        start = self.checkpoint()
        self._fineness = {term: start.fineness.get(term, 0) for term in terms}
        self._fineness.update(fineness or {})
        own_bases = [self.modes(term, self._fineness[term]) for term in terms]
        vars(self).pop("design", None)  # frees its memory for the next one
        vars(self).pop("_prior", None)
        self.design = design = Design([self.modes(()), *own_bases], len(self.rows))
        self._prior = Prior(own_bases, start.scales, self.margins, self.rows.total)
        self._information: Information | None = None
        effects = [start.design_effects.get(each.term, 1.0) for each in design.terms]
        self.design_effects = design.repeated(effects)
        self.coefficients = np.zeros((design.size, self.objective.outputs))
        self.coefficients[0] = start.constant
        for each, own in zip(design.terms, design.modes, strict=True):
            if each.term in start.functions:
                self.coefficients[own] = each.coefficients_of(start.functions[each.term])
        self.freedom, self._total_freedom = np.zeros(design.size), start.freedom
        self.move_to(self.coefficients)

    def checkpoint(self) -> Checkpoint:
        """Return where the fit stands, for the `start` of another."""
        if "design" not in vars(self):
            return self._start
        functions, effects = {}, {}
        for each, own in zip(self.design.terms[1:], self.design.modes[1:], strict=True):
            cells = each.to_cells(self.coefficients[own])
            functions[each.term] = GridFunction.of_cells(each.grid, cells)
            effects[each.term] = float(self.design_effects[own].max(initial=1))
        scales, constant = self._prior.scales, self.coefficients[0]
        return Checkpoint(self._fineness, scales, functions, constant, effects, self._total_freedom)

    def functions(self) -> list[GridFunction]:
        """Return each term's table, in the units of the given rows. The first has the constant."""
        constant, *tables = (self.units.scale * t for t in self.design.tables(self.coefficients))
        for first in tables[:1]:
            first += constant + self.units.constant
        owners = zip(self.design.terms[1:], tables, strict=True)
        return [GridFunction.of_cells(each.grid, table) for each, table in owners]

    @property
    def variances(self) -> Array:
        """The prior variance of each coefficient. Its penalty is the inverse."""
        return self._prior.variances / self.design_effects

    @property
    def precision(self) -> float:
        """One over the squared standard error of a coefficient's least-squares estimate."""
        return float(self.quadratic.weights.sum(axis=0).mean() / self.dispersion)

    def lenient(self, curve_signal: Array | float, rough_signal: float = 0) -> Array:
        """Return larger prior variances, under which no effect is lost for having been shrunk.

        Each term gets a smooth component of `curve_signal` squared standard errors more, and each
        interaction a rough one of `rough_signal`. Lines and labels are left almost unpenalized,
        unless they are too many for the rows.
        """
        terms, is_plain = self.design.terms, self.design.is_plain
        signal = min(PARAMETRIC_SIGNAL, 4 * self.rows.counts.sum() / is_plain.sum())
        curves = np.concatenate([each.spectra[SMOOTH] for each in terms])
        rough = np.concatenate([each.spectra[JAGGED] * (len(each.term) > 1) for each in terms])
        extra = signal * is_plain + curve_signal * curves + rough_signal * rough
        return np.asarray(self.variances + extra / self.precision)

    def leading(self, variances: Array, share: float = 1) -> Array:
        """Return the basis functions to treat exactly under these variances, as sorted columns.

        `share` is a factor on the usual limits of their number.
        """
        signal, is_basic = variances * self.precision, self.design.is_basic
        is_strong = strongest(signal * is_basic, MOST_PARAMETRIC * share)
        is_strong |= strongest(signal * ~is_basic, MOST_LEADING * share)
        return np.union1d([0], np.flatnonzero(is_strong & (signal > LEAST_SIGNAL)))

    def equations(self, variances: Array | None = None) -> Equations:
        """Return the equations of the next Newton step, under these variances or the fit's own."""
        information = self._information or self._update_information()
        variances = self.variances if variances is None else variances
        return Equations(self.design, self.quadratic, information, variances, self.dispersion)

    def newton_step(
        self, tolerance: float, variances: Array | None = None
    ) -> tuple[Equations, float]:
        """Improve the coefficients. Return the equations, and the step in standard errors."""
        equations = self.equations(variances)
        z, self.freedom = self.coefficients / equations.deviations, equations.freedom
        self._total_freedom = float(self.freedom.sum() / self.objective.outputs)
        descent = equations.moments(self.quadratic.score) - z
        step = equations.solve(descent, tolerance**2 * self._total_freedom)
        change, gain = equations.values(step), max(float(np.vdot(descent, step)), 0.0)

        def penalized_loss(length: float) -> float:
            losses = self.objective.row_losses(self.values + length * change, self.rows)
            penalty = np.sum((z + length * step) ** 2) / 2
            return float(self.rows.weight @ losses / self.dispersion + penalty)

        length, now = 1.0, penalized_loss(0)
        while length * gain > tolerance and not penalized_loss(length) < now:
            length /= 2
        coefficients = self.coefficients + length * equations.deviations * step
        self.move_to(coefficients, self.values + length * change)
        return equations, float(np.sqrt(length * gain / max(self._total_freedom, 1)))

    def quadratic_at(self, values: Array) -> Quadratic:
        """Return the rows' scores and curvatures, if `values` (rows, outputs) were the fit."""
        return Quadratic(self.rows, self.objective, values)

    def move_to(self, coefficients: Array, values: Array | None = None) -> None:
        """Make these coefficients the fit. `values` are theirs at the rows, if they are at hand."""
        self.coefficients = coefficients
        self.values = self.design.times(coefficients) if values is None else values
        self.quadratic = self.quadratic_at(self.values)
        self.dispersion = self.weight_effect
        if not self.objective.has_known_variance:  # Pearson's estimate
            squares = np.sum(self.quadratic.score.T**2 / self.rows.weight)
            count = self.rows.counts.sum()
            ratio = (
                squares
                / self.quadratic.curvature.sum()
                * count
                / max(count - self._total_freedom, 1)
            )
            self.dispersion *= max(float(ratio), LEAST_DISPERSION)

    def _step(self, tolerance: float) -> float:
        """Improve the coefficients and then the variances. Return the longer of the two steps."""
        equations, length = self.newton_step(tolerance)
        squares = np.sum((self.coefficients / equations.deviations) ** 2, axis=1)
        return max(length, self._prior.learn(equations, squares / self.design_effects))

    def _update_information(self) -> Information:
        """Sum the Gram matrix anew, if its weights or its leading functions are stale."""
        weights, old = self.quadratic.weights, self._information
        leading = self.leading(self.lenient(1), weights.shape[1] ** -0.5)
        if (
            old is None
            or np.abs(weights - old.weights).sum() > STALE * weights.sum()
            or self.freedom[np.setdiff1d(leading, old.leading)].sum()
            > STALE * self.freedom[leading].sum()
            or 2 * len(leading) < len(old.leading)
        ):
            old = self._information = Information.of(self.design, weights, leading)
        return old

    def _measured_design_effects(self) -> Array:
        """For each term, the sandwich variance of its scores over the model's, but at least 1."""
        design, information, quadratic = self.design, self._update_information(), self.quadratic
        leading, score = information.leading, quadratic.score
        if self.rows.group is None:  # then the rows behind a count are independent
            sums = design.group_sums(leading, score / np.sqrt(self.rows.counts)[:, None], None)
            scores = (each for _, each in sums)
        else:  # a fit that follows the groups' noise would otherwise hide it
            inverses = self.equations().inverse_grams()
            corrected = group_scores(
                design, self.rows, quadratic.weights, leading, score, inverses, only_shared=True
            )
            scores = (each for each, _ in corrected)
        squares = (np.einsum("omg,omg->m", each, each) for each in scores)
        seen = sum(squares, np.zeros(len(leading))) / self.dispersion
        outputs = self.quadratic.free * self.objective.outputs
        assumed = outputs * np.einsum("omm->om", information.grams).mean(axis=0)
        effects = [seen[own].sum() / (assumed[own].sum() or 1) for own in design.parts(leading)]
        return design.repeated(np.maximum(effects, 1))

    def _refinements(self, finest: int) -> dict[Term, int]:
        """The new fineness of each term that makes full use of its grid, and can have a finer."""
        design, finer = self.design, {}
        masses = design.masses(self.rows.weight[:, None])
        for each, own, mass in zip(design.terms[1:], design.modes[1:], masses[1:], strict=True):
            used = self.freedom[own].sum() / self.objective.outputs
            fineness = self._fineness[each.term] + 1
            is_full = fineness <= finest and used > USED_SHARE * np.count_nonzero(mass)
            if is_full and each.size < self.modes(each.term, fineness).size <= MOST_CELLS:
                finer[each.term] = fineness
        return finer


def _rounded(rows: Rows) -> Rows:
    """Drop the last bits, which depend on earlier units, and which the solver would amplify."""
    y, weight = (np.ldexp(m.round(7), e) for m, e in map(np.frexp, (rows.y, rows.weight)))
    return replace(rows, y=y, weight=weight, offset=rows.offset.round(7))


def strongest(sizes: Array, most: float) -> Array:
    """Which are among the `most` largest. Ties are left out, so that their order doesn't matter."""
    bar = np.sort(sizes)[: max(len(sizes) - int(most), 0)].max(initial=0)
    return np.asarray(sizes > 1.001 * bar)
