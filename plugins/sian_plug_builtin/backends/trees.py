"""Shape functions made of boosted trees."""

from collections.abc import Sequence
from dataclasses import dataclass

from sian_plug import Backend, Job, Problem, Shapes, State, Term, bounded
from sian_plug_builtin.boosting.options import BoostingOptions


@dataclass(frozen=True)
class TreesBackend(BoostingOptions, Backend):
    """XGBoost under interaction constraints, its leaves regrouped into terms.

    Each leaf counts towards the smallest term that contains all the features on its path. In short
    fits the depth is at most 5. A category with under 50 rows for each label joins only after the
    other features, since splits on its noise would crowd them out.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(backend=TreesBackend(depth=4))
    """

    name = "trees"
    takes_monotone = True
    rounds: int = bounded(1500, ge=1)
    depth: int = bounded(8, ge=1)
    learning_rate: float = bounded(0.06, gt=0, le=1)
    patience: int = bounded(100, ge=1)
    leaf_penalty: float = bounded(15.0, ge=0)

    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        from sian_plug_builtin.boosting.shapes import fit_shapes

        return fit_shapes(problem, terms, self, job)

    @classmethod
    def restore(cls, state: State) -> Shapes:
        from sian_plug_builtin.boosting.shapes import TreeShapes

        return TreeShapes.restore(state)
