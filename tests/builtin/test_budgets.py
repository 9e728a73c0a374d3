"""The detectors that probe keep to a budget, spend most of it, and estimate the same strengths."""

import numpy as np
import pytest

from helpers import Function, evidence_of, mixed_problem, numbers, uniform
from sian_plug import Feature, Job, Refusal
from sian_plug.contract.families import SquaredError
from sian_plug.fitting.detection import SearchSettings, search_by
from sian_plug_builtin import (
    Archipelago,
    Hessian,
    HStatistic,
    IntegratedHessians,
    NoHeredity,
    Shap,
    XGBoostReference,
)

DETECTORS = {
    "archipelago": Archipelago(),
    "secant": Archipelago(form="secant"),
    "hessian": Hessian(),
    "shap": Shap(),
    "h-statistic": HStatistic(),
    "h-statistic of few rows": HStatistic(rows=2, background=500),
    "integrated-hessians": IntegratedHessians(),
}
every_detector = pytest.mark.parametrize("detector", DETECTORS.values(), ids=DETECTORS)


def signal(X):
    x = np.nan_to_num(X)
    return x[:, 0] + 3 * x[:, 1] * x[:, 2]


def searched(detector, X, budget, K=3, features=None):
    """The search's result, and the rows that the reference itself saw."""
    reference = Function(signal)
    evidence = evidence_of(reference, X, features)
    found = search_by(detector, evidence, NoHeredity(), SearchSettings(K, budget=budget))
    return found, sum(map(len, reference.rows_seen))


@every_detector
@pytest.mark.parametrize("budget", [3000, 40_001, 600_000])
def test_most_of_a_budget_is_spent_and_no_more(detector, budget):
    found, seen = searched(detector, uniform(5000, 5), budget)
    assert 0.85 * budget < found.calls == seen <= budget
    assert (found.declined, found.levels[1].terms[0]) == ((), (1, 2))


@every_detector
def test_what_repeated_values_save_is_spent_too(detector):
    X = np.random.default_rng(0).choice([0, 1, np.nan], (500, 5), p=[0.6, 0.35, 0.05])
    features = (*numbers(3), Feature("a", 2), Feature("b", 2))
    found, seen = searched(detector, X, 30_000, features=features)
    assert 27_000 < seen <= 30_000
    assert found.levels[1].terms[0] == (1, 2)


@every_detector
def test_any_small_budget_is_kept_or_refused(detector):
    outcomes = set()
    for budget in [1, 2, 3, 5, *range(8, 400, 13)]:
        try:
            assert searched(detector, uniform(50, 4), budget)[1] <= budget
            outcomes.add("kept")
        except Refusal as refusal:
            outcomes.add(str(refusal).partition(":")[0].replace(f"{budget:,}", "N"))
    assert outcomes == {"kept", "A budget of N is too small"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("detector", "exact"),
    [
        # Var f = 4/3, of which the pair has 1. With x and b uniform, E|x − b| = 2/3.
        (Archipelago(pairs=100), 3 / 4),
        (Archipelago(pairs=100, form="secant"), 9 / 3**2),
        (Hessian(rows=100), 9 / 1.349**4 / (4 / 3)),
        (HStatistic(rows=8, background=8), 3 / 4),
        (IntegratedHessians(pairs=100, points=2), 3 * (2 / 3) ** 2 / 4 / (4 / 3) ** 0.5),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_a_large_budget_approaches_the_exact_strength(detector, exact):
    found, _ = searched(detector, uniform(8000, 3), 1_000_000, K=2)
    assert found.levels[1].strengths[0] == pytest.approx(exact, rel=0.08)


def test_a_large_budget_is_spent_in_rounds_of_the_usual_size():
    reference, settings = Function(signal), SearchSettings(2, budget=100_000)
    search_by(
        Archipelago(pairs=200), evidence_of(reference, uniform(99, 4)), NoHeredity(), settings
    )
    assert max(map(len, reference.rows_seen)) == 200 * (4 + 6)


def test_constant_columns_cost_little_and_end():
    found, seen = searched(Archipelago(), np.zeros((100, 6)), 50_000)
    assert seen < 50_000
    assert not any(found.levels[1].strengths)


def test_tree_shap_leaves_the_budget_to_the_triples():
    problem = mixed_problem(SquaredError())
    trees = XGBoostReference(rounds=8).fit(problem, Job())
    evidence = evidence_of(trees, problem.validation.X, problem.features)
    pairs, triples = (
        search_by(Shap(tree_rows=8), evidence, NoHeredity(), SearchSettings(K, budget=5000)).calls
        for K in (2, 3)
    )
    assert pairs <= 100
    assert 4500 < triples <= 5000
