"""`confirm`: its formulas against independent answers, and its verdicts on known tables."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import special, stats

from helpers import mixed_problem, numbers, uniform
from sian_plug import Candidates, Feature, Job, Problem, RankedTerms, Rows, Smoother
from sian_plug.contract.families import Logistic, Poisson, Softmax, SquaredError
from sian_plug_builtin import Confirm
from sian_plug_builtin.confirming.outliers import outlying_rows
from sian_plug_builtin.confirming.probes import Probes
from sian_plug_builtin.confirming.rivals import SIGNALS, effect_of
from sian_plug_builtin.confirming.tails import log_tail
from sian_plug_builtin.confirming.thresholds import Thresholds
from sian_plug_builtin.confirming.working import WorkingModel


def problem_of(X, y, objective=None, weight=None, group=None):
    objective, weight = objective or SquaredError(), np.ones(len(y)) if weight is None else weight
    rows = Rows.of(X, np.asarray(y, float), weight / weight.mean(), objective.outputs)
    rows = replace(rows, group=group)
    return Problem(rows, rows[:0], numbers(X.shape[1]), objective).standardized()[0]


def shown(problem, K=2, selector=None, offered=None):
    """The interactions that are selected from all terms, with their p-values."""
    features = range(len(problem.features))
    orders = [offered or list(combinations(features, k)) for k in range(2, K + 1)]
    levels = [RankedTerms(terms, [1.0] * len(terms), len(terms), False) for terms in orders]
    candidates = Candidates([(j,) for j in features], levels, K)
    selection = (selector or Confirm()).select(problem, candidates, None, Job())
    assert list(selection.p_values) == [term for term in selection.terms if len(term) > 1]
    return selection.p_values


def smoothed(problem, interactions=()):
    smoother = Smoother(problem.train, problem.features, problem.objective)
    smoother.fit([*((j,) for j in range(len(problem.features))), *interactions])
    return smoother


def working_model(problem, interactions=()):
    smoother = smoothed(problem, interactions)
    return WorkingModel(smoother), Probes(smoother, problem.features)


@pytest.mark.parametrize("freedom", [1, 4, 38])
@pytest.mark.parametrize("p", [0.05, 1e-4, 1e-30])
def test_the_tail_of_equal_weights_is_chi_squared(freedom, p):
    value = 3 * stats.chi2.isf(p, freedom)
    assert log_tail(value, np.full(freedom, 3.0)) == pytest.approx(math.log(p), abs=0.15)


@pytest.mark.parametrize(("count", "freedom"), [(1, 3), (2, 30), (13, 8), (38, 1000)])
@pytest.mark.parametrize("p", [0.6, 0.05, 1e-4, 1e-12])
def test_with_an_estimated_scale_it_is_f(count, freedom, p):
    value = 3 * count * stats.f.isf(p, count, freedom)
    assert log_tail(value, np.full(count, 3.0), freedom) == pytest.approx(math.log(p), abs=0.15)


@pytest.mark.parametrize("value", [20, 100, 1000])
def test_the_tail_of_unequal_weights_is_that_of_two_exponentials(value):
    exact = math.log((6 * math.exp(-value / 6) - 2 * math.exp(-value / 2)) / 4)
    assert log_tail(value, np.array([3.0, 3, 1, 1])) == pytest.approx(exact, abs=0.1)


def test_the_adjustment_counts_the_pairs_that_were_never_offered():
    pairs = list(combinations(range(10), 2))
    p = np.append([1e-6, 2e-3, 3e-3, 4e-3, 0.02], np.ones(40))
    expected = dict(zip(pairs[:4], stats.false_discovery_control(p), strict=False))
    passed = Thresholds(0.05, 0, 10, K=2).passed(dict(zip(pairs, np.log(p[:5]), strict=False)))
    assert passed == pytest.approx(expected)


def test_a_triple_is_corrected_for_all_triples_its_order_and_its_pairs():
    passed = Thresholds(0.05, 0, 10, K=3).passed({(0, 1, 2): math.log(1e-6)})
    assert passed == pytest.approx({(0, 1, 2): 1e-6 * 120 * 2 * 4})


@pytest.mark.parametrize("order", [2, 3])
def test_strong_main_effects_share_out_the_error_rate_without_raising_it(order):
    even, led = (
        Thresholds(0.05, 0, 6, 3),
        Thresholds(0.05, 0, 6, 3, dict(enumerate([9, 7, 1, 1, 1, 1]))),
    )
    terms = combinations(range(6), order)
    first, *_, last = shares = [math.exp(even.log_tests(t) - led.log_tests(t)) for t in terms]
    assert np.mean(shares) == pytest.approx(1)
    assert first > 2 and last > 0.5


def test_the_evidence_is_a_ratio_of_normal_densities():
    rng = np.random.default_rng(0)
    gram, variances = np.cov(rng.normal(size=(4, 30))), np.array([1, 0.5, 0.2, 0.1])
    sums = 3 * rng.normal(size=(4, 2))

    def log_density(prior):
        return stats.multivariate_normal(cov=gram + gram * prior @ gram).logpdf(sums.T).sum()

    logs = [log_density(size * variances**power) for size in SIGNALS for power in (1, 2)]
    expected = special.logsumexp(logs) - math.log(len(logs)) - log_density(0)
    assert effect_of(sums, variances, gram).log_evidence == pytest.approx(expected)


@pytest.mark.parametrize("term", [(0, 1), (2, 3), (0, 1, 3)])
def test_the_quick_sums_are_the_products_with_the_probes(term):
    problem = mixed_problem(SquaredError())
    probes = working_model(problem)[1]
    values = np.random.default_rng(0).normal(size=(len(problem.train), 2))
    np.testing.assert_allclose(probes.sums(term, values), probes.columns(term) @ values, atol=1e-3)


def test_a_terms_gain_is_the_loss_that_it_saves_and_a_drop_gives_it_back():
    X = uniform(8000, 4)
    y = 2 * X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + np.random.default_rng(1).normal(0, 0.3, 8000)
    model, _ = working_model(problem_of(X, y), [(0, 1), (2, 3)])
    assert model.gain((2, 3)) * y.var() == pytest.approx(1 / 9, rel=0.06)  # y is standardized
    model.drop((2, 3))
    assert model.interactions == [(0, 1)]
    assert (model.score / 2).var() * y.var() == pytest.approx(1 / 9 + 0.3**2, rel=0.06)


def uneven_noise(rng):
    X = rng.uniform(-1, 1, (1000, 6))
    spread = np.exp(X[:, :3].sum(axis=1) + X[:, 0] * X[:, 1])
    return problem_of(X, np.sin(3 * X[:, 0]) + spread * rng.standard_t(4, 1000))


def correlated_steps(rng):
    X = rng.normal(size=(1000, 1)) + 0.4 * rng.normal(size=(1000, 6))
    return problem_of(X, 2 * (X[:, 0] > 0.3) - np.abs(X[:, 1]) + rng.normal(0, 0.5, 1000))


def grouped_counts(rng):
    group = np.repeat(np.arange(300), 5)
    X = rng.integers(-2, 3, (300, 6))[group] / 2
    y = rng.poisson(3 * np.exp(X[:, 0] / 2) * rng.gamma(1, 1, 300)[group])
    return problem_of(X, y, Poisson(), group=group)


def rare_events(rng):
    X = rng.uniform(-1, 1, (2000, 6))
    return problem_of(X, rng.random(2000) < special.expit(2 * X[:, 0] - 4), Logistic())


def few_rows(rng):
    X = rng.lognormal(0, 0.5, (30, 6))
    return problem_of(X, X[:, 0] + X[:, 1] + rng.normal(0, 0.5, 30))


def few_groups(rng):
    group, X = np.arange(400) % 8, rng.uniform(-1, 1, (400, 6))
    X[:, :3] = X[group, :3]
    levels, slopes = rng.normal(size=(2, 8))[:, group]
    return problem_of(X, levels + slopes * X[:, 3] + rng.normal(size=400), group=group)


def false_alarms(make):
    """The share of p-values under .05, of the 15 pairs of 12 additive tables."""
    log_ps = []
    for seed in range(12):
        model, probes = working_model(make(np.random.default_rng(seed)))
        pairs = combinations(range(6), 2)
        log_ps += [model.test(pair, probes.columns(pair), probes.sizes(pair)) for pair in pairs]
    return np.mean(np.array(log_ps) < math.log(0.05))


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [uneven_noise, correlated_steps, grouped_counts, rare_events, few_rows, few_groups]
)
def test_the_test_holds_its_level(make):
    assert false_alarms(make) <= 0.05


def test_it_would_not_if_the_groups_were_unknown():
    def ungrouped(rng):
        problem = grouped_counts(rng)
        return replace(problem, train=replace(problem.train, group=None))

    assert false_alarms(ungrouped) > 0.15


@pytest.mark.parametrize("objective", [SquaredError(), Logistic(), Softmax(3)], ids=str)
def test_pairs_of_numbers_and_labels_with_gaps_are_confirmed(objective):
    X, rng = mixed_problem(objective, 3000).train.X, np.random.default_rng(1)
    a, b, c, kind = np.nan_to_num(X, nan=1).T
    signal = a * b + np.where(kind % 2, c, -c) + a
    classes = np.arange(max(objective.outputs, 2))
    label = np.argmax(np.outer(signal, classes) + rng.gumbel(size=(len(X), len(classes))), axis=1)
    y = label if objective.has_classes else signal + rng.normal(size=len(X))
    problem = replace(problem_of(X, y, objective), features=(*numbers(3), Feature("kind", 4)))
    p_values = shown(problem)
    assert set(p_values) == {(0, 1), (2, 3)} and max(p_values.values()) < 1e-6


def twins(spread, size=2.0, rows=1500):
    """x0 × x1 is real, and x2 is x1 with some noise."""
    X, rng = uniform(rows, 4), np.random.default_rng(1)
    X[:, 2] = X[:, 1] + spread * rng.normal(size=rows)
    return problem_of(X, X[:, 3] + size * X[:, 0] * X[:, 1] + rng.normal(0, 0.5, rows))


def test_a_similar_feature_does_not_stand_in_for_the_true_one(caplog):
    assert list(shown(twins(0.15), K=3)) == [(0, 1)]
    assert "similar" not in caplog.text


def test_nor_does_it_when_the_search_has_missed_the_true_one(caplog):
    assert list(shown(twins(0.15), offered=[(0, 2), (0, 3)])) == []
    assert "Left out" in caplog.text and "x0 × x2 (or x0 × x1)" in caplog.text


def test_a_strong_pair_survives_a_duplicated_column(caplog):
    assert list(shown(twins(0))) in ([(0, 1)], [(0, 2)])
    assert "Shown, but" in caplog.text
    assert "x0 × x1" in caplog.text and "x0 × x2" in caplog.text


def test_a_faint_pair_whose_source_is_in_doubt_is_only_named(caplog):
    assert list(shown(twins(0, size=0.17))) == []
    assert "Left out" in caplog.text
    assert "x0 × x1" in caplog.text and "x0 × x2" in caplog.text


def test_a_real_but_negligible_pair_is_left_out_and_counted(caplog):
    X, noise = uniform(10_000, 5), np.random.default_rng(1).normal(0, 0.3, 10_000)
    problem = problem_of(X, 3 * X[:, 0] * X[:, 1] + 0.1 * X[:, 2] * X[:, 3] + noise)
    assert list(shown(problem, selector=Confirm(least_gain=0))) == [(0, 1), (2, 3)]
    assert "too small" not in caplog.text
    assert list(shown(problem)) == [(0, 1)]
    assert "too small: at least 1." in caplog.text


def test_a_pair_is_not_negligible_just_because_the_target_is_mostly_noise():
    X = uniform(40_000, 3)
    y = 0.15 * X[:, 0] * X[:, 1] + np.random.default_rng(1).normal(size=len(X))  # it saves 0.25%
    assert list(shown(problem_of(X, y), selector=Confirm(least_gain=0.01))) == [(0, 1)]


def test_nor_because_another_pair_dwarfs_it():
    X, noise = uniform(2000, 4), np.random.default_rng(1).normal(0, 0.1, 2000)
    y = 20 * X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + noise
    assert list(shown(problem_of(X, y))) == [(0, 1), (2, 3)]


@pytest.mark.parametrize(("groups", "expected"), [(2, []), (8, [(1, 2)]), (50, [(1, 2)])])
def test_a_pair_that_too_few_groups_bear_out_is_only_named(groups, expected, caplog):
    X, noise = uniform(1000, 4), np.random.default_rng(1).normal(0, 0.1, 1000)
    problem = problem_of(X, 2 * X[:, 1] * X[:, 2] + noise, group=np.arange(1000) % groups)
    assert list(shown(problem)) == expected
    assert ("bear them out: x1 × x2." in caplog.text) == (not expected)


def with_labels(X, y, *levels):
    """A problem whose last features are categories."""
    categories = (Feature(f"c{j}", count) for j, count in enumerate(levels))
    return replace(problem_of(X, y), features=(*numbers(X.shape[1] - len(levels)), *categories))


def test_a_pair_in_the_rarest_of_fifty_labels_is_found():
    rng = np.random.default_rng(0)
    X = np.column_stack([uniform(4000, 2), label := rng.integers(50, size=4000)])
    y = X[:, 0] + 5 * X[:, 1] * (label == np.bincount(label).argmin()) + rng.normal(0, 0.3, 4000)
    assert list(shown(with_labels(X, y, 50))) == [(1, 2)]


@pytest.mark.slow
def test_the_attributes_of_a_thousand_labels_do_not_interact_in_their_place():
    rng = np.random.default_rng(0)
    label = rng.integers(1200, size=5000)
    effect, x, z = 2 * rng.normal(size=1200)[label], *rng.normal(size=(2, 5000))
    X = np.column_stack([x[label], z, label % 6, label // 6 % 5, label])
    assert shown(with_labels(X, effect + z + rng.normal(0, 0.3, 5000), 6, 5, 1200)) == {}


def test_a_stricter_rate_drops_the_term_whose_p_value_is_above_it():
    problem = twins(5, size=0.17)
    (p,) = shown(problem).values()
    assert list(shown(problem, selector=Confirm(fdr=2 * p))) == [(0, 1)]
    assert list(shown(problem, selector=Confirm(fdr=p / 2))) == []


@pytest.mark.slow
def test_forty_strong_pairs_are_all_kept():
    X, pairs = uniform(6000, 12), list(combinations(range(12), 2))[:40]
    y = sum(X[:, i] * X[:, j] for i, j in pairs) + np.random.default_rng(1).normal(0, 0.5, 6000)
    assert set(shown(problem_of(X, y))) == set(pairs)


@pytest.mark.parametrize("case", ["a wild target", "a heavy row", "uneven weights"])
def test_a_few_rows_do_not_decide(case):
    X, rng, is_odd = uniform(1500, 6), np.random.default_rng(1), np.arange(1500) == 7
    y = X[:, 0] + 2 * X[:, 1] * X[:, 2] + rng.normal(0, 0.1, 1500)
    y, weight = {
        "a wild target": (np.where(is_odd, 999_999, y), None),
        "a heavy row": (y, np.where(is_odd, 1000.0, 1)),
        "uneven weights": (y, np.exp(rng.normal(0, 2.5, 1500))),
    }[case]
    assert list(shown(problem_of(X, y, weight=weight), K=3)) == [(1, 2)]


@pytest.mark.parametrize("events", [3, 9, 10, 200])
def test_the_events_of_a_target_that_is_mostly_zero_are_not_wild(events):
    y = np.where(np.arange(1000) < events, 1.0, 0)
    assert not outlying_rows(smoothed(problem_of(uniform(1000, 2), y, Poisson()))).any()


@pytest.mark.parametrize("y", [np.zeros(300), np.arange(300) % 2], ids=["constant", "noise"])
def test_constant_features_and_targets_give_no_interaction(y):
    X = uniform(300, 4) * [1, 1, 0, 0]
    assert shown(problem_of(X, y), K=3) == {}


def test_the_p_values_are_those_among_the_terms_that_are_shown():
    X, noise = uniform(600, 4), np.random.default_rng(1).normal(0, 0.3, 600)
    problem = problem_of(X, 2 * X[:, 0] * X[:, 1] + 1.5 * X[:, 2] * X[:, 3] + noise)
    pairs = RankedTerms(list(combinations(range(4), 2)), [1.0] * 6, 6, False)

    def log_p(most, offered):
        candidates = Candidates([(j,) for j in range(4)], [replace(pairs, terms=offered)], 2, most)
        return math.log(Confirm().select(problem, candidates, None, Job()).p_values[0, 1])

    alone = log_p(None, [(0, 1)])
    assert log_p(1, pairs.terms) == pytest.approx(alone, rel=0.05)
    assert log_p(None, pairs.terms) < 1.2 * alone
