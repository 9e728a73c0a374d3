"""Differentiable trees as the black box."""

from dataclasses import dataclass

from sian_plug import BlackBox, Job, Problem, Reference, bounded
from sian_plug_builtin.neural.options import TrainingOptions


@dataclass(frozen=True)
class NodeReference(TrainingOptions, Reference):
    """Layers of differentiable oblivious trees over all features.

    Its other options are those of `sian_plug_builtin.neural.options.TrainingOptions`.

    Parameters
    ----------
    layers : int, default=2
        The number of layers. Each reads the features and the layers before it.
    trees : int, default=32
        The number of trees in each layer.
    depth : int, default=3
        The depth of each tree, up to 10.
    leaf_penalty : float, default=0.08
        The L1 penalty on the leaves, which is divided by the number of rows.
    learning_rate : float, default=0.03
        The peak learning rate.
    weight_decay : float, default=0.01
        The optimizer's weight decay.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(reference=NodeReference(trees=64))
    """

    name = "node"
    offers = frozenset({"smooth", "gradients"})
    learning_rate: float = bounded(0.03, gt=0)
    weight_decay: float = bounded(0.01, ge=0)
    layers: int = bounded(2, ge=1)
    trees: int = bounded(32, ge=1)
    depth: int = bounded(3, ge=1, le=10)
    leaf_penalty: float = bounded(0.08, ge=0)

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from sian_plug_builtin.neural.black_box import fit_black_box
        from sian_plug_builtin.neural.forest import Forest

        forest = Forest(self.layers, self.trees, self.depth, self.leaf_penalty)
        return fit_black_box(forest, problem, self, job)
