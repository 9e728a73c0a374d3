"""The grid is fair: shared folds and stages, and no cell that depends on another."""

import json
import shlex

import numpy as np
import pytest
from typer.testing import CliRunner

from commands import QUICK, settings
from helpers import LIGHT
from rig import PAIR, results
from sian_plug.cli import app

KEYS = {"dataset", "detector", "heredity", "reference", "backend", "K", "baseline", "fold", "seed"}
KEYS |= {"selector", "status", "reason", "cached", "metrics", "terms", "recovery", "seconds"}
SMALL = (
    "--set planted.rows=700 --set reference.mlp.steps=80 --set backend.mlp.steps=80 "
    "--set dnn.steps=40 --set backend.trees.rounds=40 --folds 2 "
    "--set reference.xgboost.rounds=40 --set reference.node.steps=20 "
    "--set shap.rows=16 --set shap.tree_rows=16"
)


@pytest.mark.slow
def test_stages_are_shared_and_their_time_is_counted_in_every_cell(rig):
    grid = "--detector sizes,archipelago,random --backend products,twin --baseline rival"
    cells = rig.compare_afresh(f"{PAIR} {grid}", OMP_NUM_THREADS="2")["cells"]
    assert len(cells) == (3 * 2 + 1) * 2
    assert all(cell.keys() >= KEYS and cell["status"] == "ok" for cell in cells)
    assert rig.log("threads") == [["1"], ["1"]]
    assert rig.work() == {"reference": 2, "search": 2, "products": 6, "twin": 6, "baseline": 2}
    assert rig.stderr.count("a note from a stage") == 1
    assert rig.stderr.count("chatter") == 4

    first = {(c["detector"], c["backend"]): c for c in cells if c["fold"] == 0}
    ours, twin = (first["sizes", backend]["seconds"] for backend in ("products", "twin"))
    assert (ours["reference"], ours["search"]) == (twin["reference"], twin["search"])
    assert ours.keys() == {"reference", "search", "prune", "fit", "purify", "test", "total"}
    assert 2 * ours["total"] == pytest.approx(sum(ours.values()))
    assert "reference" not in first["random", "twin"]["seconds"]
    assert first["random", "twin"]["reference"] is None
    assert first[None, None]["terms"] is first[None, None]["K"] is None


@pytest.mark.slow
def test_no_plugin_sees_a_test_row_and_each_row_is_tested_once(rig):
    rig.compare(f"{PAIR} --detector sizes --backend products --baseline rival --folds 3 --jobs 1")
    everything = {f"{value:.12f}" for value in rig.table.a}
    learnt = [set(rows) for rows in rig.log("products")]
    tests = [everything - rows for rows in learnt]
    assert sorted(row for rows in tests for row in rows) == sorted(everything)
    for who in ("baseline", "reference"):
        assert [set(rows) for rows in rig.log(who)] == learnt
    assert all(set(seen) < rows for seen, rows in zip(rig.log("search"), learnt, strict=True))


@pytest.mark.slow
def test_the_labels_of_test_rows_change_nothing_but_the_metrics(rig):
    rig.table[:300].to_csv(rig.folder / "pair.csv", index=False)
    records = []
    for sign in (1, -1):
        rig.table[300:].assign(y=sign * rig.table.y).to_csv(rig.folder / "test.csv", index=False)
        records.append(rig.compare(f"{PAIR} --test test.csv --backend products --out out"))
    for right, wrong in zip(*(record["cells"] for record in records), strict=True):
        assert right["terms"] == wrong["terms"]
        assert wrong["metrics"]["r2"] < 0 < right["metrics"]["r2"]
    assert "the same 100 test rows" in (rig.folder / "out" / "results.md").read_text()
    first, second = records[0]["cells"]
    assert first["metrics"] != second["metrics"]  # the folds differ in their inner splits


@pytest.mark.slow
def test_a_folds_test_rows_have_no_say_in_its_objective(rig):
    """A negative target rules out a log link, in all folds but the one that is tested on it."""
    noise = np.random.default_rng(0).gamma(20, 1 / 20, len(rig.table))
    prices = rig.table.assign(y=np.exp(2 * rig.table.a + 2 * rig.table.b) * noise)

    def cells(table):
        table.to_csv(rig.folder / "pair.csv", index=False)
        return rig.compare(f"{PAIR} --detector random --backend spline --folds 3")["cells"]

    before = cells(prices)
    assert all(cell["metrics"]["deviance"] > 0 for cell in before)
    assert "by their MSE" not in rig.stderr
    prices.loc[7, "y"] = -1
    after = cells(prices)
    pairs = zip(after, before, strict=True)
    assert sum(a["train_metrics"]["mse"] == b["train_metrics"]["mse"] for a, b in pairs) == 1
    assert all(cell["metrics"].keys() == {"mse", "r2"} for cell in after)
    assert "by their MSE" in rig.stderr


@pytest.mark.slow
def test_a_cell_is_the_same_alone_in_a_larger_grid_and_under_any_jobs(rig):
    alone = rig.compare_afresh(
        f"{SMALL} --detector shap --backend mlp --baseline dnn --K 2 --jobs 1", OMP_NUM_THREADS="2"
    )
    larger = rig.compare(
        f"{SMALL} --data f10,planted --set f10.rows=300 --detector random,shap --backend trees,mlp "
        "--baseline lasso,dnn --K 1,2 --jobs 3"
    )
    assert (len(results(alone)), len(results(larger))) == (4, 40)
    assert results(alone).items() <= results(larger).items()
    reseeded = rig.compare(f"{SMALL} --detector random --backend trees --K 2 --seed 1")
    assert all(cell not in results(larger).values() for cell in results(reseeded).values())


@pytest.mark.slow
def test_a_single_fold_is_what_run_does_and_the_recorded_command_repeats_it(rig):
    options = f"--data f5 --set f5.rows=900 {QUICK} --seed 3"
    run = json.loads(rig.run(f"run {options} --json", OMP_NUM_THREADS="1"))
    record = rig.compare(f"{options} --folds 1")
    (cell,) = record["cells"]
    for term in run["terms"]:
        for key in ("of_scale", "negligible", "share", "group"):  # only `run` gives these
            del term[key]
    assert (cell["metrics"], cell["terms"]) == (run["metrics"], run["terms"])
    again = rig.compare(record["command"].removeprefix("sian-plug compare"))
    assert results(again) == results(record)


@pytest.mark.slow
def test_archipelago_and_the_example_plugin_find_the_pairs_of_f5(rig):
    record = rig.compare(
        "--data f5 --detector archipelago,nid,truth --backend trees --K 2 --folds 2 "
        f"--reference mlp {settings(LIGHT['trees'])}"
    )
    assert {each["name"]: each["package"] for each in record["plugins"]}["nid"] == "sian-plug-nid"
    for cell in record["cells"]:
        pairs = cell["recovery"]["2"]
        assert pairs["auroc"] > {"archipelago": 0.95, "nid": 0.9, "truth": 0.9999}[cell["detector"]]
        assert cell["detector"] != "truth" or pairs["precision"] == 1


@pytest.mark.slow
def test_what_cannot_run_is_skipped_with_its_reason(rig):
    record = rig.compare(
        f"{PAIR} --detector truth,integrated-hessians,singles --backend products --K 1,2"
    )
    reasons = {(c["detector"], c["K"]): (c["status"], c["reason"]) for c in record["cells"]}
    assert reasons["singles", 1] == ("ok", None)
    assert reasons["singles", 2] == ("skipped", "It scores single features only.")
    assert reasons["truth", 2][0] == reasons["integrated-hessians", 2][0] == "skipped"
    assert "knows its terms" in reasons["truth", 2][1]
    assert "'smooth', and quadratic does not" in reasons["integrated-hessians", 2][1]


@pytest.mark.slow
def test_beside_a_file_the_data_options_leave_datasets_alone(rig):
    rig.table.rename(columns={"y": "price"}).to_csv(rig.folder / "a.csv", index=False)
    record = rig.compare(
        "--data a.csv,f1 --target price --drop d --set f1.rows=300 --reference quadratic "
        "--backend products --folds 2"
    )
    assert [each["target"] for each in record["datasets"]] == ["price", "y"]
    assert [cell["recovery"] is None for cell in record["cells"]] == [True, True, False, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--detector shap,hesian", "Did you mean 'hessian'"),
        ("--baseline laso", "Did you mean 'lasso'"),
        ("--data f1,f11", "Unknown file or dataset 'f11'"),
        ("--data pair.csv", "--target"),
        ("--data pair.csv --target z", "Unknown column"),
        ("--data pair.csv --target y --folds 401", "too few rows for 401 folds"),
        ("--K 2,x", "K can't be 'x'"),
        ("--backend ,", "names nothing"),
        ("--folds 0", "folds can't be 0"),
        ("--jobs 0", "jobs can't be 0"),
        ("--timeout 0", "timeout can't be 0"),
        ("--baseline xgboost --set xgboost.depth=2", "reference.xgboost or baseline.xgboost"),
        ("--repeats 0", "repeats can't be 0"),
        ("--budget 0", "budget can't be '0'"),
        ("--set shap.rows=8 --set shap.rows=9", "--set is given twice for shap.rows"),
        ("--detector shap --set shap.rows=8 --set detector.shap.rows=9", "is given twice"),
        ("--data f1 --set data.rows=80 --set f1.rows=90", "is given twice"),
        ("--detector shap --sweep shap.rows=8,-1", "shap.rows can't be '-1'"),
        ("--detector shap --sweep shap.rows=8 --set shap.rows=9", "both set and swept"),
        ("--detector shap --sweep hessian.rows=8,9", "would change nothing"),
        ("--backend none --selector rank --sweep rank.terms=1,2", "would change nothing"),
        ("--detector shap --sweep shap.rows", "--sweep takes"),
        ("--data f1 --sweep data.row=80,90", "Did you mean 'rows'"),
        ("--data f1 --sweep data.features=20,3", "f1.features can't be 3"),
        ("--data pair.csv --target y --sweep data.rows=80,90", "would change nothing"),
        ("--data pair.csv --target y --truth a:z", "Unknown feature of pair.csv in --truth: 'z'"),
        ("--data pair.csv --target y --truth a:y", "Unknown feature"),
        ("--data pair.csv --target y --truth a:a", "different columns"),
        ("--out pair.csv", "not a folder"),
        ("--out .", "results.md was not written by `compare`"),
    ],
)
def test_a_mistake_ends_the_run_before_any_work(rig, monkeypatch, arguments, message):
    monkeypatch.chdir(rig.folder)
    (rig.folder / "results.md").write_text("mine")
    result = CliRunner().invoke(app, ["compare", *shlex.split(arguments)], catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert (rig.folder / "results.md").read_text() == "mine"
