from itertools import product

import numpy as np
import pytest

from helpers import numbers, uniform
from sian_plug import Feature, Rows
from sian_plug.model.purification import purify


def purified(parts, X, features=None, weight=None):
    """The purification of {term: values}, and its components by term."""
    rows = Rows.of(X, np.zeros(len(X)), np.ones(len(X)) if weight is None else weight, 1)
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
