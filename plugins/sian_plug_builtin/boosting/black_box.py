"""Unconstrained boosted trees."""

import xgboost as xgb

from sian_plug import Array, BlackBox, Job, Problem, TreeEnsemble, Units
from sian_plug_builtin.boosting.recipe import Recipe
from sian_plug_builtin.boosting.training import Columns, boost


class BoostedTrees(BlackBox):
    def __init__(self, booster: xgb.Booster, columns: Columns, units: Units) -> None:
        self._booster, self._columns, self._units = booster, columns, units
        self.trees = TreeEnsemble(booster, columns.matrix, units.scale)

    def predict(self, X: Array) -> Array:
        fit = self._booster.inplace_predict(self._columns.values(X), predict_type="margin")
        link: Array = self._units.constant + self._units.scale * fit.astype(float).reshape(
            len(X), -1
        )
        return link


def fit_black_box(problem: Problem, recipe: Recipe, job: Job) -> BoostedTrees:
    problem, units = problem.standardized()
    columns = Columns.of(problem, range(len(problem.features)))
    return BoostedTrees(boost(problem, columns, recipe, job), columns, units)
