"""`predict --reasons` and `--threshold`, and what `predict` loads."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from commands import predictions, refusal
from helpers import brief, mixed_table
from sian_plug import SIANClassifier, SIANRegressor

STORED = Path(__file__).parents[1] / "data" / "format4.sian"
X, Y = mixed_table(400)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.to_csv("t.csv", index=False)


@cache
def classifier(classes):
    labels = np.array(["no", "yes", "maybe"])[pd.qcut(Y, classes, labels=False)]
    return SIANClassifier(**brief(selector="rank")).fit(X, labels)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_reasons_are_the_largest_contributions_to_the_prediction(classes):
    if classes:
        classifier(classes).save("m.sian")
    model = "m.sian" if classes else STORED
    every = predictions(f"{model} --data t.csv --contributions")
    given = predictions(f"{model} --data t.csv --reasons 2")
    assert given.columns[-3:].tolist() == ["reason_2", "reason_2_values", "reason_2_contribution"]
    for (_, row), (_, parts) in zip(given.iterrows(), every.iterrows(), strict=True):
        parts = parts.filter(regex="^(?!pred|prob|intercept)")
        if classes == 3:
            parts = parts.filter(like=f": {row.prediction}").rename(lambda n: n.split(":")[0])
        first, second, *_ = sorted(parts.items(), key=lambda item: -abs(item[1]))
        assert (row.reason_1, row.reason_1_contribution) == first
        assert (row.reason_2, row.reason_2_contribution) == second


def test_a_reason_states_what_the_row_holds_and_not_what_stood_in_for_it():
    Path("t.csv").write_text("size,colour,age,member\n0.25,green,1,True\n\n,red,,False\n")
    given = predictions(f"{STORED} --data t.csv --reasons 99")
    terms, values = given.filter(regex=r"\d$"), given.filter(like="_values")
    stated = [dict(zip(terms.iloc[i], values.iloc[i], strict=True)) for i in (0, 2)]
    assert stated[0]["size × colour"] == "size = 0.25, colour = green"
    assert stated[1]["size × colour"] == "size = (missing), colour = red"
    assert len(stated[0]) == terms.shape[1] < 99
    assert given.iloc[1].isna().all()


def test_reasons_name_the_parts_of_dates_and_give_way_to_no_term():
    days = pd.date_range("2024-01-01", periods=200)
    table = pd.DataFrame({"day": days, "reason_1": np.arange(200) % 3 / 2})
    SIANRegressor(**brief(K=1)).fit(table, 5.0 * (days.day_of_week == 6) + table.reason_1).save(
        "m.sian"
    )
    table[6:7].to_csv("t.csv", index=False)
    given = predictions("m.sian --data t.csv --reasons 1 --contributions").iloc[0]
    assert (given.reason_1, given.reason_1_values) == ("day.weekday", "day.weekday = Sun")
    assert "reason_1 (term)" in given


@pytest.mark.parametrize("more", ["", "--contributions"])
def test_the_label_turns_at_the_threshold(more):
    classifier(2).save("m.sian")
    usual = predictions(f"m.sian --data t.csv {more}")
    wary = predictions(f"m.sian --data t.csv --threshold 0.1 {more}")
    assert wary.prediction.tolist() == np.where(usual.probability_yes > 0.1, "yes", "no").tolist()
    assert (wary.prediction != usual.prediction).any()
    assert wary.iloc[:, 1:].equals(usual.iloc[:, 1:])


@pytest.mark.slow
def test_a_threshold_or_a_count_that_makes_no_sense_is_refused():
    classifier(2).save("two.sian")
    classifier(3).save("three.sian")
    assert "is a regression" in refusal(f"predict {STORED} --data t.csv --threshold 0.2")
    assert "has 3 classes" in refusal("predict three.sian --data t.csv --threshold 0.2")
    for bad in ("0", "1", "20", "nan"):
        assert "between 0 and 1" in refusal(f"predict two.sian --data t.csv --threshold {bad}")
    assert "at least 1" in refusal("predict two.sian --data t.csv --reasons 0")


@pytest.mark.slow
@pytest.mark.parametrize("command", [["predict", STORED, "--reasons", "2"], ["inspect"]])
def test_predicting_with_splines_and_inspecting_load_no_heavy_library(command):
    call = [sys.executable, "-X", "importtime", "-m", "sian_plug", *command, "--data", "t.csv"]
    lines = subprocess.run(call, check=True, capture_output=True, text=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "pandas" in loaded
    assert not loaded & {"torch", "xgboost", "sklearn", "scipy", "matplotlib", "clevercsv"}
