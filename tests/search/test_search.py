from fractions import Fraction as Ratio
from itertools import combinations, product

import numpy as np
import pytest

from helpers import DETECTORS, HEREDITY_RULES, all_terms, evidence_of, uniform
from sian_plug import Heredity, SianError
from sian_plug.plugging.registry import installed
from sian_plug.search.fis import search
from sian_plug_builtin import Archipelago, Fraction, NoHeredity, Strong, Weak


def plugin(kind, name):
    return installed().get(kind, name)()


def random_strengths(scale=1.0, shift=0.0):
    return lambda terms: [shift + scale * np.random.default_rng([7, *t]).random() for t in terms]


@pytest.mark.parametrize("rule", HEREDITY_RULES)
@pytest.mark.parametrize("seed", range(5))
def test_the_search_returns_the_downward_closure_of_a_fourier_support(rule, seed):
    rng = np.random.default_rng(seed)
    support = {tuple(sorted(rng.choice(6, size, replace=False))) for size in rng.integers(1, 6, 3)}
    coefficients = {term: rng.uniform(0.1, 2) * rng.choice([-1, 1]) for term in support}
    cube = np.array(list(product([-1.0, 1.0], repeat=6)))
    evidence = evidence_of(
        lambda X: sum(c * X[:, term].prod(axis=1) for term, c in coefficients.items()), cube
    )
    strengths = Archipelago(pairs=len(cube) ** 2).prepare(evidence)
    levels = search(strengths, plugin("heredity", rule), 6, K=6, theta=1e-12)
    expected = {A for A in all_terms(6, 6) if any(set(A) <= set(B) for B in support)}
    assert {term for level in levels for term in level.kept_terms} == expected


@pytest.mark.parametrize("detector", DETECTORS)
def test_every_detector_reaches_the_fifth_order(detector):
    evidence = evidence_of(lambda X: X[:, 1:6].prod(axis=1) + X[:, 0] / 10, uniform(500, 7))
    fifth = search(plugin("detector", detector).prepare(evidence), Fraction(), 7, K=5)[-1]
    assert fifth.terms[0] == (1, 2, 3, 4, 5)
    assert fifth.strengths[1] < 1e-9 * fifth.strengths[0]


@pytest.mark.parametrize("order", [2, 3, 4, 5])
@pytest.mark.parametrize(
    ("rule", "admits"),
    [
        (Strong(), lambda share: share == 1),
        (Weak(), lambda share: share > 0),
        (NoHeredity(), lambda share: True),
        (Fraction(), lambda share: share > Ratio(1, 2)),
        (Fraction(tau=0), lambda share: share > 0),
        (Fraction(tau=0.6), lambda share: share > Ratio(3, 5)),
        (Fraction(tau=2 / 3), lambda share: share > Ratio(2, 3)),
    ],
)
def test_heredity_rules_match_brute_force(rule, admits, order):
    rng = np.random.default_rng(order)
    kept = [term for term in combinations(range(8), order - 1) if rng.random() < 0.6]
    expected = [
        term
        for term in combinations(range(8), order)
        if admits(Ratio(sum(subset in kept for subset in combinations(term, order - 1)), order))
    ]
    assert sorted(rule.candidates(kept, rng.permutation(8).tolist(), order)) == expected


def test_a_detectors_scale_does_not_matter():
    plain = search(random_strengths(), Fraction(), 12, K=3, beam=8)
    scaled = search(random_strengths(1e-9, -1e-3), Fraction(), 12, K=3, beam=8)
    assert [level.kept_terms for level in plain] == [level.kept_terms for level in scaled]
    assert [level.kept for level in plain[:2]] == [8, 8]


def test_theta_is_a_strict_threshold_and_lifts_the_beam():
    (level,) = search(lambda terms: [j for (j,) in terms], Weak(), 9, K=1, theta=4, beam=2)
    assert level.kept_terms == [(8,), (7,), (6,), (5,)]


@pytest.mark.parametrize("rule", ["none", "fraction"])
def test_a_cap_keeps_the_strongest_features_and_never_enumerates(rule):
    def strengths(terms):
        return [sum(term) for term in terms]

    levels = search(strengths, plugin("heredity", rule), 2000, K=4, max_candidates=10)
    assert sorted(levels[1].terms) == list(combinations(range(1995, 2000), 2))
    assert [level.capped for level in levels[:2]] == [False, True]


def test_a_cap_that_cuts_nothing_is_not_reported():
    assert not search(random_strengths(), Strong(), 5, K=2, max_candidates=10)[1].capped


@pytest.mark.parametrize(
    ("strengths", "message"),
    [
        (lambda terms: [1.0], "one strength for each of 3 terms"),
        (lambda terms: None, "one strength for each of 3 terms"),
        (lambda terms: [1, np.nan, 1], r"gave nan for the term \(1,\)"),
    ],
)
def test_a_detector_that_breaks_the_contract_is_told_how(strengths, message):
    with pytest.raises(SianError, match=message):
        search(strengths, Strong(), 3, K=2)


def test_a_rule_may_repeat_a_term_but_not_offer_a_false_one():
    class Fixed(Heredity):
        def candidates(self, kept, features, order):
            return [(1, 0), (0, 1)]

    assert search(random_strengths(), Fixed(), 3, K=2)[1].terms == [(0, 1)]
    with pytest.raises(SianError, match="not 3 different positions"):
        search(random_strengths(), Fixed(), 3, K=3)
