"""The selector that puts accuracy first."""

from dataclasses import dataclass, replace

import numpy as np

from sian_plug import Backend, Candidates, Job, Problem, PruningStep, Selection, Selector, bounded
from sian_plug_builtin.selectors.rank import in_turn

MOST_FITTED_ROWS = 100_000
MOST_SCORED_ROWS = 4000  # for the training loss, which is only shown


@dataclass(frozen=True)
class Loss(Selector):
    """As many of the strongest interactions as lower the validation loss, untested.

    The terms that the search kept are lined up as for `rank`. Short fits of the backend try the
    main effects alone, and then with more and more of that line. The lowest validation loss wins.
    Any forced terms are in every fit.

    Parameters
    ----------
    sizes : int, default=6
        How many numbers of interactions to try. They grow by a constant factor from one to all.
    effort : float, default=0.25
        The share of a full fit's work that each short fit gets.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(selector=Loss(sizes=4), backend="blend")
    """

    name = "loss"
    sizes: int = bounded(6, ge=2)
    effort: float = bounded(0.25, gt=0, le=1)

    def select(
        self, problem: Problem, candidates: Candidates, backend: Backend, job: Job
    ) -> Selection:
        ranked = in_turn(level.kept_terms for level in candidates.levels)[: candidates.max_terms]
        if not ranked:
            return Selection(candidates.mains)
        sizes = np.unique(np.geomspace(1, len(ranked), self.sizes).round().astype(int))
        given = dict.fromkeys([*candidates.mains, *candidates.forced])
        models = [[*given, *ranked[:size]] for size in (0, *sizes)]

        capped = replace(problem, train=problem.train[:MOST_FITTED_ROWS])
        scored = problem.train[:MOST_SCORED_ROWS], problem.validation
        steps = []
        for index, terms in enumerate(models):
            short = replace(job.part(index, len(models)), effort=self.effort)
            shapes = backend.fit(capped, terms, short)
            train_loss, validation_loss = (
                problem.objective.relative_loss(shapes.total_contribution(rows.X), rows)
                for rows in scored
            )
            steps.append(PruningStep.of(terms, train_loss, validation_loss, chosen=False))
        best = int(np.argmin([step.validation_loss for step in steps]))
        steps[best] = replace(steps[best], chosen=True)
        return Selection(models[best], path=steps)
