"""Shape functions made of small neural nets, or of differentiable trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sian_plug import Backend, Job, Problem, Shapes, State, Term, bounded
from sian_plug_builtin.neural.options import TermNetOptions


@dataclass(frozen=True)
class MLPBackend(TermNetOptions, Backend):
    """A small net for each term, trained as one block-sparse net.

    Parameters
    ----------
    hidden : tuple of int, default=(16, 12)
        The widths of each term's hidden ReLU layers.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(backend=MLPBackend(hidden=(32, 16)))
    """

    name = "mlp"
    hidden: tuple[int, ...] = bounded((16, 12), ge=1)
    channels: int = bounded(4, ge=2)
    learning_rate: float = bounded(0.025, gt=0)
    steps: int = bounded(1250, ge=1)
    batch: int = bounded(512, ge=1)

    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        from sian_plug_builtin.neural.blocks import Blocks
        from sian_plug_builtin.neural.fitting import fit_shapes

        return fit_shapes(Blocks(self.hidden), problem, terms, self, job)

    @classmethod
    def restore(cls, state: State) -> Shapes:
        from sian_plug_builtin.neural.blocks import Blocks

        return Blocks.restore(state)


@dataclass(frozen=True)
class PaperMLPBackend(MLPBackend):
    """The mlp backend with the SIAN paper's recipe: plain inputs, Adagrad and L1.

    It differs from `mlp` only in its defaults, which follow Enouen and Liu (2022).

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(backend=PaperMLPBackend(l1=1e-4))
    """

    name = "mlp-paper"
    hidden: tuple[int, ...] = bounded((16, 12, 8), ge=1)
    channels: int = bounded(6, ge=2)
    numbers: Literal["learned", "standardized"] = "standardized"
    embedding_penalty: float = bounded(0.0, ge=0)
    large_nets: int = bounded(0, ge=0)
    optimizer: Literal["adamw", "adagrad"] = "adagrad"
    learning_rate: float = bounded(5e-3, gt=0)
    weight_decay: float = bounded(0.0, ge=0)
    l1: float = bounded(5e-5, ge=0)
    # Adagrad's steps shrink, so it needs more of them.
    steps: int = bounded(10_000, ge=1)
    epochs: int = bounded(400, ge=1)
    batch: int = bounded(256, ge=1)


@dataclass(frozen=True)
class NodeBackend(TermNetOptions, Backend):
    """Differentiable oblivious trees for each term; at K = 3, NODE-GA³M.

    As in NODE (Popov et al., 2020), each level of a tree chooses among the term's inputs by entmax,
    and splits softly.

    Parameters
    ----------
    trees : int, default=8
        The number of trees for each term.
    depth : int, default=3
        The depth of the trees, which is held between k and k + 1 for a term of k features.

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

        return ObliviousTrees.restore(state)
