"""The penalized fit, against dense linear algebra and a general optimizer."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, optimize

from helpers import mixed_problem, numbers, sampled, uniform
from sian_plug import Rows, Smoother, closure, thinned
from sian_plug.contract.families import Gamma, Logistic, Poisson, Softmax, SquaredError
from sian_plug.smoothing import design as designs
from sian_plug.smoothing import smoother as smoothers
from sian_plug.smoothing.modes import ModeMaker

OBJECTIVES = [SquaredError(), Poisson(), Gamma(), Logistic(), Softmax(3)]
PAIR = [(0,), (1,), (0, 1)]


def rows_of(X, y, outputs=1, **columns):
    return replace(Rows.of(X, np.asarray(y, float), np.ones(len(X)), outputs), **columns)


def dense(design, X):
    """The design matrix, from the grids' bases and explicit Kronecker products."""
    blocks = []
    for each in design.terms:
        vectors = np.ones((1, 1))
        for feature in each.features:
            vectors = np.kron(vectors, feature.vectors)
        blocks.append(each.grid.design(X) @ vectors)
    return np.hstack(blocks)


@pytest.fixture
def mixed(monkeypatch):
    monkeypatch.setattr(designs, "BATCH_ROWS", 30)
    monkeypatch.setattr(designs, "SPARSE_BATCH_ROWS", 70)
    problem = mixed_problem(SquaredError(), rows=200)
    rows, maker = problem.train, ModeMaker(problem.train, problem.features)
    design = designs.Design([maker(term) for term in [(), *closure([(0, 1, 3)])]], len(rows))
    return design, dense(design, rows.X), rows


def test_the_products_of_the_design_are_those_of_the_dense_matrix(mixed):
    (design, B, rows), rng = mixed, np.random.default_rng(0)
    some = np.arange(0, design.size, 7)
    u, v = rng.normal(size=(design.size, 2)), rng.normal(size=(len(B), 2))
    np.testing.assert_allclose(design.times(u), B @ u, atol=1e-3)
    np.testing.assert_allclose(design.transposed_times(v), B.T @ v, atol=1e-3)
    np.testing.assert_allclose(design.columns(some), B[:, some].T, atol=1e-4)
    gram = (B[:, some].T * rows.weight) @ B[:, some]
    np.testing.assert_allclose(design.grams(some, rows.weight[:, None])[0], gram, atol=0.01)


@pytest.mark.parametrize("groups", [1, 3, 70, None])
def test_groups_are_summed_whole_across_batches(mixed, groups):
    (design, B, rows), some = mixed, np.arange(20)
    group = np.arange(len(B)) % (groups or len(B))
    batches = list(design.group_sums(some, rows.weight[:, None], 5 * group if groups else None))
    ranks, sums = (np.concatenate(each, axis=-1) for each in zip(*batches, strict=True))
    expected = (B[:, some].T * rows.weight) @ (group[:, None] == ranks)
    assert sorted(ranks) == sorted({*group})
    np.testing.assert_allclose(sums[0], expected, atol=1e-3)


def test_a_features_basis_is_orthonormal_and_starts_with_its_line_and_its_missing_values():
    x, weight = np.random.default_rng(0).lognormal(size=(2, 500))
    x[::9] = np.nan
    rows = Rows.of(x[:, None], x, weight, 1)
    basis = ModeMaker(rows, numbers(1))((0,))
    B = np.column_stack([np.ones(500), basis.at(rows.X, np.arange(basis.size))])
    np.testing.assert_allclose((B.T * rows.weight) @ B / 500, np.eye(len(B.T)), atol=1e-4)
    assert abs(np.corrcoef(B[~np.isnan(x), 1], x[~np.isnan(x)])[0, 1]) == pytest.approx(1)
    assert abs(np.corrcoef(B[:, 2], np.isnan(x))[0, 1]) == pytest.approx(1)


@pytest.mark.parametrize("leading", [5, 400], ids=["mostly iterated", "mostly exact"])
@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)
def test_the_fit_minimizes_the_penalized_loss_at_its_own_variances(objective, leading, monkeypatch):
    monkeypatch.setattr(smoothers, "MOST_LEADING", leading)
    rng, X = np.random.default_rng(0), uniform(500, 2)
    X[:, 1] = X[:, 1].round(1)
    link = (np.sin(3 * X[:, :1]) + X[:, :1] * X[:, 1:]) * [1, -1, 0][: objective.outputs]
    offset, weight = rng.normal(0, 0.3, link.shape), rng.uniform(0.5, 1.5, len(X))
    y = sampled(objective, link + offset, rng)
    smoother = Smoother(rows_of(X, y, offset=offset, weight=weight), numbers(2), objective)
    assert smoother.fit(PAIR)

    rows, dispersion = smoother.rows, smoother.dispersion
    deviations = np.sqrt(np.minimum(smoother.variances, 1))
    B, is_penalized = dense(smoother.design, X) * deviations, np.arange(len(deviations)) > 0

    def cost(flat):
        z = flat.reshape(B.shape[1], -1)
        fit, prior = B @ z, z * (is_penalized * deviations**2 / smoother.variances)[:, None]
        slopes = objective.gradient(rows.offset + fit, objective.targets(rows.y))
        total = rows.weight @ objective.row_losses(fit, rows) / dispersion + np.sum(prior * z) / 2
        return total, ((B.T * rows.weight) @ slopes / dispersion + prior).ravel()

    start = np.zeros(B.shape[1] * objective.outputs)
    best = optimize.minimize(cost, start, jac=True, method="L-BFGS-B", tol=1e-12).x
    exact = objective.identified(B @ best.reshape(B.shape[1], -1))
    assert (objective.identified(smoother.values) - exact).std() < 0.005 * exact.std()


class PlainREML(Smoother):
    margins = 0, 0, 0, 0


@pytest.mark.parametrize("seed", range(3))
def test_without_its_margin_the_smoothness_is_that_of_exact_reml(seed):
    X, noise = uniform(300, 2, seed), np.random.default_rng(seed + 10).normal(0, 0.4, 300)
    y = np.sin(4 * X[:, 0]) + np.abs(X[:, 1]) + noise
    smoother = PlainREML(rows_of(X, y), numbers(2), SquaredError())
    assert smoother.fit([(0,), (1,)], tolerance=0.01, finest=0)

    design, contrasts = smoother.design, linalg.null_space(np.ones((1, len(X))))
    B, y = contrasts.T @ dense(design, X)[:, 1:], contrasts.T @ smoother.rows.y
    spectra = linalg.block_diag(*(each.spectra for each in design.terms[1:]))

    def deviance(ratios):
        """−2 log restricted likelihood, with the noise's variance profiled out."""
        inner = np.eye(len(ratios)) + np.sqrt(np.outer(ratios, ratios)) * (B.T @ B)
        sums = np.sqrt(ratios) * (B.T @ y)
        squares = y @ y - sums @ np.linalg.solve(inner, sums)
        return len(y) * np.log(squares) + np.linalg.slogdet(inner)[1]

    best = optimize.minimize(
        lambda logs: deviance(np.exp(logs) @ spectra), np.full(8, -2.0), bounds=[(-20, 8)] * 8
    )
    # The squared error has a curvature of 2, so the dispersion is twice the noise's variance.
    learnt = 2 * smoother.variances[1:] / smoother.dispersion
    assert deviance(learnt) < best.fun + 0.05
    freedom = np.trace(np.linalg.solve(B.T @ B + np.diag(1 / learnt), B.T @ B))
    assert smoother.freedom[1:].sum() == pytest.approx(freedom, rel=0.01)


@pytest.mark.parametrize("objective", [SquaredError(), Logistic()], ids=lambda each: each.name)
def test_rows_with_counts_are_fitted_as_duplicate_rows_are(objective):
    rng = np.random.default_rng(0)
    X, count = rng.integers(6, size=(80, 2)) * 1.0, rng.integers(1, 30, 80)
    y = sampled(objective, np.sin(X[:, :1]) * X[:, 1:] / 3, rng)
    fits = []
    for rows in (
        rows_of(X, y, weight=count / count.mean(), count=count),
        rows_of(X.repeat(count, axis=0), y.repeat(count)),
    ):
        smoother = Smoother(rows, numbers(2), objective)
        smoother.fit(PAIR)
        fits.append(sum(each(X) for each in smoother.functions()))
    np.testing.assert_allclose(*fits, atol=0.01 * fits[1].std())


@pytest.mark.parametrize("objective", [Logistic(), Poisson()], ids=lambda each: each.name)
def test_a_sample_keeps_rare_events_and_the_totals_and_ignores_every_order(objective):
    X, y = uniform(20_000, 3), np.arange(20_000) % 100 == 0
    one = thinned(rows_of(X, y), objective, 1000)
    other = thinned(rows_of(X[::-1, ::-1], y[::-1]), objective, 1000)
    assert (len(one), one.y.sum()) == (1000, 200)
    assert one.mean(one.y) == pytest.approx(0.01)
    np.testing.assert_array_equal(one.X, other.X[:, ::-1])
    assert np.abs(one.mean(one.X)).max() < 0.08


def test_a_table_of_few_different_rows_is_counted_and_not_sampled():
    X = np.random.default_rng(0).integers(3, size=(20_000, 2)) * 1.0
    found = thinned(rows_of(X, X[:, 0] > X[:, 1]), Logistic(), 1000)
    expected = np.bincount((3 * X[:, 0] + X[:, 1]).astype(int))
    assert found.count[np.argsort(found.X @ [3, 1])].tolist() == expected.tolist()
