"""Shape functions made of differentiable trees."""

from collections.abc import Sequence
from dataclasses import dataclass

from sian_plug import Backend, Job, Problem, Shapes, State, Term, bounded
from sian_plug_builtin.neural.options import TermNetOptions


@dataclass(frozen=True)
class NodeBackend(TermNetOptions, Backend):
    """Differentiable oblivious trees for each term; at K = 3, NODE-GA³M.

    Its other options are those of `TermNetOptions` and `TrainingOptions`, both in
    `sian_plug_builtin.neural.options`.

    Parameters
    ----------
    trees : int, default=8
        The number of trees for each term.
    depth : int, default=3
        The depth of the trees, which is held between k and k + 1 for a term of k features.
    channels : int, default=8
        The width of each feature's embedding.
    learning_rate : float, default=0.03
        The peak learning rate.
    weight_decay : float, default=0.01
        The optimizer's weight decay.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(backend=NodeBackend(trees=16))
    """

    name = "node"
    learning_rate: float = bounded(0.03, gt=0)
    weight_decay: float = bounded(0.01, ge=0)
    channels: int = bounded(8, ge=2)
    trees: int = bounded(8, ge=1)
    depth: int = bounded(3, ge=1)

    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        from sian_plug_builtin.neural.fitting import fit_shapes
        from sian_plug_builtin.neural.oblivious import ObliviousTrees

        return fit_shapes(ObliviousTrees(self.trees, self.depth), problem, terms, self, job)

    @classmethod
    def restore(cls, state: State) -> Shapes:
        from sian_plug_builtin.neural.oblivious import ObliviousTrees
        from sian_plug_builtin.neural.shapes import restore_shapes

        return restore_shapes(ObliviousTrees, state)
