"""The explainable boosting machine of InterpretML."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from sian_plug import Job, Problem, bounded
from sian_plug_builtin.baselines.wrapping import Encode, Wrapped, missing_extra, power_of

DEVIANCES: dict[float, str] = {1: "poisson_deviance", 2: "gamma_deviance"}  # by their powers


@dataclass(frozen=True)
class EBM(Wrapped):
    """An explainable boosting machine: main effects and pairs. An extra.

    It needs the package interpret-core, which the extra sian-plug[ebm] installs.

    Parameters
    ----------
    bags : int, default=14
        The number of outer bags.
    rounds : int, default=50_000
        The most boosting rounds.
    pairs : int or None, default=None
        The number of pairs. None leaves it to InterpretML.

    Examples
    --------
    ``sian-plug compare --baseline ebm --set ebm.bags=4`` runs this one:

    >>> baseline = EBM(bags=4)
    """

    name = "ebm"
    imports = ("interpret.glassbox",)
    has_log_links = True
    bags: int = bounded(14, ge=1)
    rounds: int = bounded(50_000, ge=1)
    pairs: int | None = bounded(None, ge=0)

    def refusal(self, problem: Problem, job: Job) -> str | None:
        return missing_extra("interpret", "interpret-core", "ebm") or super().refusal(problem, job)

    def encoder(self, problem: Problem) -> Encode:
        return np.asarray  # it bins numbers, and knows categories and gaps

    def estimators(self, problem: Problem, encode: Encode, job: Job) -> list[Any]:
        from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

        # Each bag holds out its own validation set, so the model is given our validation rows too.
        rows, regression = problem.train + problem.validation, not problem.objective.has_classes
        machine = (ExplainableBoostingRegressor if regression else ExplainableBoostingClassifier)(
            feature_types=["nominal" if f.is_category else "continuous" for f in problem.features],
            outer_bags=self.bags,
            max_rounds=self.rounds,
            n_jobs=1,
            random_state=job.seed,
        )
        if power := power_of(problem.objective):
            tweedie = f"tweedie_deviance:variance_power={power}"
            machine.set_params(objective=DEVIANCES.get(power, tweedie))
        if self.pairs is not None:
            machine.set_params(interactions=self.pairs)
        y = rows.y if regression else rows.y.astype(int)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*visualiz")  # we draw none of its plots
            return [machine.fit(encode(rows.X), y, sample_weight=rows.weight)]
