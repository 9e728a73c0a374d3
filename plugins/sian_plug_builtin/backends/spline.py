"""Shape functions that are tables of numbers, joined by straight lines."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sian_plug import Backend, Job, Problem, Shapes, State, Term, bounded, closure

if TYPE_CHECKING:
    from sian_plug_builtin.splines.smoother import Checkpoint

FEW_ROWS = 200  # no fit on fewer is short: they teach the smoothness slowly, and cost little


@dataclass(frozen=True)
class SplineBackend(Backend):
    """Penalized splines of degree one, each as smooth as its rows call for. It gives bands.

    Parameters
    ----------
    rounds : int, default=5
        The rounds of learning each term's smoothness. After each, strong terms get finer grids.
    draws : int, default=64
        The number of simulated fits from which the bands are made. With 0 there are no bands.
    damp_drift : bool, default=True
        After a split in time, whether to shrink the effects that change slowly, as far as that
        improves forecasts of later rows.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(backend=SplineBackend(draws=200))
    """

    name = "spline"
    takes_monotone = True
    needs_validation = False
    imports = ("scipy.sparse", "scipy.linalg", "scipy.optimize")
    rounds: int = bounded(5, ge=1)
    draws: int = bounded(64, ge=0)
    damp_drift: bool = True

    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        effort = max(job.effort, 1) if len(problem.train) < FEW_ROWS else job.effort
        return self._fitted(problem, terms, job, math.ceil(self.rounds * math.sqrt(effort)))

    def refit(self, shapes: Shapes, problem: Problem, job: Job) -> Shapes:
        """One more round from where `shapes` ended."""
        terms, checkpoint = self._ending(shapes, problem, job)
        return self._fitted(problem, terms, job, rounds=1, start=checkpoint)

    def errors(self, shapes: Shapes, problem: Problem, job: Job) -> Shapes | None:
        from sian_plug_builtin.splines.shapes import SplineShapes
        from sian_plug_builtin.splines.smoother import Smoother

        if not self.draws:
            return None
        terms, checkpoint = self._ending(shapes, problem, job)
        smoother = Smoother(problem, job.seed, checkpoint)
        draws = smoother.error_draws(closure(terms), self.draws, checkpoint.damping)
        return SplineShapes.of(terms, draws)

    @classmethod
    def restore(cls, state: State) -> Shapes:
        from sian_plug_builtin.splines.shapes import SplineShapes

        return SplineShapes.restore(state)

    def _fitted(
        self,
        problem: Problem,
        terms: Sequence[Term],
        job: Job,
        rounds: int,
        start: Checkpoint | None = None,
    ) -> Shapes:
        from sian_plug_builtin.splines.drift import is_forecast
        from sian_plug_builtin.splines.monotone import monotone_tables
        from sian_plug_builtin.splines.shapes import SplineShapes
        from sian_plug_builtin.splines.smoother import Smoother

        smoother = Smoother(problem, job.seed, start)
        smoother.fit(closure(terms), rounds, job.progress)
        checkpoint = smoother.checkpoint()
        if self.damp_drift and is_forecast(problem):
            checkpoint = replace(checkpoint, damping=smoother.damp_drift())
        if problem.monotone:  # the checkpoint stays that of the free fit, and so do the errors
            functions = monotone_tables(smoother, problem.monotone)
        else:
            functions = smoother.design.functions(smoother.coefficients, smoother.intercept)
        return SplineShapes.of(terms, functions, checkpoint)

    def _ending(self, shapes: Shapes, problem: Problem, job: Job) -> tuple[list[Term], Checkpoint]:
        """The terms of `shapes`, and where their fit ended. Restored shapes are fitted anew."""
        from sian_plug_builtin.splines.shapes import SplineShapes

        assert isinstance(shapes, SplineShapes)
        if shapes.checkpoint is None:
            return self._ending(self.fit(problem, shapes.terms, job), problem, job)
        return shapes.terms, shapes.checkpoint
