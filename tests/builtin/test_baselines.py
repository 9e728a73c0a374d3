from dataclasses import replace

import numpy as np
import pytest

from helpers import mixed_problem, numbers, uniform
from sian_plug import Feature, Job, Problem, Rows
from sian_plug.contract.families import Gamma, Logistic, Poisson, Softmax, SquaredError
from sian_plug_builtin import DNN, EBM, GLM, SVM, Lasso, NodeGAM, RandomForest, XGBoostBaseline
from sian_plug_builtin.baselines import extras

QUICK = [Lasso(), RandomForest(trees=30), SVM(), XGBoostBaseline(), DNN(steps=150)]
QUICK += [EBM(bags=1, rounds=200), GLM()]


def problem_of(X, y, objective, weight=None):
    rows = Rows.of(X, y, np.ones(len(y)) if weight is None else weight, objective.outputs)
    cut = len(y) * 3 // 4
    return Problem(rows[:cut], rows[cut:], numbers(X.shape[1]), objective)


def test_the_lasso_is_linear_in_any_units_and_far_out():
    X = np.random.default_rng(0).lognormal(size=(400, 3)) * [1e-4, 1, 1e6]
    slopes = np.array([2e4, 0, -3e-6])
    fit = Lasso().fit(problem_of(X, 7 + X @ slopes, SquaredError()), Job())
    assert fit.predict(10 * X)[:, 0] == pytest.approx(7 + 10 * X @ slopes, abs=0.3)


def test_the_logistic_lasso_leaves_useless_features_out():
    X = uniform(300, 20)
    y = 1.0 * (3 * X[:, 0] + np.random.default_rng(1).logistic(size=300) > 0)
    fit = Lasso().fit(problem_of(X, y, Logistic()), Job())
    assert (fit.predict(np.eye(20)) == fit.predict(np.zeros((1, 20)))).any()


@pytest.mark.slow
@pytest.mark.parametrize("baseline", QUICK, ids=lambda each: each.name)
@pytest.mark.parametrize("objective", [Logistic(), Softmax(3)], ids=lambda each: each.name)
def test_probabilities_come_near_the_true_ones(baseline, objective):
    rng, X = np.random.default_rng(1), uniform(2000, 3)
    link = (3 * X[:, :1] + 1) * np.linspace(1, -1, objective.outputs)
    logits = np.hstack([0 * link, link]) if objective.outputs == 1 else link
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1).astype(float)
    fit = baseline.fit(problem_of(X[:1600], y[:1600], objective), Job())
    error = objective.mean(fit.predict(X[1600:])) - objective.mean(link[1600:])
    assert np.abs(error).mean() < (0.12 if baseline.name == "random-forest" else 0.07)


@pytest.mark.parametrize("baseline", QUICK, ids=lambda each: each.name)
def test_weights_decide_between_rows_that_disagree(baseline):
    X, heavy = uniform(800, 2), np.arange(800) % 2 == 0
    y = np.where(heavy, X[:, 0], -X[:, 0])
    problem = problem_of(X, y, SquaredError(), np.where(heavy, 200.0, 1))
    if "scikit-learn 1.9" in (reason := baseline.refusal(problem, Job()) or ""):
        pytest.skip(reason)
    fit = baseline.fit(problem, Job())
    fresh = uniform(300, 2, seed=1)
    assert np.corrcoef(fit.predict(fresh)[:, 0], fresh[:, 0])[0, 1] > 0.7


@pytest.mark.parametrize("baseline", QUICK, ids=lambda each: each.name)
def test_a_class_without_training_rows_keeps_its_column(baseline):
    X = uniform(400, 2)
    fit = baseline.fit(problem_of(X, 2.0 * (X[:, 0] > 0), Softmax(3)), Job())
    assert list(fit.predict(np.array([[-0.8, 0], [0.8, 0]])).argmax(axis=1)) == [0, 2]


@pytest.mark.parametrize("objective", [Poisson(), Gamma()], ids=lambda each: each.name)
@pytest.mark.parametrize(
    ("baseline", "tolerance"), [(GLM(penalties=2), 1e-3), (EBM(bags=1, pairs=0), 0.06)]
)
def test_rates_by_label_have_their_closed_form_with_weights_and_exposure(
    baseline, tolerance, objective
):
    rng, label = np.random.default_rng(0), np.arange(3000) % 3
    exposure, weight = rng.uniform(0.1, 2, 3000), rng.uniform(0.5, 1.5, 3000)
    # The rate grows with the exposure, so the wrong weights would give another mean.
    y = 50 * exposure**2 * (1 + label) * rng.gamma(20, 1 / 20, 3000)
    rows = Rows(np.where(label == 2, np.nan, label)[:, None], y, weight, np.log(exposure)[:, None])
    fit = baseline.fit(Problem(rows, rows, (Feature("kind", levels=2),), objective), Job())
    weight = weight * (exposure if objective.name == "poisson" else 1)
    rates = [np.average((y / exposure)[label == k], weights=weight[label == k]) for k in range(3)]
    assert np.exp(fit.predict(rows.X[:3])[:, 0]) == pytest.approx(rates, rel=tolerance)


def test_the_glm_follows_a_cubic_with_gaps_and_is_flat_beyond_its_range():
    X = uniform(800, 3) * [1e6, 1, 0]
    X[::10, 0] = np.nan
    y = np.nan_to_num((X[:, 0] / 1e6) ** 3, nan=5)
    fit = GLM().fit(problem_of(X, y, SquaredError()), Job())
    assert fit.predict(X)[:, 0] == pytest.approx(y, abs=0.01)
    assert fit.predict(np.array([[1e9, 0, 7]]))[0, 0] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("baseline", "package"), [(EBM(), "interpret-core"), (NodeGAM(), "nodegam")]
)
def test_a_missing_extra_names_what_to_install(baseline, package, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    reason = baseline.refusal(mixed_problem(SquaredError()), Job())
    assert f"pip install {package}" in reason
    assert f"sian-plug[{baseline.name}]" in reason


def test_an_offset_is_refused_by_those_that_would_ignore_it():
    problem = mixed_problem(Logistic())
    shifted = replace(problem, train=replace(problem.train, offset=problem.train.offset + 1))
    assert (Lasso().refusal(problem, Job()), Lasso().refusal(shifted, Job())) == (
        None,
        "it takes no offset",
    )
