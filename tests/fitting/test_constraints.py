"""Forced and excluded terms, and the mistakes in any constraint."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone

from commands import record, refusal
from helpers import Given, interactions, planted_pair, uniform
from sian_plug import (
    Reference,
    Selection,
    Selector,
    SianError,
    SIANRegressor,
    detect,
    load,
)

OPTIONS = {"spline.draws": 0, "spline.rounds": 2, "reference.xgboost.rounds": 30}
QUICK = {"detector": "fast", "reference": "xgboost", "K": 2, "options": OPTIONS}
FLAGS = "--detector fast --reference xgboost --K 2 --set reference.xgboost.rounds=30"


def fitted(X, y, **parameters):
    return SIANRegressor(**QUICK | parameters).fit(X, y)


def evidence(model):
    return dict(zip(model.terms_, model.evidence_, strict=True))


def p_value(model, term):
    return model.p_values_[model.terms_.index(term)]


@dataclass(frozen=True)
class Everything(Selector):
    """Takes all that it is offered, and knows nothing of forced terms."""

    name = "everything"

    def select(self, problem, candidates, backend, job):
        every = [term for level in candidates.levels for term in level.terms]
        return Selection([*candidates.mains, *every])


@dataclass(frozen=True)
class NeverFitted(Reference):
    name = "never-fitted"

    def fit(self, problem, job):
        raise AssertionError("The work has begun.")


@pytest.mark.slow
@pytest.mark.parametrize("selector", ["confirm", "loss", "rank"])
def test_a_forced_term_is_in_the_model_and_takes_no_place_of_another(selector):
    model = fitted(*planted_pair(), selector=selector, include=[("d", "a")], max_terms=1)
    assert interactions(model) == [("b", "c"), ("a", "d")]
    assert evidence(model)["a", "d"] == "forced"
    assert np.isfinite(p_value(model, ("a", "d"))) == (selector == "confirm")


def test_a_selector_need_not_know_of_forced_terms():
    model = fitted(*planted_pair(), selector=Given(Selection([(0,)])), include=["b:c"])
    assert evidence(model) == {
        ("b", "c"): "forced",
        ("a",): "untested",
        ("b",): "implied",
        ("c",): "implied",
    }


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{"K": 1}, {"max_terms": 0}])
def test_a_forced_triple_is_fitted_and_tested_whatever_the_search_offered(limit):
    X = pd.DataFrame(uniform(800, 4), columns=list("abcd"))
    y = X.d + 3 * X.a * X.b * X.c + np.random.default_rng(1).normal(0, 0.2, len(X))
    model = fitted(X, y, include=[("a", "b", "c")], **limit)
    assert interactions(model) == [("a", "b", "c")]
    assert evidence(model)["a", "b"] == "implied"
    assert p_value(model, ("a", "b", "c")) < 1e-10
    assert model.score(X, y) > 0.9


def test_a_small_table_keeps_its_forced_terms():
    model = fitted(*planted_pair(30), include=[("a", "d"), ("d",)])
    assert evidence(model)["a", "d"] == evidence(model)["d",] == "forced"


def test_the_other_terms_are_tested_given_the_forced_one():
    X, y = planted_pair()
    X["twin"] = X.c + np.random.default_rng(2).normal(0, 0.002, len(X))
    assert interactions(fitted(X, y, include=[("b", "twin")])) == [("b", "twin")]


@pytest.mark.slow
def test_the_p_value_of_a_forced_term_is_valid_and_not_adjusted():
    def drawn(size, seed):
        X = pd.DataFrame(uniform(300, 6, seed), columns=list("abcdef"))
        y = X.a + size * X.b * X.c + np.random.default_rng(seed + 99).normal(0, 1, len(X))
        return p_value(fitted(X, y, K=1, include=[("b", "c")]), ("b", "c"))

    null = np.array([drawn(0, seed) for seed in range(20)])
    assert stats.binomtest(int(np.sum(null < 0.1)), 20, 0.1, "greater").pvalue > 0.01
    # An effect of 2.9 standard errors, which a correction for the 15 pairs would mostly hide.
    assert np.median([drawn(0.5, seed) for seed in range(9)]) < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("selector", ["confirm", "loss", "rank", Everything()], ids=str)
def test_an_excluded_pair_is_in_no_term(selector):
    X, y = planted_pair(400)
    search = {"detector": "random", "heredity": "none", "K": 3}
    model = fitted(X, y + X.a * X.b * X.c, selector=selector, exclude=[("c", "b")], **search)
    assert ("a", "b", "c") in model.candidates_
    assert not [term for term in model.terms_ if {"b", "c"} <= set(term)]


def test_an_excluded_date_takes_all_its_parts_along():
    X, y = planted_pair(300)
    X["sold"] = pd.date_range("2020-01-01", periods=len(X), freq="5D")
    model = fitted(X, y, selector=Everything(), exclude=[("sold", "a"), ("d",)])
    partners = {term[0] for term in model.terms_ if term[1:] and term[1].startswith("sold.")}
    assert partners & set("abcd") == {"b", "c"}
    assert not [term for term in model.terms_ if "d" in term]


def test_constraints_survive_saving_and_cloning(tmp_path):
    X, y = planted_pair(300)
    given = {"include": [("a", "d")], "exclude": [("a", "b")]}
    model = fitted(X, y, **given)
    model.save(tmp_path / "model.sian")
    loaded = load(tmp_path / "model.sian")
    assert given.items() <= clone(loaded).get_params().items()
    assert evidence(loaded) == evidence(model)
    np.testing.assert_array_equal(loaded.p_values_, model.p_values_)


def test_run_takes_them_repeated(tmp_path):
    X, y = planted_pair(400)
    X.assign(y=y).to_csv(table := tmp_path / "table.csv", index=False)
    run = f"run --data {table} --target y {FLAGS}"
    saved = tmp_path / "model.sian"
    found = record(f"{run} --include a:b --include c:d --exclude b:c --exclude a:d --save {saved}")
    pairs = {tuple(t["features"]): t["evidence"] for t in found["terms"] if t["features"][1:]}
    assert pairs == {("a", "b"): "forced", ("c", "d"): "forced"}
    assert load(saved).exclude == [("b", "c"), ("a", "d")]
    assert "--exclude bars b" in refusal(f"{run} --include a:b --exclude b")
    assert "both up and down" in refusal(f"{run} --monotone a=up,b=up --monotone a=down")
    assert "age=up,dose=down" in refusal(f"{run} --monotone a")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"include": [("a", "b")], "exclude": [("b", "a")]}, "but exclude bars b × a"),
        ({"include": [("a", "b", "c")], "exclude": [("a", "c")]}, "but exclude bars a × c"),
        ({"include": [("a", "sold.year")], "exclude": [("sold",)]}, "bars sold.year"),
        ({"include": [("a", "colur")]}, "Unknown feature 'colur'. Did you mean 'colour'"),
        ({"exclude": [("a", "zzz")]}, "In exclude: Unknown feature 'zzz'"),
        ({"include": [("a", "a")]}, "terms of different columns"),
        ({"include": [("a", "same")]}, "'same', which is set aside"),
        ({"exclude": ("a", "b")}, r"write \[\('a', 'b'\)\]"),
        ({"monotone": {"a": "up"}, "backend": "mlp"}, 'backend="spline" or backend="trees"'),
        ({"monotone": {"a": "up"}, "backend": "blend"}, "blend can't keep a prediction monotone"),
        ({"monotone": {"a": 1}}, "not 1 for 'a'"),
    ],
)
def test_a_mistake_is_an_error_before_any_work(parameters, message):
    X, y = planted_pair(100)
    sold = pd.date_range("2020-01-01", periods=len(X), freq="9D")
    X = X.assign(colour=["red", "blue"] * 50, same=1.0, sold=sold)
    with pytest.raises(SianError, match=message):
        SIANRegressor(reference=NeverFitted(), **parameters).fit(X, y)


def test_detect_takes_no_constraint():
    with pytest.raises(SianError, match="takes no exclude"):
        detect(*planted_pair(100), exclude=[("a", "b")])
