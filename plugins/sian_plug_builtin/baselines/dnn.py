"""A dense neural net as a rival."""

from dataclasses import dataclass

from sian_plug import Baseline, BlackBox, Job, Problem, bounded
from sian_plug_builtin.neural.options import TrainingOptions


@dataclass(frozen=True)
class DNN(TrainingOptions, Baseline):
    """A dense ReLU net of the SIAN paper's size."""

    name = "dnn"
    hidden: tuple[int, ...] = bounded((256, 128, 64), ge=1)

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        import torch

        from sian_plug_builtin.neural.black_box import fit_black_box
        from sian_plug_builtin.neural.dense import Dense

        return fit_black_box(Dense(self.hidden, activation=torch.relu), problem, self, job)
