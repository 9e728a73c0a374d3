"""Differentiable trees as the black box."""

from dataclasses import dataclass

from sian_plug import BlackBox, Job, Problem, Reference, bounded
from sian_plug_builtin.neural.options import TrainingOptions


@dataclass(frozen=True)
class NodeReference(TrainingOptions, Reference):
    """Layers of differentiable oblivious trees over all features."""

    name = "node"
    offers = frozenset({"smooth"})
    learning_rate: float = bounded(0.03, gt=0)
    weight_decay: float = bounded(0.01, ge=0)
    layers: int = bounded(2, ge=1)
    trees: int = bounded(32, ge=1)  # in each layer
    depth: int = bounded(3, ge=1, le=10)
    leaf_penalty: float = bounded(0.08, ge=0)

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from sian_plug_builtin.neural.black_box import fit_black_box
        from sian_plug_builtin.neural.forest import Forest

        forest = Forest(self.layers, self.trees, self.depth, self.leaf_penalty)
        return fit_black_box(forest, problem, self, job)
