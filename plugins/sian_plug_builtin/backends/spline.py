"""Shape functions that are tables of numbers, joined by straight lines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sian_plug import Backend, Job, Problem, Shapes, State, Term, bounded, closure, notes

if TYPE_CHECKING:
    from sian_plug import Smoother
    from sian_plug_builtin.splines.faint import Faint

TOLERANCE = 0.1  # of a full fit, in standard errors
FIRST_ROWS = 50_000  # a much longer table starts from the fit of so many


@dataclass(frozen=True)
class SplineBackend(Backend):
    """Penalized splines of degree one, each as smooth as its rows call for. It gives bands.

    Parameters
    ----------
    rounds : int, default=20
        The most rounds of learning each term's smoothness. A note says if they are too few.
    draws : int, default=64
        With 0 there are no bands. Otherwise they are exact, and this is only the number of draws
        that `errors` gives to a plugin that asks for them.
    damp_drift : bool, default=True
        After a split in time, whether to shrink the effects that change slowly, as far as that
        improves forecasts of later rows.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(backend=SplineBackend(damp_drift=False))
    """

    name = "spline"
    takes_monotone = True
    needs_validation = False
    imports = ("scipy.sparse", "scipy.linalg", "scipy.optimize")
    rounds: int = bounded(20, ge=1)
    draws: int = bounded(64, ge=0)
    damp_drift: bool = True

    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        from sian_plug_builtin.splines.drift import damp_drift, is_forecast
        from sian_plug_builtin.splines.monotone import monotone_tables
        from sian_plug_builtin.splines.shapes import SplineShapes

        smoother, faint = self._smoothed(problem, closure(terms), job)
        if self.damp_drift and is_forecast(problem):
            damp_drift(smoother)
        checkpoint = smoother.checkpoint()  # the bands are those of the fit without constraints
        tables = [*(each.table for each in faint), *monotone_tables(smoother, problem.monotone)]
        return SplineShapes.of(terms, tables, checkpoint, [each.variance for each in faint])

    def refit(self, shapes: Shapes, problem: Problem, job: Job) -> Shapes:
        """Start afresh, so that the model doesn't depend on which rows were held out."""
        from sian_plug_builtin.splines.shapes import SplineShapes

        assert isinstance(shapes, SplineShapes)
        return self.fit(problem, shapes.terms, job)

    def errors(self, shapes: Shapes, problem: Problem, job: Job) -> Shapes | None:
        from sian_plug import Posterior, Smoother
        from sian_plug_builtin.splines.shapes import SplineShapes

        assert isinstance(shapes, SplineShapes)
        if not self.draws:
            return None
        if shapes.checkpoint is None:  # restored shapes have none
            return self.errors(self.refit(shapes, problem, job), problem, job)
        smoother = Smoother(problem.train, problem.features, problem.objective, shapes.checkpoint)
        smoother.lay_out(
            list(filter(shapes.checkpoint.functions.__contains__, closure(shapes.terms)))
        )
        return Posterior(smoother, shapes.terms, self.draws, job.seed, shapes.unfitted)

    @classmethod
    def restore(cls, state: State) -> Shapes:
        from sian_plug_builtin.splines.shapes import SplineShapes

        return SplineShapes.restore(state)

    def _smoothed(
        self, problem: Problem, terms: Sequence[Term], job: Job
    ) -> tuple[Smoother, list[Faint]]:
        """The fit, and the main effects that a wide table leaves outside it."""
        from sian_plug import Smoother, relevant
        from sian_plug_builtin.ordering import Ordering
        from sian_plug_builtin.splines.faint import Faint, faint_effects

        rows, tolerance = problem.train, TOLERANCE / min(job.effort, 1) ** 2
        is_long = len(rows) > 2 * FIRST_ROWS
        ordering = Ordering(problem, rows, FIRST_ROWS if is_long else len(rows))
        first = Smoother(ordering.problem.train, ordering.problem.features, problem.objective)
        ordered, progress = sorted(ordering.inward(terms)), job.part(0, 1 + is_long).progress
        mains = [term[0] for term in ordered if len(term) == 1]
        bound = ordering.inward((each.feature,) for each in problem.monotone)
        kept = set(relevant(first, mains)).union(*bound, *(t for t in ordered if len(t) > 1))
        ordered = [term for term in ordered if term[0] in kept]
        has_settled = first.fit(ordered, self.rounds, tolerance, progress=progress)
        faint = faint_effects(first, [j for j in mains if j not in kept])
        start = ordering.restored(first.checkpoint())
        terms = [term for term in terms if term in start.functions]
        smoother = Smoother(rows, problem.features, problem.objective, start)
        if is_long:
            progress = job.part(1, 2).progress
            has_settled = smoother.fit(terms, self.rounds, tolerance, progress=progress)
        else:
            smoother.lay_out(terms)
        if not has_settled:
            notes.warning(
                f"The splines' smoothness has not settled in {self.rounds} round"
                f"{'s' * (self.rounds > 1)}. Raise spline.rounds to let it."
            )
        job.progress(1)
        return smoother, [Faint(*map(ordering.turned, each)) for each in faint]
