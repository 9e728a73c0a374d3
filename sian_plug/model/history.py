"""What a model records of the search and the selection that led to it."""

from dataclasses import dataclass, field
from typing import Any

from sian_plug.contract.selection import PruningStep, RankedTerms


@dataclass(frozen=True)
class History:
    """How a model came about."""

    choices: dict[str, Any]  # as the user gave them
    plugins: list[dict[str, Any]]  # kind, name and options of each that took part
    reference: str  # the name of the reference that was probed
    levels: list[RankedTerms]
    path: list[PruningStep]
    # The keys "model" and "reference" hold the metrics on any test rows, and "tuning_model" and
    # "tuning_reference" those on the tuning rows, from before any refit on them.
    metrics: dict[str, dict[str, float | None]]
    # Features that nearly determine the target.
    leaks: list[list[str]] = field(default_factory=list)
