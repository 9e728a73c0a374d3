"""Turns an estimator with scikit-learn's interface into a baseline."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from sian_plug import Array, Baseline, BlackBox, Job, Objective, Problem, Rows, Tweedie, Units
from sian_plug_builtin.inputs import Inputs
from sian_plug_builtin.losses import validation_loss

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

    has_log_links: ClassVar[bool] = False  # whether it fits poisson, gamma, tweedie and cox

    @abstractmethod
    def estimators(self, problem: Problem, encode: Encode, job: Job) -> Iterable[Any]:
        """Fitted classifiers, or regressors of a standardized target or of rates around 1."""

    def encoder(self, problem: Problem) -> Encode:
        return Inputs(problem)

    def logits(self, classifier: Any, inputs: Any) -> Array:
        """The log-odds of the second of two classes, or else a logit for each."""
        return classifier.decision_function(inputs)

    def refusal(self, problem: Problem, job: Job) -> str | None:
        objective = problem.objective
        if objective.has_classes or (power := variance_power(objective)) == 0:
            return "it takes no offset" if problem.train.offset.any() else None
        return None if self.has_log_links and power else f"it has no {objective.name} objective"

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        X, fits = problem.validation.X, self.fits(problem, job)
        return min(fits, key=lambda fit: validation_loss(fit.predict(X), problem))

    def fits(self, problem: Problem, job: Job) -> Iterator[Fitted]:
        """Each of the estimators, as a black box in the target's own units."""
        objective, encode = problem.objective, self.encoder(problem)
        scores: Callable[[Any, Any], Array]
        if objective.has_classes:
            scores, units = self.logits, Units(np.zeros(objective.outputs), 1.0)
        elif objective.link == "log":
            scores, units = _log_predictions, Units(objective.units(problem.train).constant, 1.0)
            train = _rates(problem.train, objective, units)
            validation = _rates(problem.validation, objective, units)
            problem = replace(problem, train=train, validation=validation)
        else:
            scores, (problem, units) = _predictions, problem.standardized()
        for estimator in self.estimators(problem, encode, job):
            yield Fitted(estimator, encode, scores, units)


def variance_power(objective: Objective) -> float | None:
    """The power of the mean that the variance grows with, for a standard objective of amounts."""
    if isinstance(objective, Tweedie):
        return objective.power
    return {"squared_error": 0, "poisson": 1, "cox": 1, "gamma": 2}.get(objective.name)


def _rates(rows: Rows, objective: Objective, units: Units) -> Rows:
    """Rows without an offset that have the same loss, for estimators that take no offset.

    The target is divided by the exposure. A row then weighs as much as its curvature did.
    """
    exposure = np.exp(rows.offset[:, 0] + units.constant)
    weight = rows.weight * objective.curvature(np.log(exposure)[:, None])[:, 0]
    return Rows.of(rows.X, rows.y / exposure, weight, outputs=1)


def _predictions(regressor: Any, inputs: Any) -> Array:
    return regressor.predict(inputs)


def _log_predictions(regressor: Any, inputs: Any) -> Array:
    return np.log(regressor.predict(inputs))
