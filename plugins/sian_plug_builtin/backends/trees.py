"""Shape functions made of boosted trees."""

from collections.abc import Sequence
from dataclasses import dataclass

from sian_plug import Backend, Job, Problem, Shapes, State, Term
from sian_plug_builtin.boosting.recipe import Recipe


@dataclass(frozen=True)
class TreesBackend(Recipe, Backend):
    """XGBoost under interaction constraints, its leaves regrouped into terms."""

    name = "trees"

    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        from sian_plug_builtin.boosting.shapes import fit_shapes

        return fit_shapes(problem, terms, self, job)

    @classmethod
    def restore(cls, state: State) -> Shapes:
        from sian_plug_builtin.boosting.shapes import TreeShapes

        return TreeShapes.restore(state)
