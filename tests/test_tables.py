import gzip

import numpy as np
import pandas as pd
import pytest

from sian_plug import SianError
from sian_plug.tables.files import as_csv, read_table
from sian_plug.tables.schema import Schema
from sian_plug.tables.splits import hold_out_test
from sian_plug.tables.target import Target

NAN = np.nan


def encoded(train, new=None):
    schema = Schema.infer(pd.DataFrame({"x": train}))
    return schema.encode(pd.DataFrame({"x": train if new is None else new}))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", " 2 ", "", "?", "N/A", "-3e2"], [1.5, 2, NAN, NAN, NAN, -300]),
        (["0.1234567890123456789", "7"], [0.1234567890123456789, 7]),
        (pd.array([1, None, 3], dtype="Int64"), [1, NAN, 3]),
        (["z", "NA", "NA", "", "None"], [1, 0, 0, NAN, 2]),
        (["TRUE", "false", "True"], [0, 1, 0]),
        (pd.Categorical([30, 10, 10]), [1, 0, 0]),
        (["1", "2", "3+", "2"], [1, 0, 2, 0]),
        (["1.2.3", "1.3.0"], [0, 1]),
        (["K\u00f6ln", "Bonn", "Ko\u0308ln"], [0, 1, 0]),
    ],
)
def test_cells_are_encoded(cells, expected):
    np.testing.assert_array_equal(encoded(cells)[:, 0], expected)


def test_a_date_yields_the_calendar_features_that_vary():
    frame = pd.DataFrame({"at": ["2024-03-30 23:30+01:00", "2024-04-01T06:00+02:00"]})
    schema = Schema.infer(frame)
    assert [each.name for each in schema.features] == [
        "at.month",
        "at.day",
        "at.weekday",
        "at.hour",
    ]
    np.testing.assert_array_equal(schema.encode(frame), [[3, 30, 5, 23.5], [4, 1, 0, 6]])


def test_what_training_never_saw_gets_a_typical_value(caplog):
    assert encoded([1, 2, 9], [NAN]).item() == 2
    assert encoded(["a", "b", "b"], ["c", None]).tolist() == [[0], [0]]
    assert "such as 'c', in 1 of 2 rows. It counts as its most common one, 'b'" in caplog.text
    assert np.isnan(encoded(["a", "b", None], ["c"]).item())


def test_a_category_reads_the_same_from_any_dtype_and_from_text():
    assert encoded(pd.Categorical([1.0, 1.0, 2.0]), ["2", "1"]).tolist() == [[1], [0]]
    assert encoded([True, True, False], ["FALSE", "true"]).tolist() == [[1], [0]]


def test_columns_that_say_nothing_are_set_aside_with_a_note(caplog):
    ids = [f"id{row}" for row in range(30)]
    schema = Schema.infer(pd.DataFrame({"id": ids, "one": 1, "none": "", "x": range(30)}))
    assert [column.kind for column in schema.columns] == ["ignored"] * 3 + ["number"]
    assert caplog.text.count("is set aside") == 3


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,5", "2,25", "3"], "'1,5', which can't be read as a number"),
        (["1.234,5", "3.3-"], "'1.234,5', which can't be read as a number"),
        (["$3", "$4"], "'\\$3', which can't be read as a number"),
        ([*map(str, range(50)), "5O"], "'5O', which can't be read as a number"),
        (["03/04/2024", "05/04/2024"], "'03/04/2024', which can't be read as a date"),
        ([1, np.inf], "infinite"),
        ([1, 1], "No column is left"),
    ],
)
def test_what_would_be_misread_is_refused(cells, message):
    with pytest.raises(SianError, match=message):
        encoded(cells)


@pytest.mark.parametrize(
    ("cells", "task", "classes"),
    [
        (["1", "2", "3"], None, ()),
        (["10", "9", "2"], "classification", (2, 9, 10)),
        (["1", "0"], None, (0, 1)),
        (["1", "0"], "regression", ()),
        (["1.0", "0.0"], None, (0.0, 1.0)),
        (["+1", "-1"], None, ("-1", "+1")),
        (["b", "NA", "a"], None, ("NA", "a", "b")),
    ],
)
def test_the_task_and_classes_of_a_target(cells, task, classes):
    assert repr(Target.infer(pd.Series(cells, name="y"), task).classes) == repr(classes)


def test_test_rows_hold_each_classs_share_and_training_sees_every_class():
    y = np.repeat([0, 1, 2], [900, 99, 1])
    for seed in range(10):
        ((train, test),) = hold_out_test(y, stratify=True, seed=seed)
        assert sorted([*train, *test]) == list(range(1000))
        np.testing.assert_allclose(np.bincount(y[test], minlength=3), [180, 20, 0], atol=1)
        assert 2 in y[train]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", b"a,b c\n1,NA\n"),
        ("windows.csv", b'\xef\xbb\xbf"a"; b c \r\n1;NA\r\n\r\n'),
        ("indexed.csv", b",a,b c,\n0,1,NA,\n"),
        ("packed.tsv.gz", gzip.compress(b"a\tb c\n1\tNA\n", mtime=0)),
    ],
)
def test_files_are_read_as_text(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_table(tmp_path / name).to_dict("list") == {"a": ["1"], "b c": ["NA"]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "Can't read"),
        ("t.csv", b"a,a\n1,2\n", "2 columns are named 'a'"),
        ("t.csv", b"a,b\n1,2,3\n", "Expected 2 fields in line 2, saw 3"),
        ("t.csv", b"a\ncaf\xe9\n", "not UTF-8"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n", mtime=0)[:-9], "Can't read"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SianError, match=message):
        read_table(tmp_path / name)


def test_written_text_cannot_become_a_formula():
    frame = pd.DataFrame({"=a": ["=1+1", "@x", "+1", "-a"], "b": [-1.5, 0, 1, 2]})
    assert as_csv(frame) == "'=a,b\n'=1+1,-1.5\n'@x,0.0\n+1,1.0\n'-a,2.0\n"
