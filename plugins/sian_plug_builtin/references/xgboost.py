"""Boosted trees as the black box."""

from dataclasses import dataclass

from sian_plug import BlackBox, Job, Problem, Reference
from sian_plug_builtin.boosting.options import BoostingOptions

# On a faint signal, early stopping leaves a tree or two, in which nothing can be detected. A longer
# run overfits, but only a true interaction recurs from tree to tree. So boosting goes on for at
# least this many rounds, and the sum is then shrunk, which doesn't change the ranking of terms.
FEWEST_ROUNDS = 100


@dataclass(frozen=True)
class XGBoostReference(BoostingOptions, Reference):
    """Gradient-boosted trees with early stopping.

    Early stopping keeps at least 100 rounds, so that a faint signal can still be detected. The
    options are those of `sian_plug_builtin.boosting.options.BoostingOptions`.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(reference=XGBoostReference(depth=4))
    """

    name = "xgboost"
    offers = frozenset({"trees"})

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from sian_plug_builtin.boosting.black_box import fit_black_box

        return fit_black_box(problem, self, job, FEWEST_ROUNDS)
