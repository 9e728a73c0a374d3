"""Approximate cross-validation of a fit with one output, without refitting it."""

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.smoothing.smoother import Smoother
from sian_plug.smoothing.threads import own_threads

FOLDS = 10


@own_threads()
def cross_fitted_changes(smoother: Smoother) -> Array:
    """How each row's link would change if its fold were left out, as (rows, 1).

    It takes one Newton step for each fold, and keeps the smoothness as it is.
    """
    rows, equations, quadratic = smoother.rows, smoother.equations(), smoother.quadratic
    ranks = np.lexsort((smoother.values[:, 0], rows.y)).argsort()  # so that no seed is needed
    folds = (ranks if rows.group is None else np.unique_inverse(rows.group)[1]) % FOLDS
    inverse, changes = equations.inverse_grams()[0], np.zeros((len(rows), 1))
    for out in (np.flatnonzero(folds == each) for each in np.unique(folds)):
        columns = smoother.design.columns(equations.leading, out)
        influence = columns.T @ inverse @ columns
        left = np.eye(len(out)) - quadratic.curvature[out] * influence
        changes[out] = -influence @ np.linalg.solve(left, quadratic.score[out])
    longest = smoother.objective.longest_step or np.inf
    return np.asarray(smoother.units.scale * changes.clip(-longest, longest))
