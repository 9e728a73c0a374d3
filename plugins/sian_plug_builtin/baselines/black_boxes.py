"""The usual black boxes, which may use any interaction."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import combinations
from typing import Any

import numpy as np

from sian_plug import Array, Baseline, BlackBox, Job, Problem, Units, bounded, notes
from sian_plug_builtin.baselines.wrapping import Encode, Fitted, Wrapped
from sian_plug_builtin.boosting.options import BoostingOptions
from sian_plug_builtin.losses import validation_loss
from sian_plug_builtin.neural.options import TrainingOptions

RIDGE = 0.01  # keeps Platt's scaling finite where the validation rows are separable


class XGBoostBaseline(BoostingOptions, Baseline):
    """Gradient-boosted trees with early stopping.

    It is like the reference `xgboost`, but may stop before 100 rounds.

    Examples
    --------
    >>> baseline = XGBoostBaseline(depth=4)
    """

    name = "xgboost"

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from sian_plug_builtin.boosting.training import BoostedTrees

        return BoostedTrees(problem, self, job)


@dataclass(frozen=True)
class DNN(TrainingOptions, Baseline):
    """A dense ReLU net of the SIAN paper's size.

    It is trained like the reference `mlp`.

    Parameters
    ----------
    hidden : tuple of int, default=(256, 128, 64)
        The widths of the hidden layers.

    Examples
    --------
    >>> baseline = DNN(hidden=(64, 64))
    """

    name = "dnn"
    hidden: tuple[int, ...] = bounded((256, 128, 64), ge=1)

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from sian_plug_builtin.neural.black_boxes import Dense, NeuralBlackBox

        return NeuralBlackBox(Dense(self.hidden, "relu"), problem, self, job)


@dataclass(frozen=True)
class RandomForest(Wrapped):
    """A random forest, with Breiman's share of the features for each split.

    A split tries a third of the inputs, or the square root of their number in classification.
    Weights need scikit-learn 1.9.

    Parameters
    ----------
    trees : int, default=200
        The number of trees.
    leaf_rows : int, default=1
        The fewest rows in a leaf.

    Examples
    --------
    >>> baseline = RandomForest(trees=500)
    """

    name = "random-forest"
    imports = ("sklearn.ensemble",)
    trees: int = bounded(200, ge=1)
    leaf_rows: int = bounded(1, ge=1)

    def refusal(self, problem: Problem, job: Job) -> str | None:
        release = tuple(map(int, re.findall(r"\d+", version("scikit-learn"))[:2]))
        if np.ptp(problem.train.weight) and release < (1, 9):
            return "it needs scikit-learn 1.9 for weights, which earlier forests all but ignore"
        return super().refusal(problem, job)

    def estimators(self, problem: Problem, encode: Encode, job: Job) -> list[Any]:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        rows, inputs = problem.train, encode(problem.train.X)
        if problem.objective.has_classes:
            forest = RandomForestClassifier(max_features="sqrt")
        else:
            forest = RandomForestRegressor(max_features=-(-inputs.shape[1] // 3))
        forest.set_params(
            n_estimators=self.trees, min_samples_leaf=self.leaf_rows, random_state=job.seed
        )
        return [forest.fit(inputs, rows.y, sample_weight=rows.weight)]

    def logits(self, classifier: Any, inputs: Any) -> Array:
        # Adding half a vote to each class keeps the loss finite where the forest is unanimous.
        logits = np.log(classifier.predict_proba(inputs) + 0.5 / self.trees)
        return np.diff(logits) if logits.shape[1] == 2 else logits


@dataclass(frozen=True)
class SVM(Wrapped):
    """A support vector machine with an RBF kernel.

    Its probabilities come from Platt's scaling on the validation rows.

    Parameters
    ----------
    costs : tuple of float, default=(0.1, 1.0, 10.0)
        The values of C to try on the validation set.
    rows : int, default=20_000
        The most rows to train on, since the time grows with their square. A note says if there are
        more.

    Examples
    --------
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
        has_classes, inputs = problem.objective.has_classes, encode(rows.X)
        for cost in self.costs:
            machine = SVC(C=cost, decision_function_shape="ovo") if has_classes else SVR(C=cost)
            # libsvm wants weights that it may write to.
            yield machine.fit(inputs, rows.y, sample_weight=rows.weight.copy())

    def logits(self, classifier: Any, inputs: Any) -> Array:
        margins: Array = classifier.decision_function(inputs)
        if margins.ndim == 1:
            return margins
        # Sum each class's margins against the others, where scikit-learn would count votes.
        sides = np.eye(len(classifier.classes_))
        return margins @ [first - second for first, second in combinations(sides, 2)]

    def fits(self, problem: Problem, job: Job) -> Iterator[Fitted]:
        for fit in super().fits(problem, job):
            yield _calibrated(fit, problem) if problem.objective.has_classes else fit


def _calibrated(classifier: Fitted, problem: Problem) -> Fitted:
    """Platt's scaling: the slope and intercepts that suit the validation rows."""
    from scipy.optimize import minimize

    margins = classifier.predict(problem.validation.X)

    def loss(line: Array) -> float:
        prior = RIDGE * (line @ line) / len(margins)
        return validation_loss(line[0] * margins + line[1:], problem) + prior

    line = minimize(loss, np.r_[1.0, classifier.units.constant]).x
    return replace(classifier, units=Units(line[1:], float(line[0])))
