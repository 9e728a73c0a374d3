"""A sparse linear model."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from sian_plug import Job, Problem, bounded
from sian_plug_builtin.baselines.wrapping import Encode, Wrapped, is_regression
from sian_plug_builtin.inputs import Inputs

STRONGEST, WEAKEST = 1.0, 1e-4  # on unit-variance inputs, the first leaves no coefficient


@dataclass(frozen=True)
class Lasso(Wrapped):
    """Linear or logistic regression with an L1 penalty.

    Parameters
    ----------
    penalties : int, default=13
        How many penalties to try on the validation set, from 1 down to 0.0001.

    Examples
    --------
    ``sian-plug compare --baseline lasso --set lasso.penalties=25`` runs this one:

    >>> baseline = Lasso(penalties=25)
    """

    name = "lasso"
    imports = ("sklearn.linear_model",)
    penalties: int = bounded(13, ge=2)

    def encoder(self, problem: Problem) -> Encode:
        from sklearn.preprocessing import StandardScaler

        inputs = Inputs(problem, linear=True)
        scaler = StandardScaler().fit(inputs(problem.train.X), sample_weight=problem.train.weight)
        return lambda X: scaler.transform(inputs(X))

    def estimators(self, problem: Problem, encode: Encode, job: Job) -> Iterator[Any]:
        from sklearn import linear_model

        rows, inputs = problem.train, encode(problem.train.X)
        if regression := is_regression(problem):
            model = linear_model.Lasso(precompute=True, max_iter=100_000, tol=1e-7)
        else:
            model = linear_model.LogisticRegression(
                l1_ratio=1, solver="saga", tol=1e-3, max_iter=1000
            )
            if model.get_params().get("penalty") == "l2":  # before 1.8, that overrules l1_ratio
                model.set_params(penalty="elasticnet")
        model.set_params(warm_start=True, random_state=job.seed)
        for penalty in np.geomspace(STRONGEST, WEAKEST, self.penalties):
            model.set_params(**{"alpha": penalty} if regression else {"C": 1 / penalty / len(rows)})
            yield deepcopy(model.fit(inputs, rows.y, sample_weight=rows.weight))
