"""A dense neural net as a baseline."""

from dataclasses import dataclass

from sian_plug import Baseline, BlackBox, Job, Problem, bounded
from sian_plug_builtin.neural.options import TrainingOptions


@dataclass(frozen=True)
class DNN(TrainingOptions, Baseline):
    """A dense ReLU net of the SIAN paper's size.

    Its other options are those of `sian_plug_builtin.neural.options.TrainingOptions`.

    Parameters
    ----------
    hidden : tuple of int, default=(256, 128, 64)
        The widths of the hidden layers.

    Examples
    --------
    ``sian-plug compare --baseline dnn --set dnn.hidden=64,64`` runs this one:

    >>> baseline = DNN(hidden=(64, 64))
    """

    name = "dnn"
    hidden: tuple[int, ...] = bounded((256, 128, 64), ge=1)

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        import torch

        from sian_plug_builtin.neural.black_box import fit_black_box
        from sian_plug_builtin.neural.dense import Dense

        return fit_black_box(Dense(self.hidden, activation=torch.relu), problem, self, job)
