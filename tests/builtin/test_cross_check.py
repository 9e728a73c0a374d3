"""`cross-check`, against closed forms, brute force, and references that are wrong on purpose."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy import special, stats

from helpers import all_terms, numbers, uniform
from sian_plug import BlackBox, Evidence, Feature, Refusal, Rows, Smoother, leading_modes
from sian_plug.contract.families import Logistic, Poisson, Softmax, SquaredError
from sian_plug.fitting.detection import SearchSettings, search_by
from sian_plug.testing import check_plugin
from sian_plug_builtin.confirming.probes import Probes
from sian_plug_builtin.confirming.rivals import SIGNALS, effect_of
from sian_plug_builtin.confirming.scan import strongest_triples
from sian_plug_builtin.detectors.cross_check import CrossCheck
from sian_plug_builtin.heredity import Fraction


class Believes(BlackBox):
    def __init__(self, formula):
        self.formula = formula

    def predict(self, X):
        return np.reshape(self.formula(np.nan_to_num(X).T), (len(X), -1))


def blind(x):
    return 0 * x[0]


def known(x):
    """Its parts have the variances 1/3, 4/9 and 1/3."""
    return x[0] + 2 * x[1] * x[2] + 3 * x[3] * x[4] * x[5]


def noise(count, deviation=0.5):
    return np.random.default_rng(1).normal(0, deviation, count)


def evidence(X, y, belief=blind, objective=None, features=None, **per_row):
    objective, cut = objective or SquaredError(), len(y) // 5
    rows = replace(Rows.of(X, 1.0 * y, np.ones(len(y)), objective.outputs), **per_row)
    features, rng = features or numbers(X.shape[1]), np.random.default_rng(0)
    tuning = Evidence.of(rows[:cut], features, objective, Believes(belief), rng)
    return replace(tuning, training=rows[cut:])


def search(given, K=2, budget=None, **options):
    return search_by(CrossCheck(**options), given, Fraction(), SearchSettings(K, budget=budget))


def strengths(given, K=2, **options):
    """From the strongest down, for each order in turn."""
    levels = search(given, K, **options).levels
    return {t: s for level in levels for t, s in zip(level.terms, level.strengths, strict=True)}


def pairs(given, **options):
    return {term: value for term, value in strengths(given, **options).items() if len(term) == 2}


@pytest.mark.slow
def test_it_conforms():
    check_plugin(CrossCheck())


@pytest.mark.parametrize("belief", [blind, known])
def test_a_strength_is_the_share_of_variance_in_the_terms_that_contain_it(belief):
    X = uniform(6000, 7)
    found = strengths(evidence(X, known(X.T) + noise(6000), belief), K=3)
    parts, total = {(0,): 1 / 3, (1, 2): 4 / 9, (3, 4, 5): 1 / 3}, 10 / 9 + 1 / 4
    for term in all_terms(7, 3):
        share = sum(size for part, size in parts.items() if {*term} <= {*part}) / total
        assert found[term] == pytest.approx(share, rel=0.1, abs=0.002), term


def test_a_pair_that_the_reference_made_up_gets_about_nothing():
    X = uniform(2000, 7)
    found = pairs(evidence(X, known(X.T) + noise(2000), lambda x: known(x) + 5 * x[0] * x[6]))
    assert set(list(found)[:4]) == {(1, 2), (3, 4), (3, 5), (4, 5)}
    assert found[0, 6] < 0.002


@pytest.mark.parametrize("twin", [1, 2])
def test_the_reference_decides_what_the_rows_leave_open(twin):
    X = uniform(1000, 6)
    X[:, 2] = X[:, 1]
    y = 0.2 * X[:, 0] * X[:, 1] + noise(1000)
    assert next(iter(pairs(evidence(X, y, lambda x: 0.01 * x[0] * x[twin])))) == (0, twin)


def of_four(x):
    """Its parts have the variances 1/3 and 1."""
    return x[0] + 9 * x[1] * x[2] * x[4] * x[5]


def test_the_reference_leads_the_search_to_a_pure_term_of_four():
    X = uniform(2000, 16)
    found = search(evidence(X, of_four(X.T) + noise(2000), of_four), K=4)
    assert set(found.levels[1].terms[:6]) == set(combinations((1, 2, 4, 5), 2))
    assert found.levels[3].terms[0] == (1, 2, 4, 5)


def test_what_only_the_reference_sees_counts_by_its_share_of_the_lead():
    X = uniform(30_000, 6)
    found = pairs(evidence(X, of_four(X.T) + noise(30_000), of_four), pairs=20_000)
    share, lead = 1 / (1 / 3 + 1), 1 / (1 / 3 + 1 + 1 / 4)
    assert found[1, 2] == pytest.approx(share * lead, rel=0.15)


def test_a_pair_keeps_its_strength_beside_a_copy_of_itself():
    X = uniform(3000, 4)
    X[:, 2] = X[:, 1] + 0.1 * X[:, 2]
    y = 3 * X[:, 0] * X[:, 1] + 2 * X[:, 0] * X[:, 2] + noise(3000, 0.1)
    found = pairs(evidence(X, y))
    assert found[0, 1] + found[0, 2] == pytest.approx(1, abs=0.03)


def test_a_long_table_keeps_the_rows_of_its_rare_class():
    """A plain sample of 1,000 rows would hold about four of them."""
    X = uniform(100_000, 7)
    y = known(X.T) - 6 + np.random.default_rng(1).logistic(size=100_000) > 0
    found = pairs(evidence(X, y, objective=Logistic()), rows=1000)
    assert set(list(found)[:4]) == {(1, 2), (3, 4), (3, 5), (4, 5)}


def test_noise_has_no_strength():
    assert max(pairs(evidence(uniform(2000, 8), noise(2000))).values()) < 0.002


@pytest.mark.parametrize("has_target", [True, False])
def test_an_own_model_is_described_whatever_the_target_says(has_target):
    X = uniform(10_000, 7)
    given = replace(evidence(X, X[:, 0] * X[:, 6], known), training=None)
    found = pairs(given if has_target else replace(given, y=None), pairs=20_000)
    shares = {(1, 2): 0.4, (3, 4): 0.3, (3, 5): 0.3, (4, 5): 0.3}
    for term, value in found.items():
        assert value == pytest.approx(shares.get(term, 0), rel=0.1, abs=1e-12), term


def test_weights_count():
    X, is_heavy = uniform(3000, 5), np.arange(3000) % 2 == 0
    y = np.where(is_heavy, X[:, 0] * X[:, 1], X[:, 2] * X[:, 3]) + noise(3000, 0.1)
    found = pairs(evidence(X, y, weight=np.where(is_heavy, 1.8, 0.2)))
    assert found[0, 1] > 30 * found[2, 3]  # 9² times, without sampling error


def test_an_interaction_in_the_offset_is_not_found():
    X = uniform(3000, 5)
    offset = 2 * X[:, :1] * X[:, 1:2]
    y = np.random.default_rng(1).poisson(np.exp(offset[:, 0] + X[:, 2] * X[:, 3]))
    found = pairs(evidence(X, y, objective=Poisson(), offset=offset))
    assert found.pop((2, 3)) > 50 * max(found.values())


def test_the_rows_of_a_group_are_not_taken_as_independent():
    """A hundred people, each with four fixed features and a level of their own."""
    group, X = np.arange(3000) % 100, uniform(3000, 6)
    X[:, :4] = X[group, :4]
    y = noise(100, 1)[group] + 0.5 * X[:, 4] * X[:, 5] + noise(3000)
    found = pairs(evidence(X, y, group=group))
    assert found.pop((4, 5)) > 3 * max(found.values())


@pytest.mark.parametrize("objective", [Logistic(), Softmax(5)], ids=["two", "five"])
def test_classes_with_a_category_and_gaps(objective):
    rng, X = np.random.default_rng(1), uniform(3000, 7)
    X[:, 0], is_gap = rng.integers(6, size=3000), rng.random(3000) < 0.3
    link = 2 * (-1) ** X[:, 0] * X[:, 1] + 3 * (is_gap - 0.3) * X[:, 3]
    X[is_gap, 2] = np.nan
    logits = link[:, None] * np.linspace(0, 1, max(objective.outputs, 2))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    features = (Feature("label", levels=6), *numbers(6))
    given = evidence(X, y, lambda x: 0 * x[: objective.outputs].T, objective, features)
    assert set(list(pairs(given))[:2]) == {(0, 1), (2, 3)}


@pytest.mark.slow
def test_a_pure_pair_among_many_features_gets_through_the_beam():
    X = uniform(1500, 120)
    y = X[:, :60].sum(axis=1) / 4 + 2 * X[:, 77] * X[:, 119] + noise(1500)
    assert next(iter(pairs(evidence(X, y), pairs=16))) == (77, 119)


@pytest.mark.slow
def test_the_reference_chooses_the_features_of_a_table_that_is_too_wide():
    X = uniform(400, 300)
    given = evidence(X, 2 * X[:, 250] * X[:, 299] + noise(400), lambda x: x[250] + x[299])
    found = strengths(given, pairs=16)
    assert set(list(found)[:2]) == {(250,), (299,)}
    assert list(found)[300] == (250, 299)


@pytest.mark.parametrize(("rows", "columns"), [(10, 1), (10, 2), (12, 5), (300, 4)])
@pytest.mark.parametrize("spread", [0, 1])
def test_tiny_tables_constant_columns_and_constant_targets(rows, columns, spread):
    X = uniform(rows, columns)
    X[:, 0] = 1
    found = strengths(evidence(X, spread * noise(rows)), K=3)
    assert all(0 <= value <= (0 if 0 in term else spread) + 1e-9 for term, value in found.items())


def test_a_budget_is_spent_but_not_exceeded():
    X = uniform(2000, 7)
    given = evidence(X, known(X.T) + noise(2000), known)
    found = search(given, K=3, budget=3000)
    assert 2700 < found.calls <= 3000
    assert found.levels[2].terms[0] == (3, 4, 5)
    with pytest.raises(Refusal, match="too small"):
        search(given, budget=10)


def test_an_effect_is_the_posterior_of_a_mixture_of_normal_priors():
    rng, variances = np.random.default_rng(0), np.array([1, 0.25, 0.1])
    gram, sums = np.cov(rng.normal(size=(3, 8))), rng.normal(0, 3, (3, 2))
    logs, sizes = [], []
    for signal, power in product(SIGNALS.ravel(), (1, 2)):
        prior = np.diag(signal * variances**power)
        with_effect, without = (
            stats.multivariate_normal(cov=each).logpdf(sums.T).sum()
            for each in (gram + gram @ prior @ gram, gram)
        )
        covariance = np.linalg.inv(gram + np.linalg.inv(prior))
        means = covariance @ sums
        logs.append(with_effect - without)
        sizes.append(np.trace(gram @ (means @ means.T + 2 * covariance)))
    expected = special.logsumexp(logs) - np.log(len(logs)), special.softmax(logs) @ sizes
    assert effect_of(sums, variances, gram) == pytest.approx(expected)
    assert effect_of(sums, variances) == pytest.approx(effect_of(sums, variances, np.eye(3)))


def test_the_screen_of_triples_ranks_as_brute_force_does():
    X, score = uniform(200, 5), uniform(200, 2, seed=1)
    smoother = Smoother(Rows.of(X, X[:, 0], np.ones(200), 1), numbers(5), SquaredError())
    probes = Probes(smoother, numbers(5))

    def squares(term):
        total = 0
        for modes in product(range(3), repeat=3):
            own = [probes.columns((j,))[k] for j, k in zip(term, modes, strict=True)]
            total += np.sum((np.prod(own, axis=0) @ score) ** 2) / np.prod(np.add(modes, 1))
        return total

    expected = sorted(combinations(range(5), 3), key=squares, reverse=True)
    assert strongest_triples(leading_modes(smoother, range(5)), score.T, 6) == expected[:6]
    assert strongest_triples(leading_modes(smoother, range(5)), score.T, 99) == expected
