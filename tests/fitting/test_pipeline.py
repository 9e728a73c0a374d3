"""From a table to a model, through the estimators."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, softmax
from sklearn.metrics import r2_score

from helpers import (
    BACKENDS,
    DETECTORS,
    HEREDITY_RULES,
    LIGHT,
    Known,
    brief,
    interactions,
    light,
    mixed_table,
    planted_pair,
    uniform,
)
from sian_plug import Detector, Rows, SIANClassifier, SianError, SIANRegressor
from sian_plug.tables.rows.splits import split_rows
from sian_plug_builtin import Archipelago, TreesBackend, XGBoostReference

each_backend = pytest.mark.parametrize("backend", BACKENDS)


@pytest.mark.slow
@each_backend
@pytest.mark.parametrize("heredity", HEREDITY_RULES)
@pytest.mark.parametrize("detector", DETECTORS)
def test_every_combination_finds_and_fits_a_planted_pair(detector, heredity, backend):
    chosen = light(backend, detector=detector, heredity=heredity)
    if backend in ("mlp", "node"):
        chosen["options"][f"backend.{backend}.steps"] = 120  # enough for so plain a pair
    model = SIANRegressor(**chosen)
    model.fit(*planted_pair())
    assert next(term for term in model.candidates_ if len(term) == 2) == ("b", "c")
    assert interactions(model)[0] == ("b", "c")
    assert model.score(*planted_pair(seed=5)) > 0.93


@pytest.mark.slow
@pytest.mark.parametrize("reference", ["mlp", "xgboost"])
@pytest.mark.parametrize("detector", DETECTORS)
def test_every_detector_reads_three_classes_with_categories_and_gaps(detector, reference):
    X, signal = mixed_table()
    model = SIANClassifier(**light(detector=detector, reference=reference))
    model.fit(X, pd.qcut(signal, 3, labels=["low", "middle", "high"]))
    assert interactions(model)[0] == ("size", "colour")


@pytest.mark.slow
@each_backend
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_contributions_are_additive_and_keep_to_their_terms(backend, classes):
    X, signal = mixed_table()
    new, new_signal = mixed_table(300, seed=1)
    if classes:
        cuts = np.quantile(signal, np.arange(1, classes) / classes)
        model = SIANClassifier(**light(backend, K=3)).fit(X, np.digitize(signal, cuts))
        assert model.score(new, np.digitize(new_signal, cuts)) > 0.85
    else:
        model = SIANRegressor(**light(backend, K=3)).fit(X, signal)
        assert model.score(new, new_signal) > 0.95

    def parts(X):
        return model.contributions(X).to_numpy().reshape(len(X), len(model.terms_), -1)

    link = parts(new).sum(axis=1) + model.intercept_
    if classes == 3:
        np.testing.assert_allclose(softmax(link, axis=1), model.predict_proba(new), atol=1e-10)
    elif classes == 2:
        np.testing.assert_allclose(expit(link[:, 0]), model.predict_proba(new)[:, 1], atol=1e-10)
    else:
        np.testing.assert_allclose(link[:, 0], model.predict(new), atol=1e-10)

    for name in X:
        moved = (parts(new.assign(**{name: new[name].to_numpy()[::-1]})) != parts(new)).any((0, 2))
        assert moved.tolist() == [name in term for term in model.terms_]
    for index, term in enumerate(model.terms_):
        alone = model.component(term[::-1], new[list(term)])
        np.testing.assert_allclose(alone.reshape(300, -1), parts(new)[:, index], atol=1e-10)


@pytest.mark.slow
@each_backend
def test_importances_of_a_known_function(backend):
    X = uniform(6000, 2)
    model = SIANRegressor(**light(backend)).fit(X, X[:, 0] + X[:, 1] + X[:, 0] * X[:, 1])
    assert dict(zip(model.terms_, model.importances_, strict=True)) == pytest.approx(
        {("x0",): 3 / 7, ("x1",): 3 / 7, ("x0", "x1"): 1 / 7}, abs=0.02
    )


@pytest.mark.slow
@each_backend
def test_the_same_seed_gives_the_same_model(backend):
    X, y = planted_pair(400)
    before = torch.get_rng_state()
    first, again, other = (
        SIANRegressor(**brief(backend, reference="auto", random_state=seed, device="cpu")).fit(X, y)
        for seed in (3, 3, 4)
    )
    assert (first.terms_, first.candidates_) == (again.terms_, again.candidates_)
    np.testing.assert_array_equal(first.predict(X), again.predict(X))
    assert (first.predict(X) != other.predict(X)).any()
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.slow
@each_backend
def test_the_units_of_the_columns_do_not_matter(backend):
    X, y = planted_pair()
    scaled = X * [1e-12, 1e200, 1, 1] + [0, 0, 1e9, 0]
    model = SIANRegressor(**light(backend, reference="auto")).fit(scaled, 1e-3 * y + 1e6)
    assert interactions(model)[0] == ("b", "c")
    assert r2_score(1e-3 * y + 1e6, model.predict(scaled)) > 0.93


def test_a_detector_sees_none_of_the_rows_that_the_reference_learnt_from():
    seen = {}

    class SpyReference(XGBoostReference):
        def fit(self, problem, job):
            seen["reference"] = set(problem.train.y)
            return super().fit(problem, job)

    class SpyDetector(Archipelago):
        def prepare(self, evidence):
            seen["detector"] = set(evidence.y)
            assert not evidence.X.flags.writeable
            return super().prepare(evidence)

    class SpyBackend(TreesBackend):
        def fit(self, problem, terms, job):
            seen["backend"] = set(problem.train.X[:, 0]) | set(problem.validation.X[:, 0])
            return super().fit(problem, terms, job)

    X, y = planted_pair(200)
    spies = {"reference": SpyReference(rounds=40), "backend": SpyBackend(rounds=40)}
    SIANRegressor(detector=SpyDetector(), **spies).fit(X, y)
    assert (len(seen["reference"]), len(seen["detector"])) == (170, 30)
    assert seen["reference"] | seen["detector"] == set(y)
    assert seen["backend"] == set(X.a)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "winner"),
    [(lambda X: np.sin(X.sum(axis=1)), "mlp"), (lambda X: np.floor(4 * X[:, 0]) % 2, "xgboost")],
)
@pytest.mark.parametrize("among", [("mlp", "xgboost"), ("xgboost", "mlp")])
def test_auto_takes_the_better_reference(function, winner, among):
    X = uniform(1000, 4)
    options = LIGHT["trees"] | {"auto.among": among, "auto.then": ()}
    model = SIANRegressor(**light(reference="auto", K=1, options=options))
    assert model.fit(X, function(X)).model_.history.reference == winner


@pytest.mark.slow
def test_a_faint_pure_triple_among_noise_is_ranked_first():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(1500, 15))
    y = (X[:, :3].sum(axis=1) + (rng.random(1500) < 0.25)) % 2
    model = SIANClassifier(backend="trees", options=LIGHT["trees"]).fit(X, y)
    assert next(term for term in model.candidates_ if len(term) == 3) == ("x0", "x1", "x2")
    assert interactions(model) == [("x0", "x1", "x2")]


@pytest.mark.slow
def test_rows_of_zero_weight_are_as_good_as_absent():
    X, y = planted_pair(400)
    weight = (np.arange(400) % 4).astype(float)
    spoilt = SIANRegressor(**light()).fit(X, y.where(weight > 0, 1e6), sample_weight=1000 * weight)
    kept = SIANRegressor(**light()).fit(X[weight > 0], y[weight > 0], weight[weight > 0])
    np.testing.assert_allclose(spoilt.predict(X), kept.predict(X))


@pytest.mark.slow
@each_backend
def test_a_constant_target_and_a_single_feature(backend):
    X = uniform(40, 1)
    model = SIANRegressor(**light(backend, K=3)).fit(X, np.full(40, 0.1))
    np.testing.assert_allclose(model.predict(X), 0.1, atol=1e-9)
    assert model.terms_ == [("x0",)]


def test_a_refusal_comes_before_any_work():
    @dataclass(frozen=True)
    class Picky(TreesBackend):
        def refusal(self, problem, job):
            return f"it takes no table of {len(problem.features)} features"

    with pytest.raises(SianError, match="backend trees can't run: it takes no table of 4 features"):
        SIANRegressor(backend=Picky(), reference=Known(function=None)).fit(*planted_pair())


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"detector": "archipelgo"}, "Did you mean 'archipelago'"),
        ({"detector": Detector}, "name or an instance of a detector"),
        ({"detector": Archipelago(form="secants")}, "archipelago.form can't be 'secants'"),
        ({"reference": Known(lambda X: X)}, r"predictions must have the shape"),
        ({"reference": "auto", "options": {"auto.among": "auto"}}, "references that fit a model"),
        ({"K": 0}, "K can't be 0"),
        ({"tau": 1}, "tau can't be 1"),
        ({"theta": 5}, "No feature is stronger than theta = 5"),
        ({"device": "gpu"}, "device can't be 'gpu'"),
    ],
)
def test_bad_choices_name_their_cause(parameters, message):
    with pytest.raises(SianError, match=message):
        SIANRegressor(**light(**parameters)).fit(*planted_pair(100))


def test_any_stretch_of_a_split_holds_each_class_in_its_share():
    y = np.repeat([0.0, 1.0], [5001, 5000])
    split = split_rows(Rows.of(y[:, None], y, np.ones(len(y)), 1), stratify=True, seed=0)
    for rows in (split.train, split.train[:100], split.validation):
        assert rows.y.mean() == pytest.approx(0.5, abs=0.01)
