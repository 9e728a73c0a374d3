import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import BACKENDS, Known, brief, light, mixed_table, planted_pair, read_workbook
from sian_plug import SIANClassifier, SianError, SIANRegressor, Tweedie, load
from sian_plug.files.archive import read_archive, write_archive
from sian_plug_builtin import Archipelago
from sian_plug_builtin.boosting.shapes import TreeShapes

STORED = Path(__file__).parents[1] / "data"


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_loaded_model_is_the_same_model(backend, classes, tmp_path):
    X, y = mixed_table(400)
    kind, y = (SIANClassifier, pd.qcut(y, classes).astype(str)) if classes else (SIANRegressor, y)
    model = kind(**brief(backend, detector=Archipelago(pairs=200))).fit(X, y)
    model.save(tmp_path / "first.sian")
    loaded = load(tmp_path / "first.sian")

    assert type(loaded) is kind
    assert (loaded.terms_, loaded.candidates_) == (model.terms_, model.candidates_)
    assert (loaded.detector, loaded.backend, loaded.K) == (Archipelago(pairs=200), backend, 2)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    pd.testing.assert_frame_equal(loaded.contributions(X), model.contributions(X), check_exact=True)
    loaded.save(tmp_path / "second.sian")
    assert (tmp_path / "second.sian").read_bytes() == (tmp_path / "first.sian").read_bytes()


@pytest.mark.parametrize("backend", ["mlp", "node", "trees"])
def test_models_in_format_1_still_open_whole(backend):
    model = load(STORED / f"format1-{backend}.sian")
    expected = json.loads((STORED / "format1.json").read_text())
    X = pd.DataFrame(expected["rows"])
    np.testing.assert_allclose(model.predict(X), expected[backend]["predictions"], atol=1e-6)
    np.testing.assert_allclose(
        model.contributions(X), expected[backend]["contributions"], atol=1e-6
    )
    history = model.model_.history
    assert [level.order for level in history.levels] == [1, 2]
    assert any(step.chosen for step in history.path)
    assert len(model.model_.histograms) == len(model.terms_)


def test_a_model_in_format_2_still_opens_whole():
    rows = pd.read_csv(STORED / "format2.csv", sep=";", dtype=str, na_filter=False)
    expected, model = rows.pop("expected").astype(float), load(STORED / "format2.sian")
    np.testing.assert_allclose(model.predict(rows), expected, rtol=1e-6)
    # Alone, its first row can be read only by the notation that the model stores.
    np.testing.assert_allclose(model.predict(rows[:1]), expected[:1], rtol=1e-6)
    assert (model.objective, model.missing) == ("poisson", ["-999"])


def test_a_blend_of_release_0_3_still_opens_whole():
    model, expected = (
        load(STORED / "format2-blend.sian"),
        pd.read_csv(STORED / "format2-blend.csv", keep_default_na=False, na_values=""),
    )
    rows = expected[model.feature_names_in_]
    np.testing.assert_allclose(model.predict(rows), expected["prediction"], atol=1e-6)
    parts = model.contributions(rows)
    np.testing.assert_allclose(parts, expected["term " + parts.columns], atol=1e-6)


def test_a_model_in_format_2_knows_its_ranges_and_can_be_saved_again(tmp_path):
    rows = pd.read_csv(STORED / "format2-blend.csv", keep_default_na=False, na_values="")
    load(STORED / "format2-blend.sian").save(tmp_path / "new.sian")
    for path in (STORED / "format2-blend.sian", tmp_path / "new.sian"):
        np.testing.assert_allclose(load(path).predict(rows), rows.prediction, atol=1e-6)
        with pytest.raises(SianError, match=r"'size' holds 99.0 .* well outside"):
            load(path).predict(rows.assign(size=99.0), strict=True)


def test_a_model_in_format_3_still_opens_whole():
    rows = pd.read_csv(STORED / "format3.csv", dtype=str, na_filter=False)
    expected, model = rows.pop("expected").astype(float), load(STORED / "format3.sian")
    np.testing.assert_allclose(model.predict(rows, strict=True), expected, rtol=1e-6)
    columns = {column.name: column for column in model.model_.schema.columns}
    assert columns["grade"].order == ("low", "middle", "high")
    assert [columns[name].spelling.unit for name in ("month", "at", "rate")] == [
        "month",
        "time",
        "%",
    ]
    assert columns["sex"].spelling.gaps == ("NA",)


@pytest.mark.parametrize("name", ["format1-trees", "format2", "format3"])
def test_a_model_from_before_format_4_has_no_bands_or_p_values(name):
    model = load(STORED / f"{name}.sian").model_
    assert [each.p_value for each in model.components] == [None] * len(model.components)
    with pytest.raises(SianError, match="has no bands"):
        model.band((0,), np.zeros((1, len(model.schema.features))), 0.95)


def test_a_model_in_format_4_still_opens_whole():
    model = load(STORED / "format4.sian")
    expected = json.loads((STORED / "format4.json").read_text())
    X = pd.DataFrame(expected["rows"])
    np.testing.assert_allclose(model.predict(X), expected["predictions"], atol=1e-6)
    np.testing.assert_array_equal(model.p_values_, expected["p_values"])
    assert np.isfinite(model.p_values_).any()
    for term, band in zip(model.terms_, expected["bands"], strict=True):
        np.testing.assert_allclose(model.band(term, X), band, atol=1e-6)


def test_a_model_in_format_7_still_opens_whole(tmp_path):
    model = load(STORED / "format7.sian")
    expected = json.loads((STORED / "format7.json").read_text())
    X = pd.DataFrame(expected["rows"])
    np.testing.assert_allclose(model.predict(X), expected["predictions"], atol=1e-6)
    for term, band in zip(model.terms_, expected["bands"], strict=True):
        np.testing.assert_allclose(model.band(term, X), band, atol=1e-6)
    assert json.loads(json.dumps(model.tests_.to_dict("list"))) == expected["tests"]
    model.export(tmp_path / "model.xlsx")
    place = 1 + model.terms_.index(("colour",))
    sheet = read_workbook(tmp_path / "model.xlsx", header=2, sheet_name=place)
    for name, values in expected["colour"].items():
        np.testing.assert_allclose(sheet[name], values, atol=1e-6)


def test_a_model_in_format_8_still_opens_whole():
    model = load(STORED / "format8.sian")
    expected = json.loads((STORED / "format8.json").read_text())
    X = pd.DataFrame(expected["rows"])
    np.testing.assert_allclose(model.predict(X), expected["predictions"], rtol=1e-6)
    assert model.objective == Tweedie(1.3)
    assert model.of_scale_.tolist() == expected["of_scale"] and model.of_scale_.any()
    assert model.model_.history.levels[1].is_scanned


def test_a_model_in_format_9_still_opens_whole():
    model = load(STORED / "format9.sian")
    expected = json.loads((STORED / "format9.json").read_text())
    X = pd.DataFrame(expected["rows"])
    np.testing.assert_allclose(model.predict(X, exposure=1), expected["rates"], rtol=1e-6)
    with pytest.raises(SianError, match="need `exposure`"):
        model.predict(X)


def test_format_10_keeps_its_contrasts_intervals_and_survival_curves():
    expected = json.loads((STORED / "format10.json").read_text())
    rates, cohort = (load(STORED / f"format10{each}.sian") for each in ("", "-survival"))
    X = pd.DataFrame(expected["rows"])
    found = {
        "rates": rates.predict(X),
        "limits": rates.predict_interval(X),
        "contrast": rates.contrast(X, "age", (30, 60), by="region").iloc[:, 1:4],
        "survival": cohort.survival(X, [0.2, 0.5]),
        "hazard ratio": cohort.contrast(X, "region", ("North", "West")).iloc[:, :3],
    }
    for name, values in found.items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-5)


def test_format_10_keeps_its_notes_shares_groups_and_confusion():
    expected = json.loads((STORED / "format10-classes.json").read_text())
    model = load(STORED / "format10-classes.sian")
    components, history = model.model_.components, model.model_.history
    found = {
        "probabilities": model.predict_proba(pd.DataFrame(expected["rows"])),
        "shares": [each.shares for each in components],
        "confusion": next(iter(history.checks.values())).confusion,
    }
    for name, values in found.items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-5, atol=1e-9)
    assert [each.group for each in components] == [(0, 1), (0, 1)]
    assert history.notes[0].startswith("Column 'id' is set aside")


def test_an_earlier_model_predicts_rates_without_an_exposure_and_finds_its_float32_labels():
    model = load(STORED / "format6-rates.sian")
    expected = json.loads((STORED / "format6-rates.json").read_text())
    for dtype in ("float32", "float64"):
        X = pd.DataFrame({"dose": expected["doses"]}, dtype=dtype)
        np.testing.assert_allclose(model.predict(X, strict=True), expected["rates"], rtol=1e-6)
    with pytest.raises(SianError, match="need `exposure`"):
        model.score(X, expected["rates"])


@pytest.fixture(scope="module")
def fitted():
    reference = Known(lambda X: X[:, 0] + 2 * X[:, 1] * X[:, 2])
    return SIANRegressor(**light(reference=reference)).fit(*planted_pair())


@pytest.fixture
def saved(fitted, tmp_path):
    fitted.save(tmp_path / "model.sian")
    return tmp_path / "model.sian"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in members.items():
            archive.writestr(each, content)


def test_histograms_hold_the_training_distribution(saved):
    X, _ = planted_pair()
    pair = next(each for each in load(saved).model_.histograms if each.grid.term == (1, 2))
    b, c = (axis.knots for axis in pair.grid.axes)
    # Linear binning keeps the means of b, c and b·c exactly.
    assert pair.values.sum() == pytest.approx(1)
    assert b @ pair.values[:-1, :-1] @ c == pytest.approx((X.b * X.c).mean(), abs=1e-6)


@pytest.mark.parametrize("method", ["total_contribution", "contributions"])
def test_a_model_that_no_longer_predicts_the_same_is_refused(saved, monkeypatch, method):
    right = getattr(TreeShapes, method)
    monkeypatch.setattr(TreeShapes, method, lambda self, X: right(self, X) * (1 + 1e-6))
    load(saved)
    monkeypatch.setattr(TreeShapes, method, lambda self, X: right(self, X) + 0.01)
    with pytest.raises(SianError, match=r"no longer predicts what it did .* backend trees"):
        load(saved)


def test_the_check_rows_are_made_up_and_reach_over_the_range(saved):
    X, witnesses = planted_pair()[0].to_numpy(), read_archive(saved)["witnesses"]["X"]
    assert not np.isin(witnesses, X).any()
    assert (np.ptp(witnesses, axis=0) > 1.5).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "source", "message"),
    [
        ("xgboost", "raise ValueError('libxgboost.so')", "XGBoost is missing or broken (libxg"),
        ("xgboost", "", "XGBoost is missing or broken (cannot import"),
        ("xgboost", "Booster = DMatrix = None; __version__ = '3.0.5'", "XGBoost 3.0.5 is too old"),
        ("torch", "raise OSError('libtorch.so')", "missing or broken: OSError: libtorch.so"),
    ],
)
def test_a_broken_library_is_not_taken_for_a_damaged_model(tmp_path, package, source, message):
    (tmp_path / f"{package}.py").write_text(source)
    command = "predict", STORED / "format2-blend.sian", "--data", STORED / "format2-blend.csv"
    done = subprocess.run(
        [sys.executable, "-m", "sian_plug", *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and message in done.stderr


def test_only_the_backend_is_needed_to_load(saved):
    assert load(saved).reference == "known"


@pytest.mark.slow
def test_a_cut_off_or_damaged_file_says_so_or_predicts_the_same(saved, fitted):
    whole, rng, (X, _) = saved.read_bytes(), np.random.default_rng(0), planted_pair(10)
    for length in (0, 10, len(whole) // 2, len(whole) - 1):
        saved.write_bytes(whole[:length])
        with pytest.raises(SianError, match="cut off"):
            load(saved)
    for position in [*rng.integers(len(whole), size=30), *(-rng.integers(1, 1500, size=60))]:
        flipped = bytearray(whole)
        flipped[position] ^= 1 << rng.integers(8)
        saved.write_bytes(flipped)
        try:
            np.testing.assert_array_equal(load(saved).predict(X), fitted.predict(X))
        except SianError as error:
            assert "damaged" in str(error)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 11', b'"version": 12', "version 12, which is newer"),
        (
            b'"trees", "package": "sian-plug"',
            b'"gp", "package": "sian-gp"',
            "'gp'.*package sian-gp",
        ),
        (b'"units"', b'"unity"', "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(saved, old, new, message):
    rewrite(saved, "model.json", lambda text: text.replace(old, new))
    with pytest.raises(SianError, match=message):
        load(saved)


@pytest.mark.slow
def test_an_index_with_one_part_changed_says_so_or_still_predicts(saved):
    whole, rng, (X, _) = saved.read_bytes(), np.random.default_rng(0), planted_pair(10)

    def change(text):
        holder = content = json.loads(text)
        while True:
            key = list(holder)[rng.integers(len(holder))] if isinstance(holder, dict) else 0
            if not isinstance(holder[key], dict | list) or not holder[key] or rng.random() < 0.2:
                holder[key] = [None, -7, 1e308, "x", [], {}, [[99]]][rng.integers(7)]
                return json.dumps(content)
            holder = holder[key]

    refused = 0
    for _ in range(150):
        saved.write_bytes(whole)
        rewrite(saved, "model.json", change)
        try:
            model = load(saved)
            assert np.isfinite(model.predict(X)).all()
            assert np.isfinite(model.contributions(X)).all(axis=None)
        except SianError:
            refused += 1
    assert refused > 50


def test_a_pickle_inside_is_refused(saved):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object))
    rewrite(saved, "arrays/0.npy", lambda _: pickled.getvalue())
    with pytest.raises(SianError, match="damaged"):
        load(saved)


def test_a_failed_write_leaves_the_old_file_and_no_other(saved):
    before = saved.read_bytes()
    with pytest.raises(SianError, match="only JSON values and NumPy arrays"):
        write_archive(saved, {"fine": np.zeros(3), "not": object()})
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(("name", "key"), [("format10", "witnesses"), ("format4", "bands")])
def test_a_file_that_has_lost_a_part_does_not_pass_for_an_older_one(name, key, tmp_path):
    content = read_archive(Path(__file__).parents[1] / "data" / f"{name}.sian")
    others = {each: value for each, value in content.items() if each != key}
    for damaged in (others, others | {key: None}):
        write_archive(tmp_path / "m.sian", damaged)
        with pytest.raises(SianError, match="damaged"):
            load(tmp_path / "m.sian")
