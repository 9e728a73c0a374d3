"""Tables that break tools of this kind, under each detector and each backend."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from forms import random_table
from helpers import BACKENDS, DETECTORS, light, mixed_table, planted_pair
from sian_plug import SIANClassifier, SianError, SIANRegressor, load

BRIEF = {
    "spline": {},
    "mlp": {"backend.mlp.steps": 80},
    "node": {"backend.node.steps": 80},
    "trees": {"trees.rounds": 30, "trees.learning_rate": 0.25},
}


# One pair stays among the quick tests.
PAIRS = [
    pytest.param(pair, marks=[] if pair == ("archipelago", "trees") else pytest.mark.slow)
    for pair in product(DETECTORS, BACKENDS)
]


@pytest.fixture(params=PAIRS, ids="-".join)
def method(request):
    detector, backend = request.param
    options = BRIEF[backend] | {"reference.mlp.steps": 40, "reference.xgboost.rounds": 30}
    # The two references take turns, so that each detector and each backend meets both.
    reference = ["xgboost", "mlp"][(DETECTORS.index(detector) + BACKENDS.index(backend)) % 2]
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        yield {"detector": detector, "backend": backend, "reference": reference, "options": options}


@pytest.fixture
def hasty(method):
    """The same method with still fewer steps, for tests that ask nothing of a fit's quality."""
    few = {name: 20 for name in method["options"] if name.endswith((".steps", ".rounds"))}
    return method | {"options": method["options"] | few}


@pytest.mark.slow
def test_dtypes_and_the_spelling_of_labels_change_no_prediction(hasty):
    X, y = mixed_table(150)
    X["visits"] = pd.Series(np.arange(150) % 7).mask(X.age > 1)
    expected = SIANRegressor(**hasty).fit(X, y).predict(X)
    renamed = X.colour.map({"red": "a", "NA": "z", "blue": "m"})
    for other in (
        X.convert_dtypes().assign(colour=pd.Categorical(renamed, ["z", "unused", "m", "a"])),
        X.convert_dtypes(dtype_backend="pyarrow"),
        pl.from_pandas(X).with_columns(pl.col("colour").cast(pl.Categorical)),
    ):
        np.testing.assert_array_equal(SIANRegressor(**hasty).fit(other, y).predict(other), expected)


def test_columns_that_never_vary_change_nothing_wherever_they_stand(hasty):
    X, y = planted_pair(100)
    idle = pd.DataFrame({"one": 1.0, "none": np.nan, "word": "a", "blank": None}, X.index)
    expected = SIANRegressor(**hasty).fit(X, y).predict(X)
    mixed = pd.concat(
        [idle[["none", "one"]], X[["a", "b"]], idle.iloc[:, 2:], X[["c", "d"]]], axis=1
    )
    np.testing.assert_array_equal(SIANRegressor(**hasty).fit(mixed, y).predict(X), expected)


def test_a_constant_with_gaps_is_learnt_by_its_gaps(method):
    X, _ = planted_pair(200)
    X.insert(0, "flag", np.where(X.index % 3, 1.0, np.nan))
    predicted = SIANRegressor(**method).fit(X, 5.0 * X.flag.isna()).predict(X)
    assert predicted[X.flag.isna()].mean() - predicted[X.flag.notna()].mean() > 4


def test_a_constant_target_is_predicted_exactly(hasty):
    X, _ = planted_pair(60)
    model = SIANRegressor(**hasty).fit(X, np.full(60, 5))
    np.testing.assert_allclose(model.predict(X * 2), 5, rtol=1e-12)
    assert not model.importances_.any()
    with pytest.raises(SianError, match="only one class"):
        SIANClassifier(**hasty).fit(X, ["a"] * 60)


def test_a_single_feature_with_k_3(method):
    X, _ = planted_pair(200)
    model = SIANRegressor(K=3, **method).fit(X[["a"]], X.a**2)
    assert model.terms_ == [("a",)]
    assert model.score(X[["a"]], X.a**2) > 0.8


@pytest.mark.parametrize("counts", [[3, 3, 3, 3], [30, 29, 1], [594, 6]], ids=str)
def test_small_and_rare_classes_get_probabilities(method, counts):
    y = np.repeat(np.arange(len(counts)) * 5, counts)
    X, _ = planted_pair(len(y))
    model = SIANClassifier(**method).fit(X.assign(a=X.a + y), y)
    probabilities = model.predict_proba(X.assign(a=X.a + y))
    assert model.classes_.tolist() == sorted(set(y))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[y == y.max(), -1].mean() >= probabilities[y == 0, -1].mean() - 0.05
    assert abs(probabilities[:, -1].mean() - counts[-1] / len(y)) < 0.25


@pytest.mark.parametrize("scale", [1e305, 1e-300])
def test_vast_and_tiny_features_are_learnt_like_any(method, scale):
    X, _ = planted_pair(200)
    y = 2 * X.a + X.b
    X["a"] *= scale
    X.loc[::40, "d"] = scale
    model = SIANRegressor(**method).fit(X, y)
    assert model.terms_[0] == ("a",) and model.score(X, y) > 0.8
    assert np.isfinite(model.contributions(X)).all(axis=None)


def test_far_outside_the_training_range_the_edge_holds_and_infinity_is_refused(hasty):
    X, y = planted_pair(100)
    model = SIANRegressor(**hasty).fit(X, y)
    np.testing.assert_array_equal(model.predict(np.sign(X) * 1e308), model.predict(np.sign(X)))
    with pytest.raises(SianError, match=r"'a' .* infinite"):
        model.predict(X.assign(a=np.inf))
    for vast in ((X, y * 1e300), (X * 1.7e308, y)):
        with pytest.raises(SianError, match="Rescale it"):
            SIANRegressor(**hasty).fit(*vast)


def test_no_term_is_listed_twice(method):
    X, y = planted_pair(300)
    model = SIANRegressor(K=3, heredity="weak", **method).fit(X.iloc[:, ::-1], y + X.a * X.b * X.c)
    for terms in (model.terms_, model.candidates_):
        assert len(set(map(frozenset, terms))) == len(terms)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_random_table_is_fitted_unless_it_has_too_few_rows_or_one_class(hasty, seed):
    rng = np.random.default_rng([seed, *map(len, (hasty["detector"], hasty["backend"]))])
    X = random_table(rng, int(rng.choice([4, 7, 15, 60])))
    X.iloc[:, 0] *= rng.choice([1, 0, 1e250, np.nan])
    y = rng.integers(rng.integers(1, 5), size=len(X))
    weight = rng.choice([0, 1e-9, 1, 1, 50], len(X))
    kind, own = [
        (SIANClassifier, {}),
        (SIANRegressor, {}),
        (SIANRegressor, {"objective": "poisson"}),
    ][seed % 3]
    model, counted = kind(**hasty, **own), y[weight > 0]

    # Of the 45 tables, 4 get the first refusal and 4 the second. No other refusal is right.
    if len(counted) < 4:
        with pytest.raises(SianError, match=f"at least 4 rows .* got {len(counted)} sample"):
            model.fit(X, y, weight)
    elif kind is SIANClassifier and len(set(counted)) == 1:
        with pytest.raises(SianError, match=f"has only one class, {counted[0]}"):
            model.fit(X, y, weight)
    else:
        model.fit(X, y, weight)
        predicted = getattr(model, "predict_proba", model.predict)(X)
        assert len(predicted) == len(X) and np.isfinite(predicted).all()
        assert np.isfinite(model.contributions(X)).all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        (pd.array([3, 10, None], "Int64"), np.int64),
        (pd.array([False, True, None], "boolean"), bool),
        (pd.array([False, True, None], "bool[pyarrow]"), bool),
        (pd.Categorical([10, 3, None]), np.int64),
        (pl.Series([3, 10, None], dtype=pl.Int8), np.int8),
        (pa.array([0, 1, None], pa.float32()), np.float32),
        (["no", "NA", None], "<U2"),
    ],
    ids=lambda each: str(getattr(each, "dtype", ""))[:14],
)
def test_labels_keep_their_type_beside_gaps_and_in_a_saved_model(labels, dtype, tmp_path):
    X, signal = planted_pair(200)
    codes = np.where(X.index % 20, signal > 0, 2)
    if isinstance(labels, list):
        y = [labels[code] for code in codes]
    else:
        y = labels.gather(codes) if isinstance(labels, pl.Series) else labels.take(codes)
    SIANClassifier(**light()).fit(X, y).save(tmp_path / "m.sian")
    predicted = load(tmp_path / "m.sian").predict(X)
    assert predicted.dtype == dtype
    second = labels[1].as_py() if isinstance(labels, pa.Array) else labels[1]
    assert ((predicted == second) == (signal > 0)).mean() > 0.8


@pytest.mark.slow
def test_columns_are_matched_whatever_their_case_but_never_guessed():
    X, y = planted_pair(100)
    model = SIANRegressor(**light()).fit(X, y)
    np.testing.assert_array_equal(model.predict(X.rename(columns=str.upper)), model.predict(X))
    for use in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(SianError, match="2 columns are named 'a'"):
            use(pd.concat([X, X.a], axis=1))
    model.fit(X.rename(columns={"b": "A"}), y)
    with pytest.raises(SianError, match="no column 'A'"):
        model.predict(X)
