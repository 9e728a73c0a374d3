"""Runs the worked examples of the manual, and checks what they say."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from commands import sian_plug
from sian_plug import load

DOCS = Path(__file__).parents[1] / "docs" / "topics"


def run(text):
    """The variables of a page's Python, and what each of its commands printed."""
    scope, printed = {}, []
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, scope)
        else:
            commands = code.replace("\\\n", "").splitlines()
            printed += [sian_plug(each.removeprefix("sian-plug ")).stdout for each in commands]
    return scope, printed


@pytest.mark.slow
def test_the_trial_goes_from_a_public_table_to_a_forest_plot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (DOCS / "survival.md").read_text(encoding="utf-8").partition("## An example")[2]
    _, printed = run(text)
    shown = re.search(r"```text\n(.*?)```", text, re.DOTALL)[1]
    figures = [list(map(float, re.findall(r"\d+\.\d+", each))) for each in (printed[1], shown)]
    assert len(figures[1]) > 6 and figures[0] == pytest.approx(figures[1], abs=0.005)
    model = load("trial.sian")
    assert model.p_values_[model.terms_.index(("treated", "sex"))] > 0.05
    assert Path("forest.png").read_bytes().startswith(b"\x89PNG")
    assert pd.read_csv("survival.csv").eval("survival_1825 < survival_365").all()


@pytest.mark.slow
def test_the_claims_go_from_a_file_to_sql_and_to_next_years_tariff(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope, printed = run((DOCS / "claims.md").read_text(encoding="utf-8"))
    assert printed[-2].startswith("Changed by more than chance: region.")
    later = load("tariff-2027.sian").contrast(scope["policies"], "region", ("town", "city"))
    assert later.ratio_low[0] < 2.1 < later.ratio_high[0] < 2.5

    model, policies = load("claims.sian"), scope["policies"]
    evidence = dict(zip(model.terms_, model.evidence_, strict=True))
    assert {term: evidence[term] for term in evidence if len(term) > 1} == {
        ("age", "power"): "confirmed"
    }
    older = model.predict(policies.assign(age=policies.age + 1))
    assert (older <= model.predict(policies) * (1 + 1e-12)).all()
    ours, glm = pd.read_csv("comparison/summary.csv")["metrics.deviance.mean"]
    assert ours < glm
    assert len(pd.ExcelFile("rates.xlsx", engine="calamine").sheet_names) == 1 + len(model.terms_)
    by_sql, by_predict = scope["scored"].set_index("policy"), pd.read_csv("scored.csv")
    assert np.allclose(by_sql.prediction[by_predict.policy], by_predict.prediction, rtol=1e-6)

    model.export("again.sql", table="policies", keep="policy")
    assert Path("again.sql").read_text() == Path("rates.sql").read_text()
