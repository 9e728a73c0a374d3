"""The options that the torch plugins share. This module imports no torch."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from sian_plug import Job, Problem, bounded


@dataclass(frozen=True)
class TrainingOptions:
    """The options of every plugin that trains a net.

    Parameters
    ----------
    steps : int, default=2500
        The most training steps.
    epochs : int, default=100
        The most passes over the rows, though this never cuts a full fit below 600 steps.
    batch : int, default=256
        The number of rows in a step.
    optimizer : {"adamw", "adagrad"}, default="adamw"
        AdamW follows a one-cycle schedule, and Adagrad keeps its learning rate.
    learning_rate : float, default=0.01
        The peak learning rate.
    weight_decay : float, default=0.1
        The optimizer's weight decay.
    l1 : float, default=0.0
        The L1 penalty on all weights.
    """

    imports: ClassVar[tuple[str, ...]] = ("torch", "torch._dynamo")  # optimizers load the second

    steps: int = bounded(2500, ge=1)
    epochs: int = bounded(100, ge=1)
    batch: int = bounded(256, ge=1)
    optimizer: Literal["adamw", "adagrad"] = "adamw"
    learning_rate: float = bounded(0.01, gt=0)
    weight_decay: float = bounded(0.1, ge=0)
    l1: float = bounded(0.0, ge=0)

    def refusal(self, problem: Problem, job: Job) -> str | None:
        from sian_plug_builtin.neural.devices import why_unavailable

        return why_unavailable(job.device)


@dataclass(frozen=True)
class TermNetOptions(TrainingOptions):
    """The options of the neural backends' nets and embedding, besides `TrainingOptions`.

    Parameters
    ----------
    knots : int, default=96
        The most knots for each number. A small table gets one for every 40 rows, and at least 6.
    channels : int, default=6
        The width of each feature's embedding.
    embedding_penalty : float, default=10.0
        A group lasso that keeps the embeddings smooth. It is divided by the number of rows.
    numbers : {"learned", "standardized"}, default="learned"
        Whether a number gets a learned piecewise-linear embedding, or enters as its z-score.
    large_nets : int, default=3
        The most interactions that get a large net too, if their small nets leave fine detail.
    """

    knots: int = bounded(96, ge=2)
    channels: int = bounded(6, ge=2)
    embedding_penalty: float = bounded(10.0, ge=0)
    numbers: Literal["learned", "standardized"] = "learned"
    large_nets: int = bounded(3, ge=0)
