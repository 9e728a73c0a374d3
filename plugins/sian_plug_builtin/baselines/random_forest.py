"""Bagged deep trees."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from sian_plug import Array, Job, Problem, bounded
from sian_plug_builtin.baselines.wrapping import Encode, Wrapped, is_regression


@dataclass(frozen=True)
class RandomForest(Wrapped):
    """A random forest, with Breiman's share of the features for each split.

    Parameters
    ----------
    trees : int, default=200
        The number of trees.
    leaf_rows : int, default=1
        The fewest rows in a leaf.

    Examples
    --------
    ``sian-plug compare --baseline random-forest --set random-forest.trees=500`` runs this one:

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
        if is_regression(problem):
            forest = RandomForestRegressor(max_features=-(-inputs.shape[1] // 3))
        else:
            forest = RandomForestClassifier(max_features="sqrt")
        forest.set_params(
            n_estimators=self.trees, min_samples_leaf=self.leaf_rows, random_state=job.seed
        )
        return [forest.fit(inputs, rows.y, sample_weight=rows.weight)]

    def logits(self, classifier: Any, inputs: Any) -> Array:
        # Adding half a vote to each class keeps the loss finite where the forest is unanimous.
        logits = np.log(classifier.predict_proba(inputs) + 0.5 / self.trees)
        return np.diff(logits) if logits.shape[1] == 2 else logits
