"""Unconstrained boosted trees."""

import numpy as np

from sian_plug import Array, BlackBox, Job, Problem, TreeEnsemble, Units
from sian_plug_builtin.boosting.library import Booster
from sian_plug_builtin.boosting.options import BoostingOptions
from sian_plug_builtin.boosting.training import Columns, boost

SHRINKAGES = np.linspace(1, 0.05, 20).tolist()


class BoostedTrees(BlackBox):
    def __init__(self, booster: Booster, columns: Columns, units: Units) -> None:
        self._booster, self._columns, self._units = booster, columns, units
        self.trees = TreeEnsemble(booster, columns.matrix, units.scale)

    def predict(self, X: Array) -> Array:
        fit = self._booster.inplace_predict(self._columns.values(X), predict_type="margin")
        link: Array = self._units.constant + self._units.scale * fit.astype(float).reshape(
            len(X), -1
        )
        return link


def fit_black_box(
    problem: Problem, options: BoostingOptions, job: Job, fewest_rounds: int = 1
) -> BoostedTrees:
    """Boosted trees, with their sum shrunk to suit the validation rows."""
    problem, units = problem.standardized()
    columns = Columns.of(problem, range(len(problem.features)))
    booster = boost(problem, columns, options, job, fewest_rounds)
    rows = problem.validation
    fit = booster.predict(columns.matrix(rows.X), output_margin=True).reshape(rows.offset.shape)
    shrinkage = min(
        SHRINKAGES, key=lambda by: float(rows.mean(problem.objective.row_losses(by * fit, rows)))
    )
    return BoostedTrees(booster, columns, Units(units.constant, units.scale * shrinkage))
