"""The small test problems, and the base class of the suites that run a plugin on them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any, Generic, TypeVar

import numpy as np

from sian_plug.contract.black_boxes import BlackBox
from sian_plug.contract.errors import Refusal
from sian_plug.contract.families import Logistic, Softmax, SquaredError
from sian_plug.contract.objectives import Objective
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.plugging.guards import require_consent
from sian_plug.testing.suite import Kind, Suite, blamed, require

EFFORT = 0.16  # a short fit is enough for the cases that ask nothing of its quality
PAIR = (1, 2)
FORMULA = "2·x0 + 1.5·x3 + (x1 + x2)/2 + 3·x1·x2"
PAIR_SHARE = 1 / (4 / 3 + 3 / 4 + 1 / 6 + 1)  # of the signal's variance, on uniform inputs
CENTRE, SCALE = 50.0, 10.0  # of a regression target, so that a fit in the wrong units is caught

Fitted = TypeVar("Fitted")


@dataclass(frozen=True)
class Signal(BlackBox):
    """The function behind a case, as an exact and smooth reference."""

    objective: Objective

    def predict(self, X: Array) -> Array:
        x0, x1, x2, x3 = np.nan_to_num(X[:, :4]).T
        signal = (2 * x0 + 1.5 * x3 + (x1 + x2) / 2 + 3 * x1 * x2)[:, None]
        if isinstance(self.objective, SquaredError):
            return CENTRE + SCALE * signal
        return signal * np.linspace(1, -1, self.objective.outputs)


@dataclass(frozen=True)
class Case:
    name: str
    objective: Objective
    is_plain: bool = False  # only numbers, with no missing values
    is_weighted: bool = False

    @property
    def job(self) -> Job:
        return Job(seed=1, device="cpu", effort=1.0 if self.is_plain else EFFORT)

    def problem(self) -> Problem:
        """Generate the case's problem. Each call gives the same rows in new arrays."""
        rng, count = np.random.default_rng(0), 2000 if self.is_plain else 600
        X = rng.uniform(-1, 1, (count, 5))
        features, weight = [Feature(f"x{j}") for j in range(5)], np.ones(count)
        link = Signal(self.objective).predict(X)
        if isinstance(self.objective, SquaredError):
            y = link[:, 0] + rng.normal(0, SCALE / 10, count)
        else:
            logits = np.hstack([0 * link, link]) if link.shape[1] == 1 else link
            y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1).astype(float)
        if not self.is_plain:
            X[:, 4], features[4] = rng.integers(3, size=count), Feature("x4", levels=3)
            X[:, 2:][rng.random((count, 3)) < 0.05] = np.nan
        if self.is_weighted:
            weight = rng.uniform(0.5, 2, count)
        rows, cut = Rows.of(X, y, weight, self.objective.outputs), count * 7 // 10
        return Problem(rows[:cut], rows[cut:], tuple(features), self.objective)


PLAIN = Case("plain regression", SquaredError(), is_plain=True)
CASES = (
    Case(
        "regression with missing values (NaN), a category and weights",
        SquaredError(),
        is_weighted=True,
    ),
    Case("two classes with missing values (NaN) and a category", Logistic()),
    Case("three classes with missing values (NaN) and a category", Softmax(3)),
    PLAIN,
)


@dataclass(frozen=True)
class Attempt(Generic[Fitted]):
    """A plugin's work on a case."""

    problem: Problem
    fitted: Fitted
    values: Array  # the plugin's output, which the checks compare
    changed: list[str]  # the names of the inputs that the plugin changed


class Watched:
    """Hands inputs to a plugin, and tells afterwards which of them have changed."""

    def __init__(self) -> None:
        self._inputs: list[tuple[str, Any, Any]] = []

    def __call__(self, name: str, value: Fitted) -> Fitted:
        self._inputs.append((name, value, deepcopy(value)))
        return value

    def changed(self) -> list[str]:
        return [name for name, now, before in self._inputs if not _same(now, before)]


class FittingSuite(Suite[Kind], ABC, Generic[Kind, Fitted]):
    """For the kinds of plugin that work on rows."""

    randomness = "job.seed"

    @abstractmethod
    def work(self, problem: Problem, job: Job, watched: Watched) -> tuple[Fitted, Array]:
        """Run the plugin, and check that its output has the right shape and is finite."""

    def posed(self, case: Case) -> Problem:
        return case.problem()

    def attempt(self, case: Case) -> Attempt[Fitted]:
        """Run the plugin on a case. The result is cached, so that all checks share it."""
        if case not in self._attempts:
            self._attempts[case] = self._fresh(case)
        return self._attempts[case]

    def each_case(self, check: Callable[[Case, Attempt[Fitted]], object]) -> None:
        """Run `check` on each case that the plugin accepts. If it refuses all, skip the check."""
        refusals = []
        for case in CASES:
            try:
                with blamed(f"On {case.name}: "):
                    check(case, self.attempt(case))
            except Refusal as refusal:
                refusals.append(refusal)
        if len(refusals) == len(CASES):
            raise refusals[-1]

    def check_shapes_and_finite_values(self) -> None:
        self.each_case(lambda case, attempt: None)  # making an attempt checks them

    def check_determinism(self) -> None:
        advice = (
            f"The same seed gave different values. Take all randomness from `{self.randomness}`, "
            "and keep no state between calls."
        )
        self.each_case(
            lambda case, first: require(_same(self._fresh(case).values, first.values), advice)
        )

    def check_inputs_left_alone(self) -> None:
        def check(case: Case, attempt: Attempt[Fitted]) -> None:
            changed = " and ".join(dict.fromkeys(attempt.changed))
            require(not changed, f"It changed {changed}, which other stages share. Work on a copy.")

        self.each_case(check)

    @cached_property
    def _attempts(self) -> dict[Case, Attempt[Fitted]]:
        return {}

    def _fresh(self, case: Case) -> Attempt[Fitted]:
        problem, watched = self.posed(case), Watched()
        for rows in (problem.train, problem.validation):
            for name, values in vars(rows).items():
                watched(f"the rows' `{name}`", values)
        require_consent(self.plugin, problem, case.job)
        for module in self.plugin.imports:
            require(
                find_spec(module.partition(".")[0]),
                f"`imports` names {module!r}, which is not installed.",
            )
        fitted, values = self.work(problem, case.job, watched)
        return Attempt(problem, fitted, values, watched.changed())


def unexplained(fit: Array, problem: Problem) -> float:
    """The share of the plain case's variance that a fit of the validation rows leaves."""
    rows = problem.validation
    return float(rows.mean(problem.objective.row_losses(fit, rows)) / rows.variance(rows.y))


def require_classes_learnt(case: Case, fit: Array, problem: Problem) -> None:
    """Require the validation loss to get a third of the way from a constant's to the truth's."""
    if isinstance(objective := case.objective, SquaredError):
        return
    rows = problem.validation
    constant, truth = objective.units(problem.train).constant, Signal(objective).predict(rows.X)
    worst, got, best = (
        float(rows.mean(objective.loss(link, objective.targets(rows.y))))
        for link in (constant + 0 * fit, rows.offset + fit, truth)
    )
    require(
        got < worst - (worst - best) / 3,
        f"Its log loss is {got:.2f}, where a constant's is {worst:.2f} and the true function's "
        f"{best:.2f}. Give the link and not probabilities: the log-odds of class 1 for two "
        "classes, or else a logit for each.",
    )


def is_close(values: Array, others: Array) -> bool:
    """Whether two arrays agree to float32 precision, since batch size affects the last digits."""
    tolerance = 1e-5 * np.abs(others).max()
    return values.shape == others.shape and np.allclose(values, others, 0, tolerance)


def _same(now: Any, before: Any) -> bool:
    if isinstance(now, np.ndarray):
        return np.array_equal(now, before, equal_nan=True)
    return bool(now == before)
