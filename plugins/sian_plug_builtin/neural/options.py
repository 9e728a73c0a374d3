"""The options that the torch plugins share. This module imports no torch."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from sian_plug import Job, Problem, bounded


@dataclass(frozen=True)
class TrainingOptions:
    """How a net is trained."""

    imports: ClassVar[tuple[str, ...]] = ("torch", "torch._dynamo")  # optimizers load the second

    steps: int = bounded(2500, ge=1)  # at most
    epochs: int = bounded(100, ge=1)  # at most, unless a small table would get too few steps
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
    """How term nets are trained, and how features are embedded for them."""

    knots: int = bounded(96, ge=2)  # at most, for each number
    channels: int = bounded(6, ge=2)  # for each feature
    embedding_penalty: float = bounded(10.0, ge=0)
    numbers: Literal["learned", "standardized"] = "learned"
