import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest
import torch

from commands import QUICK, record, settings, sian_plug
from helpers import LIGHT, LIGHT_XGBOOST, light, mixed_table
from sian_plug import SIANRegressor, load


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = mixed_table()
    frame = X.assign(y=y)
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.mark.slow
def test_the_default_dataset_gives_up_its_planted_terms():
    result = sian_plug("run --detector archipelago --backend node --K 3 --json")
    run = json.loads(result.stdout)
    selected = [t["features"] for t in run["terms"] if len(t["features"]) > 1 and not t["implied"]]
    assert sorted(selected) == [["x1", "x2"], ["x3", "x4"], ["x5", "x6", "x7"]]
    assert run["metrics"]["r2"] > 0.94
    assert "built-in table 'planted'" in result.stderr


@pytest.mark.slow
def test_run_reports_what_a_saved_model_then_predicts(table):
    table[:700].to_csv("train.tsv", sep="\t", index=False)
    table[700:].to_csv("test.csv", index=False)
    run = record(f"run --data train.tsv --test test.csv --target y {QUICK} --save m.sian")
    sian_plug("predict m.sian --data test.csv --out p.csv")

    predicted = pd.read_csv("p.csv")
    assert list(predicted) == ["prediction"]
    mse = np.mean((predicted.prediction - table.y[700:].to_numpy()) ** 2)
    assert run["metrics"] == pytest.approx({"mse": mse, "r2": 1 - mse / table.y[700:].var(ddof=0)})
    assert run["task"] == "regression"
    assert run["features"][1:3] == [
        {"name": "colour", "kind": "category", "missing": 0},
        {"name": "age", "kind": "number", "missing": table.age[:700].isna().sum()},
    ]
    importances = [term["importance"] for term in run["terms"]]
    assert importances == sorted(importances, reverse=True)
    assert run["terms"][0]["features"] == ["size", "colour"]
    assert {"reference", "search", "prune", "fit", "purify", "total"} <= run["seconds"].keys()

    same = SIANRegressor(**light())
    same.fit(table[:700].drop(columns="y"), table.y[:700])
    np.testing.assert_array_equal(load("m.sian").predict(table), same.predict(table))


@pytest.mark.slow
def test_test_rows_reach_nothing_but_the_metrics(table):
    first = record(f"run --data t.csv --target y {QUICK}")
    test = np.random.default_rng(0).permutation(900)[720:]
    table.loc[test, ["y", "size", "colour"]] = [99, np.nan, "green"]
    table.to_csv("t.csv", index=False)
    second = record(f"run --data t.csv --target y {QUICK}")
    changed = {key for key in first if first[key] != second[key]}
    assert changed == {key for key in first if key.endswith("metrics")} | {"seconds"}


def test_detect_is_the_search_of_run_on_all_rows(table):
    table[:50].to_csv("test.csv", index=False)
    options = "--data t.csv --target y --reference xgboost --K 3 --drop member --seed 2"
    options += f" {settings(LIGHT_XGBOOST)}"
    detect = record(f"detect {options}")
    run = record(f"run {options} --test test.csv --backend trees {settings(LIGHT['trees'])}")
    assert detect["candidates"] == run["candidates"]
    assert [len(each["features"]) for each in detect["candidates"]] == [1, 1, 1, 2, 2, 2, 3]
    assert "size × colour" in sian_plug(f"detect {options}").stdout


@pytest.mark.slow
def test_options_reach_their_plugins():
    search = "detect --data t.csv --target y --reference xgboost --K 2 --beam 2"
    search += " --detector archipelago"
    search += f" {settings(LIGHT_XGBOOST)}"
    assert record(search)["search"][1]["scored"] == 1
    assert record(f"{search} --tau 0.4")["search"][1]["scored"] == 5
    assert record(f"{search} --set fraction.tau=0.4")["search"][1]["scored"] == 5
    assert "no effect" in sian_plug(f"{search} --heredity weak --tau 0.4").stderr
    assert "no effect" in sian_plug(f"{search} --set node.trees=2").stderr
    assert "Only the 3 most" in sian_plug(f"{search} --heredity none --max-candidates 3").stderr


@pytest.mark.slow
@pytest.mark.parametrize("labels", [["no", "yes"], [2, 5, 10]])
def test_a_classifier_writes_labels_and_probabilities(table, labels):
    table["y"] = pd.qcut(table.y, len(labels), labels=labels)
    table.to_csv("t.csv", index=False)
    run = record("run --data t.csv --target y --task classification --K 2 --save m.sian")
    assert run["metrics"].keys() == {"auroc", "auprc", "log_loss"}
    assert run["metrics"]["auroc"] > 0.95
    predicted = pd.read_csv(io.StringIO(sian_plug("predict m.sian --data t.csv").stdout))
    assert list(predicted) == ["prediction", *(f"probability_{label}" for label in labels)]
    assert (predicted.prediction == table.y.tolist()).mean() > 0.9
    np.testing.assert_allclose(predicted.iloc[:, 1:].sum(axis=1), 1)


def test_weights_and_gaps_in_the_target(table):
    table["w"] = np.arange(900) % 2 * 3
    table.loc[table.w == 0, "y"] = 1000
    table.loc[:9, "y"] = np.nan
    table.to_csv("t.csv", index=False)
    result = sian_plug(f"run --data t.csv --target y --weights w {QUICK} --json")
    run = json.loads(result.stdout)
    assert run["metrics"]["mse"] < 0.2
    assert sum(run["rows"].values()) == 445
    assert "w" not in [column["name"] for column in run["features"]]
    assert "without a target are left out: 10" in result.stderr


def test_tables_show_names_as_typed(table):
    table.rename(columns={"size": "[/bold]", "colour": "温度:smile:", "age": "a\x1b[2J"}).to_csv(
        "t.csv", index=False
    )
    shown = sian_plug(f"run --data t.csv --target y {QUICK}").stdout
    for expected in ("[/bold] × 温度:smile:", r"a\x1b[2J", "reference (xgboost)", "R²", "prune"):
        assert expected in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --detector archipelgo", "Did you mean 'archipelago'?"),
        ("run --backend nod", "Did you mean 'node'?"),
        ("run --set node.trees", "--set takes"),
        ("run --seed -1", "seed can't be -1"),
        ("run --data t.cvs --target y", "Did you mean 't.csv'?"),
        ("run --data t.csv", "--target"),
        ("run --data . --target y", "Can't read"),
        ("run --data t.csv --target yy", "Did you mean 'y'?"),
        ("run --data t.csv --target y --drop age,color", "Did you mean 'colour'?"),
        ("run --data t.csv --target colour --task regression", "can't be read as a number"),
        ("run --data t.csv --target y --task classification", "900 classes"),
        ("run --data t.csv --target y --weights size", "none negative"),
        ("run --data t.csv --target y --test no.csv", "No such file"),
        ("run --data t.csv --target y --save no/m.sian", "there is no folder no"),
        ("run --data t.csv --target y --save ./t.csv", "would overwrite an input"),
        ("run --data t.csv --target y --report m.pdf", "end its name in .html"),
        ("report no.sian --out m.html.gz", "end its name in .html"),
        ("predict t.csv --data t.csv", "not a sian-plug model"),
        ("predict no.sian --data t.csv", "No such file"),
        ("predict no.sian --data t.csv --out t.csv", "would overwrite an input"),
        pytest.param(
            "run --data t.csv --target y --backend mlp --device cuda",
            "no CUDA device",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device"),
        ),
    ],
)
def test_a_mistake_exits_2_with_one_message(arguments, message):
    result = sian_plug(arguments, status=2)
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert line.startswith("Error: ")
    assert message in line


@pytest.mark.parametrize("command", ["", "run", "predict", "plugins", "plugins check"])
def test_the_help_shows_no_value_for_a_flag(command):
    shown = sian_plug(f"{command} --help").stdout
    assert "--help" in shown and "bool" not in shown.lower()


@pytest.mark.slow
@pytest.mark.parametrize("order", [2, 3])
def test_gametes_interactions_are_ranked_first(public_tables, order):
    data = shlex.quote(str(public_tables / f"gametes_{order}way.tsv.gz"))
    found = [
        each["features"] for each in record(f"detect --data {data} --target class")["candidates"]
    ]
    assert next(term for term in found if len(term) == order) == ["P1", "P2", "P3"][:order]
