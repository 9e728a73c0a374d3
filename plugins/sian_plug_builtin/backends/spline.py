"""Shape functions that are tables of numbers, joined by straight lines."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sian_plug import Backend, Job, Problem, Shapes, State, Term, bounded, closure

if TYPE_CHECKING:
    from sian_plug_builtin.splines.smoother import Smoother


@dataclass(frozen=True)
class SplineBackend(Backend):
    """Penalized splines of degree one, each as smooth as its rows call for. It gives bands.

    Parameters
    ----------
    rounds : int, default=5
        The rounds of learning each term's smoothness. After each, strong terms get finer grids.
    draws : int, default=64
        The number of simulated fits from which the bands are made. With 0 there are no bands.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(backend=SplineBackend(draws=200))
    """

    name = "spline"
    imports = ("scipy.sparse", "scipy.linalg")
    rounds: int = bounded(5, ge=1)
    draws: int = bounded(64, ge=0)

    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        from sian_plug_builtin.splines.smoother import Smoother

        smoother = Smoother(problem, job.seed)
        smoother.fit(closure(terms), math.ceil(self.rounds * math.sqrt(job.effort)), job.progress)
        return _shapes(smoother, terms)

    def refit(self, shapes: Shapes, problem: Problem, job: Job) -> Shapes:
        return _shapes(*_resumed(shapes, problem, job))

    def errors(self, shapes: Shapes, problem: Problem, job: Job) -> Shapes | None:
        from sian_plug_builtin.splines.shapes import SplineShapes

        if not self.draws:
            return None
        smoother, terms = _resumed(shapes, problem, job)
        return SplineShapes.of(terms, smoother.design, smoother.error_draws(self.draws), 0.0, {})

    @classmethod
    def restore(cls, state: State) -> Shapes:
        from sian_plug_builtin.splines.shapes import SplineShapes

        return SplineShapes.restore(state)


def _shapes(smoother: Smoother, terms: Sequence[Term]) -> Shapes:
    from sian_plug_builtin.splines.shapes import SplineShapes

    fitted = smoother.design, smoother.coefficients, smoother.intercept, smoother.smoothness
    return SplineShapes.of(terms, *fitted)


def _resumed(shapes: Shapes, problem: Problem, job: Job) -> tuple[Smoother, list[Term]]:
    """One more round from where `shapes` ended, on the rows of `problem`."""
    from sian_plug_builtin.splines.shapes import SplineShapes
    from sian_plug_builtin.splines.smoother import Smoother

    assert isinstance(shapes, SplineShapes)
    values = shapes.total_contribution(problem.train.X)
    smoother = Smoother(problem, job.seed, shapes.smoothness, values)
    smoother.fit(closure(shapes.terms), rounds=1)
    return smoother, shapes.terms
