"""The suites for references and baselines, which both fit a black box."""

from typing import TypeVar

from sian_plug.contract.black_boxes import (
    Baseline,
    BestReference,
    BlackBox,
    Reference,
    TreeEnsemble,
)
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array
from sian_plug.plugging.guards import link_of
from sian_plug.plugging.registry import installed
from sian_plug.testing.cases import (
    FORMULA,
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
from sian_plug.testing.suite import Suite, require, travelled

Fitter = TypeVar("Fitter", bound=Reference | Baseline)


class BlackBoxSuite(FittingSuite[Fitter, BlackBox]):
    def work(self, problem: Problem, job: Job, watched: Watched) -> tuple[BlackBox, Array]:
        black_box = self.plugin.fit(problem, job)
        require(isinstance(black_box, BlackBox), "`fit` must return an instance of a `BlackBox`.")
        X = watched("the `X` of `predict`", problem.validation.X.copy())
        return black_box, link_of(black_box, X, problem.objective, self.plugin.kind)

    def check_independent_rows(self) -> None:
        def check(case: Case, attempt: Attempt[BlackBox]) -> None:
            X = attempt.problem.validation.X[:1]
            require(
                is_close(link_of(attempt.fitted, X, case.objective), attempt.values[:1]),
                "A row's prediction changes with the rows that come with it. Scale by the "
                "training rows, and switch off dropout and batch statistics.",
            )

        self.each_case(check)

    def check_classes(self) -> None:
        self.each_case(lambda case, it: require_classes_learnt(case, it.values, it.problem))

    def require_fit(self, most_left: float, advice: str) -> None:
        attempt = self.attempt(PLAIN)
        left = unexplained(attempt.values, attempt.problem)
        require(
            left < most_left,
            f"It leaves {left:.0%} of the variance of {FORMULA}, and may leave {most_left:.0%}. "
            f"{advice} Predictions must be in the target's own units.",
        )


class BaselineSuite(BlackBoxSuite[Baseline]):
    def check_planted_main_effects(self) -> None:
        self.require_fit(1.5 * PAIR_SHARE, "A straight line does better.")


class ReferenceSuite(BlackBoxSuite[Reference]):
    def check_planted_pair(self) -> None:
        self.require_fit(PAIR_SHARE / 2, "No detector can find a pair that it hasn't learnt.")

    def check_offers(self) -> None:
        def check(case: Case, attempt: Attempt[BlackBox]) -> None:
            require(
                "trees" not in self.plugin.offers or isinstance(attempt.fitted.trees, TreeEnsemble),
                'It offers "trees", so set the black box\'s `trees` to a `TreeEnsemble`.',
            )

        self.each_case(check)

    def check_save_and_restore(self) -> None:
        def check(case: Case, attempt: Attempt[BlackBox]) -> None:
            copy, X = travelled(attempt.fitted, "The black box"), attempt.problem.validation.X
            require(
                is_close(link_of(copy, X, case.objective), attempt.values),
                "A pickled copy of the black box predicts otherwise. Keep all of its state in it.",
            )

        self.each_case(check)


class BestReferenceSuite(Suite[BestReference]):
    def check_members(self) -> None:
        require(self.plugin.among, "Name at least one reference in `among`.")
        for name in (*self.plugin.among, *self.plugin.then):
            require(
                issubclass(installed().get("reference", name), Reference),
                f"`among` must name references that fit a model, and {name} doesn't.",
            )


def reference_suite(plugin: Reference | BestReference) -> ReferenceSuite | BestReferenceSuite:
    return ReferenceSuite(plugin) if isinstance(plugin, Reference) else BestReferenceSuite(plugin)
