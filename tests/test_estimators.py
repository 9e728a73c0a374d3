import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from helpers import BACKENDS, interactions, light, mixed_table, planted_pair
from sian_plug import SIANClassifier, SianError, SIANRegressor

REPEATS = {"check_sample_weight_equivalence_on_dense_data": "repeated rows are split differently"}
FEWER_STEPS = {
    "backend.mlp.steps": 120,
    "reference.mlp.steps": 30,
    "reference.node.steps": 30,
    "trees.rounds": 100,
}


@parametrize_with_checks(
    [SIANRegressor(options=FEWER_STEPS), SIANClassifier(options=FEWER_STEPS)],
    expected_failed_checks=lambda estimator: REPEATS,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline_prefers_the_pair():
    steps = make_pipeline(StandardScaler(), SIANRegressor(**light()))
    search = GridSearchCV(steps, {"sianregressor__K": [1, 2]}, cv=2).fit(*planted_pair())
    assert search.best_params_ == {"sianregressor__K": 2}
    assert interactions(search.best_estimator_[-1])[0] == ("x1", "x2")


@pytest.fixture(scope="module")
def model():
    return SIANRegressor(**light()).fit(*mixed_table())


def test_columns_are_matched_by_name(model):
    X, _ = mixed_table(20, seed=1)
    np.testing.assert_array_equal(model.predict(X.iloc[:, ::-1].assign(more=1)), model.predict(X))
    with pytest.raises(SianError, match=r"no column 'size'.*'sizes'"):
        model.predict(X.rename(columns={"size": "sizes"}))


def test_an_array_is_matched_by_position(model):
    X, _ = mixed_table(20, seed=1)
    np.testing.assert_array_equal(model.predict(X.to_numpy()), model.predict(X))


def test_numbered_columns_in_another_order_are_matched_by_number():
    X, y = planted_pair(200)
    X = pd.DataFrame(X.to_numpy())
    model = SIANRegressor(**light()).fit(X, y)
    np.testing.assert_array_equal(model.predict(X[[3, 1, 0, 2]]), model.predict(X))


def test_contributions_keep_the_index_and_name_the_terms(model):
    X, _ = mixed_table(20, seed=1)
    parts = model.contributions(X[5:8])
    assert list(parts.index) == [5, 6, 7]
    assert list(parts.columns) == [" × ".join(term) for term in model.terms_]
    assert model.contributions(X[:0]).shape == (0, len(model.terms_))


def test_an_unknown_term_gets_a_hint(model):
    with pytest.raises(SianError, match="Did you mean 'size × colour'"):
        model.component(("size", "color"), mixed_table(5)[0])


@pytest.mark.parametrize("labels", [[0.0, 1.0], [False, True], ["no", "yes"], [3, 10]])
def test_labels_come_back_as_they_were_given(labels):
    X, signal = planted_pair(300)
    y = np.array(labels)[(signal > 0).astype(int)]
    predicted = SIANClassifier(**light()).fit(X, y).predict(X)
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() > 0.8


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_spelling_of_categories_does_not_matter(backend):
    X, y = mixed_table(400)
    renamed = X.colour.map({"red": "a", "NA": "z", "blue": "m"})
    other = X.assign(colour=pd.Categorical(renamed, ["z", "unused", "m", "a"]))
    first, second = (SIANRegressor(**light(backend)).fit(t, y).predict(t) for t in (X, other))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_fitted_estimator_can_be_pickled(backend):
    X, y = planted_pair(100)
    model = SIANRegressor(**light(backend, K=1)).fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@pytest.mark.parametrize("rows", [0, 3])
def test_too_few_rows_are_refused(rows):
    X, y = planted_pair(rows)
    with pytest.raises(SianError, match=f"at least 4 rows .* got {rows} samples"):
        SIANRegressor().fit(X, y)
