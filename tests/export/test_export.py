"""The exported terms, the JSON form, and the command."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from commands import refusal, sian_plug
from export import databases
from export.models import LINKS, POWER, fitted, new_rows, policies, predicted
from helpers import mixed_table
from sian_plug import SianError, load
from sian_plug.export.writing import export_model
from sian_plug.model.tables import MOST_JOINED_CELLS, tables_of
from sian_plug.tables.reading import ReadOptions
from sian_plug_builtin.splines.shapes import SplineShapes

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "data"


def document(estimator, folder):
    export_model(estimator.model_, folder / "m.json")
    return json.loads((folder / "m.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("most_cells", [0, MOST_JOINED_CELLS])
def test_the_tables_are_the_purified_terms(link, most_cells):
    model = fitted(link).model_
    X = model.encode(model.parser(new_rows(), ReadOptions()))
    terms, expected = tables_of(model, most_cells), fitted(link).contributions(new_rows())
    for term in terms:
        np.testing.assert_allclose(term(X).squeeze(), expected[term.name], rtol=0, atol=1e-9)
    counts = {len(term.tables) for term in terms}
    assert 1 in counts and max(counts) > 1


@pytest.mark.slow
@pytest.mark.parametrize("link", LINKS)
def test_the_scorer_in_the_manual_predicts_as_the_model_does(link, tmp_path):
    manual, scorer = (ROOT / "docs/topics/export.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```py\n(.*?)```", manual, re.DOTALL)[1], scorer)
    model, X = document(fitted(link), tmp_path), new_rows()
    rows = X.astype(object).where(X.notna(), None).to_dict("records")
    found, expected = [scorer["score"](model, row) for row in rows], predicted(fitted(link), X)
    if model["classes"]:
        found = [list(each.values()) for each in found]
        expected = expected[[f"probability_{name}" for name in model["classes"]]]
    np.testing.assert_allclose(found, expected.squeeze(), rtol=0, atol=1e-8)


@pytest.mark.slow
def test_training_values_appear_only_as_one_features_sorted_knots(tmp_path):
    model, (X, signal) = document(fitted("identity"), tmp_path), policies()
    for name in ("age", POWER):  # a base level is a knot too
        assert model["features"][name].pop("base") == pytest.approx(X[name].median(), rel=0.02)
    for table in (table for term in model["terms"] for table in term["tables"]):
        for knots in (axis.pop("knots") for axis in table["axes"]):
            assert isinstance(knots[0], str) or knots == sorted(knots)
            assert len(knots) < len(X) / 2
    numbers = np.array(re.findall(r"-?\d+\.\d+(?:e-?\d+)?", json.dumps(model)), float)
    assert not np.isin(np.r_[X.age, X[POWER], 1000 * signal], numbers).any()


def test_the_command_exports_a_stored_model(tmp_path):
    model, X = STORED / "format4.sian", mixed_table(50, seed=3)[0].assign(id=range(50))
    for name in ("m.XLSX", "m.json", "m.sql --dialect duckdb --table people --keep id,age"):
        assert sian_plug(f"export {model} --out {tmp_path}/{name}").stdout == ""
    assert len(list(tmp_path.iterdir())) == 3
    found = databases.duck((tmp_path / "m.sql").read_text(encoding="utf-8"), X, "people")
    assert list(found) == ["id", "age", "prediction"]
    np.testing.assert_allclose(found.prediction, load(model).predict(X), rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", ["format1-trees", "format1-mlp", "format2", "format3"])
def test_other_backends_are_told_to_fit_a_spline(name, tmp_path):
    assert "--backend spline" in refusal(f"export {STORED}/{name}.sian --out {tmp_path}/m.xlsx")
    assert list(tmp_path.iterdir()) == []


def test_shapes_that_do_more_than_add_their_tables_are_refused(tmp_path):
    class Squashed(SplineShapes):
        def contributions(self, X):
            return np.tanh(super().contributions(X))

    model = fitted("identity").model_
    with pytest.raises(SianError, match='backend="spline"'):
        export_model(replace(model, shapes=Squashed(model.shapes.tables)), tmp_path / "m.json")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("m.csv", "end its name in .xlsx, .sql or .json"),
        ("m.xlsx --dialect sqlite", "--dialect is for SQL"),
        ("m.json --table t", "--table is for SQL"),
        ("m.json --keep id", "--keep is for SQL"),
        ("m.sql --dialect postgresql", "Did you mean 'postgres'?"),
        ("m.sql --table ''", "--table must be a name"),
        ("m.sql --table a..b", "--table must be a name"),
        ("m.sql --keep a,,b", "--keep must name columns"),
        ("nowhere/m.sql", "there is no folder"),
    ],
)
def test_mistakes_are_found_before_the_model_is_read(options, complaint, tmp_path):
    assert complaint in refusal(f"export {tmp_path}/absent.sian --out {tmp_path}/{options}")


def test_the_model_is_not_overwritten(tmp_path):
    (tmp_path / "m.json").write_bytes((STORED / "format4.sian").read_bytes())
    assert "overwrite an input" in refusal(f"export {tmp_path}/m.json --out {tmp_path}/m.json")
