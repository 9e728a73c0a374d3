"""The options that the torch plugins share. Importing this module loads no torch."""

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
        `adamw` follows a one-cycle schedule, and `adagrad` keeps its learning rate.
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
        return device_refusal(job.device)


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
        With `learned` a number gets an embedding, and with `standardized` it enters as its z-score.
    large_nets : int, default=3
        The most interactions that get a large net too. With 0, none does.
    """

    knots: int = bounded(96, ge=2)
    channels: int = bounded(6, ge=2)
    embedding_penalty: float = bounded(10.0, ge=0)
    numbers: Literal["learned", "standardized"] = "learned"
    large_nets: int = bounded(3, ge=0)


def device_refusal(name: str) -> str | None:
    """Why the device that `--device` names can't be used, or None if it can."""
    if name not in ("cuda", "mps"):  # so that asking doesn't load torch
        return None
    import torch

    if (torch.cuda if name == "cuda" else torch.backends.mps).is_available():
        return None
    return f"torch finds no {name.upper()} device here; use the device cpu or auto"
