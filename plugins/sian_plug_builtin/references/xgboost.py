"""Boosted trees as the black box."""

from dataclasses import dataclass

from sian_plug import BlackBox, Job, Problem, Reference
from sian_plug_builtin.boosting.options import BoostingOptions

# Where the signal is faint, early stopping leaves a tree or two, and nothing to detect. A longer
# run overfits, but only a true interaction recurs from tree to tree. So the trees go on, and their
# sum is shrunk, which changes no ranking of terms.
FEWEST_ROUNDS = 100


@dataclass(frozen=True)
class XGBoostReference(BoostingOptions, Reference):
    """Gradient-boosted trees with early stopping."""

    name = "xgboost"
    offers = frozenset({"trees"})

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from sian_plug_builtin.boosting.black_box import fit_black_box

        return fit_black_box(problem, self, job, FEWEST_ROUNDS)
