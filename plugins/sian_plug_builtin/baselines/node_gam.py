"""NODE-GA²M (Chang et al., 2022), from its authors' package."""

from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from sian_plug import Array, Job, Problem, SianError, bounded
from sian_plug_builtin.baselines.wrapping import Encode, Wrapped, is_regression, missing_extra
from sian_plug_builtin.inputs import Inputs

ANNEALED = 0.2  # the share of the steps over which its trees settle on their features


@dataclass(frozen=True)
class NodeGAM(Wrapped):
    """NODE-GA²M: differentiable trees for main effects and pairs. An extra.

    It needs the package nodegam, which the extra sian-plug[node-gam] installs. It takes no sample
    weights.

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
    ``sian-plug compare --baseline node-gam --set node-gam.seconds=600`` runs this one:

    >>> baseline = NodeGAM(seconds=600)
    """

    name = "node-gam"
    imports = ("nodegam.sklearn",)
    steps: int = bounded(10_000, ge=100)
    trees: int = bounded(200, ge=1)
    batch: int = bounded(2048, ge=1)
    seconds: float = bounded(72_000.0, gt=0)

    def refusal(self, problem: Problem, job: Job) -> str | None:
        if reason := missing_extra("nodegam", "nodegam", "node-gam"):
            return reason
        if np.ptp(problem.train.weight):
            return "it takes no sample weights"
        from sian_plug_builtin.neural.devices import why_unavailable

        return why_unavailable(job.device) or super().refusal(problem, job)

    def encoder(self, problem: Problem) -> Encode:
        import pandas as pd

        inputs = Inputs(problem)
        return lambda X: pd.DataFrame(inputs(X))

    def estimators(self, problem: Problem, encode: Encode, job: Job) -> list[Any]:
        import torch
        from nodegam.sklearn import NodeGAMClassifier, NodeGAMRegressor

        from sian_plug_builtin.neural.devices import device_named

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
        if is_regression(problem):
            model = NodeGAMRegressor(**options)
        else:
            model = NodeGAMClassifier(num_classes=outputs, **options)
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
