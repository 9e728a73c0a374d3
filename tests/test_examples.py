"""Runs the worked examples of the manual, and checks what they say."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from commands import sian_plug
from sian_plug import load

ROOT = Path(__file__).parents[1]
DOCS, GUIDE = ROOT / "docs" / "topics", ROOT / "docs" / "guide"
NUMBER = r"\d+\.\d+"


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


def is_printed(line, output):
    """Whether a line of the output starts with these words, and with about these numbers."""

    def parts(text):
        numbers = [float(each) for each in re.findall(NUMBER, text)]
        return re.sub(f"{NUMBER}|━", " ", text).split(), numbers

    words, numbers = parts(line)
    return any(
        its_words[: len(words)] == words
        and its_numbers[: len(numbers)] == pytest.approx(numbers, rel=0.02)
        for its_words, its_numbers in map(parts, output.splitlines())
    )


def test_a_line_with_another_word_or_number_is_not_taken_as_printed():
    output = "term  share\nsex  60.9%  ━━━  p = 0.0014"
    assert is_printed("sex 61.0%", output)
    assert not is_printed("sex 65.0%", output) and not is_printed("age 60.9%", output)


@pytest.mark.slow
def test_the_guide_prints_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for page in ("interactions.md", "compare.md"):
        text = (GUIDE / page).read_text(encoding="utf-8")
        output = "\n".join(run(text)[1])
        shown = "".join(re.findall(r"```text\n(.*?)```", text, re.DOTALL)).splitlines()
        assert shown and [line for line in shown if not is_printed(line, output)] == []
    plt.close("all")


@pytest.mark.slow
def test_the_example_of_the_readme_finds_the_terms_that_it_names():
    text = (ROOT / "README.md").read_text(encoding="utf-8").partition("\n## ")[0]
    scope, _ = run(text)
    plt.close("all")
    assert f"# {scope['model'].terms_}" in text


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
