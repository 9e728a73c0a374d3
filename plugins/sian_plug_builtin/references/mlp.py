"""A dense neural net as the black box."""

from dataclasses import dataclass
from typing import Literal

from sian_plug import BlackBox, Job, Problem, Reference, bounded
from sian_plug_builtin.neural.options import TrainingOptions


@dataclass(frozen=True)
class MLPReference(TrainingOptions, Reference):
    """A smooth dense net with a sparsity penalty on its inputs.

    Its other options are those of `sian_plug_builtin.neural.options.TrainingOptions`.

    Parameters
    ----------
    hidden : tuple of int, default=(128, 64, 64)
        The widths of the hidden layers.
    activation : {"silu", "relu"}, default="silu"
        The hidden layers' function. A ReLU net has kinks, and so doesn't offer "smooth".
    input_penalty : float, default=1.0
        The L1 penalty on the first layer's weights, which is divided by the number of rows.
    learning_rate : float, default=0.02
        The peak learning rate.
    weight_decay : float, default=0.01
        The optimizer's weight decay.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(reference=MLPReference(hidden=(64, 64)))
    """

    name = "mlp"
    offers = frozenset({"smooth", "gradients", "weights"})
    learning_rate: float = bounded(0.02, gt=0)
    weight_decay: float = bounded(0.01, ge=0)
    hidden: tuple[int, ...] = bounded((128, 64, 64), ge=1)
    input_penalty: float = bounded(1.0, ge=0)
    activation: Literal["silu", "relu"] = "silu"

    def __post_init__(self) -> None:
        if self.activation == "relu":  # its second derivatives are zero almost everywhere
            object.__setattr__(self, "offers", self.offers - {"smooth"})

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from torch.nn import functional

        from sian_plug_builtin.neural.black_box import fit_black_box
        from sian_plug_builtin.neural.dense import Dense

        net = Dense(self.hidden, self.input_penalty, getattr(functional, self.activation))
        return fit_black_box(net, problem, self, job)
