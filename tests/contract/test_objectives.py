import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from sklearn import metrics as sk

from helpers import OBJECTIVES, mixed_problem
from sian_plug import Rows
from sian_plug.contract.families import Logistic, SquaredError
from sian_plug.fitting.scoring.metrics import metrics
from sian_plug.model.additive import class_probabilities

each_objective = pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)


def rows_and_link(objective):
    rows = mixed_problem(objective).train
    return rows, np.random.default_rng(0).normal(0, 2, rows.offset.shape)


@each_objective
def test_gradient_and_curvature_match_autograd(objective):
    rows, link = rows_and_link(objective)
    targets = objective.targets(rows.y)
    tensor = torch.tensor(link, requires_grad=True)
    loss = objective.loss(tensor, torch.tensor(targets), torch)
    (slope,) = torch.autograd.grad(loss.sum(), tensor, create_graph=True)
    bends = [
        torch.autograd.grad(slope[:, k].sum(), tensor, retain_graph=True)[0][:, k]
        for k in range(objective.outputs)
    ]
    np.testing.assert_allclose(objective.loss(link, targets), loss.detach())
    np.testing.assert_allclose(objective.gradient(link, targets), slope.detach(), atol=1e-12)
    np.testing.assert_allclose(objective.curvature(link), torch.stack(bends, 1), atol=1e-12)


@each_objective
def test_the_constant_minimizes_the_loss(objective):
    rows, _ = rows_and_link(objective)
    best = minimize(lambda c: rows.mean(objective.row_losses(c, rows)), np.zeros(objective.outputs))
    np.testing.assert_allclose(
        objective.units(rows).constant, objective.identified(best.x), atol=5e-3
    )


@each_objective
def test_metrics_match_scikit_learn(objective):
    rows, link = rows_and_link(objective)
    y, weights = rows.y, {"sample_weight": rows.weight}
    if isinstance(objective, SquaredError):
        expected = {
            "mse": sk.mean_squared_error(y, link, **weights),
            "r2": sk.r2_score(y, link, **weights),
        }
    else:
        p = class_probabilities(link, objective)
        scores = p[:, 1] if objective.outputs == 1 else p
        expected = {
            "auroc": sk.roc_auc_score(y, scores, multi_class="ovr", **weights),
            "auprc": sk.average_precision_score(y, scores, **weights),
            "log_loss": sk.log_loss(y, p, **weights),
        }
    assert metrics(link, rows, objective) == pytest.approx(expected)


def test_metrics_that_the_rows_leave_undefined_are_none():
    rows = Rows.of(np.zeros((3, 1)), np.ones(3), np.ones(3), outputs=1)
    assert metrics(np.zeros((3, 1)), rows, SquaredError()) == {"mse": 1, "r2": None}
    assert metrics(np.zeros((3, 1)), rows, Logistic())["auroc"] is None
