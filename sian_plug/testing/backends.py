"""The suite for backends."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sian_plug.contract.interfaces import Backend, Shapes
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array
from sian_plug.files.archive import read_archive, write_archive
from sian_plug.plugging.guards import contributions_of, total_of
from sian_plug.testing.cases import (
    FORMULA,
    PAIR,
    PAIR_SHARE,
    PLAIN,
    Attempt,
    Case,
    FittingSuite,
    Watched,
    is_close,
    require_classes_learnt,
    unexplained,
)
from sian_plug.testing.suite import require

# The terms are unsorted, as those from pruning are, and the triple's pairs are not among them.
TERMS = ((3,), (0,), (2,), (1,), (4,), (0, 2, 3), PAIR, (2, 4))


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
        def check(case: Case, attempt: Attempt[Shapes]) -> None:
            shapes, problem, parts = attempt.fitted, attempt.problem, attempt.values
            X = problem.validation.X
            for index, term in enumerate(TERMS):
                others = np.roll(X, 1, axis=0)
                others[:, term] = X[:, term]
                require(
                    is_close(_parts(shapes, others, problem)[:, index], parts[:, index]),
                    f"The contribution of the term {term} changes with features outside it. Give "
                    "each function only its own features, and keep the order of the terms.",
                )
                require(
                    is_close(
                        case.objective.identified(shapes.contribution(X, index)), parts[:, index]
                    ),
                    f"Make `contribution(X, {index})` equal `contributions(X)[:, {index}]`.",
                )
            require(
                is_close(total_of(shapes, X, case.objective), parts.sum(axis=1)),
                "Make `total_contribution(X)` equal the sum of the contributions.",
            )
            require(
                is_close(_parts(shapes, X[:1], problem), parts[:1]),
                "A row's contributions change with the rows that come with it. Centre and scale "
                "by the training rows, and switch off dropout and batch statistics.",
            )

        self.each_case(check)

    def check_save_and_restore(self) -> None:
        def check(case: Case, attempt: Attempt[Shapes]) -> None:
            with TemporaryDirectory() as folder:
                write_archive(path := Path(folder) / "shapes", {"state": attempt.fitted.state()})
                restored = type(self.plugin).restore(read_archive(path)["state"])
            X = attempt.problem.validation.X
            require(
                is_close(_parts(restored, X, attempt.problem), attempt.values),
                "The restored shapes give other contributions. Put all that they need in "
                "`state()`, and mind that tuples come back as lists and keys as text.",
            )

        self.each_case(check)


def _parts(shapes: Shapes, X: Array, problem: Problem) -> Array:
    return contributions_of(shapes, X, len(TERMS), problem.objective)
