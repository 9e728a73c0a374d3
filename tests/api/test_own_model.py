"""A user's own model, probed by `detect` and as the reference of an estimator."""

import zipfile
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier, XGBRegressor

from helpers import light, planted_pair
from sian_plug import Detector, SIANClassifier, SianError, SIANRegressor, load
from sian_plug.api.detect import detect

X, Y = planted_pair()
ROWS = len(X)


def awkward_table():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01", tz="Europe/Oslo") + pd.to_timedelta(
        rng.integers(1000, size=ROWS), "D"
    )
    return pd.DataFrame(
        {
            "id": [f"row {row}" for row in range(ROWS)],
            "size": X.b.astype("float32").mask(rng.random(ROWS) < 0.05),
            "colour": pd.Categorical(
                ["teal", *rng.choice(["red", "blue"], ROWS - 1)], ["unseen", "teal", "red", "blue"]
            ),
            "town": rng.choice(np.array(["Oslo", "oslo ", "?", "007", None], object), ROWS),
            "rooms": rng.integers(1, 6, ROWS).astype("int8"),
            "floor": pd.array(rng.choice([1, 2, None], ROWS), "Int64"),
            "member": rng.random(ROWS) < 0.5,
            "day": days,
            "same": 1.5,
        }
    ).set_axis(np.arange(ROWS) // 2)


AWKWARD = awkward_table()


def size_by_colour(rows):
    return rows["size"].fillna(0) * np.where(rows.colour == "red", 2, -2) + rows.rooms / 4


@dataclass
class Watched:
    function: object
    tables: list = field(default_factory=list)

    def __call__(self, rows):
        self.tables.append(rows)
        return self.function(rows)


@dataclass(frozen=True)
class Spy(Detector):
    name = "spy"
    seen: Any = field(default_factory=list)  # as a `list`, the core would copy it
    wants: tuple[str, ...] = ()

    def needs(self):
        return frozenset(self.wants)

    def prepare(self, evidence):
        self.seen.append(evidence)
        return lambda terms: [1 / sum(term, 1) for term in terms]


def evidence_for(*arguments, **given):
    spy = Spy()
    detect(*arguments, detector=spy, K=1, **given)
    return spy.seen[0]


def link_of(*arguments, **given):
    evidence = evidence_for(*arguments, **given)
    return evidence.reference.predict(evidence.X)


def top_pair(found):
    return next(term for term in found.candidates.features if len(term) == 2)


def assert_in_own_form(tables, table):
    for rows in tables:
        assert list(rows.dtypes.items()) == list(table.dtypes.items())
        for name in table.columns.drop("size"):
            assert set(map(repr, rows[name].unique())) <= set(map(repr, table[name].unique())), name


def test_strengths_are_the_functions_own_shares_of_variance():
    found = detect(X, model=lambda rows: rows.a + 2 * rows.b * rows.c, K=2)
    strengths = dict(found.candidates[["features", "strength"]].to_numpy())
    assert strengths["b", "c"] == pytest.approx((4 / 9) / (4 / 9 + 1 / 3), rel=0.15)
    assert strengths["d",] == 0 and strengths["a", "b"] < 1e-20


@pytest.mark.parametrize("detector", ["archipelago", "hessian", "shap"])
def test_the_model_gets_its_own_columns_labels_and_dtypes(detector):
    model = Watched(size_by_colour)
    found = detect(AWKWARD, model=model, detector=detector, K=2)
    assert top_pair(found) == ("size", "colour")
    assert_in_own_form(model.tables, AWKWARD)
    assert found.calls == sum(map(len, model.tables))


def test_a_row_of_the_table_reaches_the_model_unchanged():
    table = AWKWARD.assign(tags=[[row % 3] for row in range(ROWS)]).rename(columns={"rooms": 7})
    model = Watched(lambda rows: rows[7])
    link_of(table, model=model)
    pd.testing.assert_frame_equal(model.tables[-1], table.reset_index(drop=True))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_stay_so(convert):
    table = convert(AWKWARD.reset_index(drop=True).assign(a=X.a))
    model = Watched(lambda rows: size_by_colour(rows.to_pandas()))
    assert top_pair(detect(table, model=model, detector="hessian", K=2)) == ("size", "colour")
    link_of(table, model=model)
    assert model.tables[-1].equals(table)


@pytest.mark.parametrize("convert", [np.float32, np.int16, np.object_, sparse.csr_array])
def test_arrays_stay_arrays(convert):
    array = convert(X.to_numpy() * 9)
    model = Watched(lambda rows: rows @ np.arange(4) * (rows @ np.eye(4)[2]))
    assert top_pair(detect(array, model=model, detector="hessian", K=2)) == ("x2", "x3")
    assert {(type(rows), rows.dtype) for rows in model.tables} == {(type(array), array.dtype)}


def test_fitted_regressors_give_up_their_pair():
    table, y = AWKWARD[["size", "colour", "rooms", "member"]], size_by_colour(AWKWARD)
    trees = HistGradientBoostingRegressor(max_iter=20)
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    boosted = XGBRegressor(n_estimators=20, enable_categorical=True).fit(table, y)
    for model in (trees.fit(table, y), make_pipeline(encoder, clone(trees)).fit(table, y), boosted):
        # The table has more columns than the model, and in another order.
        found = detect(AWKWARD.iloc[:, ::-1], model=model, K=2)
        assert set(top_pair(found)) == {"size", "colour"}
        assert len(found.record["features"]) == 4


def test_a_logistic_regression_has_no_interaction_however_sure_it_is():
    model = LogisticRegression(C=1e6).fit(X, np.where(X.a + X.b > 0, "yes", "no"))
    assert model.predict_proba(X).max() == 1
    candidates = detect(X, model=model, K=2).candidates
    assert candidates.strength[candidates.features.map(len) == 2].max() < 1e-20


def test_classifiers_are_probed_on_their_log_odds():
    y, three = (Y > 0).astype(int), np.digitize(Y, [-0.5, 0.5])
    boosted = XGBClassifier(n_estimators=10).fit(X, y)
    for model in (boosted, boosted.get_booster(), make_pipeline(boosted), boosted.predict_proba):
        expected = boosted.predict_proba(X)[:, 1:]
        np.testing.assert_allclose(expit(link_of(X, model=model)), expected, atol=1e-6)
    link = link_of(X, y, model=lambda rows: boosted.predict_proba(rows)[:, 1])
    np.testing.assert_allclose(expit(link), expected, atol=1e-6)

    trees = HistGradientBoostingClassifier(max_iter=5).fit(X, three)
    np.testing.assert_allclose(link_of(X, model=trees), trees.decision_function(X))
    margins = LinearSVC().fit(X, y)
    np.testing.assert_allclose(link_of(X, model=margins)[:, 0], margins.decision_function(X))
    forest = RandomForestClassifier(20, random_state=0).fit(X, y)
    assert top_pair(detect(X, model=forest, K=2)) == ("b", "c")


def test_a_log_link_probes_the_logarithm():
    link = link_of(X, model=lambda rows: np.exp(rows.a + rows.b), objective="poisson")
    np.testing.assert_allclose(link[:, 0], X.a + X.b)


def test_labels_reach_the_detector_only_if_they_are_given():
    y = pd.Series(np.where(Y > 0, "yes", "no")).mask(Y.index < 10)
    model = LogisticRegression().fit(X[10:], y[10:])
    bare, labelled = evidence_for(X, model=model), evidence_for(X, y, model=model)
    assert bare.y is bare.training is labelled.training is None
    assert bare.objective.name == labelled.objective.name == "logistic"
    np.testing.assert_array_equal(labelled.y, Y[10:] > 0)
    np.testing.assert_array_equal(labelled.X, X[10:])


def test_the_target_is_not_handed_over_and_a_dropped_column_is_held(tmp_path):
    X.assign(y=Y).to_csv(tmp_path / "t.csv", index=False)
    for data in (X.assign(y=Y), tmp_path / "t.csv"):
        model = Watched(lambda rows: rows.a + rows.b * rows.c * rows.d)
        found = detect(data=data, target="y", model=model, drop="d", truth="b:c", budget=3000)
        assert found.recovery.auroc[2] == 1
        rows = pd.concat(model.tables)
        assert list(rows) == list("abcd") and len(rows) <= 3000
        assert rows.d.unique() == pytest.approx([X.d.median()], abs=0.01)


def test_a_detector_that_needs_smoothness_takes_a_smooth_model_only():
    given = {"detector": "integrated-hessians", "K": 2}
    assert top_pair(detect(X, model=lambda rows: rows.b * rows.c, **given)) == ("b", "c")
    with pytest.raises(SianError, match="needs a smooth model"):
        detect(X, model=HistGradientBoostingRegressor(max_iter=20).fit(X, Y), **given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"detector": "score-test"}, "y is needed"),
        ({"detector": Spy(wants=("trees",))}, "offers 'trees'"),
        ({"detector": "truth"}, "knows its terms"),
        ({"model": LinearRegression()}, "NotFittedError"),
        ({"model": LinearRegression}, "must be a fitted model"),
        ({"model": LinearRegression().fit(X.assign(e=1), Y)}, "yet now missing:\n- e"),
        ({"model": lambda rows: rows.a.astype(str)}, "use `predict_proba` instead"),
        ({"model": lambda rows: rows.a.sum()}, "of shape ()"),
        ({"model": lambda rows: rows[["a", "b"]]}, "Pick one"),
        ({"model": lambda rows: rows.a.where(rows.b > 0)}, "a missing or an infinite value"),
        ({"objective": "gamma"}, "above zero"),
        ({"y": np.arange(ROWS) % 3, "task": "classification"}, "one number for each row"),
        ({"reference": "mlp"}, "not both"),
        ({"model": None, "reference": len}, "Give a fitted model as model"),
    ],
)
def test_what_a_model_cannot_do_is_named(given, message):
    with pytest.raises(SianError) as error:
        detect(X, **{"model": lambda rows: rows.a, **given})
    assert message in str(error.value)


def test_an_estimator_hands_over_the_columns_that_it_sets_aside_too():
    model = Watched(size_by_colour)
    y = size_by_colour(AWKWARD) + np.random.default_rng(0).normal(0, 0.1, ROWS)
    fitted = SIANRegressor(**light(reference=model)).fit(AWKWARD, y.mask(y.index < 3))
    assert fitted.terms_[0] == ("size", "colour")
    assert_in_own_form(model.tables, AWKWARD)


def test_an_estimator_puts_a_date_together_again():
    spy, model = Spy(), Watched(lambda rows: rows.day.dt.day_of_year + rows.day.dt.year)
    SIANRegressor(**light(reference=model, detector=spy, K=1)).fit(AWKWARD, Y.to_numpy())
    (evidence,) = spy.seen
    assert evidence.training is None and len(evidence.X) == ROWS
    link = evidence.reference.predict(evidence.X)
    assert sorted(link[:, 0]) == sorted(model(AWKWARD))


@pytest.mark.slow
def test_the_model_survives_cloning_and_stays_out_of_the_file(tmp_path):
    y = np.where(Y > 0, "yes", "no")
    model = HistGradientBoostingClassifier(max_iter=20).fit(X, y)
    estimator = SIANClassifier(**light(reference=model))
    assert clone(estimator).get_params()["reference"] is model
    assert cross_val_score(estimator, X, y, cv=2, error_score="raise").min() > 0.8

    estimator.fit(X, y).save(tmp_path / "m.sian")
    # The user's model has seen the validation rows, so its score on them would flatter it.
    scored = {"tuning_model", "tuning_mains", "tuning_constant"}
    assert estimator.model_.history.metrics.keys() == scored
    with zipfile.ZipFile(tmp_path / "m.sian") as archive:
        assert not any(b"sklearn" in archive.read(name) for name in archive.namelist())
    loaded = load(tmp_path / "m.sian")
    np.testing.assert_array_equal(loaded.predict_proba(X), estimator.predict_proba(X))
    with pytest.raises(SianError, match="is not saved"):
        loaded.fit(X, y)
    with pytest.raises(SianError, match="the task is a regression"):
        SIANRegressor(reference=model).fit(X, Y)
