from itertools import product

import numpy as np
import pytest

from helpers import Function, all_terms, evidence_of, strengths_of, uniform
from sian_plug import Feature
from sian_plug_builtin import Archipelago
from sian_plug_builtin.detectors.probing import Differences


def polynomial(coefficients):
    return lambda X: sum(c * X[:, term].prod(axis=1) for term, c in coefficients.items())


def superset_shares(variances, terms):
    total = sum(variances.values())
    return {A: sum(v for B, v in variances.items() if set(A) <= set(B)) / total for A in terms}


def test_all_pairs_of_a_boolean_cube_give_exact_superset_variances():
    coefficients = {(0,): 1.0, (1, 2): -2.0, (0, 3, 4): 0.5, (0, 1, 2, 3, 4): 1.5}
    cube, terms = np.array(list(product([-1.0, 1.0], repeat=5))), all_terms(5, 5)
    found = strengths_of(Archipelago(), evidence_of(polynomial(coefficients), cube), terms)
    assert found == pytest.approx(
        superset_shares({A: c**2 for A, c in coefficients.items()}, terms)
    )


def test_sampled_pairs_approach_superset_variances():
    # A product of k uniform (−1, 1) inputs has variance 3^−k.
    coefficients, terms = {(0,): 1.0, (1,): 1.0, (0, 1): 1.0, (1, 2, 3): 3.0}, all_terms(4, 3)
    evidence = evidence_of(polynomial(coefficients), uniform(40_000, 4))
    variances = {A: c**2 / 3 ** len(A) for A, c in coefficients.items()}
    found = strengths_of(Archipelago(pairs=40_000), evidence, terms)
    assert found == pytest.approx(superset_shares(variances, terms), abs=0.015)


@pytest.mark.parametrize("pairs", [10_000, 9_000])  # all pairs, and a sample
def test_a_weight_counts_as_repeated_rows(pairs):
    X, weight = uniform(100, 2), np.where(uniform(100, 2)[:, 0] > 0.5, 5.0, 1.0)
    function, terms = polynomial({(0,): 1.0, (0, 1): 1.0}), all_terms(2, 2)
    repeated = evidence_of(function, np.repeat(X, weight.astype(int), axis=0))
    found = strengths_of(Archipelago(pairs=pairs), evidence_of(function, X, weight=weight), terms)
    assert found == pytest.approx(strengths_of(Archipelago(pairs=10**6), repeated, terms), abs=0.02)


@pytest.mark.parametrize("baseline", ["contrastive", "zero"])
def test_the_secant_of_a_product_is_its_coefficient(baseline):
    X = uniform(200, 3) * [1, 10, 1]
    detector = Archipelago(form="secant", baseline=baseline)
    found = strengths_of(detector, evidence_of(polynomial({(0, 1): 3.0}), X), [(0, 1), (0, 2)])
    assert found == pytest.approx({(0, 1): 9 * X[:, 0].var() * X[:, 1].var(), (0, 2): 0})


def test_the_secant_averages_the_two_contexts():
    X = uniform(20, 3)
    X -= X.mean(axis=0)
    evidence = evidence_of(polynomial({(0, 1, 2): 1.0}), X)
    found = strengths_of(Archipelago(form="secant", baseline="zero"), evidence, [(0, 1)])
    # The slope is x2 at the row, and zero at the baseline.
    assert found[0, 1] == pytest.approx(X.var(axis=0).prod() / 2)


def test_the_zero_baseline_of_a_category_is_a_level():
    X = np.array([[0.0], [2.0], [2.0], [np.nan]])
    reference = Function(lambda X: np.nan_to_num(X[:, 0]))
    detector = Archipelago(form="secant", baseline="zero")
    strengths_of(detector, evidence_of(reference, X, (Feature("kind", 3),)), [(0,)])
    assert set(np.nan_to_num(np.vstack(reference.rows_seen)).ravel()) == {0, 2}


def test_each_corner_is_predicted_once_in_few_calls():
    reference, terms = Function(polynomial({(0, 1): 1.0})), all_terms(6, 3)
    differences = Differences(
        evidence_of(reference, uniform(50, 6)), *uniform(200, 6).reshape(2, -1, 6)
    )
    for order in (1, 2, 3):
        list(differences.of([term for term in terms if len(term) == order]))
    assert [len(X) for X in reference.rows_seen] == [100, 100 * 6, 100 * 15, 100 * 20]


def test_rows_that_a_donor_leaves_as_they_are_get_no_new_prediction():
    rows, donors = np.random.default_rng(0).choice([0, 1, np.nan], (2, 400, 4), p=[0.7, 0.2, 0.1])
    rows[:, 3] = donors[:, 3]

    def function(X):
        return np.sin(np.nan_to_num(X, nan=3) @ [1, 2, 3, 4])

    reference, terms = Function(function), all_terms(4, 4)
    found = Differences(evidence_of(reference, rows), rows, donors).of(terms)
    for term, difference in zip(terms, found, strict=True):
        expected = sum(
            (-1) ** len(corner) * function(np.where(np.isin(range(4), corner), donors, rows))
            for corner in [(), *terms]
            if set(corner) <= set(term)
        )
        np.testing.assert_allclose(difference[:, 0], expected, atol=1e-12)
    assert sum(map(len, reference.rows_seen)) < 400 * 16 / 4
