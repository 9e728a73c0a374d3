"""What a model records of the search and the pruning that led to it."""

from dataclasses import dataclass, field
from typing import Any

from sian_plug.search.fis import RankedTerms


@dataclass(frozen=True)
class PruningStep:
    """One short fit on the pruning path. Losses are over a constant's on the judging rows."""

    counts: tuple[int, ...]  # of the terms of each order
    train_loss: float
    validation_loss: float
    chosen: bool  # whether it won among the fits of its order or, for the wide model, was taken


@dataclass(frozen=True)
class History:
    """How a model came about."""

    choices: dict[str, Any]  # as the user gave them
    plugins: list[dict[str, Any]]  # kind, name and options of each that took part
    reference: str  # the one that was probed
    levels: list[RankedTerms]
    path: list[PruningStep]
    # Of "model" and "reference" on any test rows, and of "tuning_model" and "tuning_reference".
    metrics: dict[str, dict[str, float | None]]
    leaks: list[list[str]] = field(default_factory=list)  # features that give the target away
