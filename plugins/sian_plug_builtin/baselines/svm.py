"""A kernel machine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from sian_plug import Array, Job, Problem, Units, bounded, notes
from sian_plug_builtin.baselines.wrapping import (
    Encode,
    Fitted,
    Wrapped,
    is_regression,
    validation_loss,
)

RIDGE = 0.01  # keeps the calibration finite where the validation rows are separable


@dataclass(frozen=True)
class SVM(Wrapped):
    """A support vector machine with an RBF kernel.

    Parameters
    ----------
    costs : tuple of float, default=(0.1, 1.0, 10.0)
        The values of C to try on the validation set.
    rows : int, default=20_000
        The most rows to train on, since the time grows with their square.

    Examples
    --------
    ``sian-plug compare --baseline svm --set svm.rows=5000`` runs this one:

    >>> baseline = SVM(rows=5000)
    """

    name = "svm"
    imports = ("sklearn.svm",)
    costs: tuple[float, ...] = bounded((0.1, 1.0, 10.0), gt=0)
    rows: int = bounded(20_000, ge=2)

    def estimators(self, problem: Problem, encode: Encode, job: Job) -> Iterator[Any]:
        from sklearn.svm import SVC, SVR

        rows = problem.train[: self.rows]
        if len(rows) < len(problem.train):
            notes.warning(f"The svm learns from only {self.rows:,} rows. Set svm.rows for more.")
        for cost in self.costs:
            machine = (
                SVR(C=cost)
                if is_regression(problem)
                else SVC(C=cost, decision_function_shape="ovo")
            )
            # libsvm wants weights that it may write to.
            yield machine.fit(encode(rows.X), rows.y, sample_weight=rows.weight.copy())

    def logits(self, classifier: Any, inputs: Any) -> Array:
        margins: Array = classifier.decision_function(inputs)
        if margins.ndim == 1:
            return margins
        # Sum each class's margins against the others, where scikit-learn would count votes.
        sides = np.eye(len(classifier.classes_))
        return margins @ [first - second for first, second in combinations(sides, 2)]

    def calibrated(self, classifier: Fitted, problem: Problem) -> Fitted:
        """Platt's scaling: the slope and intercepts that suit the validation rows."""
        from scipy.optimize import minimize

        margins = classifier.predict(problem.validation.X)

        def loss(line: Any) -> float:
            prior = RIDGE * (line @ line) / len(margins)
            return validation_loss(line[0] * margins + line[1:], problem) + prior

        line = minimize(loss, np.r_[1.0, classifier.units.constant]).x
        return replace(classifier, units=Units(line[1:], float(line[0])))
