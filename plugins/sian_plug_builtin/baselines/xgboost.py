"""Boosted trees as a baseline."""

from dataclasses import dataclass

from sian_plug import Baseline, BlackBox, Job, Problem
from sian_plug_builtin.boosting.options import BoostingOptions


@dataclass(frozen=True)
class XGBoostBaseline(BoostingOptions, Baseline):
    """Gradient-boosted trees with early stopping.

    The options are those of `sian_plug_builtin.boosting.options.BoostingOptions`.

    Examples
    --------
    ``sian-plug compare --baseline xgboost --set baseline.xgboost.depth=4`` runs this one:

    >>> baseline = XGBoostBaseline(depth=4)
    """

    name = "xgboost"

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        from sian_plug_builtin.boosting.black_box import fit_black_box

        return fit_black_box(problem, self, job)
