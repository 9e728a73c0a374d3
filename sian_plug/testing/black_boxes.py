"""The suites for references and baselines, which both fit a black box."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from sian_plug.contract.black_boxes import (
    Baseline,
    BestReference,
    BlackBox,
    NetWeights,
    Reference,
    TreeEnsemble,
)
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.plugging.guards import link_of, require_consent
from sian_plug.plugging.registry import installed
from sian_plug.testing.cases import (
    FORMULA,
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
from sian_plug.testing.suite import Check, Suite, require, travelled

Fitter = TypeVar("Fitter", bound=Reference | Baseline)

# The step is wide enough for float32, and narrow enough that few rows cross a kink.
STEP, SLOPE_TOLERANCE = 1e-3, 0.03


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
    def checks(self) -> Iterator[Check]:
        lacking = {"gradients", "weights"} - self.plugin.offers
        return (check for check in super().checks() if check.name not in lacking)

    def posed(self, case: Case) -> Problem:
        rests_on = self.plugin.rests_on
        require(rests_on in ("rows", "truth"), "Set `rests_on` to rows or truth.")
        signal = Signal(case.objective) if rests_on == "truth" else None
        return replace(case.problem(), signal=signal)

    def check_planted_pair(self) -> None:
        self.require_fit(PAIR_SHARE / 2, "No detector can find a pair that it hasn't learnt.")

    def check_offers(self) -> None:
        def check(case: Case, attempt: Attempt[BlackBox]) -> None:
            require(
                "trees" not in self.plugin.offers or isinstance(attempt.fitted.trees, TreeEnsemble),
                'It offers "trees", so set the black box\'s `trees` to a `TreeEnsemble`.',
            )

        self.each_case(check)

    def check_gradients(self) -> None:
        def check(case: Case, attempt: Attempt[BlackBox]) -> None:
            require(
                type(attempt.fitted).gradients is not BlackBox.gradients,
                'It offers "gradients", so give the black box the method `gradients`.',
            )
            _require_gradients(attempt.fitted, attempt.problem)

        self.each_case(check)

    def check_weights(self) -> None:
        self.each_case(lambda case, attempt: _require_weights(attempt.fitted, attempt.problem))
        if self.plugin.rests_on == "truth":
            return  # it learns nothing from the target
        # Nets often put a category's inputs last, so with one in front, owners are no mere count.
        problem = _led_by_a_category(PLAIN.problem())
        require_consent(self.plugin, problem, PLAIN.job)
        weights = _require_weights(self.plugin.fit(problem, PLAIN.job), problem)
        paths = np.ones(problem.objective.outputs)
        for layer in reversed(weights.layers):
            paths = paths @ np.abs(layer)
        # A level's input also serves as a bias, so it may be heavy without any effect.
        heaviest = weights.owners[np.argmax(paths * (weights.owners > 0))]
        require(
            heaviest in (3, 4),
            f"In x3·x4 the heaviest paths start at an input of feature {heaviest}. Give the "
            "trained weights, and list `owners` in the order of the first layer's columns.",
        )

    def check_save_and_restore(self) -> None:
        def check(case: Case, attempt: Attempt[BlackBox]) -> None:
            copy, X = travelled(attempt.fitted, "The black box"), attempt.problem.validation.X
            require(
                is_close(link_of(copy, X, case.objective), attempt.values),
                "A pickled copy of the black box predicts otherwise. Keep all of its state in it.",
            )

        self.each_case(check)


def _require_gradients(black_box: BlackBox, problem: Problem) -> None:
    X, objective = problem.validation.X, problem.objective
    given = X.copy()
    found, shape = np.asarray(black_box.gradients(given)), (*X.shape, objective.outputs)
    require(
        np.array_equal(given, X, equal_nan=True), "`gradients` changed its `X`. Work on a copy."
    )
    require(
        found.shape == shape,
        f"`gradients` must have the shape (rows, features, outputs) = {shape}, not {found.shape}.",
    )
    is_number = np.array([not feature.is_category for feature in problem.features])
    require(
        np.isfinite(found).all() and not found[np.isnan(X) | ~is_number].any(),
        "`gradients` must be finite, and 0 for a category and for a missing value.",
    )
    expected = np.zeros(shape)
    for j in np.flatnonzero(is_number):
        step = STEP * (np.arange(X.shape[1]) == j)
        above, below = (link_of(black_box, at, objective) for at in (X + step, X - step))
        expected[:, j] = (above - below) / (2 * STEP)
    errors = np.linalg.norm(found - expected, axis=(0, 2))
    require(
        errors.max() <= SLOPE_TOLERANCE * np.linalg.norm(expected, axis=(0, 2)).max(),
        f"The gradients of feature {errors.argmax()} differ from finite differences of `predict`. "
        "Undo any scaling of the features and of the target.",
    )


def _require_weights(black_box: BlackBox, problem: Problem) -> NetWeights:
    weights = black_box.weights
    if not isinstance(weights, NetWeights):
        raise AssertionError(
            'It offers "weights", so set the black box\'s `weights` to `NetWeights`.'
        )
    layers, owners = weights.layers, weights.owners
    require(
        len(layers) and all(isinstance(each, np.ndarray) for each in (*layers, owners)),
        "`weights.layers` must hold NumPy arrays, and `weights.owners` must be one.",
    )
    require(all(np.isfinite(layer).all() for layer in layers), "The weights must be finite.")
    features = range(len(problem.features))
    require(
        owners.ndim == 1 and owners.dtype.kind in "iu" and np.isin(owners, features).all(),
        f"`weights.owners` must hold a feature's position, below {len(features)}, for each input.",
    )
    shapes = [layer.shape for layer in layers]
    widths = [len(owners), *(len(layer) for layer in layers[:-1]), problem.objective.outputs]
    require(
        shapes == list(zip(widths[1:], widths[:-1], strict=True)),
        f"The layers {shapes} must lead from the {widths[0]} inputs of `owners` to {widths[-1]} "
        "outputs. Give each as (units, inputs), the first layer first.",
    )
    X = problem.validation.X
    link = link_of(black_box, X, problem.objective)
    for j in np.setdiff1d(features, owners):
        shuffled = np.where(np.equal(features, j), X[::-1], X)
        require(
            is_close(link_of(black_box, shuffled, problem.objective), link),
            f"Feature {j} affects the predictions, but has no input in `weights.owners`.",
        )
    return weights


def _led_by_a_category(problem: Problem) -> Problem:
    """The same rows with a category as the first feature, and x3·x4 as the target."""

    def changed(rows: Rows) -> Rows:
        X = np.column_stack([np.arange(len(rows)) % 3, rows.X[:, 1:]])
        return replace(rows, X=X, y=X[:, 3] * X[:, 4])

    features = Feature("x0", levels=3), *problem.features[1:]
    return Problem(changed(problem.train), changed(problem.validation), features, problem.objective)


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
