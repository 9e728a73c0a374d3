"""The suite for backends."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sian_plug.contract.backends import Backend, Shapes
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array
from sian_plug.files.archive import read_archive, write_archive
from sian_plug.plugging.guards import contributions_of, require_consent, total_of
from sian_plug.testing.cases import (
    FORMULA,
    PAIR,
    PAIR_SHARE,
    PLAIN,
    Attempt,
    Case,
    FittingSuite,
    Signal,
    Watched,
    is_close,
    require_classes_learnt,
    unexplained,
)
from sian_plug.testing.monotone import demands, require_monotone, require_unharmed
from sian_plug.testing.suite import Check, require

# The terms are unsorted, as a selector's may be, and the triple's pairs are not among them.
TERMS = ((3,), (0,), (2,), (1,), (4,), (0, 2, 3), PAIR, (2, 4))
OPTIONAL = ("refit", "errors")
REFIT_SLACK = 0.02  # as a share of a constant's loss
ERROR_FACTOR = 4  # wide enough to pass any honest estimate, and to fail one in the wrong units


class BackendSuite(FittingSuite[Backend, Shapes]):
    def posed(self, case: Case) -> Problem:
        return case.problem().standardized()[0]

    def work(self, problem: Problem, job: Job, watched: Watched) -> tuple[Shapes, Array]:
        shapes = self.plugin.fit(problem, watched("its terms", list(TERMS)), job)
        require(isinstance(shapes, Shapes), "`fit` must return an instance of `Shapes`.")
        X = watched("the `X` of `contributions`", problem.validation.X.copy())
        return shapes, _parts(shapes, X, problem)

    def check_planted_pair(self) -> None:
        attempt = self.attempt(PLAIN)
        left = unexplained(attempt.values.sum(axis=1), attempt.problem)
        require(
            left < PAIR_SHARE / 2,
            f"Given the true terms of {FORMULA}, it leaves {left:.0%} of the variance, and may "
            f"leave {PAIR_SHARE / 2:.0%}. The contributions must sum to the fit of `y` less "
            "`offset`, and a pair's function must be able to multiply its features.",
        )

    def check_classes(self) -> None:
        self.each_case(lambda case, it: require_classes_learnt(case, it.values.sum(1), it.problem))

    def check_additivity(self) -> None:
        self.each_case(lambda case, attempt: _require_additive(attempt.fitted, attempt.problem))

    def check_save_and_restore(self) -> None:
        self.each_case(
            lambda case, attempt: self._require_restored(attempt.fitted, attempt.problem)
        )

    def check_refit(self) -> None:
        def check(case: Case, attempt: Attempt[Shapes]) -> None:
            shapes, problem = self._refitted(case, attempt)
            _require_additive(shapes, problem)
            self._require_restored(shapes, problem)
            before, after = (
                problem.objective.relative_loss(parts.sum(axis=1), problem.validation)
                for parts in (attempt.values, _parts(shapes, problem.validation.X, problem))
            )
            require(
                after <= before + REFIT_SLACK,
                f"`refit` raised the loss on the rows that it was to learn from {before:.2f} to "
                f"{after:.2f} of a constant's. Keep the terms, their order and the units.",
            )

        self.each_case(check)

    def check_errors(self) -> None:
        def check(case: Case, attempt: Attempt[Shapes]) -> None:
            shapes, problem = self._refitted(case, attempt)
            if (errors := self.plugin.errors(shapes, problem, case.job)) is None:
                return
            require(isinstance(errors, Shapes), "`errors` must return `Shapes` or None.")
            X, outputs = problem.validation.X, problem.objective.outputs
            draws = np.asarray(errors.contributions(X))
            require(
                draws.ndim == 3
                and draws.shape[:2] == (len(X), len(TERMS))
                and draws.shape[2] in range(2 * outputs, draws.size + 1, outputs)
                and np.isfinite(draws).all(),
                "The contributions of `errors` must be finite, with two draws or more, and of the "
                f"shape (rows, terms, outputs × draws). Theirs is {draws.shape}.",
            )
            again = self.plugin.errors(shapes, problem, case.job)
            require(
                again and is_close(again.contributions(X), draws),
                "The same seed gave other errors. Take all randomness from `job.seed`.",
            )
            if case is PLAIN:
                _require_true_size(draws.sum(axis=1), shapes, problem)

        self.each_case(check)

    def check_monotone(self) -> None:
        def check(case: Case, attempt: Attempt[Shapes]) -> None:
            if case.objective.outputs > 1:
                return
            problem = replace(attempt.problem, monotone=demands(attempt.problem))
            require_consent(self.plugin, problem, case.job)
            shapes = self.plugin.fit(problem, list(TERMS), case.job)
            require_monotone(shapes, problem, "`fit`")
            if case is PLAIN:
                require_unharmed(shapes, problem)
            self._require_restored(shapes, problem)
            whole = replace(problem, train=problem.train + problem.validation)
            require_monotone(self.plugin.refit(shapes, whole, case.job), whole, "`refit`")

        self.each_case(check)

    def checks(self) -> Iterator[Check]:
        """The checks, without those of the optional members that the backend doesn't have."""
        kind = type(self.plugin)
        absent = [name for name in OPTIONAL if getattr(kind, name) is getattr(Backend, name)]
        absent += [] if self.plugin.takes_monotone else ["monotone"]
        return (check for check in super().checks() if check.name not in absent)

    def _refitted(self, case: Case, attempt: Attempt[Shapes]) -> tuple[Shapes, Problem]:
        problem = attempt.problem
        whole = replace(problem, train=problem.train + problem.validation)
        # A copy, since the other checks share the fit.
        shapes = self.plugin.refit(deepcopy(attempt.fitted), whole, case.job)
        require(isinstance(shapes, Shapes), "`refit` must return an instance of `Shapes`.")
        return shapes, whole

    def _require_restored(self, shapes: Shapes, problem: Problem) -> None:
        with TemporaryDirectory() as folder:
            write_archive(path := Path(folder) / "shapes", {"state": shapes.state()})
            restored = type(self.plugin).restore(read_archive(path)["state"])
        X = problem.validation.X
        require(
            is_close(_parts(restored, X, problem), _parts(shapes, X, problem)),
            "The restored shapes give other contributions. Put all that they need in "
            "`state()`, and mind that tuples come back as lists and keys as text.",
        )


def _require_additive(shapes: Shapes, problem: Problem) -> None:
    X, objective = problem.validation.X, problem.objective
    parts = _parts(shapes, X, problem)
    for index, term in enumerate(TERMS):
        others = np.roll(X, 1, axis=0)
        others[:, term] = X[:, term]
        require(
            is_close(_parts(shapes, others, problem)[:, index], parts[:, index]),
            f"The contribution of the term {term} changes with features outside it. Give "
            "each function only its own features, and keep the order of the terms.",
        )
        require(
            is_close(objective.identified(shapes.contribution(X, index)), parts[:, index]),
            f"Make `contribution(X, {index})` equal `contributions(X)[:, {index}]`.",
        )
    require(
        is_close(total_of(shapes, X, objective), parts.sum(axis=1)),
        "Make `total_contribution(X)` equal the sum of the contributions.",
    )
    require(
        is_close(_parts(shapes, X[:1], problem), parts[:1]),
        "A row's contributions change with the rows that come with it. Centre and scale "
        "by the training rows, and switch off dropout and batch statistics.",
    )


def _require_true_size(draws: Array, shapes: Shapes, problem: Problem) -> None:
    """Compare the draws (rows, draws) of the plain case's total error with the true error."""
    X, units = problem.validation.X, PLAIN.problem().standardized()[1]
    truth = (Signal(problem.objective).predict(X) - units.constant) / units.scale
    actual = np.std(total_of(shapes, X, problem.objective) - truth)
    claimed = np.sqrt(np.var(draws, axis=0).mean())
    require(
        actual / ERROR_FACTOR < claimed < actual * ERROR_FACTOR,
        f"On {FORMULA}, the draws of `errors` have a size of {claimed:.2g}, and the fit's true "
        f"error one of {actual:.2g}. Draw the error alone, in the units of the contributions.",
    )


def _parts(shapes: Shapes, X: Array, problem: Problem) -> Array:
    return contributions_of(shapes, X, len(TERMS), problem.objective)
