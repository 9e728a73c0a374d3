"""The default reference is fitted only for a search that can gain from it."""

import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from commands import record
from helpers import Function, interactions, planted_pair, uniform
from sian_plug import Detector, SianError, SIANRegressor, detect
from sian_plug.testing import check_plugin
from sian_plug_builtin import AutoReference, CrossCheck, MLPReference, XGBoostReference

PROGRAM = """
import sys
import numpy as np
import pandas as pd
import sian_plug

X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (200, 3)), columns=list("abc"))
y = X.a * X.b + X.c
sian_plug.SIANRegressor().fit(X, y)
sian_plug.detect(X, y)
cells = sian_plug.compare(
    X.assign(y=y), target="y", detector="cross-check", backend="spline", folds=2, jobs=1
).cells
assert set(cells.status) == {"ok"} and cells.probed.isna().all(), cells.reason
"""
TRAP = "import os\nopen(os.path.join(os.path.dirname(__file__), 'imported'), 'w').close()\n"


@pytest.fixture
def instant_references(monkeypatch):
    for kind in (XGBoostReference, MLPReference):
        monkeypatch.setattr(kind, "fit", lambda *_: Function(lambda X: X[:, 0]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "keywords", "is_probed"),
    [
        (37, {"K": 3}, False),
        (38, {"K": 3}, True),
        (38, {"K": 2}, False),
        (201, {"K": 3}, False),
        (4, {"K": 4}, True),
        (4, {"budget": 5000}, True),
        (4, {"reference": "xgboost"}, True),
        (4, {"reference": AutoReference()}, True),
        (4, {"options": {"auto.among": "mlp"}}, True),
        (4, {"detector": "archipelago"}, True),
    ],
)
def test_when_a_reference_is_probed(columns, keywords, is_probed, instant_references):
    X = uniform(100, columns)
    found = detect(X, X[:, 1] * X[:, 2], beam=5, **keywords)
    assert (bool(found.reference), found.calls > 0) == (is_probed, is_probed)


def test_without_one_the_detector_gets_every_row_and_the_page_has_no_black_box(tmp_path):
    seen = []

    class Spy(CrossCheck):
        def prepare(self, evidence):
            seen.append((len(evidence.X), evidence.has_reference, evidence.training))
            return super().prepare(evidence)

    model = SIANRegressor(detector=Spy()).fit(*planted_pair(300))
    assert seen == [(300, False, None)]
    assert interactions(model) == [("b", "c")]
    model.report(tmp_path / "m.html")
    page = (tmp_path / "m.html").read_text()
    assert "its main effects alone" in page and "black box" not in page


def test_a_detector_that_declines_a_reference_and_then_probes_it_is_told_so():
    @dataclass(frozen=True)
    class Forgetful(Detector):
        name = "forgetful"

        def rows_suffice(self, problem, K):
            return True

        def prepare(self, evidence):
            evidence.reference.predict(evidence.X)
            return lambda terms: np.array([term == (1, 2) for term in terms], float)

    with pytest.raises(SianError, match=r"check `evidence\.has_reference`"):
        detect(*planted_pair(50), detector=Forgetful())
    with pytest.raises(AssertionError, match="Without a reference"):
        check_plugin(Forgetful())


@pytest.mark.parametrize(
    ("options", "fitted"), [("", ["xgboost"]), ("--set auto.then=", ["xgboost", "mlp"])]
)
def test_run_fits_one_reference_for_its_score_unless_the_user_chose(options, fitted, monkeypatch):
    seen = []
    for kind in (XGBoostReference, MLPReference):
        box = Function(lambda X: X[:, 0])
        monkeypatch.setattr(kind, "fit", lambda self, *_, box=box: seen.append(self.name) or box)
    assert (
        record(f"run --K 1 --detector fast --set planted.rows=200 {options}")["reference"]
        == "xgboost"
    )
    assert seen == fitted


@pytest.mark.slow
def test_no_process_imports_torch_or_xgboost(tmp_path):
    for name in ("torch", "xgboost"):
        (tmp_path / f"{name}.py").write_text(TRAP)
    path = os.pathsep.join([str(tmp_path), *sys.path])
    environment = os.environ | {"PYTHONPATH": path}
    subprocess.run([sys.executable, "-c", PROGRAM], env=environment, cwd=tmp_path, check=True)
    assert not (tmp_path / "imported").exists()
