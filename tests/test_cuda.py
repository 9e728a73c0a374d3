"""The torch plugins on a GPU. Run `python tests/test_cuda.py`, with nothing installed but torch,
numpy, pandas and scikit-learn; hence unittest, and no helpers.

TEST_DEVICE=cpu runs the same code without a GPU, which shows only that it runs.
"""

import os
import sys
import unittest
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

sys.path += [str(Path(__file__).parents[1] / folder) for folder in (".", "plugins")]

from sian_plug import Evidence, Feature, Job, Problem, Rows
from sian_plug.contract.families import Gamma, Logistic, Poisson, Softmax, SquaredError
from sian_plug_builtin import (
    Archipelago,
    MLPBackend,
    MLPReference,
    NodeBackend,
    NodeReference,
    PaperMLPBackend,
)
from sian_plug_builtin.neural import fitting
from sian_plug_builtin.neural.black_boxes import Dense
from sian_plug_builtin.neural.shapes import DetailedShapes

DEVICE = os.environ.get("TEST_DEVICE", "cuda")
OBJECTIVES = [SquaredError(), Logistic(), Softmax(3), Poisson(), Gamma()]
BACKENDS = [MLPBackend(), NodeBackend(), PaperMLPBackend()]
REFERENCES = [MLPReference(), NodeReference()]
TERMS = [(0,), (3,), (0, 1), (2, 3), (0, 1, 3)]


def problem_of(objective):
    """Three numbers and a category, with gaps and weights."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(-1, 1, (600, 3)), rng.integers(3, size=600)])
    y = np.exp(X[:, 0] * X[:, 1] + X[:, 2] * (X[:, 3] - 1) + X[:, 0])
    if objective.has_classes:
        y = np.digitize(y, [1] if objective.outputs == 1 else [0.7, 1.4]).astype(float)
    X[rng.random(X.shape) < 0.05] = np.nan
    rows = Rows.of(X, y, rng.uniform(0.5, 2, 600), objective.outputs)
    features = (Feature("a"), Feature("b"), Feature("c"), Feature("kind", levels=3))
    return Problem(rows[:480], rows[480:], features, objective).standardized()[0]


def fit(plugin, problem, job):
    if plugin.kind == "backend":
        return plugin.fit(problem, TERMS, job).contributions(problem.validation.X)
    return plugin.fit(problem, job).predict(problem.validation.X)


class FirstCheck(Exception):
    """Ends a fit before it first reads its validation loss."""


def first_steps(plugin, objective, device, count):
    """Set a fit up and take so many steps."""

    def stop(done):
        raise FirstCheck

    plugin = replace(plugin, steps=20 * count)  # there are 20 checks
    with unittest.TestCase().assertRaises(FirstCheck):
        fit(plugin, problem_of(objective), Job(device=device, progress=stop))


@unittest.skipIf(DEVICE == "cuda" and not torch.cuda.is_available(), "there is no CUDA device")
class OnTheDevice(unittest.TestCase):
    def test_fits_agree_with_the_cpu(self):
        for plugin, objective in product([*BACKENDS, *REFERENCES], OBJECTIVES):
            with self.subTest(f"{plugin.kind} {plugin.name}, {objective.name}"):
                problem = problem_of(objective)
                # Few steps, since training magnifies rounding.
                start, on_cpu, there = (
                    fit(replace(plugin, steps=steps), problem, Job(device=device))
                    for steps, device in ((1, "cpu"), (20, "cpu"), (20, DEVICE))
                )
                self.assertLess(np.abs(there - on_cpu).mean(), np.abs(on_cpu - start).mean() / 20)

    def test_a_fit_with_a_large_net_repeats_exactly(self):
        problem, job = problem_of(SquaredError()), Job(device=DEVICE)
        for plugin in (MLPBackend(steps=40), NodeBackend(steps=40)):
            with (
                self.subTest(plugin.name),
                mock.patch.object(fitting, "terms_with_detail", return_value=[(0, 1)]),
                mock.patch.object(fitting, "DetailedShapes", wraps=DetailedShapes) as made,
            ):
                for _ in range(2):
                    plugin.fit(problem, TERMS, job)
                first, second = (
                    DetailedShapes(*call.args).contributions(problem.validation.X)
                    for call in made.call_args_list
                )
                np.testing.assert_array_equal(first, second)

    def test_a_detector_probes_the_reference_there(self):
        problem = problem_of(SquaredError())
        reference = MLPReference(steps=300).fit(problem, Job(device=DEVICE))
        rows, rng = problem.validation, np.random.default_rng(0)
        evidence = Evidence(
            rows.X, rows.y, rows.weight, problem.features, problem.objective, reference, rng
        )
        with mock.patch.object(Dense, "__call__", autospec=True, side_effect=Dense.__call__) as net:
            true, false = Archipelago().prepare(evidence)([(2, 3), (1, 2)])
        self.assertEqual({call.args[2].device.type for call in net.call_args_list}, {DEVICE})
        self.assertGreater(true, false)

    @unittest.skipIf(DEVICE != "cuda", "only CUDA reports its waits")
    def test_no_step_waits_for_the_device(self):
        def forbid_waits(*_):
            torch.cuda.set_sync_debug_mode("error")

        # From the end of the first step, and across epochs.
        hook = register_optimizer_step_post_hook(forbid_waits)
        self.addCleanup(hook.remove)
        for plugin, objective in product([*BACKENDS, *REFERENCES], OBJECTIVES):
            with self.subTest(f"{plugin.kind} {plugin.name}, {objective.name}"):
                try:
                    first_steps(plugin, objective, DEVICE, 6)
                finally:
                    torch.cuda.set_sync_debug_mode("default")


if __name__ == "__main__":
    unittest.main()
