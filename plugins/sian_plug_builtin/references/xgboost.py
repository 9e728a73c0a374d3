"""Boosted trees as the black box."""

from dataclasses import dataclass

from sian_plug import BlackBox, Job, Problem, Reference
from sian_plug_builtin.boosting.recipe import Recipe


@dataclass(frozen=True)
class XGBoostReference(Recipe, Reference):
    """Gradient-boosted trees with early stopping."""

    name = "xgboost"
    offers = frozenset({"trees"})

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from sian_plug_builtin.boosting.black_box import fit_black_box

        return fit_black_box(problem, self, job)
