"""Shape functions made of small neural nets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sian_plug import Backend, Job, Problem, Shapes, State, Term, bounded
from sian_plug_builtin.neural.options import TermNetOptions


@dataclass(frozen=True)
class MLPBackend(TermNetOptions, Backend):
    """A small net for each term, trained as one block-sparse net."""

    name = "mlp"
    hidden: tuple[int, ...] = bounded((16, 12), ge=1)
    channels: int = bounded(4, ge=2)
    learning_rate: float = bounded(0.025, gt=0)
    steps: int = bounded(1250, ge=1)
    batch: int = bounded(512, ge=1)

    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        from sian_plug_builtin.neural.blocks import Blocks
        from sian_plug_builtin.neural.shapes import fit_shapes

        return fit_shapes(Blocks(self.hidden), problem, terms, self, job)

    @classmethod
    def restore(cls, state: State) -> Shapes:
        from sian_plug_builtin.neural.blocks import Blocks
        from sian_plug_builtin.neural.shapes import NeuralShapes

        return NeuralShapes.restore(Blocks, state)


@dataclass(frozen=True)
class PaperMLPBackend(MLPBackend):
    """The mlp backend with the SIAN paper's recipe: plain inputs, Adagrad and L1."""

    name = "mlp-paper"
    hidden: tuple[int, ...] = bounded((16, 12, 8), ge=1)
    channels: int = bounded(6, ge=2)
    numbers: Literal["learned", "standardized"] = "standardized"
    embedding_penalty: float = bounded(0.0, ge=0)
    optimizer: Literal["adamw", "adagrad"] = "adagrad"
    learning_rate: float = bounded(5e-3, gt=0)
    weight_decay: float = bounded(0.0, ge=0)
    l1: float = bounded(5e-5, ge=0)
    # Adagrad's steps shrink, so it needs more of them.
    steps: int = bounded(10_000, ge=1)
    epochs: int = bounded(400, ge=1)
    batch: int = bounded(256, ge=1)
