"""A refit keeps the model's terms, and says what the new rows have changed."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from commands import record, refusal, sian_plug
from helpers import light
from sian_plug import SIANClassifier, SianError, SIANRegressor, SIANSurvival, load

DATA = Path(__file__).parents[1] / "data"


def year(seed, shares=(0.5, 0.3, 0.2), south=0.3, new_pair=0.0, rows=4000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.integers(18, 80, rows), "power": rng.uniform(-1, 1, rows)})
    X["region"] = rng.choice(["North", "South", "West"], rows, p=shares)
    X["years"] = rng.uniform(0.5, 1, rows)
    youth = np.exp((18 - X.age) / 15)
    link = youth * (1 + 1.5 * X.power) + south * (X.region == "South")
    link += new_pair * X.power * (X.region == "West")
    return X, pd.Series(rng.poisson(X.years * np.exp(link)), name="claims")


@cache
def first():
    return SIANRegressor(K=2, monotone={"power": "up"}).fit(*year(0), exposure="years")


@pytest.mark.slow
def test_another_population_is_no_change_and_keeps_the_base_levels(tmp_path):
    X, y = year(1, shares=(0.1, 0.7, 0.2))
    X, y = X[X.age > 24], y[X.age > 24]
    before, later = first().predict(X), first().refit(X, y)
    assert {*later.terms_} == {*first().terms_} and later.get_params() == first().get_params()
    assert not later.changes_.terms.changed.any() and not later.changes_.new_interactions
    np.testing.assert_array_equal(first().predict(X), before)
    assert later.predict(X).sum() == pytest.approx(y.sum())
    assert (later.predict(X.assign(power=X.power + 0.1)) >= later.predict(X) * (1 - 1e-9)).all()
    ratios = later.predict(X) / before
    percentiles = np.percentile(ratios, [5, 50, 95], weights=X.years, method="inverted_cdf")
    expected = [y.sum() / before.sum(), *percentiles]
    np.testing.assert_allclose(later.changes_.predictions, expected, rtol=1e-3)

    later.save(tmp_path / "later.sian")
    bases = []
    for model in (first(), load(tmp_path / "later.sian")):
        model.export(tmp_path / "m.json")
        features = json.loads((tmp_path / "m.json").read_text())["features"]
        bases.append({name: each["base"] for name, each in features.items()})
    assert bases[0] == bases[1] and bases[1]["region"] == "North"


@pytest.mark.slow
def test_the_changed_term_and_the_new_interaction_are_named():
    later = first().refit(*year(1, south=0.7, new_pair=0.6))
    assert later.changes_.terms.features[0] == ("region",) and later.changes_.terms.changed[0]
    assert later.changes_.new_interactions == [("power", "region")]
    assert ("power", "region") not in later.terms_
    assert "would add power × region" in repr(later.changes_)
    assert not hasattr(later.set_params(K=1).fit(*year(1, rows=100)), "changes_")


def test_labels_come_and_go_and_a_feature_may_stop_varying(caplog):
    X, y = year(1)
    X = X.assign(
        region=X.region.map({"North": "East", "South": " SOUTH", "West": "West"}), power=0.5
    )
    later = first().refit(X, y)
    assert {*later.model_.schema.columns[2].levels} == {"East", "South", "West"}
    assert {*later.terms_} == {("age",), ("region",)}
    assert "lack the base level of 'region'" in caplog.text and "age × power" in caplog.text


@pytest.mark.slow
def test_a_rare_label_a_gap_and_a_pair_beyond_the_models_order_are_all_seen():
    def rows(seed, change):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.uniform(-1, 1, (3000, 3)), columns=["a", "b", "score"])
        X["state"] = [f"s{n}" for n in rng.triangular(0, 0, 60, 3000).astype(int).clip(max=50)]
        X["state"] = X.state.mask(X.index < 20, "rare")
        X["score"] = X.score.mask(X.index % 4 == 0)
        moved = X.score.isna() + 3 * (X.state == "rare") + X.a * X.b
        return X, X.a + rng.normal(size=3000) + change * moved

    changes = SIANRegressor(K=1).fit(*rows(0, 0)).refit(*rows(1, 1)).changes_
    assert {*changes.terms.query("changed").features} == {("score",), ("state",)}
    assert changes.new_interactions == [("a", "b")]


def test_constraints_follow_a_lost_feature_and_a_new_ordered_label():
    def rows(years, grades):
        X = pd.DataFrame({"sold": pd.date_range("2024", f"{2024 + years}", 301)[:-1]})
        X["grade"] = pd.Categorical(np.resize(grades, 300), grades, ordered=True)
        return X, X.grade.cat.codes + np.random.default_rng(0).normal(size=300)

    monotone = {"sold.year": "up", "grade": "up"}
    model = SIANRegressor(K=1, monotone=monotone).fit(*rows(2, ["low", "high"]))
    later = model.refit(*rows(1, ["low", "mid", "high"]))
    assert later.model_.schema.columns[1].order == ("low", "mid", "high")
    assert ("sold.year",) not in later.terms_


def test_the_roles_of_the_first_fit_are_needed_again():
    X, y = year(0, rows=300)
    model = SIANRegressor(K=1).fit(X, y, X.years)
    with pytest.raises(SianError, match="needs sample_weight"):
        model.refit(X, y)
    with pytest.raises(SianError, match="fitted without exposure"):
        model.refit(X, y, X.years, exposure="years")
    with pytest.raises(SianError, match="needs exposure, and the new rows have no column 'years'"):
        first().refit(X.drop(columns="years"), y)
    np.testing.assert_allclose(model.refit(X, y, X.years).predict(X), model.predict(X), rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["classes", "three classes", "survival", "trees", "array"])
def test_the_same_rows_give_the_same_model(kind, tmp_path):
    X, y = year(0, rows=800)
    model, roles = SIANRegressor(**light() if kind == "trees" else {"K": 2}), {}
    if "classes" in kind:
        model, y = SIANClassifier(K=2), y.clip(upper=2 if "three" in kind else 1) + 9
    elif kind == "survival":
        model, roles, y = SIANSurvival(K=2), {"event": y > 0}, X.years / (1 + y)
    X = X[["age", "power"]].to_numpy() if kind == "array" else X.drop(columns="years")
    later = model.fit(X, y, **roles).refit(X, y, **roles)
    np.testing.assert_allclose(
        later.predict(X), model.predict(X), atol=0.2 if kind == "trees" else 1e-3
    )
    assert later.changes_.terms.p_value.isna().all() == (kind == "trees")
    later.changes_.report(tmp_path / "changes.html")
    if kind == "three classes":
        with pytest.raises(SianError, match="have the classes 9, 10, and the model has 9, 10, 11"):
            model.refit(X, y.clip(upper=10))


@pytest.mark.slow
def test_the_command_takes_the_roles_from_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first().save("m.sian")
    X, y = year(1, south=0.7)
    X.assign(claims=y, note="x").rename(columns=str.upper).to_csv(
        "t.csv", sep=";", decimal=",", index=False
    )
    found = record("refit m.sian --data t.csv --save new.sian --report r.html")
    assert [each["features"] for each in found["terms"] if each["changed"]] == [["region"]]
    np.testing.assert_allclose(
        load("new.sian").predict(X), first().refit(X, y).predict(X), rtol=1e-4
    )
    assert "Changed by more than chance: region." in Path("r.html").read_text()
    assert "would overwrite an input" in refusal("refit m.sian --data t.csv --save m.sian")


@pytest.mark.slow
def test_a_model_of_an_earlier_release_is_refitted_without_tests(tmp_path):
    table = pd.read_csv(DATA / "format3.csv")
    name = load(DATA / "format3.sian").model_.target.name
    table.assign(**{name: table.expected.round()}).to_csv(tmp_path / "t.csv", index=False)
    printed = sian_plug(f"refit {DATA}/format3.sian --data {tmp_path}/t.csv").stdout
    assert "No change could be tested" in printed
