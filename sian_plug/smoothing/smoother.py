"""Fits penalized splines, and learns the smoothness of each term. It draws no random numbers."""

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
# So many modes are leading, and so many more if they are plain modes of main effects, which can't
# be cut short as a curve can. None is whose variance is under FAINT squared standard errors.
MOST_LEADING, MOST_PLAIN, FAINT = 400, 2000, 0.2
STALE = 0.1  # the share of the weights, or of the leading modes, that may change in a Gram matrix
# A grid is refined if the fit uses over this share of the degrees of freedom of its occupied cells.
USED_SHARE, FINEST = 0.15, 3
LEAST_DISPERSION = 1e-6  # below this, the rounding of float32 would be taken for signal
PLAIN_SIGNAL = 50  # see `lenient`


@dataclass(frozen=True)
class Checkpoint:
    """What a fit needs to go on, on the same rows or on others. It holds none of them.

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
    freedom: float = 0.0


class Smoother:
    """A penalized regression on splines of degree one, with a known covariance.

    The same rows give the same fit, in any order. Each call of `fit` starts where the last ended.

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
    coefficients: Array  # (modes, outputs)
    values: Array  # (rows, outputs)
    quadratic: Quadratic

    def __init__(
        self,
        rows: Rows,
        features: Sequence[Feature],
        objective: Objective,
        start: Checkpoint | None = None,
    ) -> None:
        rows = as_sampled(rows) if objective.has_classes else rows
        # Units of its own make the fit independent of those that it was handed.
        self.units = objective.units(rows)
        self.rows = rows = _rounded(objective.standardize(rows, self.units))
        self.objective = objective = objective.in_units(self.units)
        self.constant = objective.balance(0 * rows.offset, rows)  # the best fit without any term
        self.modes = ModeMaker(rows, features)
        self._start = start or Checkpoint(constant=self.constant)
        # What uneven weights do to the variance of the scores, also if they follow the target.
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

        It has once no step is longer than `tolerance` standard errors. No grid is refined more
        than `finest` times.
        """
        self.lay_out(terms)
        self.newton_step(tolerance)
        for index in range(rounds):
            progress(1 - 0.7**index)
            if self.is_uneven or self.rows.group is not None:
                self.design_effects = self._measured_design_effects()
            self._inform()
            lengths = [self._step(tolerance)]
            # There is no need to settle on grids that are about to change.
            while (
                len(lengths) < STEPS
                and lengths[-1] > tolerance
                and not (lengths[-1] < 1 and self._finer(finest))
            ):
                lengths.append(self._step(tolerance))
            if finer := self._finer(finest):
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
        modes = [self.modes(term, self._fineness[term]) for term in terms]
        vars(self).pop("design", None)  # frees its memory for the next one
        vars(self).pop("_prior", None)
        self.design = design = Design([self.modes(()), *modes], len(self.rows))
        self._prior = Prior(modes, start.scales, self.margins, self.rows.total)
        self._information: Information | None = None
        effects = [start.design_effects.get(each.term, 1.0) for each in design.terms]
        self.design_effects = np.repeat(effects, [each.size for each in design.terms])
        self.coefficients = np.zeros((design.size, self.objective.outputs))
        self.coefficients[0] = start.constant
        for each, own in zip(design.terms, design.modes, strict=True):
            if each.term in start.functions:
                self.coefficients[own] = each.coefficients_of(start.functions[each.term])
        self.freedom, self._used = np.zeros(design.size), start.freedom
        self.move_to(self.coefficients)

    def checkpoint(self) -> Checkpoint:
        """Return where the fit stands, for the `start` of another."""
        if "design" not in vars(self):
            return self._start
        terms, modes = self.design.terms[1:], self.design.modes[1:]
        owners = zip(terms, self.design.tables(self.coefficients)[1:], strict=True)
        functions = {each.term: GridFunction.of_cells(each.grid, cells) for each, cells in owners}
        effects = {
            each.term: float(self.design_effects[own].max(initial=1))
            for each, own in zip(terms, modes, strict=True)
        }
        scales, constant = self._prior.scales, self.coefficients[0]
        return Checkpoint(self._fineness, scales, functions, constant, effects, self._used)

    def functions(self) -> list[GridFunction]:
        """Return each term's table, in the units of the given rows. The first has the constant."""
        constant, *tables = (self.units.scale * t for t in self.design.tables(self.coefficients))
        for first in tables[:1]:
            first += constant + self.units.constant
        owners = zip(self.design.terms[1:], tables, strict=True)
        return [GridFunction.of_cells(each.grid, table) for each, table in owners]

    @property
    def variances(self) -> Array:
        """The variance that each mode's penalty stands for."""
        return self._prior.variances / self.design_effects

    @property
    def precision(self) -> float:
        """The inverse variance of a mode's least-squares estimate."""
        return float(self.quadratic.weights.sum(axis=0).mean() / self.dispersion)

    def lenient(self, curve_signal: Array | float, rough_signal: float = 0) -> Array:
        """Return wider variances, under which no effect is lost for having been shrunk.

        Each term's smoothest curve gets `curve_signal` squared standard errors more, and each
        interaction a jagged part of `rough_signal`. Plain modes get enough to be all but free,
        unless they are too many for the rows.
        """
        terms, is_plain = self.design.terms, self.design.is_plain
        plain = min(PLAIN_SIGNAL, 4 * self.rows.counts.sum() / is_plain.sum())
        curves = np.concatenate([each.spectra[SMOOTH] for each in terms])
        rough = np.concatenate([each.spectra[JAGGED] * (len(each.term) > 1) for each in terms])
        extra = plain * is_plain + curve_signal * curves + rough_signal * rough
        return np.asarray(self.variances + extra / self.precision)

    def leading(self, variances: Array, share: float = 1) -> Array:
        """Return the modes to treat exactly under these variances, or a `share` as many."""
        signal, is_basic = variances * self.precision, self.design.is_basic
        is_strong = strongest(signal * is_basic, MOST_PLAIN * share)
        is_strong |= strongest(signal * ~is_basic, MOST_LEADING * share)
        return np.union1d([0], np.flatnonzero(is_strong & (signal > FAINT)))

    def equations(self, variances: Array | None = None) -> Equations:
        """Return those of a Newton step from here, under the fit's own variances or under these."""
        information = self._information or self._inform()
        variances = self.variances if variances is None else variances
        return Equations(self.design, self.quadratic, information, variances, self.dispersion)

    def newton_step(
        self, tolerance: float, variances: Array | None = None
    ) -> tuple[Equations, float]:
        """Improve the coefficients. Return the equations, and how far a typical mode has moved."""
        equations = self.equations(variances)
        z, self.freedom = self.coefficients / equations.deviations, equations.freedom
        self._used = float(self.freedom.sum() / self.objective.outputs)
        descent = equations.moments(self.quadratic.score) - z
        step = equations.solve(descent, tolerance**2 * self._used)
        change, gain = equations.values(step), max(float(np.vdot(descent, step)), 0.0)

        def cost(length: float) -> float:
            losses = self.objective.row_losses(self.values + length * change, self.rows)
            penalty = np.sum((z + length * step) ** 2) / 2
            return float(self.rows.weight @ losses / self.dispersion + penalty)

        length, now = 1.0, cost(0)
        while length * gain > tolerance and not cost(length) < now:
            length /= 2
        coefficients = self.coefficients + length * equations.deviations * step
        self.move_to(coefficients, self.values + length * change)
        return equations, float(np.sqrt(length * gain / max(self._used, 1)))

    def quadratic_at(self, values: Array) -> Quadratic:
        """Return the rows' scores and curvatures, if `values` (rows, outputs) were the fit."""
        return Quadratic(self.rows, self.objective, values)

    def move_to(self, coefficients: Array, values: Array | None = None) -> None:
        """Make these coefficients the fit. `values` are theirs at the rows, if they are at hand."""
        self.coefficients = coefficients
        self.values = self.design.times(coefficients) if values is None else values
        self.quadratic = self.quadratic_at(self.values)
        self.dispersion = self.weight_effect  # the variance of the scores over their curvature
        if not self.objective.has_known_variance:
            squares = np.sum(self.quadratic.score.T**2 / self.rows.weight)
            count = self.rows.counts.sum()
            ratio = squares / self.quadratic.curvature.sum() * count / max(count - self._used, 1)
            self.dispersion *= max(float(ratio), LEAST_DISPERSION)

    def _step(self, tolerance: float) -> float:
        """Improve the coefficients and then the variances. Return the longer of the two steps."""
        equations, length = self.newton_step(tolerance)
        squares = np.sum((self.coefficients / equations.deviations) ** 2, axis=1)
        return max(length, self._prior.learn(equations, squares / self.design_effects))

    def _inform(self) -> Information:
        """Sum the Gram matrix anew, if its weights or its modes are stale."""
        weights, old = self.quadratic.weights, self._information
        modes = self.leading(self.lenient(1), weights.shape[1] ** -0.5)
        if (
            old is None
            or np.abs(weights - old.weights).sum() > STALE * weights.sum()
            or self.freedom[np.setdiff1d(modes, old.modes)].sum()
            > STALE * self.freedom[modes].sum()
            or 2 * len(modes) < len(old.modes)
        ):
            old = self._information = Information.of(self.design, weights, modes)
        return old

    def _measured_design_effects(self) -> Array:
        """For each mode, by what factor the groups raise the variance of its term's scores."""
        design, information, quadratic = self.design, self._inform(), self.quadratic
        modes, score = information.modes, quadratic.score
        if self.rows.group is None:  # then the copies of a row are independent
            sums = design.group_sums(modes, score / np.sqrt(self.rows.counts)[:, None], None)
            scores = (each for _, each in sums)
        else:  # a fit that follows the groups' noise would otherwise hide it
            inverses = self.equations().inverse_grams()
            raised = group_scores(
                design, self.rows, quadratic.weights, modes, score, inverses, is_shared=True
            )
            scores = (each for each, _ in raised)
        squares = (np.einsum("omg,omg->m", each, each) for each in scores)
        seen = sum(squares, np.zeros(len(information.modes))) / self.dispersion
        outputs = self.quadratic.free * self.objective.outputs
        assumed = outputs * np.einsum("omm->om", information.grams).mean(axis=0)
        effects = [
            seen[own].sum() / (assumed[own].sum() or 1) for own in design.parts(information.modes)
        ]
        return np.repeat(np.maximum(effects, 1), [each.size for each in design.terms])

    def _finer(self, finest: int) -> dict[Term, int]:
        """The fineness of the terms that make full use of their grids, and can have finer ones."""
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
    """Without the last bits, which depend on earlier units, and which the solver would amplify."""
    y, weight = (np.ldexp(m.round(7), e) for m, e in map(np.frexp, (rows.y, rows.weight)))
    return replace(rows, y=y, weight=weight, offset=rows.offset.round(7))


def strongest(sizes: Array, most: float) -> Array:
    """Which are among the `most` largest. Ties are left out, so that their order doesn't matter."""
    bar = np.sort(sizes)[: max(len(sizes) - int(most), 0)].max(initial=0)
    return np.asarray(sizes > 1.001 * bar)
