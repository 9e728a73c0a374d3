"""The plugin contract. A plugin is a frozen dataclass whose fields are its options."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from sian_plug.contract.objectives import Objective
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array, Feature
from sian_plug.contract.terms import Term

if TYPE_CHECKING:
    import pandas as pd

State = dict[str, Any]  # JSON values and NumPy arrays, nested at will
Strengths = Callable[[Sequence[Term]], Iterable[float]]


@dataclass(frozen=True)
class Plugin:
    """What all kinds share. The docstring's first line is the summary in `sian-plug plugins`."""

    kind: ClassVar[str]
    name: ClassVar[str]
    # The heavy modules that its methods import. `compare` loads them before the clock starts,
    # and records their versions.
    imports: ClassVar[tuple[str, ...]] = ()

    def refusal(self, problem: Problem, job: Job) -> str | None:
        """Why this plugin can't serve the case, if it can't. Asked before any work starts."""
        return None

    def with_plugins(self, make: Callable[[str, str | Plugin], Any]) -> Self:
        """For a plugin that is made of others: itself, with `make(kind, name)` for their names.

        That is how the user's options reach them.
        """
        return self

    def made_of(self) -> Sequence[Plugin]:
        """The plugins that it is made of."""
        return ()


@dataclass(frozen=True)
class TreeEnsemble:
    """A black box's trees, in a form that `shap.TreeExplainer` reads."""

    model: Any
    inputs: Callable[[Array], Any]  # turns rows of `X` into what `model` takes
    scale: float = 1.0  # turns the model's raw output into the link


class BlackBox(ABC):
    """A fitted reference or baseline."""

    trees: TreeEnsemble | None = None  # set where the reference offers "trees"

    @abstractmethod
    def predict(self, X: Array) -> Array:
        """The link less the offset, as (rows, outputs)."""


class Reference(Plugin, ABC):
    """Fits the black box that a detector probes."""

    kind = "reference"
    offers: ClassVar[frozenset[str]] = frozenset()  # of "smooth" and "trees"

    @abstractmethod
    def fit(self, problem: Problem, job: Job) -> BlackBox: ...


@dataclass(frozen=True)
class BestReference(Plugin):
    """Stands for the named reference with the lowest validation loss that the detector accepts.

    Where even that one is not clearly better than a constant, it stands for the first.
    Those in `then` join only if the last of `among` has clearly beaten the others.
    """

    kind = "reference"
    among: tuple[str, ...] = ()
    then: tuple[str, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Evidence:
    """What a detector may look at: the black box, and rows that it was not trained on."""

    X: Array  # (rows, features), read-only
    y: Array  # (rows,)
    weight: Array  # (rows,)
    features: tuple[Feature, ...]
    objective: Objective
    reference: BlackBox
    rng: np.random.Generator
    truth: tuple[Term, ...] = ()  # the true terms and their subsets, for one that rests on them

    def sample(self, count: int) -> Array:
        """`count` rows of `X`, drawn by weight, each as near its due number of times as can be."""
        order = self.rng.permutation(len(self.X))
        ends = np.cumsum(self.weight[order])
        points = (np.arange(count) + self.rng.random()) / count * ends[-1]
        return self.X[self.rng.permutation(order[np.searchsorted(ends, points)])]


class Detector(Plugin, ABC):
    """Scores how strongly the features of a term act together."""

    kind = "detector"
    # Where its strengths come from. Only the first needs a reference; the last two are controls.
    rests_on: ClassVar[Literal["reference", "rows", "truth", "chance"]] = "reference"

    def needs(self) -> frozenset[str]:
        """What a reference must offer to be accepted."""
        return frozenset()

    @abstractmethod
    def prepare(self, evidence: Evidence) -> Strengths:
        """Called once a search. What it returns is called once an order, with that order's terms.

        That gives one finite float for each term. Larger is stronger, on any scale.
        """


class Heredity(Plugin, ABC):
    """Says which terms are worth scoring, given the strong ones of the order below."""

    kind = "heredity"

    @abstractmethod
    def candidates(
        self, kept: Sequence[Term], features: Sequence[int], order: int
    ) -> Iterable[Term]:
        """Terms of `order` features, the most promising first, since a cap may cut the rest.

        `kept` holds the kept terms of `order − 1` features, and `features` every position.
        Both come strongest first.
        """


class Shapes(ABC):
    """A fitted backend: one shape function for each term."""

    @abstractmethod
    def contributions(self, X: Array) -> Array:
        """(rows, terms, outputs). No term's values may depend on a feature outside it."""

    def contribution(self, X: Array, index: int) -> Array:
        """One term alone, as (rows, outputs). Override it where that is cheaper."""
        return self.contributions(X)[:, index]

    def total_contribution(self, X: Array) -> Array:
        """The sum of all terms, as (rows, outputs). Override it where that is cheaper."""
        return np.asarray(np.sum(self.contributions(X), axis=1, dtype=float))

    @abstractmethod
    def state(self) -> State:
        """All that `Backend.restore` needs."""


class Backend(Plugin, ABC):
    """Fits shape functions for given terms."""

    kind = "backend"

    @abstractmethod
    def fit(self, problem: Problem, terms: Sequence[Term], job: Job) -> Shapes:
        """Fit at least one term to a standardized problem, which needs no intercept."""

    @classmethod
    @abstractmethod
    def restore(cls, state: State) -> Shapes:
        """The shapes whose `state()` this was; tuples in it come back as lists."""


class Baseline(Plugin, ABC):
    """A rival to the additive models in the tables of `compare`."""

    kind = "baseline"

    @abstractmethod
    def fit(self, problem: Problem, job: Job) -> BlackBox:
        """Fit the same rows as a backend's full fit, in the target's own units."""


@dataclass(frozen=True)
class Table:
    """A table with its target and, where they are known, its true terms."""

    frame: pd.DataFrame
    target: str
    task: str | None = None  # regression or classification; None infers it
    truth: tuple[tuple[str, ...], ...] = ()
    test_rows: int = 0  # so many of the last rows are its own test rows; 0 leaves the choice free
    in_time: bool = False  # whether rows run from early to late, so the latest must be held out


class Dataset(Plugin, ABC):
    """A table that `--data` finds by name."""

    kind = "dataset"

    @abstractmethod
    def load(self) -> Table: ...


KINDS = ("detector", "heredity", "reference", "backend", "baseline", "dataset")
