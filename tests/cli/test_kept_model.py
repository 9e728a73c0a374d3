"""`run` scores one fit on the test rows, and keeps another that has learnt from them too."""

import numpy as np
import pandas as pd
import pytest

from commands import QUICK, record, settings, sian_plug
from helpers import LIGHT_XGBOOST, mixed_table, planted_pair
from sian_plug import SIANRegressor, load, notes
from sian_plug_builtin import Confirm, SplineBackend, XGBoostReference

RUN = f"run --data t.csv --target y --set auto.among=xgboost {settings(LIGHT_XGBOOST)}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(X, y, name="t.csv"):
    X.assign(y=y).to_csv(name, index=False)
    table = pd.read_csv(name, keep_default_na=False, na_values="", float_precision="round_trip")
    return table.drop(columns="y"), table.y


@pytest.mark.slow
@pytest.mark.parametrize("reference", ["auto", "xgboost"])
def test_the_kept_model_is_the_estimators(reference):
    X, y = written(*mixed_table(400))
    options = LIGHT_XGBOOST | {"reference.mlp.steps": 20, "reference.node.steps": 20}
    command = f"run --data t.csv --target y --seed 3 --reference {reference} {settings(options)}"
    run = record(f"{command} --save m.sian")
    kept = load("m.sian")
    own = SIANRegressor(random_state=3, reference=reference, options=options).fit(X, y)
    assert (kept.terms_, kept.candidates_) == (own.terms_, own.candidates_)
    np.testing.assert_array_equal(kept.predict(X), own.predict(X))
    pd.testing.assert_frame_equal(kept.band("size", X), own.band("size", X))
    assert [tuple(term["features"]) for term in run["terms"]] == own.terms_
    assert (run["refitted"], run["fitted_rows"]) == (True, 400)
    assert run["rows"] == {"train": 320, "test": 80}
    assert run["probed"] == (None if reference == "auto" else "xgboost")
    assert run["reference"] and run["reference_metrics"]["r2"] > 0.5


@pytest.mark.slow
def test_the_scores_are_those_of_the_fit_that_never_saw_the_test_rows(monkeypatch):
    written(*planted_pair(300))
    run = record(f"{RUN} --save m.sian")
    monkeypatch.setattr(SplineBackend, "needs_validation", True)
    first = record(f"{RUN} --save first.sian")
    assert (first["refitted"], first["fitted_rows"]) == (False, 240)
    for key in ("metrics", "main_effect_metrics", "reference_metrics", "constant_metrics"):
        assert run[key] == first[key]
    kept, scored = (load(name).model_.history for name in ("m.sian", "first.sian"))
    assert (kept.metrics, kept.checks) == (scored.metrics, scored.checks)
    assert (kept.rows, kept.scored_fit.rows, kept.scored_fit.mean) == (300, 240, scored.mean)


@pytest.mark.slow
def test_the_terminal_and_the_page_say_which_fit_a_figure_is_from(tmp_path):
    written(*planted_pair(300))
    said = " ".join(sian_plug(f"{RUN} --report m.html").stdout.split())
    assert "from a fit on the other 240 rows" in said and "second fit on 300 rows" in said
    page = (tmp_path / "m.html").read_text()
    assert "It was fitted on 300 rows" in page and "fitted on the other 240 rows" in page


@pytest.mark.slow
def test_the_latest_rows_are_learnt_but_not_before_they_are_scored():
    X, y = planted_pair(500)
    X["year"] = np.arange(500) // 100
    X, y = written(X, y + 5 * (X.year == 4))
    run = record(f"{RUN} --time year --save m.sian")
    assert run["metrics"]["mse"] == pytest.approx(25, rel=0.1)
    assert load("m.sian").predict(X).sum() == pytest.approx(y.sum())


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--test test.csv", QUICK])
def test_given_test_rows_and_a_backend_that_stops_early_get_one_fit(options):
    written(*planted_pair(200))
    written(*planted_pair(50, seed=1), "test.csv")
    command = f"run --data t.csv --target y --reference xgboost {options} --save m.sian"
    run, rows = record(command), 160 if options == QUICK else 200
    assert (run["refitted"], run["fitted_rows"]) == (False, rows)
    assert load("m.sian").model_.history.rows == rows
    assert "second fit" not in " ".join(sian_plug(command).stdout.split())


def test_notes_come_once_and_describe_the_kept_model(monkeypatch):
    def select(self, problem, *rest):
        notes.warning(f"Selected on {len(problem.train) + len(problem.validation)} rows.")
        notes.warning("Both fits say this.")
        return plain(self, problem, *rest)

    plain = Confirm.select
    monkeypatch.setattr(Confirm, "select", select)
    X, y = planted_pair(200)
    written(X.assign(idle=1), y)
    assert sian_plug(RUN).stderr.splitlines() == [
        "Note: Column 'idle' is set aside: it is the same in every training row.",
        "Note: Selected on 200 rows.",
        "Note: Both fits say this.",
    ]


def test_a_reference_that_is_only_scored_is_fitted_once(monkeypatch):
    sizes, plain = [], XGBoostReference.fit

    def fit(self, problem, job):
        sizes.append(len(problem.train) + len(problem.validation))
        return plain(self, problem, job)

    monkeypatch.setattr(XGBoostReference, "fit", fit)
    written(*planted_pair(200))
    brief = settings(LIGHT_XGBOOST | {"reference.mlp.steps": 20, "reference.node.steps": 20})
    assert record(f"run --data t.csv --target y {brief}")["calls"] == 0
    assert sizes == [160]


@pytest.mark.slow
@pytest.mark.parametrize("design", ["", "--groups g", "--time t"])
@pytest.mark.parametrize("rows", [5, 12])
def test_a_small_table_is_scored_and_gets_bands(rows, design):
    X, y = planted_pair(rows)
    X, y = written(X.assign(g=np.arange(rows) % 4, t=np.arange(rows) ** 2), y)
    assert record(f"{RUN} {design} --save m.sian")["fitted_rows"] == rows
    band = load("m.sian").band("a", X)
    assert (band.low < band.high).all()
