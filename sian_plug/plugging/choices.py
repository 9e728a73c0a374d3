"""The user's choices of plugins and settings, as they were given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sian_plug.contract.backends import Backend
from sian_plug.contract.black_boxes import BestReference, Reference
from sian_plug.contract.detection import Detector, Heredity
from sian_plug.contract.errors import option, unknown, worded
from sian_plug.contract.objectives import Objective
from sian_plug.contract.problem import Job
from sian_plug.contract.selection import Selector
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.options import checked
from sian_plug.search import fis

# The defaults.
DETECTOR, HEREDITY, REFERENCE = "cross-check", "fraction", "auto"
SELECTOR, BACKEND = "confirm", "spline"
OBJECTIVE = "auto"  # no plugin: it stands for a choice among the standard ones

Device = Literal["auto", "cpu", "cuda", "mps"]


@dataclass(frozen=True)
class Choices:
    """What the command line and the estimators both take."""

    detector: str | Detector = DETECTOR
    heredity: str | Heredity = HEREDITY
    selector: str | Selector = SELECTOR
    backend: str | Backend = BACKEND
    reference: str | Reference | BestReference = REFERENCE
    K: int = 3
    tau: float | None = None
    theta: float | None = None
    max_terms: int | None = None
    beam: int = fis.BEAM
    max_candidates: int = fis.MAX_CANDIDATES
    seed: int = 0
    device: str = "auto"
    options: Mapping[str, Any] = field(default_factory=dict)
    monotone: Any = None
    include: Any = None
    exclude: Any = None

    @property
    def job(self) -> Job:
        seed = checked(worded("--seed", "random_state"), self.seed, int, ge=0)
        return Job(seed, checked(option("device"), self.device, Device))


def is_auto(objective: str | Objective | None) -> bool:
    return objective in (None, OBJECTIVE)


def named_objective(choice: str | Objective | None, plugins: PluginMaker) -> Objective | None:
    """The objective with its options, or None if the choice is left to the rows."""
    if choice is None or is_auto(choice):
        return None
    names = plugins.registry.names("objective")
    if isinstance(choice, str) and choice not in names:
        raise unknown("objective", choice, [OBJECTIVE, *names])
    objective: Objective = plugins.make("objective", choice)
    return objective
