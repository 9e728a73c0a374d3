"""The generalized linear model that an actuary or a statistician would fit by hand."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from sian_plug import Array, Feature, Job, Problem, bounded
from sian_plug_builtin.baselines.wrapping import Encode, Wrapped, power_of

STRONGEST, WEAKEST = 1.0, 1e-6  # penalties, for a mean loss and a target of about unit size
DEGREE = 3


@dataclass(frozen=True)
class GLM(Wrapped):
    """A GLM of main effects, on cubic splines and one-hot labels, with a ridge penalty.

    Parameters
    ----------
    knots : int, default=6
        The most knots of a number, at its quantiles.
    penalties : int, default=13
        How many penalties to try on the validation set, from 1 down to 0.000001.

    Examples
    --------
    ``sian-plug compare --baseline glm --set glm.knots=10`` runs this one:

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

        rows, inputs, objective = problem.train, encode(problem.train.X), problem.objective
        settings = {"warm_start": True, "solver": "newton-cholesky", "tol": 1e-6}
        if objective.has_classes:
            model = linear_model.LogisticRegression(**settings)
            if objective.outputs > 1:
                model.set_params(solver="newton-cg")  # its Hessian grows with the classes squared
        else:
            model = linear_model.TweedieRegressor(power=power_of(objective), **settings)
        for penalty in np.geomspace(STRONGEST, WEAKEST, self.penalties):
            inverse = {"C": 1 / penalty / rows.weight.sum()}
            model.set_params(**inverse if objective.has_classes else {"alpha": penalty})
            yield deepcopy(model.fit(inputs, rows.y, sample_weight=rows.weight))


class _Basis:
    """One feature's columns: B-splines that are flat beyond its range, or labels; and its gaps."""

    def __init__(self, feature: Feature, x: Array, most_knots: int) -> None:
        present, shares = x[~np.isnan(x)], np.linspace(0, 1, most_knots)
        is_number = not feature.is_category and len(present)
        self._knots = np.unique(np.quantile(present, shares)) if is_number else np.empty(0)
        self._levels = feature.levels

    def __call__(self, x: Array) -> Any:
        from scipy import sparse
        from scipy.interpolate import BSpline

        knots, is_gap = self._knots, np.isnan(x)
        gaps = sparse.csr_array(is_gap[:, None], dtype=float)
        if len(knots) < 2:
            rows = np.flatnonzero(~is_gap & (x < self._levels) & (self._levels > 0))
            ones = np.ones(len(rows)), (rows, x[rows].astype(int))
            return sparse.hstack([gaps, sparse.csr_array(ones, (len(x), self._levels))])
        within = np.where(is_gap, knots[0], x.clip(knots[0], knots[-1]))
        splines = BSpline.design_matrix(within, np.pad(knots, DEGREE, "edge"), DEGREE)
        return sparse.hstack([gaps, splines.multiply(~is_gap[:, None])])
