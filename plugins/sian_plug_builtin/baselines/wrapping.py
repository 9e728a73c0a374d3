"""Turns an estimator with scikit-learn's interface into a baseline."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

from sian_plug import Array, Baseline, BlackBox, Job, Objective, Problem, Rows, Tweedie, Units
from sian_plug_builtin.inputs import Inputs

Encode = Callable[[Array], Any]  # turns rows of `X` into what an estimator takes
ABSENT_CLASS = 10.0  # how far the logit of a class without training rows lies below the lowest


@dataclass(frozen=True)
class Fitted(BlackBox):
    estimator: Any
    encode: Encode
    scores: Callable[[Any, Any], Array]  # from the estimator and its inputs to a raw link
    units: Units

    def predict(self, X: Array) -> Array:
        link = np.asarray(self.scores(self.estimator, self.encode(X)), float).reshape(len(X), -1)
        if link.shape[1] < (outputs := len(self.units.constant)):
            seen = link if link.shape[1] > 1 else np.hstack([-link, link]) / 2
            link = np.tile(seen.min(axis=1, keepdims=True) - ABSENT_CLASS, outputs)
            link[:, self.estimator.classes_.astype(int)] = seen
        return self.units.constant + self.units.scale * link


class Wrapped(Baseline):
    """Fits some estimators, and takes the one with the lowest validation loss."""

    has_log_links: ClassVar[bool] = False  # whether it fits the objectives that have a `power`

    @abstractmethod
    def estimators(self, problem: Problem, encode: Encode, job: Job) -> Iterable[Any]:
        """Fitted classifiers, or regressors of a standardized target or of rates around 1."""

    def encoder(self, problem: Problem) -> Encode:
        return Inputs(problem)

    def logits(self, classifier: Any, inputs: Any) -> Array:
        """The log-odds of the second of two classes, or else a logit for each."""
        return classifier.decision_function(inputs)

    def calibrated(self, classifier: Fitted, problem: Problem) -> Fitted:
        """Calibrate a classifier. Override this if `logits` gives scores that are not log-odds."""
        return classifier

    def refusal(self, problem: Problem, job: Job) -> str | None:
        objective = problem.objective
        if not (is_regression(problem) or objective.has_classes):
            is_known = self.has_log_links and power_of(objective) is not None
            return None if is_known else f"it has no {objective.name} objective"
        return "it takes no offset" if problem.train.offset.any() else None

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        encode = self.encoder(problem)
        if is_regression(problem):
            standardized, units = problem.standardized()
            estimators = self.estimators(standardized, encode, job)
            fits = (Fitted(each, encode, _values, units) for each in estimators)
        elif problem.objective.link == "log":
            units = Units(problem.objective.units(problem.train).constant, 1.0)
            train, validation = (
                _rates(r, problem, units) for r in (problem.train, problem.validation)
            )
            rates = replace(problem, train=train, validation=validation)
            fits = (
                Fitted(each, encode, _logs, units) for each in self.estimators(rates, encode, job)
            )
        else:
            units = Units(np.zeros(problem.objective.outputs), 1.0)
            estimators = self.estimators(problem, encode, job)
            fits = (
                self.calibrated(Fitted(each, encode, self.logits, units), problem)
                for each in estimators
            )
        return min(
            fits, key=lambda fit: validation_loss(fit.predict(problem.validation.X), problem)
        )


def is_regression(problem: Problem) -> bool:
    return problem.objective.name == "squared_error"


def power_of(objective: Objective) -> float | None:
    """The power of the mean that the variance grows with, for a standard objective of amounts."""
    if isinstance(objective, Tweedie):
        return objective.power
    return {"squared_error": 0, "poisson": 1, "cox": 1, "gamma": 2}.get(objective.name)


def _rates(rows: Rows, problem: Problem, units: Units) -> Rows:
    """Rows without an offset that have the same loss, for estimators that take no offset.

    The target is divided by the exposure. A row then weighs as much as its curvature did.
    """
    exposure = np.exp(rows.offset[:, 0] + units.constant)
    weight = rows.weight * problem.objective.curvature(np.log(exposure)[:, None])[:, 0]
    return Rows.of(rows.X, rows.y / exposure, weight, outputs=1)


def validation_loss(link: Array, problem: Problem) -> float:
    return float(problem.validation.mean(problem.objective.row_losses(link, problem.validation)))


def missing_extra(module: str, package: str, extra: str) -> str | None:
    """A refusal that says what to install, unless `module` is there."""
    if find_spec(module) is None:
        return f"it needs `pip install {package}`, which is the extra sian-plug[{extra}]"
    return None


def _values(regressor: Any, inputs: Any) -> Array:
    return regressor.predict(inputs)


def _logs(regressor: Any, inputs: Any) -> Array:
    return np.log(regressor.predict(inputs))
