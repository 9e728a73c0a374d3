"""Finding the table in a file."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from commands import QUICK, predictions, record, refusal, sian_plug
from forms import random_table, write_in_a_random_form
from helpers import mixed_table
from sian_plug import SianError, SIANRegressor
from sian_plug.tables.cells import labels
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.files.loading import read_table
from sian_plug.tables.reading import Expected, ReadOptions

BODY = "a,1,2\nb,3,4.5\na,5,6\n"
CLEAN = {"k": ["a", "b", "a"], "x": ["1", "3", "5"], "y": ["2", "4.5", "6"]}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", expected=(), **reading):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, ReadOptions(**reading), Expected(expected)).to_dict(
            "list"
        )

    return read


@pytest.mark.slow
@pytest.mark.parametrize("seeds", np.split(np.arange(240), 4), ids=lambda seeds: f"{seeds[0]}")
def test_a_random_table_in_a_random_form_reads_back_equal(tmp_path, seeds):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        table = random_table(rng)
        frame = read_table(write_in_a_random_form(table, tmp_path, rng), ReadOptions())
        assert list(frame) == list(table), seed
        _, parsed = Schema.draft(Parser(frame, ReadOptions()), list(frame))
        for name, cells in table.items():
            own, read = (labels(c) if cells.dtype.kind == "O" else c for c in (cells, parsed[name]))
            assert own.equals(read.set_axis(own.index)), (seed, name)


@pytest.mark.parametrize(
    "content",
    [
        f'\ufeff"k", x ,y\r\n{BODY}\r\n',
        f"k,x,y\n{BODY}".replace("\n", "\r"),
        f"sep=,\nk,x,y\n{BODY}",
        f"```csv\nk,x,y\n{BODY}```\n",
        f"Exported:,2024-01-05\nBy:,me\n\nk,x,y\n{BODY}",
        f"Who,Measures,Measures\nk,x,y\n{BODY}",
        f"k,x,y\n,kg,-\n{BODY}",
        f"k,x,y\nWhich one?,1. How many?,2. How much?\n{{k}},{{x}},{{y}}\n{BODY}",
        f"k,x,y\n{BODY}k,x,y\n",
        f"k,x,y\n{BODY}Total,9,12.5\n",
        f"k,x,y\n{BODY}All regions,9,12.5\nAverage,3,4.17\nSource: us, 2024\n",
        f"k,x,y\n{BODY}Average,3,4.17\n",
        f"k,x,y\n{BODY},,\nSource: our survey,,\n",
        ",k,x,y,\n0,a,1,2,\n1,b,3,4.5,\n2,a,5,6,\n",
        "k,x,y\n" + BODY.replace("\n", ",\n"),
    ],
)
def test_what_surrounds_a_table_is_left_out(read, content):
    assert read(content) == CLEAN


@pytest.mark.parametrize("last", ["Total,2,3", "c,,", "a,9,12.5", ",9,", "All Saints,9,1"])
def test_a_last_row_that_only_resembles_a_total_or_a_footnote_stays(read, last):
    assert [cells[-1] for cells in read(f"k,x,y\n{BODY}{last}\n").values()] == last.split(",")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (BODY, ["x0", "x1", "x2"]),
        ("3,1.5\n4,2.5\n", ["x0", "x1"]),
        ("a,u\nb,u\na,v\n", ["x0", "x1"]),
        ("|a comment\n" + BODY, ["x0", "x1", "x2"]),
        ("k,j\nb,u\na,v\n", ["k", "j"]),
        ("0,1,2\n5,3,8\n2,2,7\n", ["0", "1", "2"]),
        ("land,2019,2020\nA,3,8\nB,2,7\n", ["land", "2019", "2020"]),
        ("x\n1\n2\n", ["x"]),
        ("k,x\n", ["k", "x"]),
        ("price, net;n\n1,5;2\n3,5;4\n", ["price, net", "n"]),
        ("k,tags\n" + "1,a;b;c;d;e\n" * 70, ["k", "tags"]),
    ],
)
def test_whether_there_is_a_header(read, content, names):
    assert list(read(content)) == names


def test_options_and_known_names_overrule_the_guesses(read):
    assert list(read("7,3\n1,2\n", expected=["3"])) == ["7", "3"]
    assert read(f"Exported,2024-01-31,Bob\nk,x,y\n{BODY}", expected=["y"]) == CLEAN
    assert read("x\n1,5\n2,5\n", decimal="comma") == {"x": ["1,5", "2,5"]}
    assert list(read("7,3\n1,2\n", header=1)) == ["7", "3"]
    assert read("a,b\n\nc,d\n1,2\n", header=3) == {"c": ["1"], "d": ["2"]}
    assert read("a\n1\n", header=0) == {"x0": ["a", "1"]}
    assert read("a:b\nŁódź:1\n".encode("cp1250"), delimiter=":", encoding="cp1250")["a"] == ["Łódź"]


def test_a_short_row_has_gaps_and_a_note(read, caplog):
    assert read(f"k,x,y\n{BODY}b,7\n")["y"][-1] == ""
    assert "too few cells are filled up with missing values: 1, starting with row 5" in caplog.text


@pytest.mark.parametrize("cell", ["\nsome text\n", ",", "12 Main St, Flat 2\nLeeds", 'a "b"'])
def test_a_quoted_cell_that_only_resembles_ditto_marks_is_read(read, cell):
    assert read(pd.DataFrame({"k": ["p", cell], "x": [1, 2]}).to_csv(index=False))["k"][1] == cell


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("id,Liked?,Gender\n,Response,Response\n901,Yes,Male\n", ["901", "Yes", "Male"]),
        ("id,Liked?\n,Response\n901,Yes\n902,No\n903,No\n904,Yes\n", ["901", "Yes"]),
        (
            "id,Liked?,Which?,\n,Response,Apple,1\n901,Yes,Apple,1\n902,No,,\n",
            ["901", "Yes", "Apple"],
        ),
        ("id,Gut?,Wer?\n,Antwort,Antwort\n901,Ja,Mann\n", ["901", "Ja", "Mann"]),
        ("name,city,age\nAnn,Paris,\n" + "Bo,Rome,20\nCy,Oslo,21\n" * 3, ["Ann", "Paris", ""]),
        ("Liked?,Why?\nResponse,Open-Ended\n" + "Yes,cheap\nNo,slow\n" * 2, ["Yes", "cheap"]),
        ("name,age\nBob,\nAnn,3\nEve,4\n", ["Bob", ""]),
        ("id,Liked?,Gender\n,Yes,Other\n901,Yes,Male\n902,No,Male\n", ["", "Yes", "Other"]),
    ],
)
def test_a_surveys_captions_are_left_out_and_a_first_row_with_gaps_is_not(read, content, first):
    assert [cells[0] for cells in read(content).values()] == first


def test_a_last_row_that_sums_up_without_saying_so_stays_with_a_note(read, caplog):
    assert read("a,b\n0,1\n1,0\n0,0\n1,1\n0,0\n2,2\n")["a"][-1] == "2"
    assert "Row 7 of" in caplog.text and "is the sum of those above it" in caplog.text


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_subtotals_are_left_out(read, caplog, tmp_path, name):
    rows = pd.DataFrame({"k": [*"aaabccc"], "x": range(1, 8), "y": [2.5, 1, 4, 9, 3, 5, 7.5]})
    lines = []
    for label, group in rows.groupby("k"):
        lines += [*group.to_numpy().tolist(), [f"{label} Total", None, group.y.sum()]]
    report = pd.DataFrame([*lines, ["Grand Total", None, rows.y.sum()]], columns=rows.columns)
    (report.to_csv if name == "t.csv" else report.to_excel)(tmp_path / name, index=False)
    found = read_table(tmp_path / name, ReadOptions())
    assert found.astype({"x": float, "y": float}).to_numpy().tolist() == rows.to_numpy().tolist()
    assert "are left out: 4, from row 5" in caplog.text


def test_total_is_an_ordinary_label_where_the_rows_do_not_add_up(read):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame(rng.integers(4, size=(40, 6)), columns=[*"abcdef"])
        rows.insert(0, "knee", [*rng.choice(["Total", "Partial"], 39), "Partial"])
        assert read(rows.to_csv(index=False))["knee"] == rows.knee.tolist()


def test_rows_with_gaps_under_a_subtotal_stay(read):
    assert read(f"k,x,y\n{BODY}Total,9,12.5\nc,7,\n")["k"][-1] == "c"


@pytest.mark.slow
@pytest.mark.parametrize("size", [131_100, 16 * 2**20 - 8])
@pytest.mark.parametrize(("text", "delimiter"), [("x", ","), ("7", ","), ("a, b; ", "\t")])
def test_a_long_cell_is_read(tmp_path, size, text, delimiter):
    cell = (text * size)[: size - 1] + "."
    frame = pd.DataFrame({"a": [1, 2, 3], "note": [cell, "short", "brief"]})
    frame.to_csv("t.csv", sep=delimiter, index=False)
    assert read_table(tmp_path / "t.csv", ReadOptions()).note.iloc[0] == cell
    assert record("inspect --data t.csv")["rows"] == 3


def test_a_cell_past_the_limit_is_refused(read):
    with pytest.raises(SianError, match=r"row 2 .*a cell is longer than the limit of 16 MiB"):
        read("a,b\n1," + "x" * (16 * 2**20 + 1) + "\n")


def test_a_gap_in_a_table_of_one_column_is_a_row(read):
    assert read('x\n1\n""\n2\n\n') == {"x": ["1", "", "2"]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"a,a\n1,2\n", "2 columns are named 'a'"),
        ("t.csv", f"k,x,y\n{BODY}c, d,1,2\n", "Row 5 .* has 4 cells, where the table has 3"),
        ("t.csv", b"a,b\n1,2,3\n", "names 2 columns, but its rows have 3 cells"),
        ("t.csv", 'a,b\n"x,1\ny,2\n"z,3\n', "row 2 .* quote left open"),
        ("t.csv", f'k,x,y\n",1,2\n{BODY}",3,4\n', "row 2 .* ditto mark"),
        ("t.csv", f'k,x,y\n"p,1,2\n{BODY}q",3,4\n', "row 2 .* holds whole rows"),
        ("t.csv", 'name,a\np,1\n",5\n",19\nz,3\n', "row 3 .* ditto mark"),
        ("t.csv", 'a,name\n1,p\n5,"\n19,"\n3,z\n', "row 3 .* ditto mark"),
        ("t.csv", 'a;k;b\r\n1;p;2\r\n5; " ;1\r\n6; ";2\r\n3;z;4\r\n', "row 3 .* ditto mark"),
        ("t.csv", 'k,j,a\np,q,1\n",",5\nz,y,3\n', "row 3 .* ditto mark"),
        ("t.csv", 'name,a\np,1\nq,2\n",5', "row 4 .* ditto mark"),
        ("t.csv", 'a,b,k\n1,1,"wide\n5,1,pipe 5"\n3,1,z\n', "row 2 .* holds whole rows"),
        ("t.csv", b"a\n\x81\x8d\n", "not text in UTF-8.*--encoding"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n", mtime=0)[:-9], "Can't read"),
        ("t.xlsx", b"a,b\n1,2\n", "Can't read"),
        ("t.parquet", b"a,b\n1,2\n", "Can't read"),
        ("t.xls", b"", "save it as CSV, xlsx or Parquet"),
    ],
)
def test_unreadable_files_name_the_cause(read, name, content, message):
    with pytest.raises(SianError, match=message):
        read(content, name)


@pytest.mark.slow
def test_a_damaged_file_gives_a_table_or_our_own_error(tmp_path):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        path = write_in_a_random_form(random_table(rng), tmp_path, rng)
        content = np.frombuffer(path.read_bytes(), np.uint8).copy()
        content[rng.integers(len(content), size=3)] = rng.integers(256, size=3)
        path.write_bytes(content[: rng.choice([len(content), rng.integers(len(content))])])
        try:
            assert record(f"inspect --data {path}")["rows"] <= 100
        except AssertionError:
            assert refusal(f"inspect --data {path}")


def test_the_first_sheet_with_cells_is_read_unless_another_is_named(read):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for name, frame in {"empty": {}, "one": {"a": [1]}, "two": {"b": [2]}}.items():
            pd.DataFrame(frame).to_excel(writer, sheet_name=name, index=False)
    assert read(book.getvalue(), "t.xlsx") == {"a": [1]}
    assert read(book.getvalue(), "t.xlsx", sheet="two") == {"b": [2]}
    with pytest.raises(SianError, match="Did you mean 'two'"):
        read(book.getvalue(), "t.xlsx", sheet="tow")


@pytest.mark.slow
def test_any_form_of_a_file_gives_the_same_model_and_predictions(tmp_path):
    X, y = mixed_table(300)
    days = pd.date_range("2024-01-20", periods=300)
    table = X.assign(y=y + days.day_of_week).round(4).astype({"member": object}).assign(when=days)
    table.to_csv("clean.csv", index=False)
    clean = record(f"run --data clean.csv --target y {QUICK} --save clean.sian")
    expected = predictions("clean.sian --data clean.csv")
    for seed in range(8):
        path = write_in_a_random_form(table, tmp_path, np.random.default_rng(seed))
        run = record(f"run --data {path} --target Y {QUICK} --save messy.sian")
        assert (run["metrics"], run["terms"]) == (clean["metrics"], clean["terms"])
        assert predictions(f"clean.sian --data {path}").equals(expected)
        assert predictions("messy.sian --data clean.csv").equals(expected)


def test_rows_without_a_header_are_predicted_with_or_without_their_target():
    X, y = mixed_table(300)
    X.assign(y=y)[["y", *X]].to_csv("all.csv", header=False, index=False)
    X.to_csv("features.csv", header=False, index=False)
    X.iloc[:, 1:].to_csv("fewer.csv", header=False, index=False)
    sian_plug(f"run --data all.csv --target x0 {QUICK} --save m.sian")
    predicted = predictions("m.sian --data features.csv")
    assert predicted.equals(predictions("m.sian --data all.csv"))
    assert np.corrcoef(predicted.prediction, y)[0, 1] > 0.9
    X[:1].assign(colour="pink").to_csv("one.csv", header=False, index=False)
    assert len(predictions("m.sian --data one.csv")) == 1
    assert "3 columns, where training had 5" in refusal("predict m.sian --data fewer.csv")


def test_a_row_of_known_labels_is_predicted_however_odd_it_looks(tmp_path):
    X, y = mixed_table(300)
    X.assign(y=y).to_csv("t.csv", index=False)
    sian_plug(f"run --data t.csv --target y {QUICK} --save m.sian")
    (tmp_path / "new.csv").write_text("colour,size,age,member\nred,1,0,True\n\nblue\n")
    assert predictions("m.sian --data new.csv").prediction.notna().tolist() == [True, False, True]


@pytest.mark.slow
def test_the_targets_kind_sets_the_task_and_keeps_its_labels():
    X, y = mixed_table(300)
    X.assign(
        y=np.digitize(y, [0, 1]), said=np.where(y > 1, "Yes", np.where(y > 0, "NA", "No"))
    ).to_csv("t.csv")
    command = f"run --data t.csv {QUICK}"
    assert record(f"{command} --target y --kind y=category")["task"] == "classification"
    assert record(f"{command} --target said --kind said=category")["objective"] == "softmax"
    assert record(f"{command} --target said")["objective"] == "logistic"


def test_in_a_file_from_r_na_is_a_gap_in_the_target_and_in_a_test_file_too():
    X, y = mixed_table(300)
    table = X.drop(columns="colour").assign(sex=np.where(y > 1, "M", "F"))
    table.loc[::10, "sex"] = None
    table[:200].to_csv("t.csv", index=False, na_rep="NA")
    table[200:].assign(age=0.5).to_csv("test.csv", index=False, na_rep="NA")
    run = record(f"run --data t.csv --test test.csv --target sex {QUICK} --save m.sian")
    assert run["rows"] == {"train": 180, "test": 90}
    assert list(predictions("m.sian --data t.csv"))[1:] == ["probability_F", "probability_M"]


def test_the_command_line_names_its_flags_where_python_names_its_parameters(tmp_path):
    (tmp_path / "t.csv").write_text("day,x\n03/04/2024,1\n05/06/2024,2\n")
    assert "--dates dmy (3 April 2024) or --dates mdy" in refusal("inspect --data t.csv")
    with pytest.raises(SianError, match=r'dates="dmy" \(3 April 2024\) or dates="mdy"'):
        SIANRegressor().fit(pd.read_csv("t.csv"), [1, 2])


def test_inspect_shows_every_column(tmp_path):
    (tmp_path / "t.csv").write_text(
        "Id;when;area;price;odd\n"
        + "".join(f"{n};2{n}.01.2024;{'NA' if n % 2 else 'EU'};{n},5;x\n" for n in range(1, 6))
        + "6;;;?;x\n"
    )
    found = record("inspect --data t.csv --target price --drop odd")
    assert found["rows"] == 6
    assert [(each["name"], each["kind"], each["missing"]) for each in found["features"]] == [
        ("Id", "ignored", 0),
        ("when", "date", 1),
        ("area", "category", 1),
        ("price", "number", 1),
        ("odd", "ignored", 0),
    ]
    assert record("inspect --data t.csv --kind id=number")["features"][0]["range"] == [1, 6]
    shown = sian_plug("inspect --data t.csv").stdout
    assert "only numbers the rows" in shown and "1.5 to 5.5; decimal comma" in shown
    assert "'number', 'category'" in refusal("inspect --data t.csv --kind Id=text")


@pytest.mark.slow
def test_the_wines_as_a_user_saved_them_give_the_same_model(public_tables):
    clean, saved = (
        record(f"run --data {public_tables / name} --target quality {QUICK}")
        for name in ("winequality-red.csv", "wine_red_decimal_commas.csv")
    )
    assert saved["features"][0] == {"name": "Id", "kind": "ignored", "missing": 0}
    assert (saved["metrics"], saved["terms"]) == (clean["metrics"], clean["terms"])


@pytest.mark.slow
def test_adult_needs_no_header(public_tables):
    files = f"--data {public_tables}/adult.data.gz --test {public_tables}/adult.test.gz"
    run = record(f"run {files} --target x14 {QUICK} --K 1")
    assert run["rows"] == {"train": 32561, "test": 16281}
    assert run["metrics"]["auroc"] > 0.92
    assert not run["leaks"]
