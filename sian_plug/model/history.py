"""What a model records of the search and the selection that led to it, and of how well it does."""

from dataclasses import dataclass, field
from typing import Any

from sian_plug.contract.selection import PruningStep, RankedTerms, TermTest


@dataclass(frozen=True)
class Decile:
    """About a tenth of some rows, ordered by their prediction, with their means."""

    rows: int
    observed: float
    predicted: float


@dataclass(frozen=True)
class Check:
    """How the predictions fare on rows that were held out. Under ten are only counted."""

    rows: int
    observed: list[float]  # the mean of each output, in the units of `Means`
    predicted: list[float]
    deciles: list[list[Decile]]  # for each output
    accuracy: float | None  # of a classifier
    dispersion: float | None  # of counts: their variance over that of Poisson counts
    # For each true class, the share of all the rows that are of it and are taken for each class.
    confusion: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True)
class ScoredFit:
    """The fit without the test rows that was scored, before the model was fitted on those too."""

    rows: int
    mean: list[float]
    objective: str = ""  # its rows chose their own, which may not be the model's


@dataclass(frozen=True)
class History:
    """How a model came about."""

    choices: dict[str, Any]  # as the user gave them
    plugins: list[dict[str, Any]]  # kind, name and options of each that took part
    reference: str  # the name of the reference that was probed, if one was
    levels: list[RankedTerms]
    path: list[PruningStep]
    # The keys "model", "mains", "reference" and "constant" hold the metrics on any test rows. With
    # "tuning_" before them, they hold those on the validation rows, from before any refit on these.
    metrics: dict[str, dict[str, float | None]]
    # Features that nearly determine the target.
    leaks: list[list[str]] = field(default_factory=list)
    checks: dict[str, Check] = field(default_factory=dict)  # on the "test" and the "tuning" rows
    rows: int | None = None  # that it was fitted on
    mean: list[float] = field(default_factory=list)  # over those rows, in the units of `Means`
    tests: list[TermTest] = field(default_factory=list)  # the lowest p-value first
    scored_reference: str = ""  # the one in `metrics`
    scored_fit: ScoredFit | None = None  # where `metrics` and `checks` are from, if not this model
    notes: list[str] = field(default_factory=list)  # that were given while it was fitted
