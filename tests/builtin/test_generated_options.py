"""What every generated table offers: correlation, noise features, two classes and its signal."""

import pickle
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import sian_plug_builtin
from sian_plug import SianError
from sian_plug.contract.terms import closure
from sian_plug.plugging.options import configure
from sian_plug_builtin import F1, F3, BooleanFourier, Fourier, Planted
from sian_plug_builtin.datasets.lss import LSS

FIXED = [Planted, *(getattr(sian_plug_builtin, f"F{number}") for number in range(1, 11))]
DRAWN = [Fourier, BooleanFourier, LSS]


def over(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda each: each.name)


def features(dataset):
    return dataset.load().frame.drop(columns="y")


@over(FIXED + DRAWN)
def test_the_pickled_signal_is_the_target_less_its_noise(kind):
    dataset = kind(rows=2000, noise=0.3, features=14, correlation=0.5)
    table, noiseless = dataset.load(), replace(dataset, noise=0).load()
    used = sorted({name for term in table.truth for name in term}, reverse=True)
    link = pickle.loads(pickle.dumps(table.signal))(table.frame[used])
    assert link == pytest.approx(noiseless.frame.y.to_numpy(), abs=1e-12)
    assert stats.kstest(table.frame.y - link, "norm", args=(0, 0.3)).pvalue > 0.001


@over(FIXED + DRAWN)
def test_the_signal_is_finite_beyond_the_range_and_at_the_origin(kind):
    table = kind(rows=500).load()
    X = table.frame.drop(columns="y")
    stepped = X + np.random.default_rng(0).normal(0, 0.5, X.shape)
    assert np.isfinite(table.signal(pd.concat([stepped, 0 * X[:1]]))).all()


@pytest.mark.slow
@over([Planted, *DRAWN])  # the test functions are checked beside their formulas
def test_the_truth_is_where_differences_of_the_signal_do_not_vanish(kind):
    table = kind(rows=800, features=11).load()
    X = table.frame.drop(columns="y")
    first, second = X[:400].to_numpy(), X[400:].to_numpy()
    terms = [term for order in range(1, 5) for term in combinations(range(11), order)]
    corners = {
        term: table.signal(
            pd.DataFrame(np.where(np.isin(range(11), term), second, first), columns=X.columns)
        )
        for term in [(), *terms]
    }

    def interacts(term):
        parts = (part for k in range(len(term) + 1) for part in combinations(term, k))
        return np.abs(sum((-1) ** len(part) * corners[part] for part in parts)).max() > 1e-9

    truth = [tuple(X.columns.get_indexer(term).tolist()) for term in table.truth]
    assert set(filter(interacts, terms)) == set(closure(truth))


@over([Planted, F1, *DRAWN])
def test_correlation_joins_families_and_keeps_the_values_of_each_feature(kind):
    X, plain = features(kind(features=12, correlation=0.7)), features(kind(features=12))
    np.testing.assert_array_equal(np.sort(X, axis=0), np.sort(plain, axis=0))
    # Under a Gaussian copula, the known correlations of signs and of ranks.
    within = 2 / np.pi * np.arcsin(0.7) if kind is BooleanFourier else 6 / np.pi * np.arcsin(0.35)
    family = np.arange(12) % 5
    expected = np.where(np.eye(12), 1, within * (family[:, None] == family))
    assert X.corr("spearman").to_numpy() == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("count", range(2, 10))
def test_in_a_narrow_table_every_feature_still_has_a_look_alike(count):
    X = features(LSS(rows=500, features=count, terms=1, order=1, correlation=0.9))
    assert ((X.corr() > 0.8).sum() >= 2).all()


@over([Planted, F3])
@pytest.mark.parametrize(
    ("correlation", "objective"), list(product([0, 0.6], ["regression", "classification"]))
)
def test_noise_features_leave_the_rest_of_a_fixed_table_as_it_is(kind, correlation, objective):
    dataset = kind(rows=300, correlation=correlation, objective=objective)
    narrow, wide = dataset.load(), replace(dataset, features=25).load()
    assert list(wide.frame) == [*(f"x{j}" for j in range(1, 26)), "y"]
    assert wide.frame[narrow.frame.columns].equals(narrow.frame)
    assert wide.truth == narrow.truth


@pytest.mark.slow
@over(FIXED + DRAWN)
@pytest.mark.parametrize("correlation", [0, 0.8])
def test_two_classes_are_balanced_and_follow_the_signal_as_their_log_odds(kind, correlation):
    table = kind(objective="classification", correlation=correlation).load()
    link, y = table.signal(table.frame), table.frame.y
    assert (table.task, set(y)) == ("classification", {0, 1})
    assert y.mean() == pytest.approx(0.5, abs=0.03)
    assert roc_auc_score(y, link) > 0.83
    fit = LogisticRegression(C=1e6).fit(link[:, None], y)
    assert (fit.intercept_[0], fit.coef_[0, 0]) == pytest.approx((0, 1), abs=0.1)


def test_noise_blurs_the_classes_by_its_variance():
    formula = F3().load().frame.y
    table = F3(objective="classification", noise=2).load()
    link = table.signal(table.frame)
    logistic_variance = np.pi**2 / 3 * formula.var() / link.var()
    assert logistic_variance == pytest.approx(2**2 + formula.var() / 4, rel=0.02)
    assert np.corrcoef(table.frame.y - expit(link), link)[0, 1] == pytest.approx(0, abs=0.03)


@over([F3, *DRAWN])
def test_the_seed_changes_the_table_and_the_number_of_rows_keeps_the_signal(kind):
    dataset = kind(rows=200, correlation=0.5, objective="classification")
    table, longer = dataset.load(), replace(dataset, rows=300).load()
    assert table.frame.equals(dataset.load().frame)
    assert not table.frame.equals(replace(dataset, seed=1).load().frame)
    np.testing.assert_array_equal(table.signal(table.frame), longer.signal(table.frame))


@pytest.mark.parametrize(("terms", "order"), [(1, 2), (2, 3), (3, 4)])
def test_lss_counts_the_boxes_that_a_row_lies_in(terms, order):
    table = LSS(noise=0, terms=terms, order=order, coverage=0.3).load()
    largest = np.column_stack([table.frame[list(term)].max(axis=1) for term in table.truth])
    threshold = largest.min(axis=1)[table.frame.y == 0].min()
    assert list(table.frame.y) == list((largest < threshold).sum(axis=1))
    assert (table.frame.y > 0).mean() == pytest.approx(0.3, abs=0.015)
    assert len({name for term in table.truth for name in term}) == terms * order


def test_the_terms_of_lss_overlap_in_a_chain():
    truth = LSS(rows=10, terms=3, order=4, overlap=1, features=10).load().truth
    assert [len(term) for term in truth] == [4, 4, 4]
    assert sorted(len(set(a) & set(b)) for a, b in combinations(truth, 2)) == [0, 1, 1]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (Planted, {"features": 0}, "planted.features can't be 0: it counts all.*at least 10"),
        (F1, {"features": 9}, "f1.features can't be 9: it counts all.*at least 10"),
        (F1, {"features": 20_000}, "less than 20000"),
        (Fourier, {"features": -1}, "fourier.features can't be -1"),
        (Fourier, {"features": 3}, "raise fourier.features, which counts all"),
        (LSS, {"terms": 7}, "at least 21 for lss.terms=7 with lss.order=3"),
        (LSS, {"overlap": 3}, "less than lss.order"),
        (LSS, {"coverage": 1}, "coverage can't be 1"),
        (Planted, {"correlation": 1}, "correlation can't be 1"),
        (Planted, {"correlation": -0.5}, "correlation can't be -0.5"),
        (Planted, {"objective": "counts"}, "'classification'"),
    ],
)
def test_a_bad_option_is_named(kind, options, message):
    with pytest.raises(SianError, match=message):
        configure(kind(), options).load()
