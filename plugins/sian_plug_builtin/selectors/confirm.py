"""The default selector."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sian_plug import (
    Backend,
    Candidates,
    Job,
    Problem,
    Selection,
    Selector,
    Term,
    bounded,
    notes,
)

if TYPE_CHECKING:
    from sian_plug_builtin.confirming.stepwise import Findings


@dataclass(frozen=True)
class Confirm(Selector):
    """Keeps an interaction only if it passes a test against everything else in the model.

    Parameters
    ----------
    fdr : float, default=0.05
        The false discovery rate, over all the terms that could have been chosen.
    least_gain : float, default=0.003
        An interaction is left out if it saves less than this share of the main effects' loss. All
        that the model saves, or ten times the model's loss, takes that loss's place if it is less.
    rows : int, default=50_000
        The most rows to test on. A longer table is sampled, and keeps its rare events.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(selector=Confirm(fdr=0.01))
    """

    name = "confirm"
    imports = ("scipy.sparse", "scipy.stats")
    fdr: float = bounded(0.05, gt=0, lt=1)
    least_gain: float = bounded(0.003, ge=0, lt=1)
    rows: int = bounded(50_000, ge=100)

    def select(
        self, problem: Problem, candidates: Candidates, backend: Backend, job: Job
    ) -> Selection:
        from sian_plug_builtin.confirming.stepwise import StepwiseTest
        from sian_plug_builtin.ordering import Ordering

        ordering = Ordering(problem, problem.train + problem.validation, self.rows)
        inward, outward = ordering.inward, ordering.outward
        offered = replace(
            candidates,
            mains=inward(candidates.mains),
            levels=[replace(level, terms=inward(level.terms)) for level in candidates.levels],
            forced=inward(candidates.forced),
        )
        forced = [term for term in offered.forced if len(term) > 1]
        stepwise = StepwiseTest(
            ordering.problem, offered.K, self.fdr, self.least_gain, forced=forced
        )
        found = stepwise.findings(offered, job.progress).renamed(outward)
        self._note(found, problem)
        forced = list(map(outward, forced))
        rivals = {term: rival for term, rival in found.rivals.items() if term in found.p_values}
        chosen = [*candidates.mains, *found.p_values, *forced]
        p_values = found.p_values | {t.term: t.p_value for t in found.tests if t.term in forced}
        return Selection(chosen, p_values, rivals=rivals, tests=found.tests)

    def _note(self, found: Findings, problem: Problem) -> None:
        def name(term: Term) -> str:
            return " × ".join(problem.features[j].name for j in term)

        def doubts(is_shown: bool) -> str:
            own = (pair for pair in found.rivals.items() if (pair[0] in found.p_values) == is_shown)
            return "; ".join(f"{name(term)} (or {name(rival)})" for term, rival in own)

        if found.outliers:
            notes.warning(
                f"Outliers that the tests set aside: {found.outliers:,}. "
                "The model is fitted on them too. Check that their targets are right."
            )
        if found.small:
            notes.warning(
                "Interactions that pass the test but are left out as too small: at least "
                f"{len(found.small)}. Each saves under {100 * self.least_gain:g}% of the main "
                "effects' loss (confirm.least_gain)."
            )
        if found.unproven:
            notes.warning(
                "Left out, as too few groups or stretches of time bear them out: "
                f"{'; '.join(map(name, reversed(found.unproven)))}."
            )
        if shown := doubts(True):
            notes.warning(f"Shown, but the effect may belong to a similar feature: {shown}.")
        if hidden := doubts(False):
            notes.warning(f"Left out, as the effect may belong to a similar feature: {hidden}.")
