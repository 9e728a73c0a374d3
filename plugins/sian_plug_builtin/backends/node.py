"""Shape functions made of differentiable trees."""

from collections.abc import Sequence
from dataclasses import dataclass

from sian_plug import Backend, Job, Problem, Shapes, State, Term, bounded
from sian_plug_builtin.neural.options import TermNetOptions


@dataclass(frozen=True)
class NodeBackend(TermNetOptions, Backend):
    """Differentiable oblivious trees for each term; at K = 3, NODE-GA³M."""

    name = "node"
    learning_rate: float = bounded(0.03, gt=0)
    weight_decay: float = bounded(0.01, ge=0)
    channels: int = bounded(8, ge=2)
    trees: int = bounded(8, ge=1)  # for each term
    depth: int = bounded(3, ge=1)  # but a term of k features gets k or k + 1 levels

    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        from sian_plug_builtin.neural.oblivious import ObliviousTrees
        from sian_plug_builtin.neural.shapes import fit_shapes

        return fit_shapes(ObliviousTrees(self.trees, self.depth), problem, terms, self, job)

    @classmethod
    def restore(cls, state: State) -> Shapes:
        from sian_plug_builtin.neural.oblivious import ObliviousTrees
        from sian_plug_builtin.neural.shapes import NeuralShapes

        return NeuralShapes.restore(ObliviousTrees, state)
