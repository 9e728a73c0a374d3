"""`sian_plug.compare`, as a notebook or a script calls it."""

import importlib
import inspect
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from helpers import planted_pair
from sian_plug import Dataset, Detector, Results, SianError, Table, compare
from sian_plug_builtin import F5, Fast, Random

ALONE = {"backend": "none", "K": 2, "folds": 1}
SCRIPT = """
from dataclasses import dataclass
import sian_plug

print("started")
BEST = (0, 1)

@dataclass(frozen=True)
class Mine(sian_plug.Detector):
    name = "mine"
    rests_on = "rows"
    size: float = 1.0
    def prepare(self, evidence):
        return lambda terms: [self.size * (term == BEST) for term in terms]

for BEST in (0, 1), (0, 9):
    results = sian_plug.compare(
        "planted", detector=Mine(), sweep={"mine.size": [2, 3]}, options={"data.rows": 100},
        backend="none", K=2, folds=1, out="out",
    )
    found = results.candidates
    top = found[found.features.map(len) == 2].groupby("method").first()
    print(top.features.tolist(), top.strength.tolist())
"""


@pytest.fixture
def frame():
    X, y = planted_pair(300)
    return X.assign(y=y)


@pytest.mark.slow
@pytest.mark.parametrize("has_file", [True, False])
def test_a_class_of_the_main_module_runs_and_is_never_served_stale_results(tmp_path, has_file):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, *(["script.py"] if has_file else ["-c", SCRIPT])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        "started",
        "[('x1', 'x2'), ('x1', 'x2')] [2.0, 3.0]",
        "[('x1', 'x10'), ('x1', 'x10')] [2.0, 3.0]",
    ], done.stderr
    assert "started" not in done.stderr


@pytest.mark.slow
def test_the_frames_have_the_columns_and_the_values_of_the_files(frame, tmp_path):
    detectors = [Fast(), "random"]
    results = compare(
        frame, target="y", truth=[("b", "c")], detector=detectors, out=tmp_path, **ALONE
    )
    for name in ("cells", "summary"):
        assert list(getattr(results, name)) == list(pd.read_csv(tmp_path / f"{name}.csv"))
    assert results.cells["recovery.2.auroc"][0] == results.matrix["fast"]["data"] == 1
    assert "<table>" in results._repr_html_() and "fast" in repr(results)
    assert "data=<DataFrame>" in results.record["command"]
    assert Results.load(tmp_path).cells.equals(results.cells)


@dataclass(frozen=True)
class Given(Detector):
    name = "given"
    rests_on = "rows"
    strength: Callable = len

    def prepare(self, evidence):
        return lambda terms: [self.strength(term) for term in terms]


@pytest.mark.slow
def test_an_option_that_is_a_function_is_not_mistaken_for_another(frame, tmp_path):
    def best(strength):
        found = compare(frame, target="y", detector=Given(strength), out=tmp_path, **ALONE)
        return found.candidates.features[0]

    assert (best(lambda term: sum(term)), best(lambda term: -sum(term))) == (("d",), ("a",))


@pytest.mark.slow
def test_instances_of_one_plugin_are_named_by_the_options_that_differ():
    results = compare([F5(rows=100), F5(rows=150)], detector=Random(), **ALONE)
    assert results.cells.table.tolist() == ["f5, rows=100", "f5, rows=150"]
    assert results.cells["sweep.f5.rows"].tolist() == [100, 150]


def test_an_instance_and_the_name_of_its_plugin_are_two_methods(frame):
    frame = frame.set_axis(range(5), axis=1)
    results = compare(frame, target=4, detector=[Fast(bins=4), "fast"], **ALONE)
    assert results.cells.method.tolist() == ["fast, bins=4", "fast, bins=8"]


class Signed(Detector):
    name = "signed"
    rests_on = "rows"

    def __init__(self, sign):
        self.sign = sign

    def prepare(self, evidence):
        return lambda terms: [self.sign * sum(term) for term in terms]


@pytest.mark.slow
def test_an_instance_keeps_what_its_own_constructor_was_given(frame, tmp_path):
    def best(sign):
        found = compare(frame, target="y", detector=Signed(sign), out=tmp_path, **ALONE)
        return found.candidates.features[0]

    assert (best(1), best(-1)) == (("d",), ("a",))


@pytest.mark.slow
def test_a_module_that_is_edited_and_reloaded_is_run_again(frame, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    header = "from sian_plug import Detector\n"
    source = header + inspect.getsource(Signed).replace("    def __init__(self, sign):\n", "")
    best = []
    for sign in ("1", "-1"):
        (tmp_path / "edited.py").write_text(
            source.replace("    self.sign = sign", f"sign = {sign}")
        )
        detector = importlib.reload(importlib.import_module("edited")).Signed()
        found = compare(frame, target="y", detector=detector, out=tmp_path / "out", **ALONE)
        best.append(found.candidates.features[0])
    del sys.modules["edited"]
    assert best == [("d",), ("a",)]


def test_exact_follows_a_signal_that_changes_under_the_same_rows(frame, tmp_path):
    def best(pair):
        class Mine(Dataset):
            name = "mine"

            def load(self):
                return Table(frame, "y", signal=lambda rows: rows[pair[0]] * rows[pair[1]])

        found = compare(Mine(), detector="archipelago", reference="exact", out=tmp_path, **ALONE)
        return found.summary.strongest[0].partition(";")[0]

    assert (best("ab"), best("cd")) == ("a × b", "c × d")


def test_each_repeat_has_its_own_random_stream():
    class Chance(Detector):
        name = "chance"
        rests_on = "chance"

        def prepare(self, evidence):
            return lambda terms: evidence.rng.random(len(terms))

    results = compare(F5(rows=100), detector=Chance(), repeats=3, **ALONE)
    assert results.cells["recovery.2.auroc"].nunique() == 3


def test_a_dict_names_its_tables(frame):
    tables = {"first": frame, "second": frame[:200], "third": F5(rows=100)}
    results = compare(tables, target="y", detector="random", **ALONE)
    assert results.summary.table.tolist() == list(tables)
    assert [each["rows"]["train"] for each in results.record["datasets"]] == [240, 160, 80]


def test_a_sweep_takes_an_array_and_ignores_a_repeated_value():
    results = compare("f5", detector="random", sweep={"data.rows": np.array([90, 90, 99])}, **ALONE)
    assert results.cells["sweep.data.rows"].tolist() == [90, 99]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"detecter": "fast"}, "Did you mean 'detector'"),
        ({"detector": Fast}, "name or an instance"),
        ({"detector": [Given(min), Given(max)]}, "no option tells them apart"),
        ({"detector": "fast", "truth": [("b", "z")]}, "Unknown feature"),
        ({"detector": "fast", "sweep": ["fast.bins"]}, "sweep can't be"),
        ({"detector": "fast", "sweep": {"data.rows": []}}, "has no values"),
        ({"detector": [Fast(bins=4), "fast"], "options": {"fast.bins": 9}}, "given twice"),
        ({"detector": "fast", "tau": 0.1, "sweep": {"fraction.tau": [0.2]}}, "tau is given twice"),
        ({"detector": "fast", "weights": np.ones(300)}, "weights must be the name of a column"),
        ({"detector": "fast", "target": None}, "with target"),
    ],
)
def test_a_mistake_is_named(frame, keywords, message):
    with pytest.raises(SianError, match=message):
        compare(frame, **{"target": "y"} | keywords)
