import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score, permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from helpers import BACKENDS, brief, interactions, light, mixed_table, planted_pair
from sian_plug import SIANClassifier, SianError, SIANRegressor

REPEATS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows are split differently"
    for kind in ("dense", "sparse")
}
FEWER_STEPS = {
    "reference.mlp.steps": 10,
    "reference.node.steps": 10,
    "reference.xgboost.rounds": 10,
}


@pytest.mark.slow
@parametrize_with_checks(
    [SIANRegressor(options=FEWER_STEPS), SIANClassifier(options=FEWER_STEPS)],
    expected_failed_checks=lambda estimator: REPEATS,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_a_grid_search_over_a_pipeline_prefers_the_pair():
    steps = make_pipeline(StandardScaler(), SIANRegressor(**light()))
    search = GridSearchCV(steps, {"sianregressor__K": [1, 2]}, cv=2).fit(*planted_pair())
    assert search.best_params_ == {"sianregressor__K": 2}
    assert interactions(search.best_estimator_[-1])[0] == ("x1", "x2")


@pytest.mark.slow
def test_sparse_input_fits_as_dense_input_does():
    X = np.random.default_rng(0).integers(4, size=(300, 3))
    y = (X[:, 0] == 1) * 2.0 + (X[:, 1] == 2) + np.random.default_rng(1).normal(0, 0.1, 300)
    sparse, dense = (
        make_pipeline(OneHotEncoder(sparse_output=each), SIANRegressor(**light())).fit(X, y)
        for each in (True, False)
    )
    np.testing.assert_array_equal(sparse.predict(X), dense.predict(X))
    assert sparse.score(X, y) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("kind", [SIANRegressor, SIANClassifier])
def test_a_search_scores_weights_by_name_as_it_does_by_value(kind):
    X, y = planted_pair(600)
    y, weights = y > 0 if kind is SIANClassifier else y, np.exp(2 * X.d)
    search = GridSearchCV(kind(**light()), {"K": [1, 2]}, cv=2, refit=False)
    by_value = search.fit(X, y, sample_weight=weights).cv_results_["mean_test_score"]
    by_name = search.fit(X.assign(w=weights), y, sample_weight="w").cv_results_["mean_test_score"]
    np.testing.assert_allclose(by_name, by_value)
    assert search.best_params_ == {"K": 2}
    with pytest.raises(ValueError, match="sample_weight"):
        search.set_params(scoring="r2", error_score="raise").fit(
            X.assign(w=weights), y, sample_weight="w"
        )


def test_a_score_leaves_out_rows_without_a_target_as_a_fit_does(model):
    X, y = mixed_table(50, seed=1)
    expected = r2_score(y[5:], model.predict(X[5:]), sample_weight=X["size"][5:] ** 2)
    assert model.score(X, y.mask(y.index < 5), X["size"] ** 2) == pytest.approx(expected)


@pytest.mark.slow
def test_an_exposure_is_scored_rightly_or_refused():
    X, _ = planted_pair(600)
    years = np.exp(2 * X.d)
    y, X = np.random.default_rng(0).poisson(50 * np.exp(X.a) * years), X[["a", "b"]]
    model = SIANRegressor(**light(K=1))

    def score(X, exposure, **options):
        options |= {"params": {"exposure": exposure}, "error_score": "raise"}
        return cross_val_score(model, X, y, cv=2, **options).min()

    for scoring in (None, "r2"):
        assert score(X.assign(years=years), "years", scoring=scoring) > 0.95
        with pytest.raises(SianError, match="need `exposure`"):
            score(X, years, scoring=scoring)
    assert score(X, years, scoring=lambda m, X, y: m.score(X, y, exposure=years[X.index])) > 0.95
    with pytest.raises(SianError, match="need `exposure`"):
        permutation_test_score(model, X, y, scoring="r2", params={"exposure": years})
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(exposure=True).set_score_request(exposure=True)
        assert score(X, years) > 0.95
        model.set_score_request(exposure="yrs")
        given = {"params": {"exposure": years, "yrs": years}, "error_score": "raise"}
        assert cross_val_score(model, X, y, cv=2, **given).min() > 0.95
    with pytest.raises(SianError, match="need `exposure`"):
        model.fit(X, y, exposure=years).score(X, y)
    np.testing.assert_allclose(model.predict(X, exposure=1) * years, model.predict(X, years))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["blend", *BACKENDS])
def test_a_table_of_twelve_rows_is_learnt_and_scored(backend, tmp_path):
    def table(rows, seed):
        X, y = np.random.default_rng(seed).normal(0, 0.3, (rows, 2)), np.arange(rows) % 4
        return X + np.column_stack([5 * y, 0 * y]), y

    model = SIANClassifier(backend=backend, reference="xgboost").fit(*table(12, 0))
    assert model.score(*table(12, 0)) == 1 and model.score(*table(400, 1)) > 0.9
    assert model.terms_[0] == ("x0",)
    model.report(tmp_path / "m.html")
    assert "On 2 validation rows" in (tmp_path / "m.html").read_text()


@pytest.mark.slow
def test_a_small_table_of_noise_is_not_learnt_by_heart():
    rngs = map(np.random.default_rng, range(5))
    tables = [(rng.normal(size=(1020, 4)), rng.normal(size=1020)) for rng in rngs]
    model = SIANRegressor(**light(options={}))  # the default rounds could learn it by heart
    spreads = [model.fit(X[:20], y[:20]).predict(X).std() for X, y in tables]
    assert np.mean(spreads) < 0.25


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


@pytest.mark.slow
@pytest.mark.parametrize("labels", [[0.0, 1.0], [False, True], ["no", "yes"], [3, 10]])
def test_labels_come_back_as_they_were_given(labels):
    X, signal = planted_pair(300)
    y = np.array(labels)[(signal > 0).astype(int)]
    predicted = SIANClassifier(**light()).fit(X, y).predict(X)
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
def test_the_spelling_of_categories_does_not_matter(backend):
    X, y = mixed_table(400)
    renamed = X.colour.map({"red": "a", "NA": "z", "blue": "m"})
    other = X.assign(colour=pd.Categorical(renamed, ["z", "unused", "m", "a"]))
    first, second = (SIANRegressor(**brief(backend)).fit(t, y).predict(t) for t in (X, other))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_fitted_estimator_can_be_pickled(backend):
    X, y = planted_pair(100)
    model = SIANRegressor(**brief(backend, K=1)).fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@pytest.mark.parametrize("rows", [0, 3])
def test_too_few_rows_are_refused(rows):
    X, y = planted_pair(rows)
    with pytest.raises(SianError, match=f"at least 4 rows .* got {rows} samples"):
        SIANRegressor().fit(X, y)
