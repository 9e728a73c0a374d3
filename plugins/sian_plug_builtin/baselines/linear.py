"""Linear models, whose penalty is chosen on the validation rows."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from sian_plug import Array, Feature, Job, Problem, bounded
from sian_plug_builtin.baselines.wrapping import Encode, Wrapped, variance_power
from sian_plug_builtin.inputs import Inputs

DEGREE = 3  # of the GLM's splines


@dataclass(frozen=True)
class Lasso(Wrapped):
    """Linear or logistic regression with an L1 penalty, on standardized inputs.

    Parameters
    ----------
    penalties : int, default=13
        How many penalties to try on the validation set, from 1 down to 0.0001.

    Examples
    --------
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

        if problem.objective.has_classes:
            model = linear_model.LogisticRegression(
                l1_ratio=1, solver="saga", tol=1e-3, max_iter=1000
            )
            if model.get_params().get("penalty") == "l2":  # before 1.8, that overrules l1_ratio
                model.set_params(penalty="elasticnet")
        else:
            model = linear_model.Lasso(precompute=True, max_iter=100_000, tol=1e-7)
        model.set_params(warm_start=True, random_state=job.seed)
        # On inputs of unit variance, a penalty of 1 leaves no coefficient.
        penalties = np.geomspace(1, 1e-4, self.penalties)
        return _path(model, problem, encode, penalties, total=len(problem.train))


@dataclass(frozen=True)
class GLM(Wrapped):
    """A GLM of main effects, on cubic splines and one-hot labels, with a ridge penalty.

    It takes every built-in objective, with weights and exposure.

    Parameters
    ----------
    knots : int, default=6
        The most knots of a number, at its quantiles.
    penalties : int, default=13
        How many penalties to try on the validation set, from 1 down to 0.000001.

    Examples
    --------
    >>> baseline = GLM(knots=10)
    """

    name = "glm"
    imports = ("sklearn.linear_model",)
    has_log_links = True
    knots: int = bounded(6, ge=2)
    penalties: int = bounded(13, ge=2)

    def encoder(self, problem: Problem) -> Encode:
        from scipy import sparse

        columns = zip(problem.features, problem.train.X.T, strict=True)
        bases = [_Basis(feature, x, self.knots) for feature, x in columns]
        return lambda X: sparse.hstack([b(x) for b, x in zip(bases, X.T, strict=True)], "csr")

    def estimators(self, problem: Problem, encode: Encode, job: Job) -> Iterator[Any]:
        from sklearn import linear_model

        objective = problem.objective
        settings = {"warm_start": True, "solver": "newton-cholesky", "tol": 1e-6}
        if objective.has_classes:
            model = linear_model.LogisticRegression(**settings)
            if objective.outputs > 1:
                model.set_params(solver="newton-cg")  # its Hessian grows with the classes squared
        else:
            model = linear_model.TweedieRegressor(power=variance_power(objective), **settings)
        penalties = np.geomspace(1, 1e-6, self.penalties)
        return _path(model, problem, encode, penalties, total=problem.train.weight.sum())


class _Basis:
    """One feature's columns: an indicator of missing values, and B-splines or one-hot labels."""

    def __init__(self, feature: Feature, x: Array, most_knots: int) -> None:
        present, shares = x[~np.isnan(x)], np.linspace(0, 1, most_knots)
        is_number = not feature.is_category and len(present)
        self._knots = np.unique(np.quantile(present, shares)) if is_number else np.empty(0)
        self._levels = feature.levels

    def __call__(self, x: Array) -> Any:
        from scipy import sparse
        from scipy.interpolate import BSpline

        knots, is_missing = self._knots, np.isnan(x)
        missing = sparse.csr_array(is_missing[:, None], dtype=float)
        if len(knots) < 2:
            rows = np.flatnonzero(~is_missing & (x < self._levels) & (self._levels > 0))
            ones = np.ones(len(rows)), (rows, x[rows].astype(int))
            return sparse.hstack([missing, sparse.csr_array(ones, (len(x), self._levels))])
        within = np.where(is_missing, knots[0], x.clip(knots[0], knots[-1]))  # flat beyond them
        splines = BSpline.design_matrix(within, np.pad(knots, DEGREE, "edge"), DEGREE)
        return sparse.hstack([missing, splines.multiply(~is_missing[:, None])])


def _path(
    model: Any, problem: Problem, encode: Encode, penalties: Array, total: float
) -> Iterator[Any]:
    """The model under each penalty in turn. Its loss is a mean over rows that weigh `total`."""
    rows, inputs = problem.train, encode(problem.train.X)
    for penalty in penalties:
        inverse = {"C": 1 / penalty / total}
        model.set_params(**inverse if problem.objective.has_classes else {"alpha": penalty})
        yield deepcopy(model.fit(inputs, rows.y, sample_weight=rows.weight))
