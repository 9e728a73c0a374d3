"""Caps, merges and base levels, from the fit to every export."""

import json
import sqlite3
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from commands import predictions, refusal, sian_plug
from helpers import read_workbook
from sian_plug import SianError, SIANRegressor, load

RULES = {"cap": {"age": (25, 70)}, "merge": {"health": [["fair", "poor"], ["A+", "good"]]}}
JOINED = {"fair": "fair+poor", "poor": "fair+poor", "A+": "A++good", "good": "A++good"}


@cache
def table(rows=3000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(18, 90, rows), "years": rng.uniform(0.1, 1, rows)})
    X["health"] = rng.choice(["A+", "good", "fine", "fair", "poor"], rows)
    X["region"] = rng.choice(["North", "South", "West"], rows, p=[0.2, 0.5, 0.3])
    X["years"] *= np.where(X.region == "North", 3, 1)
    link = X.age / 60 + 0.5 * X.health.isin(["fair", "poor"]) + 0.3 * (X.region == "West")
    return X.assign(claims=rng.poisson(X.years * np.exp(link)))


def fit(X, **options):
    return SIANRegressor(K=2, **options).fit(X.drop(columns="claims"), X.claims, exposure="years")


def sheet(path, name):
    sheets = read_workbook(path, sheet_name=None, header=2)
    return next(own for title, own in sheets.items() if title.endswith(f" {name}")).set_index(name)


@pytest.mark.slow
def test_raw_values_are_priced_as_if_they_had_been_prepared(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    X = table()
    X.to_csv("t.csv", index=False)
    rules = "--cap age=25:70 --merge health=fair+poor --merge health=A++good"
    sian_plug(f"run --data t.csv --target claims --exposure years --K 2 {rules} --save m.sian")
    assert {name: load("m.sian").get_params()[name] for name in RULES} == RULES

    def prepared(X):
        return X.assign(age=X.age.clip(25, 70), health=X.health.str.strip().replace(JOINED))

    new = pd.concat([X, X.assign(age=500, health=" poor"), X.assign(health="fair+poor")])
    new.to_csv("new.csv", index=False)
    expected = fit(prepared(X)).predict(prepared(new))
    found = predictions("m.sian --data new.csv --strict").prediction
    np.testing.assert_allclose(found, expected, rtol=1e-4)
    np.testing.assert_allclose(fit(X, **RULES).refit(X, X.claims).predict(new), expected, rtol=1e-4)

    for name in ("m.sql", "m.json", "m.xlsx"):
        sian_plug(f"export m.sian --out {name}")
    new.replace({"fair": "FAIR"}).to_sql("data", database := sqlite3.connect(":memory:"))
    by_sql = pd.read_sql(Path("m.sql").read_text(), database).prediction
    np.testing.assert_allclose(by_sql, found, rtol=1e-6)
    features = json.loads(Path("m.json").read_text())["features"]
    assert features["health"]["merged"] == JOINED and features["age"]["cap"] == [25, 70]
    assert features["health"]["spellings"]["poor"] == "fair+poor"
    assert "poor counts as fair+poor" in read_workbook("m.xlsx").to_csv()


@pytest.mark.slow
@pytest.mark.parametrize("include", [None, [("age", "region")]])
def test_any_base_level_has_the_intervals_of_a_glm(include, tmp_path):
    model = fit(X := table(), include=include)
    model.export(path := tmp_path / "m.xlsx", base={"region": "north", "age": 40.5})
    rates = sheet(path, "region")
    formula = f"claims ~ I(age - age.mean()) {'*' if include else '+'} region + health"
    peer = smf.glm(formula, X, family=sm.families.Poisson(), exposure=X.years).fit()
    ends = rates[["relativity low", "relativity high"]]
    expected = np.exp(peer.conf_int().loc[["region[T.South]", "region[T.West]"]])
    np.testing.assert_allclose(ends.loc[["South", "West"]], expected, rtol=0.015)
    assert ends.loc["North"].tolist() == [1, 1] and rates.relativity["North"] == 1
    assert sheet(path, "age").relativity[40.5] == 1
    shares = X.groupby("region").years.sum() / X.years.sum()
    np.testing.assert_allclose(rates["share of exposure"].sort_index(), shares, rtol=1e-4)
    with pytest.raises(SianError, match="Did you mean 'North'"):
        model.export(path, base={"region": "Nort"})


def test_merged_neighbours_keep_their_order_and_numbers_can_be_merged():
    order = ["poor", "fair", "fine", "good", "A+"]
    X = (
        table()
        .astype({"health": pd.CategoricalDtype(order, ordered=True)})
        .assign(doors=table().age % 4)
    )
    merge = {"health": ["fair", "poor"], "doors": [0, 1]}
    columns = fit(X, merge=merge, monotone={"health": "down"}).model_.schema.columns
    assert columns[1].order == ("fair+poor", "fine", "good", "A+")
    assert {*columns[-1].levels} == {"0+1", "2", "3"}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--cap age=70:25", "a low and a higher number"),
        ("--cap age=0.2:0.7", "leaves one value of 'age'"),
        ("--cap region=1:2", "is for a number"),
        ("--cap claims=0:3", "is for features"),
        ("--merge health=fair+pour", "Did you mean 'poor'"),
        ("--merge health=fair", "two labels or more"),
        ("--merge health=fair+poor --merge health=poor+good", "in no other merge"),
        ("--merge helth=fair+poor", "Did you mean 'health'"),
    ],
)
def test_mistakes_are_named(option, message, tmp_path):
    table()[:100].to_csv(tmp_path / "t.csv", index=False)
    assert message in refusal(f"run --data {tmp_path}/t.csv --target claims {option}")
