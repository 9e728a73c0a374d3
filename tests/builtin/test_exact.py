"""The reference that is a dataset's own function."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pytest

from commands import record, refusal
from helpers import Function, uniform
from sian_plug import Dataset, Reference, Refusal, Table
from sian_plug.api.detect import detect
from sian_plug_builtin.references import Exact

PLANTED = "--data planted --set planted.rows=600 --reference exact"
PROBED = {"reference": Exact(), "detector": "archipelago"}


def by_kind(frame):
    assert list(frame) == ["a", "b", "kind", "same"] and frame.kind.dtype == "category"
    return frame.a * np.where(frame.kind == "up", 1, -1) * frame.same


class Kinds(Dataset):
    name = "kinds"

    def load(self):
        frame = pd.DataFrame(uniform(300, 2), columns=["a", "b"])
        frame = frame.assign(kind=pd.Categorical(["down", "up", "up"] * 100), same=2)
        y = by_kind(frame) + np.random.default_rng(1).normal(size=300)
        return Table(frame.assign(y=y), "y", truth=(("a", "kind"),), signal=by_kind)


@dataclass(frozen=True)
class Curious(Reference):
    name = "curious"
    seen: Any = field(default_factory=list)  # as a `list`, the core would copy it

    def fit(self, problem, job):
        self.seen.append(problem.signal)
        return Function(lambda X: X[:, 0])


def test_only_true_terms_have_any_strength():
    found = detect(data="planted", **PROBED, options={"planted.rows": 600})
    strong = found.candidates.features[found.candidates.strength > 1e-20]
    pairs = {("x1", "x2"), ("x3", "x4"), ("x5", "x6"), ("x5", "x7"), ("x6", "x7")}
    assert {term for term in strong if len(term) > 1} == pairs | {("x5", "x6", "x7")}


def test_the_function_gets_its_own_labels_and_columns():
    found = detect(data=Kinds(), **PROBED, drop="b", K=2)
    assert found.candidates.features.tolist()[-1] == ("a", "kind")
    assert found.candidates.strength.iloc[-1] == pytest.approx(8 / 9, rel=0.3)


def test_no_other_reference_gets_the_function():
    reference = Curious()
    detect(data=Kinds(), reference=reference, K=1)
    assert reference.seen == [None]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"drop": "kind"}, "leave out 'kind'"),
        ({"target": "a"}, "own target"),
        ({"data": Kinds().load().frame, "target": "y"}, "knows the function"),
    ],
)
def test_it_refuses_a_table_that_it_does_not_describe(given, message):
    with pytest.raises(Refusal, match=message):
        detect(**{"data": Kinds(), "reference": Exact(), **given})


@pytest.mark.slow
def test_in_run_its_error_is_the_noise():
    run = record(f"run {PLANTED} --K 1")
    assert run["reference_metrics"]["mse"] == pytest.approx(0.25**2, rel=0.3)
    assert "leave out 'x1'" in refusal(f"run {PLANTED} --drop x1,x8")


def test_it_travels_to_the_processes_of_compare(tmp_path):
    Kinds().load().frame.to_csv(tmp_path / "t.csv", index=False)
    command = f"compare {PLANTED} --data {tmp_path}/t.csv --target y --detector archipelago"
    cells = record(f"{command} --backend none --K 2 --folds 1")["cells"]
    assert [cell["status"] for cell in cells] == ["ok", "skipped"]
    assert cells[0]["recovery"]["2"]["auroc"] == 1
