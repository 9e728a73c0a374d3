"""A selector's tests, as users see them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from commands import QUICK, record, sian_plug
from helpers import Given, brief, planted_pair, read_workbook
from sian_plug import Selection, SIANRegressor, TermTest, load
from sian_plug_builtin import Confirm

MAINS = [(0,), (1,), (2,), (3,)]
TESTS = [
    TermTest((3,), 0.75, 0.25),
    TermTest((3, 0), 1, 0.5),
    TermTest((0, 1), 0.125, 0.0078125),
    TermTest((1, 2), 0.03125, 0.001),
    TermTest((0,), np.float32(0), 0),
]
ANSWER = Selection([*MAINS, (1, 2)], {(1, 2): 0.03125}, tests=TESTS)
LISTED = pd.DataFrame(
    [
        (("a",), 0.0, 0.0, True),
        (("b", "c"), 0.03125, 0.001, True),
        (("a", "b"), 0.125, 0.0078125, False),
        (("d",), 0.75, 0.25, True),
        (("a", "d"), 1.0, 0.5, False),
    ],
    columns=["features", "p_value", "raw_p_value", "shown"],
)
MISS = "Nearest miss: a × b is not in the model; adjusted p = 0.12, raw p = 0.0078."


def fitted(answer):
    return SIANRegressor(**brief("spline", selector=Given(answer))).fit(*planted_pair(200))


def test_they_reach_the_estimator_and_survive_saving(tmp_path):
    (model := fitted(ANSWER)).save(tmp_path / "m.sian")
    for each in (model, load(tmp_path / "m.sian")):
        pd.testing.assert_frame_equal(each.tests_, LISTED)
        terms = pd.DataFrame({"p": each.p_values_, "evidence": each.evidence_})
        terms.index = list(map("".join, each.terms_))
        assert terms.p.dropna().to_dict() == {"a": 0, "d": 0.75, "bc": 0.03125}
        assert terms.evidence.to_dict() == dict.fromkeys("abcd", "untested") | {"bc": "confirmed"}


def test_without_any_the_table_is_empty():
    old = load(Path(__file__).parents[1] / "data" / "format6.sian")
    for model in (old, fitted(Selection(MAINS))):
        pd.testing.assert_frame_equal(model.tests_, LISTED[:0])


def test_a_main_effect_that_had_to_pass_its_test_is_confirmed():
    model = fitted(Selection([(0,)], {(0,): 0.01}, tests=[TermTest((0,), 0.01, 0.001)]))
    assert model.evidence_.tolist() == ["confirmed"]


def test_the_page_and_the_exports_show_a_main_effects_p_value(tmp_path):
    model = fitted(ANSWER)
    model.report(tmp_path / "m.html")
    page = (tmp_path / "m.html").read_text()
    assert "main effect, p = 0.75" in page and MISS in page
    model.export(tmp_path / "m.json")
    terms = json.loads((tmp_path / "m.json").read_text())["terms"]
    assert [(t["evidence"], t["p_value"]) for t in terms if t["name"] == "d"] == [
        ("untested", 0.75)
    ]
    model.export(tmp_path / "m.xlsx")
    sheet = read_workbook(tmp_path / "m.xlsx", header=None)
    assert sheet.loc[sheet[4] == 0.75, [1, 3]].to_numpy().tolist() == [["d", "main effect"]]


@pytest.fixture
def command(tmp_path):
    X, y = planted_pair(200)
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    return f"run --data {tmp_path / 't.csv'} --target y {QUICK}"


def test_the_terminal_and_the_json_have_them(command, monkeypatch):
    monkeypatch.setattr(Confirm, "select", lambda *_: ANSWER)
    assert record(command)["tests"] == json.loads(LISTED.to_json(orient="records"))
    said = sian_plug(command).stdout
    assert MISS in said.splitlines() and "p = 0.75" in said and "untested" not in said


def test_p_values_of_main_effects_do_not_vouch_for_untested_interactions(command, monkeypatch):
    answer = Selection([*MAINS, (1, 2)], tests=TESTS[:1])
    monkeypatch.setattr(Confirm, "select", lambda *_: answer)
    said = sian_plug(command).stdout
    assert "tested no interaction" in said and "Nearest miss" not in said
