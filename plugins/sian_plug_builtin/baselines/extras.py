"""The additive models of other packages, which are optional extras."""

import warnings
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from importlib.util import find_spec
from io import StringIO
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from sian_plug import Array, Job, Problem, SianError, bounded
from sian_plug_builtin.baselines.wrapping import Encode, Wrapped, variance_power
from sian_plug_builtin.inputs import Inputs
from sian_plug_builtin.neural.options import device_refusal

DEVIANCES: dict[float, str] = {1: "poisson_deviance", 2: "gamma_deviance"}  # by their powers
ANNEALED = 0.2  # the share of node-gam's steps over which its trees settle on their features


@dataclass(frozen=True)
class EBM(Wrapped):
    """An explainable boosting machine: main effects and pairs. An extra.

    This is InterpretML's, from the package `interpret-core`, with its own defaults. It takes every
    built-in objective. Expect minutes for each fold.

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
    >>> baseline = EBM(bags=4)
    """

    name = "ebm"
    imports = ("interpret.glassbox",)
    has_log_links = True
    bags: int = bounded(14, ge=1)
    rounds: int = bounded(50_000, ge=1)
    pairs: int | None = bounded(None, ge=0)

    def refusal(self, problem: Problem, job: Job) -> str | None:
        return _missing_extra("interpret", "interpret-core", "ebm") or super().refusal(problem, job)

    def encoder(self, problem: Problem) -> Encode:
        return np.asarray  # it bins numbers, and knows categories and missing values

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
        if power := variance_power(problem.objective):
            tweedie = f"tweedie_deviance:variance_power={power}"
            machine.set_params(objective=DEVIANCES.get(power, tweedie))
        if self.pairs is not None:
            machine.set_params(interactions=self.pairs)
        y = rows.y if regression else rows.y.astype(int)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*visualiz")  # we draw none of its plots
            return [machine.fit(encode(rows.X), y, sample_weight=rows.weight)]


@dataclass(frozen=True)
class NodeGAM(Wrapped):
    """NODE-GA²M: differentiable trees for main effects and pairs. An extra.

    This is the model of Chang et al. (2022), from their package `nodegam`. It takes no sample
    weights, and needs hours without a GPU. That package installs `xgboost`, which overwrites the
    files of `xgboost-cpu`, so give it an environment of its own.

    Parameters
    ----------
    steps : int, default=10_000
        The most training steps. It is at least 100, the interval between checkpoints.
    trees : int, default=200
        The number of trees in each of two layers.
    batch : int, default=2048
        The number of rows in a step.
    seconds : float, default=72_000.0
        The longest time to train for.

    Examples
    --------
    >>> baseline = NodeGAM(seconds=600)
    """

    name = "node-gam"
    imports = ("nodegam.sklearn",)
    steps: int = bounded(10_000, ge=100)
    trees: int = bounded(200, ge=1)
    batch: int = bounded(2048, ge=1)
    seconds: float = bounded(72_000.0, gt=0)

    def refusal(self, problem: Problem, job: Job) -> str | None:
        if reason := _missing_extra("nodegam", "nodegam", "node-gam"):
            return reason
        if np.ptp(problem.train.weight):
            return "it takes no sample weights"
        return device_refusal(job.device) or super().refusal(problem, job)

    def encoder(self, problem: Problem) -> Encode:
        import pandas as pd

        inputs = Inputs(problem)
        return lambda X: pd.DataFrame(inputs(X))

    def estimators(self, problem: Problem, encode: Encode, job: Job) -> list[Any]:
        import torch
        from nodegam.sklearn import NodeGAMClassifier, NodeGAMRegressor

        from sian_plug_builtin.neural.training import device_named

        # The package holds out its own validation set, so it is given our validation rows too.
        rows = problem.train + problem.validation
        inputs, outputs = encode(rows.X), problem.objective.outputs
        options = {
            "in_features": inputs.shape[1],
            "num_trees": self.trees,
            "batch_size": self.batch,
            "max_steps": self.steps,
            "max_time": self.seconds,
            # The steps between checkpoints. The package returns its best checkpoint, so there must
            # be one before the time is up.
            "report_frequency": int(np.clip(self.seconds / 4, 1, 100)),
            "anneal_steps": round(ANNEALED * self.steps),
            "seed": job.seed,
            "device": str(device_named(job.device)),
        }
        if problem.objective.has_classes:
            model = NodeGAMClassifier(num_classes=outputs, **options)
        else:
            model = NodeGAMRegressor(**options)
        # The package uses the global random state, and writes checkpoints to the current folder.
        torch.manual_seed(job.seed)
        np.random.seed(job.seed)  # noqa: NPY002
        with TemporaryDirectory() as folder, chdir(folder), redirect_stdout(StringIO()):
            try:
                model.fit(inputs, rows.y.astype(np.int64 if outputs > 1 else np.float32))
            except FileNotFoundError as error:
                raise SianError("It reached no checkpoint. Raise node-gam.seconds.") from error
        return [model]

    def logits(self, classifier: Any, inputs: Any) -> Array:
        return classifier.predict(inputs)


def _missing_extra(module: str, package: str, extra: str) -> str | None:
    """A refusal that says what to install, unless `module` is there."""
    if find_spec(module) is None:
        return f"it needs `pip install {package}`, which is the extra sian-plug[{extra}]"
    return None
