"""What every reference and backend is handed: a problem to fit, and a job that says how."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Feature, Rows, Units


@dataclass(frozen=True)
class Problem:
    """Rows to learn from, rows to stop early by, and the loss to lower."""

    train: Rows
    validation: Rows
    features: tuple[Feature, ...]
    objective: Objective

    def standardized(self) -> tuple[Problem, Units]:
        """The same problem with the best constant taken out and a link of about unit size."""
        units = self.objective.units(self.train)
        train = self.objective.standardize(self.train, units)
        validation = self.objective.standardize(self.validation, units)
        return replace(self, train=train, validation=validation), units


def _unwatched(done: float) -> None:
    """Progress that nobody follows."""


@dataclass(frozen=True)
class Job:
    """How to carry out one fit."""

    seed: int = 0
    device: str = "auto"  # auto, cpu, cuda or mps
    effort: float = 1.0  # the share of a full fit's work to spend
    progress: Callable[[float], None] = _unwatched  # takes the share that is done

    def named(self, *names: str) -> Self:
        """A job with a seed hashed from `names`, so that it depends on no other job."""
        digest = hashlib.sha256(repr((self.seed, *names)).encode()).digest()
        return replace(self, seed=int.from_bytes(digest[:4]) >> 1)

    def part(self, index: int, count: int) -> Self:
        """One of `count` jobs that share this job's progress bar."""
        return replace(self, progress=lambda done: self.progress((index + done) / count))
