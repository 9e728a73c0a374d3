"""Runs docs/claims.md, and checks what it says."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from commands import sian_plug
from sian_plug import load

PAGE = Path(__file__).parents[1] / "docs" / "claims.md"


@pytest.mark.slow
def test_the_example_goes_from_a_file_to_sql(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        if language == "python":
            exec(code, scope)
        else:
            for command in code.replace("\\\n", "").splitlines():
                sian_plug(command.removeprefix("sian-plug "))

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
