import re
from datetime import date
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.inspection import partial_dependence
from sklearn.neural_network import MLPRegressor

from helpers import uniform
from sian_plug import SianError, decompose

METHODS = ["fanova", "generalized", "ale", "pdp"]
LINE = pd.DataFrame({"x1": np.linspace(-0.95, 0.95, 39), "x2": np.linspace(0.9, -0.5, 39)})


def table(X):
    return pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(X.shape[1])])


def lattice(values, features):
    """Rows whose features are exactly independent, and evenly spread over (−1, 1)."""
    line = (2 * np.arange(values) + 1) / values - 1
    return table(np.array(list(product(line, repeat=features))))


def normals(r, rows=30_000):
    return table(np.random.default_rng(0).multivariate_normal([0, 0], [[1, r], [r, 1]], rows))


def mixed(rows=3000):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, rng.uniform(-1, 1, rows)),
            "rooms": rng.choice([1, 2, 5, 40], rows).astype(np.int16),
            "id": 2**60 + 1 + 4096 * rng.integers(500, size=rows),
            "floor": pd.array(rng.choice([0, 3, None], rows), dtype="Int64"),
            "colour": pd.Categorical(
                rng.choice(["red", "NA", " ", None], rows), ["NA", " ", "red", "z"]
            ),
            "town": pd.Series(rng.choice(["a", "b"], rows), dtype="string"),
            "lift": rng.random(rows) < 0.3,
            "built": pd.Timestamp("2001-01-01", tz="UTC")
            + pd.to_timedelta(rng.integers(9000, size=rows), "D"),
            7: rng.normal(size=rows).astype(np.float32),
        }
    ).set_axis(np.arange(rows)[::-1] % 100)


@pytest.mark.parametrize("method", METHODS)
def test_the_chapters_example(method):
    parts = decompose(lambda X: 2 + np.exp(X.x1) - X.x2 + X.x1 * X.x2, lattice(120, 2), method)
    x1, x2 = LINE.x1.to_numpy(), LINE.x2.to_numpy()
    assert parts.intercept == pytest.approx(2 + np.sinh(1), abs=0.02)  # 3.18
    assert parts.components["x1",](LINE) == pytest.approx(np.exp(x1) - np.sinh(1), abs=0.03)
    assert parts.components["x2",](LINE) == pytest.approx(-x2, abs=0.03)
    assert parts.components["x1", "x2"](LINE) == pytest.approx(x1 * x2, abs=0.04)
    exact = {("x1",): (1 - np.exp(-2)) / 2, ("x2",): 1 / 3, ("x1", "x2"): 1 / 9}
    assert parts.variances == pytest.approx(exact, abs=0.01)
    assert list(parts.variances) == list(exact)
    assert parts.unexplained < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_the_sobol_shares_of_the_ishigami_function(method):
    def ishigami(X):
        return np.sin(X.x1) * (1 + 0.1 * X.x3**4) + 7 * np.sin(X.x2) ** 2

    X = table(np.pi * uniform(20_000, 3))
    own, joint = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
    variances = {("x1",): own, ("x2",): 49 / 8, ("x1", "x3"): joint}
    parts, total = decompose(ishigami, X, method), sum(variances.values())
    assert len(parts.shares) == 6
    assert parts.shares == pytest.approx(
        {t: variances.get(t, 0) / total for t in parts.shares}, abs=0.02
    )
    assert decompose(ishigami, X, method, order=1).unexplained == pytest.approx(
        joint / total, abs=0.02
    )


def test_the_manuals_example():
    manual = (Path(__file__).parents[2] / "docs/topics/python.md").read_text(encoding="utf-8")
    scope = {}
    exec(re.search(r"## Decomposing.*?```python\n(.*?)parts\.plot", manual, re.DOTALL)[1], scope)
    assert scope["parts"].intercept == pytest.approx(3.18, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("r", [0.0, 0.5, -0.8])
def test_main_effects_of_a_product_of_correlated_normals(r):
    X, x = normals(r), np.linspace(-2, 2, 21)
    at = pd.DataFrame({"x1": x})
    expected = {
        "generalized": r / (1 + r**2) * (x**2 - 1),
        "ale": r / 2 * (x**2 - 1),
        "fanova": 0 * x,
    }
    for method, main in expected.items():
        parts = decompose(lambda X: X.x1 * X.x2, X, method)
        assert parts.components["x1",](at) == pytest.approx(main, abs=0.12), method
        assert parts.intercept == pytest.approx(0 if method == "fanova" else r, abs=0.02)
        assert parts.unexplained < 0.01


def test_generalized_components_are_orthogonal_to_their_subsets_and_keep_to_the_rows():
    X = normals(0.7, 10_000)

    def only_on_the_rows(rows):
        assert len(rows.merge(X)) == len(rows)
        return np.tanh(rows.x1 * rows.x2) + rows.x1

    parts = decompose(only_on_the_rows, X, "generalized")
    pair = parts.components["x1", "x2"](X)
    for probe in (X.x1, X.x2**2, np.sin(2 * X.x1), parts.components["x1",](X)):
        assert abs(np.corrcoef(pair, probe)[0, 1]) < 0.01
    left = only_on_the_rows(X) - parts.intercept - parts.contributions(X).sum(axis=1)
    assert left.abs().mean() < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_an_additive_function_of_correlated_features_has_no_interaction(method):
    rng = np.random.default_rng(0)
    X = table(rng.normal(size=(2000, 4)) + rng.normal(size=(2000, 1)))
    parts = decompose(lambda X: 1e4 + np.sin(X.x1) + X.x2**2 + X.x3.abs() + (X.x4 > 0.3), X, method)
    pairs = [parts.shares[term] for term in combinations(X.columns, 2)]
    assert max(pairs) < (1e-4 if method == "generalized" else 1e-15)
    assert max(parts.h_squared.values(), default=0) < 1e-15
    assert parts.unexplained < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fanova", "generalized", "pdp"])
def test_a_triple_is_found_at_order_three_and_left_over_at_two(method):
    X = lattice(10, 4)

    def f(X):
        return X.x4 + 3 * X.x1 * X.x2 * X.x3

    assert decompose(f, X, method, order=2).unexplained == pytest.approx(0.5, abs=0.04)
    parts = decompose(f, X, method, order=3)
    assert parts.shares["x1", "x2", "x3"] == pytest.approx(0.5, abs=0.04)
    assert parts.unexplained < 0.02


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_partial_dependence_matches_scikit_learns():
    X = normals(0.6, 256)
    net = MLPRegressor(max_iter=200, random_state=0).fit(X, X.x1 * X.x2 + X.x1)
    main = decompose(net.predict, X, "pdp").components["x1",](X)
    theirs = partial_dependence(net, X, ["x1"], custom_values={"x1": X.x1})["average"][0]
    assert main == pytest.approx(theirs - theirs.mean(), abs=0.02)


def test_friedmans_h():
    parts = decompose(lambda X: X.x1 + X.x2 + X.x1 * X.x2 + X.x3, table(uniform(5000, 3)), "pdp")
    expected = {("x1", "x2"): 1 / 7, ("x1", "x3"): 0, ("x2", "x3"): 0}
    assert parts.h_squared == pytest.approx(expected, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_mixed_table_is_probed_in_large_batches_at_its_own_values_and_dtypes(method):
    X, sizes = mixed(), []

    def f(rows):
        sizes.append(len(rows))
        assert rows.dtypes.equals(X.dtypes)
        for name, cells in X.items():
            assert rows[name].dropna().isin(cells).all()
            assert cells.hasnans or not rows[name].hasnans
        slope = np.select([rows.colour == "red", rows.colour.isna()], [2, -2], 0)
        return (
            slope * rows["size"].fillna(0) + 3 * rows["size"].isna() + rows.floor.isna() * rows.lift
        )

    parts = decompose(f, X, method, budget=1_000_000)
    assert np.mean(sizes) >= len(X)
    assert parts.unexplained < 0.02
    assert list(parts.shares)[:2] == [("size",), ("size", "colour")]
    assert parts.shares["floor", "lift"] == pytest.approx(
        2 / 9 * 0.21 / parts.total_variance, rel=0.3
    )
    gap, zero = parts.components["size",](pd.DataFrame({"size": [np.nan, 0]}))
    assert gap - zero == pytest.approx(3, abs=0.2)
    assert parts.contributions(X).index.equals(X.index)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_constant_and_empty_columns_and_a_constant_function(method):
    X = table(uniform(200, 1)).assign(same=1, empty=np.nan, word="a", none=None)
    parts = decompose(lambda X: X.x1, X, method)
    assert parts.shares["x1",] == pytest.approx(1, abs=0.01)
    assert sum(parts.shares.values()) == pytest.approx(1, abs=0.01)
    flat = decompose(lambda X: np.full(len(X), 0.1), X, method)
    assert (flat.intercept, flat.unexplained, max(flat.shares.values())) == pytest.approx(
        (0.1, 0, 0)
    )


@pytest.mark.slow
def test_an_array_stays_an_array_and_terms_can_be_named():
    X = np.random.default_rng(0).integers(3, size=(500, 70))

    def f(rows):
        assert (type(rows), rows.dtype) == (np.ndarray, X.dtype)
        return rows[:, 3] * rows[:, 1]

    parts = decompose(f, X, terms=[("x3", "x1"), "x0"])
    assert parts.variances.keys() == {("x0",), ("x1",), ("x3",), ("x1", "x3")}
    assert parts.intercept + parts.contributions(X).sum(axis=1).to_numpy() == pytest.approx(
        f(X), abs=0.01
    )
    assert parts.variances == decompose(f, X, terms=[("x3", "x1"), "x0"]).variances
    with pytest.raises(SianError, match="2,485 terms"):
        decompose(f, X)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": "fanov"}, "Did you mean 'fanova'"),
        ({"method": "ale", "order": 3}, "features and pairs"),
        ({"order": 0}, "order can't be 0"),
        ({"terms": [("x1", "x9")]}, "Unknown column 'x9'"),
        ({"predict": MLPRegressor()}, "must be a function"),
        ({"predict": lambda X: X.to_numpy()[:, :2]}, "pick one column"),
        ({"predict": lambda X: np.where(X.x1 > 0, "a", "b")}, "one number for each"),
        ({"predict": lambda X: X.x1.where(X.x1 > 0)}, "missing or an infinite.*generalized"),
        ({"X": np.ones(5)}, "Expected 2D array"),
        ({"X": table(np.ones((1, 3)))}, "two rows"),
        ({"X": table(np.full((5, 3), np.inf))}, "infinite value"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(SianError, match=message):
        decompose(**{"predict": lambda X: X.x1, "X": table(uniform(50, 3))} | changes)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_each_of_many_levels_gets_its_own_slope(method):
    rng = np.random.default_rng(0)
    X, slopes = table(uniform(20_000, 1)), rng.normal(size=50)
    X["shop"] = pd.Categorical(rng.integers(50, size=len(X)))
    parts = decompose(lambda X: slopes[X.shop.astype(int)] * X.x1, X, method)
    assert parts.unexplained < 0.02


@pytest.mark.slow
def test_notes_say_when_levels_are_pooled_or_rows_are_too_few(caplog):
    X = table(uniform(3000, 1)).assign(a=lambda X: (X.index % 70).astype(str), b="b")
    decompose(lambda X: X.x1, X, budget=1)
    assert "'a' has 70 labels. In some terms all but the 64" in caplog.text
    decompose(lambda X: X.x1 * X.x2, table(uniform(3000, 3)), "generalized")
    assert "are few" not in caplog.text
    decompose(lambda X: X.x1 * X.x2, table(uniform(300, 10)), "generalized")
    assert "300 rows are few for 55 terms" in caplog.text


def test_durations_and_dates_are_amounts_and_names_may_be_numbers():
    days = pd.Series(pd.to_timedelta(np.random.default_rng(0).integers(3000, size=2000), "D"))
    X = pd.DataFrame({0: days, 1: (pd.Timestamp("2020-01-01") + days[::-1].values)})
    X[1] = X[1].dt.date
    parts = decompose(
        lambda X: X[0].dt.days + X[1].map(date.toordinal), X, terms=[0, 1], budget=10**5
    )
    assert parts.shares == pytest.approx({(0,): 0.5, (1,): 0.5}, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fanova", "generalized", "ale", "pdp"])
@pytest.mark.parametrize("library", ["polars", "arrow"])
def test_the_function_gets_rows_in_the_form_of_x(method, library):
    rng = np.random.default_rng(0)
    X = pl.DataFrame(
        {
            "size": pl.Series(rng.uniform(-1, 1, 400), dtype=pl.Float32),
            "visits": pl.Series([None, 1, 2, 3] * 100, dtype=pl.Int8),
            "grade": pl.Series(rng.choice(["low", "high"], 400), dtype=pl.Enum(["low", "high"])),
            "day": pl.Series(rng.integers(19_000, 19_100, 400)).cast(pl.Date),
        }
    )
    given = X if library == "polars" else X.to_arrow()

    def predict(rows):
        assert type(rows) is type(given) and rows.schema == given.schema
        high, size = pl.col("grade").cast(pl.String) == "high", pl.col("size")
        return pl.DataFrame(rows).select(size * high + pl.col("visits").is_null()).to_series()

    def in_pandas(rows):
        return rows["size"] * (rows.grade == "high") + rows.visits.isna()

    parts, same = (
        decompose(f, rows, method, budget=50_000)
        for f, rows in ((predict, given), (in_pandas, X.to_pandas()))
    )
    assert parts.shares[("size", "grade")] > 0.1
    assert parts.shares == pytest.approx(same.shares, abs=1e-6)
    np.testing.assert_allclose(
        parts.contributions(given).sum(axis=1),
        same.contributions(X.to_pandas()).sum(axis=1),
        atol=1e-6,
    )


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array])
def test_the_function_may_change_its_rows(form):
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))

    def predict(rows):
        assert type(rows) is type(form(X))
        rows *= 2
        values = rows.toarray() if sparse.issparse(rows) else np.asarray(rows)
        return values[:, 0] * values[:, 1]

    expected = decompose(lambda rows: 4 * rows[:, 0] * rows[:, 1], X, budget=50_000).variances
    variances = decompose(predict, form(X), budget=50_000).variances
    assert list(variances.values()) == pytest.approx(list(expected.values()))
