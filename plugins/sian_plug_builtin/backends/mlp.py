"""Shape functions made of small neural nets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sian_plug import Backend, Job, Problem, Shapes, State, Term, bounded
from sian_plug_builtin.neural.options import TermNetOptions


@dataclass(frozen=True)
class MLPBackend(TermNetOptions, Backend):
    """A small net for each term, trained as one block-sparse net.

    Its other options are those of `TermNetOptions` and `TrainingOptions`, both in
    `sian_plug_builtin.neural.options`.

    Parameters
    ----------
    hidden : tuple of int, default=(16, 12)
        The widths of each term's hidden ReLU layers.
    channels : int, default=4
        The width of each feature's embedding.
    learning_rate : float, default=0.025
        The peak learning rate.
    steps : int, default=1250
        The most training steps.
    batch : int, default=512
        The number of rows in a step.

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
        from sian_plug_builtin.neural.shapes import restore_shapes

        return restore_shapes(Blocks, state)


@dataclass(frozen=True)
class PaperMLPBackend(MLPBackend):
    """The mlp backend with the SIAN paper's recipe: plain inputs, Adagrad and L1.

    It has the options of `MLPBackend`, with these defaults.

    Parameters
    ----------
    hidden : tuple of int, default=(16, 12, 8)
        The widths of each term's hidden ReLU layers.
    channels : int, default=6
        The width of each feature's embedding.
    numbers : {"learned", "standardized"}, default="standardized"
        How a number is embedded.
    embedding_penalty : float, default=0.0
        The group lasso on the embedding.
    large_nets : int, default=0
        The most interactions that get a large net too.
    optimizer : {"adamw", "adagrad"}, default="adagrad"
        The optimizer.
    learning_rate : float, default=0.005
        The learning rate.
    weight_decay : float, default=0.0
        The optimizer's weight decay.
    l1 : float, default=5e-5
        The L1 penalty on all weights.
    steps : int, default=10_000
        The most training steps.
    epochs : int, default=400
        The most passes over the rows.
    batch : int, default=256
        The number of rows in a step.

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
