"""What every reference and backend is handed: a problem to fit, and a job that says how."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Feature, Rows, Units


@dataclass(frozen=True)
class Monotone:
    """A demand that a fit move in one direction only along a feature, whatever the others are.

    It binds the sum of all terms, and not each term. It holds where other features are missing,
    and says nothing of a missing value in the feature itself.

    Parameters
    ----------
    feature : int
        The feature's position.
    sign : {1, -1}
        1 if the fit must never fall as the feature rises, and -1 if it must never rise.
    order : tuple of int, default=()
        For a category, the codes of all its levels, from the lowest to the highest.

    Examples
    --------
    >>> from sian_plug import Monotone
    >>> falls_with_grade = Monotone(feature=3, sign=-1, order=(2, 0, 1))
    """

    feature: int
    sign: int
    order: tuple[int, ...] = ()


@dataclass(frozen=True)
class Problem:
    """A training set, a validation set, and the loss to minimize.

    Parameters
    ----------
    train : Rows
        The rows to learn from.
    validation : Rows
        The rows for early stopping and for choosing settings.
    features : tuple of Feature
        One for each column of `X`.
    objective : Objective
        The link and the loss.
    signal : BlackBox or None, default=None
        The function that generated the table, on encoded rows and in the target's own units. Only a
        reference with ``rests_on = "truth"`` gets it.
    monotone : tuple of Monotone, default=()
        The features in which the fit must be monotone. Only a backend with `takes_monotone` gets
        any, and only for an objective with one output.
    in_time : bool, default=False
        Whether the model is for later rows. The validation rows are then the latest, and the
        numbers of the rows' groups rise with time.

    Examples
    --------
    The core builds it and passes it to a plugin's `fit`:

    >>> def validation_loss(black_box, problem):
    ...     rows = problem.validation
    ...     return rows.mean(problem.objective.row_losses(black_box.predict(rows.X), rows))
    """

    train: Rows
    validation: Rows
    features: tuple[Feature, ...]
    objective: Objective
    signal: Any = field(default=None, compare=False)  # a BlackBox, whose module imports this one
    monotone: tuple[Monotone, ...] = ()
    in_time: bool = False

    def standardized(self) -> tuple[Problem, Units]:
        """Take out the best constant, and scale the target so that the link has about unit size.

        Returns
        -------
        problem : Problem
            The standardized problem.
        units : Units
            What turns a fit of that problem back into the original link.
        """
        units = self.objective.units(self.train)
        train = self.objective.standardize(self.train, units)
        validation = self.objective.standardize(self.validation, units)
        objective = self.objective.in_units(units)
        return replace(self, train=train, validation=validation, objective=objective), units


def _unwatched(done: float) -> None:
    """Ignore progress reports."""


@dataclass(frozen=True)
class Job:
    """How to carry out one fit.

    Parameters
    ----------
    seed : int, default=0
        The source of all the fit's randomness.
    device : {"auto", "cpu", "cuda", "mps"}, default="auto"
        Where to train, for a plugin that has the choice.
    effort : float, default=1.0
        The share of a full fit's work to spend. It is below 1 for short fits, such as a selector's.
    progress : callable, optional
        Takes the share of the work that is done, from 0 to 1.

    Examples
    --------
    >>> from sian_plug import Job
    >>> job = Job(seed=1, progress=print)
    >>> job.named("trees").seed == job.named("mlp").seed
    False
    >>> job.part(1, 2).progress(0.5)
    0.75
    """

    seed: int = 0
    device: str = "auto"
    effort: float = 1.0
    progress: Callable[[float], None] = _unwatched

    def named(self, *names: str) -> Self:
        """Return a job whose seed is hashed from this seed and `names`, and from nothing else."""
        digest = hashlib.sha256(repr((self.seed, *names)).encode()).digest()
        return replace(self, seed=int.from_bytes(digest[:4]) >> 1)

    def part(self, index: int, count: int) -> Self:
        """Return a job that reports its progress as part `index` (from 0) of `count` parts."""
        return replace(self, progress=lambda done: self.progress((index + done) / count))
