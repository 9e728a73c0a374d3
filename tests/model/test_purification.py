from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from helpers import numbers, uniform
from sian_plug import Feature, Rows
from sian_plug.model.purification import purify


def purified(parts, X, features=None, weight=None, group=None):
    """The purification of {term: values}, and its components by term."""
    rows = Rows.of(X, np.zeros(len(X)), np.ones(len(X)) if weight is None else weight, 1)
    rows = replace(rows, group=group)
    raw = np.stack(list(parts.values()), axis=1)[:, :, None]
    purification = purify(raw, list(parts), rows, features or numbers(X.shape[1]))
    pure = purification.apply(raw, X)[:, :, 0].T
    return purification, dict(zip(purification.terms, pure, strict=True))


SPLITS = {
    "pure already": lambda a, b: {(0,): a, (1,): b, (0, 1): a * b},
    "all in the pair": lambda a, b: {(0, 1): a + b + a * b},
    "cancelling": lambda a, b: {
        (0,): 5 - 2 * a,
        (1,): np.sin(3 * b),
        (0, 1): 3 * a + b - np.sin(3 * b) + a * b - 5,
    },
    "all in a triple": lambda a, b: {(0, 1, 2): a + b + a * b},
}


@pytest.mark.parametrize("split", SPLITS)
def test_importances_do_not_depend_on_how_the_mass_was_split(split):
    X = uniform(20_000, 3)
    a, b, _ = X.T
    _, pure = purified(SPLITS[split](a, b), X)
    shares = {term: values.var() / (a + b + a * b).var() for term, values in pure.items()}
    expected = dict.fromkeys(shares, 0) | {(0,): 3 / 7, (1,): 3 / 7, (0, 1): 1 / 7}
    assert shares == pytest.approx(expected, abs=0.01)


def test_a_full_factorial_gives_the_classical_anova():
    X = np.array(list(product(range(3), range(4), range(2))) * 100, dtype=float)
    table = np.random.default_rng(0).normal(size=(3, 4, 2))
    i, j, k = X.T.astype(int)
    features = (Feature("a", 3), Feature("b", 4), Feature("c"))
    purification, pure = purified({(0, 1, 2): table[i, j, k]}, X, features)
    mean = table.mean()
    by_a, by_b = table.mean(axis=(1, 2)) - mean, table.mean(axis=(0, 2)) - mean
    assert purification.means.sum() == pytest.approx(mean)
    np.testing.assert_allclose(pure[0,], by_a[i], atol=1e-6)
    pair = table.mean(axis=2)[i, j] - by_a[i] - by_b[j] - mean
    np.testing.assert_allclose(pure[0, 1], pair, atol=1e-6)


def test_correlated_normals_give_the_generalized_main_effect():
    r = 0.6
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, r], [r, 1]], 100_000)
    _, pure = purified({(0, 1): X[:, 0] * X[:, 1]}, X)
    assert (pure[0,] - r / (1 + r**2) * (X[:, 0] ** 2 - 1)).std() < 0.06


def test_a_pair_has_zero_weighted_mean_in_every_level_and_among_the_gaps():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(3, size=3000), rng.normal(size=3000)])
    X[:, 1] += X[:, 0] / 2
    X[rng.random(X.shape) < 0.1] = np.nan
    weight = rng.uniform(0.1, 3, 3000) * (1 + 3 * (X[:, 1] > 0))
    values = np.nan_to_num(X[:, 0] * X[:, 1], nan=4.0)
    _, pure = purified({(0, 1): values}, X, (Feature("kind", 3), Feature("x")), weight)
    for rows in [X[:, 0] == 0, X[:, 0] == 2, *np.isnan(X).T]:
        assert np.average(pure[0, 1][rows], weights=weight[rows]) == pytest.approx(0, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_the_sum_stays_as_it_was_on_new_rows(seed):
    rng = np.random.default_rng(seed)
    terms = sorted({tuple(sorted(rng.choice(5, k, replace=False))) for k in (1, 2, 2, 3, 5)})
    X, new = uniform(500, 5, seed), 3 * uniform(50, 5, seed + 1)
    new[rng.random(new.shape) < 0.1] = np.nan
    purification, _ = purified({term: np.exp(X[:, term].sum(axis=1)) for term in terms}, X)
    raw = rng.normal(size=(50, len(terms), 1))
    total = purification.apply(raw, new).sum(axis=1) + purification.means.sum()
    np.testing.assert_allclose(total, raw.sum(axis=1), atol=1e-10)
    assert len(purification.terms) == 31  # downward closed


def test_near_duplicate_features_get_no_huge_effects():
    x, jitter = uniform(5000, 2).T
    X = np.column_stack([x, x + 1e-3 * jitter])
    # Exactly, this pair is 1000·x1 − 1000·x0.
    _, pure = purified({(0, 1): jitter}, X)
    assert max(values.var() for values in pure.values()) < 2 * jitter.var()


def error_of_main_effect(table, seeds=10, features=None):
    """The root mean square error of the first feature's effect, for each of several tables."""
    errors = []
    for seed in range(seeds):
        X, values, main, options = table(np.random.default_rng(seed))
        _, pure = purified({tuple(range(X.shape[1])): values}, X, features, **options)
        errors.append((pure[0,] - main).std())
    return np.array(errors)


SAMPLES = {
    "independent rows": lambda rng: (np.arange(1500), {}),
    "uneven weights": lambda rng: (np.arange(1500), {"weight": rng.lognormal(0, 1.5, 1500)}),
    "groups": lambda rng: (np.arange(1500) // 5, {"group": 7 * (np.arange(1500) // 5)}),
    "few rows": lambda rng: (np.arange(100), {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_pure_interaction_seldom_gives_anything_by_chance(sample, order):
    def table(rng):
        owners, options = SAMPLES[sample](rng)
        X = rng.uniform(-1, 1, (1500, order))[owners]
        return X, 2 * X.prod(axis=1), 0, options

    # Plain least squares on the same grids gives 0.1 to 0.3.
    assert (error_of_main_effect(table) < 0.01).mean() >= 0.8


def test_labels_get_nothing_by_chance():
    def table(rng):
        X = np.column_stack([rng.integers(40, size=1500), rng.uniform(-1, 1, 1500)])
        return X, rng.normal(size=40)[X[:, 0].astype(int)] * X[:, 1], 0, {}

    errors = error_of_main_effect(table, features=(Feature("kind", 40), Feature("x")))
    assert (errors < 0.01).mean() >= 0.8


@pytest.mark.slow
@pytest.mark.parametrize("groups", [None, 5])
@pytest.mark.parametrize(("main", "freedom"), [(lambda x: x, 3), (lambda x: np.sin(3 * x), 8)])
def test_a_hidden_smooth_effect_is_moved_as_well_as_by_a_few_parameters(main, freedom, groups):
    def table(rng):
        X = rng.uniform(-1, 1, (1500, 2))
        options = {"group": np.arange(1500) % groups} if groups else {}
        return X, main(X[:, 0]) + 2 * X.prod(axis=1), main(X[:, 0]), options

    # Each parameter of a regression costs the noise's variance, which is 4/9, over the rows.
    assert np.median(error_of_main_effect(table)) < np.sqrt(4 / 9 * freedom / 1500) * 1.2


def test_a_hidden_step_is_moved_and_stays_sharp():
    X = uniform(5000, 2)
    step = X[:, 0] > 0.2
    _, pure = purified({(0, 1): step + 0.1 * X.prod(axis=1)}, X)
    beside = abs(X[:, 0] - 0.2) > 0.1
    assert abs(pure[0,] - step + step.mean())[beside].max() < 0.03


def test_correlated_features_get_a_smooth_effect():
    r = 0.6
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, r], [r, 1]], 1500)
    _, pure = purified({(0, 1): X.prod(axis=1)}, X)
    # The effect is a parabola, so away from its vertex it only rises.
    order = np.argsort(X[:, 0])
    x, rises = X[order[1:], 0], np.diff(pure[0,][order])
    assert (rises[x > 0.3] >= 0).all()
    assert (rises[x < -0.3] <= 0).all()


def test_classes_share_one_projection_and_stay_centred():
    X = uniform(2000, 2)
    a, b = X.T
    logits = np.column_stack([a * b + np.sin(3 * a), -2 * a * b, a * b - np.sin(3 * a)])[:, None]
    purification = purify(logits, [(0, 1)], Rows.of(X, a, np.ones(2000), 3), numbers(2))
    pure = purification.apply(logits, X)
    np.testing.assert_allclose(pure.sum(axis=2), 0, atol=1e-9)
    assert (pure[:, 1] - np.outer(np.sin(3 * a), [1, 0, -1])).std(axis=0).max() < 0.06


COLUMNS = {
    "constant": lambda x: 0 * x,
    "all gaps": lambda x: np.nan * x,
    "one value or a gap": lambda x: np.where(x > 0, 1, np.nan),
    "one odd row": lambda x: 1.0 * (x == x.max()),
    "huge": lambda x: 1e30 * x,
    "one far outlier": lambda x: np.where(x == x.max(), 1e12, x),
}


@pytest.mark.slow
@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("size", [0, 1e-30, 1])
def test_an_odd_column_leaves_the_other_its_effect(column, size):
    x, other, _ = uniform(600, 3).T
    X = np.column_stack([x, COLUMNS[column](other), COLUMNS[column](other)])
    _, pure = purified({(0, 1, 2): size * x}, X)
    np.testing.assert_allclose(pure[0,], size * (x - x.mean()), rtol=0, atol=0.01 * size)
