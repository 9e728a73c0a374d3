"""The pages show the stored figures, and a section of each benchmark script works."""

import ast
import json
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sian_plug import notes

SCRIPTS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture(autouse=True)
def figures(monkeypatch):
    """The module of that name. The scripts can be imported, and what they set is undone."""
    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.setenv("SIAN_PLUG_DATA", "")
    level = notes.level
    yield import_module("figures")
    notes.setLevel(level)


@pytest.fixture
def file(figures, tmp_path, monkeypatch):
    """An empty file of figures, in place of the committed one."""
    monkeypatch.setattr(figures, "FILE", tmp_path / "figures.json")
    figures.FILE.write_text("{}")
    return figures.FILE


def test_the_pages_are_in_step_with_the_stored_figures(figures):
    for page in figures.PAGES:
        wanted = figures.filled(page, figures.read())
        assert page.read_text(encoding="utf-8") == wanted, "Run benchmarks/figures.py."


def test_every_section_is_stored_and_shown_once(figures):
    sections = {"step.cpu"}
    for script in SCRIPTS.glob("*.py"):
        tree = ast.parse(script.read_text(encoding="utf-8"))
        for node in tree.body:
            if isinstance(node, ast.FunctionDef) and node.returns:
                signature = ast.unparse(node.args), ast.unparse(node.returns)
                if signature == ("setting: Setting", "Results"):
                    sections.add(f"{script.stem}.{node.name}")
    blocks = figures.BLOCK.finditer(figures.MANUAL.read_text(encoding="utf-8"))
    shown = [name for block in blocks for name in block[2].split()]
    assert sorted(shown) == sorted(figures.read())
    assert sections <= set(shown)


def test_a_full_run_is_stored_with_its_origin_and_its_misses(file):
    harness = import_module("harness")
    results = [{"Case": "a", "Score": 1}, harness.Target("luck", False), {"Case": "b", "More": "x"}]
    assert harness.record("some.one", iter([*results, harness.Target("met", True)]), False)
    assert not harness.record("some.skipped", iter([]), False)
    assert not harness.record("some.quick", iter(results), True)
    ((name, stored),) = json.loads(file.read_text()).items()
    assert (name, stored["missed"]) == ("some.one", ["luck"])
    assert stored["columns"] == ["Case", "Score", "More"]
    assert stored["rows"] == [["a", "1", ""], ["b", "", "x"]]
    assert all(stored[key] for key in ("date", "commit", "machine", "versions"))


def test_a_block_stacks_its_sections_and_says_which_are_old(figures, tmp_path, monkeypatch):
    origin = {"date": "2027-01-01", "machine": "2 cores", "columns": ["Case", "Score"]}
    stored = {
        "a.new": origin | {"commit": "c2", "rows": [["x", "1"]], "missed": ["speed"]},
        "a.old": origin | {"commit": "c1", "rows": [["y", "2"]], "missed": [], "carried": True},
    }
    start, end = "Before\n<!-- figures: a.new a.old -->\n", "<!-- /figures -->\nAfter\n"
    (page := tmp_path / "page.md").write_text(f"{start}stale\n{end}")
    table = "| Case | Score |\n| --- | --: |\n| x | 1 |\n| y | 2 |"
    old = "`a.old`: **not rerun**, recorded at commit c1 (2027-01-01) on 2 cores."
    assert figures.filled(page, stored) == f"{start}\n{table}\n\n<sub>{old}</sub>\n\n{end}"
    monkeypatch.setattr(figures, "MANUAL", page)
    new = "`a.new`: measured at commit c2 (2027-01-01) on 2 cores."
    assert f"<sub>{new} {old} **Missed target:** speed.</sub>" in figures.filled(page, stored)


@pytest.fixture
def quick(file, figures, monkeypatch, capsys):
    """Runs one section with `--quick`, checks that it stores nothing, and gives what it printed."""

    def run(section, folder):
        script, name = section.split(".")
        path, picture = SCRIPTS / f"{script}.py", figures.ROOT / "docs" / "images" / "theory.png"
        before = picture.read_bytes()
        monkeypatch.setattr(sys, "argv", [str(path), "--quick", "--data", str(folder), name])

        module = import_module(script)
        with pytest.raises(SystemExit) as exit_:
            module.main(module.__doc__, getattr(module, name))
        assert not exit_.value.code
        assert (file.read_text(), picture.read_bytes()) == ("{}", before)
        return capsys.readouterr().out

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("section", "printed"),
    [
        ("scale.terms", "on 400 pairs"),
        ("effects.intervals", "A label with 25 of 1,000 rows"),
        ("questions.refits", "Change: 0.4"),
        ("accuracy.small", "Ridge regression"),
        ("detection.triple", "Confirmed: "),
        ("speed.inspect", "on 30 rows"),
    ],
)
def test_a_section_on_generated_tables(quick, section, printed, tmp_path):
    assert printed in quick(section, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("section", "printed"),
    [
        ("paper.housing", "`node`, K = 3"),
        ("paper.theory", "0 interactions; housing: "),
        ("speed.predicting", "MB of arrays"),
        ("defaults.sorted_rows", "the target: 0 of 1"),
        ("error_rates.real_columns", "gamma amounts"),
    ],
)
def test_a_section_on_public_tables(quick, section, printed, public_tables):
    assert printed in quick(section, public_tables)


@pytest.mark.slow
def test_mgcv_is_given_terms_that_reach_the_noise():
    accuracy = import_module("accuracy")
    if not accuracy.has_mgcv():
        pytest.skip("R with mgcv 1.9 or later is not installed")
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (1000, 2)), columns=["a", "b"])
    X = X.assign(on=rng.integers(2, size=1000), kind=pd.Categorical(rng.choice([*"pqr"], 1000)))
    y = X.a * X.b + X.a * (X.kind == "p") + X.on * (X.kind == "q") + rng.normal(0, 0.1, 1000)
    X = X.rename(columns={"on": "is on"})
    fit = accuracy.fit_mgcv(*accuracy.Task(X, y).split(), seed=0)
    assert fit.interactions == 3
    assert fit.score == pytest.approx(0.1**2, rel=0.3)
