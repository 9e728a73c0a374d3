"""New rows are read as training was, and each gets one row of output."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from commands import QUICK, predictions, record, refusal, sian_plug
from helpers import light, planted_pair, read_workbook
from sian_plug import SIANClassifier, SianError, SIANRegressor, load
from sian_plug.contract.errors import on_command_line
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.reading import ReadOptions

DAY_FIRST, ISO = ["25/12/2023", "01/02/2022"], ["2023-12-25", "2022-02-01"]
GERMAN, PERCENT = ["1.234,5", "7"], ["12.0%", "30%"]
THIRD = pd.Timestamp("2023-11-03")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(train, new, other=None, kind=None, **reading):
    table = Parser(pd.DataFrame({"x": train}), ReadOptions({"x": kind} if kind else {}))
    draft, parsed = Schema.draft(table, ["x"])
    schema = draft.fitted(parsed)
    frame = pd.DataFrame({"x": new, "unused": other})
    return schema.parse(schema.parser(frame, ReadOptions(**reading))).x.tolist()


@pytest.mark.parametrize(
    ("train", "new", "other", "expected"),
    [
        (DAY_FIRST, ["03/11/2023"], "12/25/2023", [THIRD]),
        (["12/25/2023", "01/02/2022"], ["11/03/2023"], "25/12/2023", [THIRD]),
        (DAY_FIRST, ["2023-11-03", "3.11.23", "Nov 3, 2023", "20231103"], None, [THIRD] * 4),
        (DAY_FIRST, [20231103], None, [THIRD]),
        (ISO, ["03/11/2023", "25/12/2023"], "12/25/2023", [THIRD, pd.Timestamp("2023-12-25")]),
        (ISO, ["45233"], None, [THIRD]),
        (["2020-01", "2021-05"], ["2023-11-03"], None, [THIRD]),
        (["18:05", "6:00"], ["10.11.12"], None, [pd.Timestamp("1970-01-01 10:11:12")]),
        (GERMAN, ["1.234"], "0.5", [1234]),
        (GERMAN, ["2.5", "1,234.5"], None, [2.5, 1234.5]),
        (["1,000.5", "2"], ["1,234"], "0,5", [1234]),
        (["1.5", "2"], ["1.234"], "0,5", [1.234]),
        (["1", "2"], ["1,234", "0,5"], "0.5", [1.234, 0.5]),
        (PERCENT, ["5%", "0"], None, [0.05, 0]),
        (PERCENT, [0.05], None, [0.05]),
        ([0.12, 0.3], ["5%"], None, [0.05]),
        (["$5", "$7"], ["6"], None, [6]),
    ],
)
def test_new_rows_are_read_as_training_was_whatever_stands_beside_them(train, new, other, expected):
    assert read(train, new, other) == expected


@pytest.mark.parametrize(
    ("train", "new", "message", "option", "first"),
    [
        (DAY_FIRST, ["11/03/2023", "01/13/2023"], "'01/13/2023' in row 1", "dates=mdy", THIRD),
        (DAY_FIRST, ["45233"], "'45233' in row 0", "dates=serial", THIRD),
        (GERMAN, ["1.234", "2.5"], "'2.5' in row 1", "decimal=point", 1.234),
        (["1.5", "2"], ["1.234", "2,5"], "'2,5' in row 1", "decimal=comma", 1234),
        (ISO, ["03/11/2023"], "ambiguous", "dates=dmy", THIRD),
        (PERCENT, ["5", "12"], "'5' in row 0", "percent=points", 0.05),
        (PERCENT, ["12%", "5"], "'5' in row 1", "percent=points", 0.12),
        (PERCENT, [5, 12], "5 in row 0", "percent=points", 0.05),
        (PERCENT, ["0.05"], "'0.05' in row 0", "percent=fraction", 0.05),
        (["12", "30"], ["5%"], "'5%' in row 0", "percent=points", 5),
    ],
)
def test_a_cell_that_contradicts_training_is_named_with_the_option_that_settles_it(
    train, new, message, option, first
):
    name, value = option.split("=")
    other = "25/12/2023" if name == "dates" else "0,5"
    with pytest.raises(SianError, match=f'{message}.*{name}="{value}"'):
        read(train, new, other=other)
    with on_command_line(), pytest.raises(SianError, match=f"{message}.*--{name} {value}"):
        read(train, new, other=other)
    assert read(train, new, **{name: value})[0] == first


@pytest.mark.slow
@pytest.mark.parametrize(
    "train", [DAY_FIRST, ISO, pd.to_datetime(ISO)], ids=["dmy", "iso", "typed"]
)
@pytest.mark.parametrize("cell", ["2023", "031123", "311223", "2023-11", "Q1 2023", "18:05", 2023])
def test_what_is_less_than_a_date_is_refused(train, cell):
    for new in ([cell], ["2023-11-03", cell]):
        with pytest.raises(SianError, match=f"'{cell}' in row {len(new) - 1}"):
            read(train, new)


@pytest.mark.parametrize("typed", [list, pd.to_datetime])
def test_a_date_without_its_time_is_not_taken_for_midnight(typed):
    train = typed(["2023-11-01 18:00", "2023-11-02 06:30"])
    for cell in ("2023-11-03", "Nov 3, 2023", "25 Nov 23", "20231103"):
        with pytest.raises(SianError, match=f"'{cell}' in row 0"):
            read(train, [cell])
    assert read(train, ["2023-11-03T00:00", "Nov 3, 2023 12 AM", "2023.11.03 0.00"]) == [THIRD] * 3
    assert read(typed(["2023-11-01 00:00", "2023-11-02 00:00"]), ["2023-11-03"]) == [THIRD]


def test_a_unit_that_scales_is_never_dropped_or_assumed():
    for train, new in [(["5000", "7000"], "6k"), (["5k", "7k"], "6000"), (["$5", "$7"], "$6M")]:
        with pytest.raises(SianError, match="but training's numbers had"):
            read(train, [new], kind="number")
    with pytest.raises(SianError, match="stated the time of day"):
        read(["18:05", "6:00"], ["2023-11-03"])


def test_na_in_new_rows_is_what_it_was_in_training():
    assert read(["NA", "EU"], ["NA", "EU"], other=["NA", "1.5"]) == ["NA", "EU"]


def test_an_exposure_a_target_and_a_time_are_read_as_in_training_too():
    X, _ = planted_pair(60)
    days = pd.date_range("2023-10-01", periods=60).strftime("%d/%m/%Y")
    table = X.assign(years="1.200,5", y=["2.000,5", "3"] * 30, day=days)
    table.to_csv("t.csv", index=False)
    new = table[:2].assign(years="1.200", y=["2.000", "4.000"], day="01/12/2023", note="0.5")
    new.to_csv("new.csv", index=False)
    options = f"--target y --exposure years --time day {QUICK} --save m.sian"
    run = record(f"run --data t.csv --test new.csv {options}")
    predicted = load("m.sian").predict(new, exposure=[1200, 1200])
    np.testing.assert_allclose(predictions("m.sian --data new.csv").prediction, predicted)
    assert run["metrics"]["mse"] == pytest.approx(np.mean((predicted - [2000, 4000]) ** 2))


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.permutation(np.linspace(0, 20, 300)), "b": rng.uniform(0, 2, 300)})
    return SIANRegressor(**light()).fit(X, X.a + X.b)


@pytest.fixture
def model(fitted):
    fitted.save("m.sian")
    return fitted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("a,b / 2,1 / , / 12,1", [3, None, 13]),
        ("a,b /  / 2,1 /  /  / 12,1 / , / ", [None, 3, None, None, 13]),
        ("Title /  / a,b / kg,m / 2,1 / a,b / 12,1", [None, 3, None, 13]),
        ("a,b / 0,1 / 1,0 / 0,0 / 1,1 / 0,0 / 2,2", [1, 1, 0, 2, 0, 4]),
        ("id,a,b / p,2,1 / q,12,1 / Total,14,2", [3, 13]),
        ("id,a,b / p,2,1 / q,12,1 /  / Source: our own", [3, 13]),
        ("id,a,b / p,2,1 /  / q", [3, None, 11]),
        ("id,a,b / p,, / q,12,1 / r,?,?", [11, 13, 11]),
        ("id,a,b / p,2,1 /  / Mary Jo,,", [3, None, 11]),
        ("id,a,b / p,0,1 / q,1,0 / r,1,1 / All Saints,2,2", [1, 1, 2, 4]),
        ("from,to,a,b / Paris,Paris,, / Rome,Oslo,2,1", [11, 3]),
        ("k,a,b / Response,, / x,2,1", [None, 3]),
        ("a,b / 2,1 / #N/A,#N/A / 12,1 / #N/A,#N/A", [3, 11, 13, 11]),
        (",a,b / 0,2,1 / 1,,", [3, None]),
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_each_row_under_the_header_gets_one_row(model, lines, expected, name):
    rows = lines.split(" / ")
    Path("t.csv").write_text("\n".join(rows) + "\n")
    pd.Series(rows).str.split(",", expand=True).to_excel("t.xlsx", header=False, index=False)
    predicted = predictions(f"m.sian --data {name}").prediction
    np.testing.assert_allclose(predicted, np.array(expected, float), atol=1)


def test_a_word_in_the_last_row_is_not_taken_for_a_footnote(model):
    Path("t.csv").write_text("a,b\n1,1\n2,2\npending,\n")
    assert "'pending' in row 4" in refusal("predict m.sian --data t.csv")


def test_an_empty_row_is_blank_from_parquet_too_and_python_predicts_it(model):
    frame = pd.DataFrame({"a": [2, None, 12], "b": [1, None, 1], "id": ["p", "", "q"]})
    frame.to_parquet("t.parquet")
    out = predictions("m.sian --data t.parquet --contributions --strict")
    assert out.isna().all(axis=1).tolist() == [False, True, False]
    assert model.predict(frame)[1] == pytest.approx(11, abs=1)
    Path("none.csv").write_text("a,b\n,\n")
    assert sian_plug("predict m.sian --data none.csv").stdout == "prediction\n"


@pytest.mark.parametrize("labels", [[0, 1], [False, True]])
def test_a_class_keeps_its_spelling_beside_a_blank_row(labels):
    X, y = planted_pair(200)
    SIANClassifier(**light()).fit(X[["a"]], np.array(labels)[(y > 0) * 1]).save("m.sian")
    Path("t.csv").write_text("a\n-0.9\n\n0.9\n")
    lines = sian_plug("predict m.sian --data t.csv").stdout.splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == [str(labels[0]), "", str(labels[1])]


def test_a_label_in_full_width_letters_is_its_level_also_in_a_refit():
    X = pd.DataFrame({"town": ["Ulm", "Bonn", "m2"] * 20})
    y = X.town.map({"Ulm": 1, "Bonn": 5, "m2": 9}) + np.random.default_rng(0).normal(0, 0.1, 60)
    model, wide = SIANRegressor().fit(X, y), X.replace("Ulm", "\uff35\uff2c\uff4d")
    np.testing.assert_array_equal(model.predict(wide, strict=True), model.predict(X))
    assert set(model.refit(wide, y).model_.schema.columns[0].levels) == set(X.town)
    with pytest.raises(SianError, match="never saw"):
        model.predict(pd.DataFrame({"town": ["m²"]}), strict=True)


def test_kept_columns_are_copied_as_they_were_typed(model):
    Path("t.csv").write_text("ID;a;b;prediction\n007;2,50;1;NA\n;;;\n=1+1;-0,5;1;\n")
    shown = sian_plug("predict m.sian --data t.csv --keep id,A --keep prediction").stdout
    out = pd.read_csv(io.StringIO(shown), dtype=str, na_filter=False)
    assert list(out) == ["ID", "a", "prediction (input)", "prediction"]
    assert out.iloc[:, :3].to_numpy().tolist() == [
        ["007", "2,50", "NA"],
        ["", "", ""],
        ["'=1+1", "-0,5", ""],
    ]
    assert "Did you mean 'ID'" in refusal("predict m.sian --data t.csv --keep ids")


def test_a_long_identifier_is_copied_whole_beside_a_gap(model):
    ids = pd.array([2**62 + 1, None], "Int64")
    pd.DataFrame({"id": ids, "a": 1, "b": 1}).to_parquet("t.parquet")
    for out, back in (("p.csv", pd.read_csv), ("p.xlsx", read_workbook)):
        sian_plug(f"predict m.sian --data t.parquet --keep id --out {out}")
        assert back(out, dtype=str).id[0] == str(2**62 + 1)


def test_gaps_and_far_numbers_are_counted_by_column_or_refused(model):
    Path("t.csv").write_text("a,b\n21,1\n,1\n999,1\n-50,\n")
    notes = sian_plug("predict m.sian --data t.csv").stderr.splitlines()
    assert len(notes) == 3
    assert (
        "'a' has a missing value where training had none, in 1 of 4 rows, starting with row 3"
        in notes[0]
    )
    assert "'a' has a number well outside" in notes[1] and "999, in 2 of 4 rows" in notes[1]
    assert "'b' has a missing value" in notes[2]
    assert "'a' holds a missing value in row 3" in refusal("predict m.sian --data t.csv --strict")


@pytest.mark.slow
def test_strict_refuses_only_what_training_never_saw(caplog):
    X, y = planted_pair(200)
    days = pd.date_range("2022-06-01", periods=200, freq="3D")
    X = X.assign(b=X.b.mask(X.d > 0.8), colour=["red", "red", "red", "blue"] * 50, day=days)
    # Only columns in use are checked, and with its default options the model keeps them all.
    model = SIANClassifier(**light(options={})).fit(X, y > 0)
    caplog.clear()  # of the fit's own notes
    familiar = X[:1].assign(a=1.1, b=np.nan, colour="RED", day="2025-03-01")
    for method in (
        model.predict,
        model.predict_proba,
        model.decision_function,
        model.contributions,
    ):
        np.testing.assert_array_equal(method(familiar, strict=True), method(familiar))
        for odd in (
            {"a": 9},
            {"a": None},
            {"colour": "pink"},
            {"colour": "?"},
            {"day": "2199-12-31"},
        ):
            with pytest.raises(SianError, match=f"Column '{min(odd)}' .* strict"):
                method(familiar.assign(**odd), strict=True)
        with pytest.raises(SianError, match="'day' holds"):  # which pandas 2 can't hold at all
            method(familiar.assign(day="9999-12-31"), strict=True)
    assert not caplog.text
    model.predict(X[:2].assign(colour=["pink", "blue"]))
    assert "such as 'pink', in 1 of 2 rows" in caplog.text
    assert "It counts as its most common label, 'red'" in caplog.text
