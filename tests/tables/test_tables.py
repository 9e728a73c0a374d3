"""How the cells of a column are read."""

from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from sian_plug import SianError
from sian_plug.contract.errors import on_command_line
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.files.writing import as_csv
from sian_plug.tables.reading import ReadOptions
from sian_plug.tables.rows.target import TargetCells
from tables.columns import NAN, encode, encoded, parsed, schema_of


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
        (["1,5", "2,25", "#DIV/0!"], [1.5, 2.25, NAN]),
        (["1.234,5", "3,3-", "1\xa0000"], [1234.5, -3.3, 1000]),
        (["1,234,567", "12,34,567", "1,000"], [1234567, 1234567, 1000]),
        (["$3", "($1,204.50)", "-$4", "5"], [3, -1204.5, -4, 5]),
        (["1'234.5", "\u22122", "\uff11\uff12"], [1234.5, -2, 12]),
        (["12%", "7,5 %"], [0.12, 0.075]),
        ([f"{n} kg" for n in range(30)], range(30)),
        (["9th", "10th", "10th"], [1, 0, 0]),
        (["1.234", "5.678"], [1.234, 5.678]),
        ([1.234, "2,5", Decimal("0.1"), None], [1.234, 2.5, 0.1, NAN]),
        (pd.to_timedelta([1, 2], unit="min"), [60, 120]),
        (["Yes", "no", "YES", "No ", "yes", "NA"], [0, 1, 0, 1, 0, NAN]),
        (["New York", "new  york", "Bonn", "?"], [0, 0, 1, NAN]),
        (["Ulm", "Ulm.", "\uff35\uff4c\uff4d", "Bonn", "."], [0, 0, 0, 1, 2]),
        (["AA", "Aa", "aa", "AA"], [0, 1, 2, 0]),
        (["AABB", "aabb"], [0, 1]),
        (["male", "Male", "M", "m"], [0, 0, 1, 2]),
        (["Yes", "No", "Unknown"], [0, 1, 2]),
        (["1", "1-", "2"], [0, 1, 2]),
    ],
)
def test_cells_are_encoded(cells, expected):
    np.testing.assert_array_equal(encoded(cells)[:, 0], expected)


def test_a_date_yields_the_calendar_features_that_vary():
    frame = pd.DataFrame({"at": ["2024-03-30 23:30+01:00", "2024-04-01T06:00+02:00"]})
    schema = schema_of(frame)
    assert [each.name for each in schema.features] == [
        "at.month",
        "at.day",
        "at.weekday",
        "at.hour",
    ]
    np.testing.assert_array_equal(encode(schema, frame), [[3, 30, 5, 23.5], [4, 1, 0, 6]])


def test_what_training_never_saw_gets_a_typical_value():
    assert encoded([1, 2, 9], [NAN]).item() == 2
    assert encoded(["a", "b", "b"], ["c", None]).tolist() == [[0], [0]]
    assert np.isnan(encoded(["a", "b", None], ["c"]).item())


def test_a_category_reads_the_same_from_any_dtype_and_from_text():
    assert encoded(pd.Categorical([1.0, 1.0, 2.0]), ["2", "1"]).tolist() == [[1], [0]]
    assert encoded([True, True, False], ["FALSE", "true"]).tolist() == [[1], [0]]


def test_a_new_label_may_be_a_level_in_another_spelling():
    assert encoded(["low", "low", "High"], ["HIGH", "high."]).tolist() == [[1], [1]]
    assert encoded([True, True, False], [0, 1, "no"]).tolist() == [[1], [0], [1]]
    assert encoded(pd.Categorical([1, 1, 2]), ["2.0"]).item() == 1
    assert np.isnan(encoded(["AA", "aa", None], ["Aa"]).item())


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31 17:05", "2023-04-03"],
        ["2024/1/31 17:05:00", "2023/4/3"],
        ["31/01/2024 17:05", "03/04/2023"],
        ["1/31/24 5:05 PM", "4/3/23 12:00 AM"],
        ["31.01.2024, 17:05", "3.4.2023"],
        ["31-Jan-24 17:05", "03-APR-23"],
        ["Wednesday, January 31st, 2024 5:05pm", "Apr. 3, 2023"],
        ["Wed, 31 Jan 2024 17:05:00 +0100", "2023-04-03"],
        [datetime(2024, 1, 31, 17, 5), date(2023, 4, 3)],
        pd.to_datetime(["2024-01-31 17:05", "2023-04-03 00:00"]).tz_localize("Asia/Tokyo"),
        [45322 + (17 * 60 + 5) / 1440, 45019],
        ["45322,7118056", "45019"],
    ],
)
def test_dates_are_read_in_any_spelling(cells):
    assert parsed(cells, "OrderDate") == [datetime(2024, 1, 31, 17, 5), datetime(2023, 4, 3)]


@pytest.mark.parametrize(
    "cells",
    [
        ["1939-05", "2020-10"],
        ["1939/5", "2020/10"],
        ["05/1939", "10/2020"],
        ["1939, May", "2020, October"],
        ["May 1939", "Oct. 2020"],
        ["05.1939", "10.2020"],
        ["1939M05", "2020M10"],
        ["1939-MAY", "Oct-20"],
        pd.PeriodIndex(["1939-05", "2020-10"], freq="M"),
    ],
    ids=lambda cells: str(cells[1]),
)
def test_a_month_is_a_date_without_a_day_or_a_weekday(cells):
    np.testing.assert_array_equal(encoded(cells), [[1939, 5], [2020, 10]])


def test_weeks_quarters_and_years_are_dates_too():
    assert parsed(["2015-W01", "2020W53"]) == [datetime(2014, 12, 29), datetime(2020, 12, 28)]
    for cells in (["1999-Q2", "2020Q4"], ["Q2 1999", "Q4/2020"]):
        np.testing.assert_array_equal(encoded(cells), [[1999, 4], [2020, 10]])
    np.testing.assert_array_equal(encoded([1999, 2020], kinds={"x": "date"}), [[1999], [2020]])


@pytest.mark.parametrize(
    "cells",
    [
        ["18:05", "0:30", "12:00"],
        ["18:05:00", "00:30:00.000", "12:00:00Z"],
        ["18.05.00", "00.30.00", "12.00.00"],
        ["6:05 PM", "12:30 a.m.", "12pm"],
        ["18h05", "0h30", "12h00"],
        [time(18, 5), time(0, 30), time(12)],
    ],
    ids=lambda cells: str(cells[1]),
)
def test_a_time_of_day_is_a_date_with_only_an_hour(cells):
    (column,) = schema_of(pd.DataFrame({"x": cells})).columns
    assert (column.kind, column.parts) == ("date", ("hour",))
    np.testing.assert_allclose(encoded(cells)[:, 0], [18 + 5 / 60, 0.5, 12])


def test_dots_make_a_time_only_where_they_make_no_date():
    assert parsed(["13.01.24", "23.02.24"])[0] == datetime(2024, 1, 13)
    with pytest.raises(SianError, match=r'dates="mdy" .* or dates="time" \(08:15:00\)'):
        parsed(["08.15.00", "09.30.00"])
    assert parsed(["08.15.00", "09.30.00"], dates="time")[0].time() == time(8, 15)


@pytest.mark.parametrize(
    "cells",
    [["2012-13", "2011-12"], ["Marketing 2020", "May 2020"], ["45:30", "12:10"], ["2:1", "0:3"]],
)
def test_what_only_resembles_months_or_times_stays_a_category(cells):
    assert schema_of(pd.DataFrame({"x": cells})).columns[0].kind == "category"


@pytest.mark.slow
@pytest.mark.parametrize("mark", ["NA", "N/A", "NULL", "nan", "None", "\\N", "."])
def test_a_mark_for_gaps_among_numbers_is_one_among_labels_too(mark):
    def levels(other, **reading):
        frame = pd.DataFrame({"sex": ["M", mark, "F"], "other": other})
        return schema_of(frame, **reading).columns[0].levels

    assert levels(["3.1", mark, "2.9"]) == ("M", "F")
    assert levels([mark, "2024-01-31", "2024-02-01"]) == ("M", "F")
    assert levels(["TRUE", mark, "FALSE"]) == ("M", "F")
    assert mark in levels(["3.1", "", "2.9"])
    assert mark in levels(["3.1", "?", "2.9"])
    assert mark in levels(["EU", mark, "US"])
    assert mark in levels(["3.1", mark, "2.9"], kinds={"sex": "category"})


def test_numbers_are_dates_only_under_a_dates_name_or_kind():
    for name in ("price", "sales_to_date"):
        assert parsed([45322, 45019], name) == [45322, 45019]
    assert parsed([20240131, 20230403], "date")[0] == datetime(2024, 1, 31)
    assert parsed([45322, 45019], "when", kinds={"when": "date"})[0] == datetime(2024, 1, 31)


@pytest.mark.parametrize(
    ("cells", "kinds", "is_noted"),
    [
        ([45322, 45019], {}, True),
        ([45322, 45019], {"sold": "number"}, False),
        ([45322, 21000], {}, False),
    ],
)
def test_numbers_that_may_be_dates_get_a_note(cells, kinds, is_noted, caplog):
    assert parsed(cells, "sold", kinds=kinds) == cells
    assert ("give it the kind date" in caplog.text) == is_noted


@pytest.mark.parametrize(
    ("cells", "option", "value", "witness", "first"),
    [
        (["1,234", "7"], "decimal", "point", ["0.5", "1"], 1234),
        (["1,234", "7"], "decimal", "comma", ["0,5", "1"], 1.234),
        (["03/04/2024", ""], "dates", "dmy", ["13/01/2020", ""], datetime(2024, 4, 3)),
        (["03/04/2024", ""], "dates", "mdy", ["01/13/2020", ""], datetime(2024, 3, 4)),
    ],
)
def test_what_is_ambiguous_needs_an_option_or_evidence(cells, option, value, witness, first):
    message = f"{cells[0]!r} in row 0.* ambiguous"
    with pytest.raises(SianError, match=f'{message}.*{option}="{value}"'):
        parsed(cells)
    with on_command_line(), pytest.raises(SianError, match=f"{message}.*--{option} {value}"):
        parsed(cells)
    assert parsed(cells, **{option: value})[0] == first
    assert parsed(cells, others=witness)[0] == first
    assert parsed([cells[0], witness[0]])[0] == first


def test_a_year_of_two_digits_comes_last_unless_that_is_in_doubt():
    assert parsed(["25/05/24", "13/06/24"])[0] == datetime(2024, 5, 25)
    with pytest.raises(SianError, match='dates="ymd"'):
        parsed(["24/05/25", "24/06/13"])
    assert parsed(["24/05/25", "24/06/13"], dates="ymd")[0] == datetime(2024, 5, 25)


def test_new_rows_fall_back_on_how_training_was_written():
    assert encoded(["1,5", "2"], ["1,234"]).item() == 1.234
    assert encoded(["1,000.5", "2"], ["1,234"]).item() == 1234
    assert encoded(["1,5", "2"], ["2.5"]).item() == 2.5
    assert encoded(["13/01/2024", "14/02/2024"], ["03/04/2024"])[0, :2].tolist() == [4, 3]
    for train, new in [("1.5", "1,234"), ("1,5", "1.234")]:
        with pytest.raises(SianError, match="ambiguous"):
            encoded([train, "2"], [new])
    with pytest.raises(SianError, match=r"training's numbers had the unit '\$'"):
        encoded(["$1", "$2"], ["3 €"])


def test_the_users_own_gap_marks_hold_for_new_rows_too():
    for new in (["-999.0", "refused", "4"], [-999, NAN, 4]):
        values = encoded(["1", "2", "-999", "refused"], new, missing=["-999", "refused"])
        np.testing.assert_array_equal(values[:, 0], [NAN, NAN, 4])


def test_columns_that_say_nothing_are_set_aside_with_a_note(caplog):
    mixed = np.random.default_rng(0).permutation(30)
    useless = {
        "name": [f"id{row}" for row in range(30)],
        "one": 1,
        "none": "",
        "instant": range(1, 31),
        "CustomerID": 1000 + 7 * mixed,
        "tags": [[row % 2] for row in range(30)],
    }
    useful = {"rank": mixed, "year": range(1990, 2020), "day": range(30), "shop_id": mixed % 3}
    schema = schema_of(pd.DataFrame(useless | useful))
    assert [each.name for each in schema.features] == list(useful)
    assert caplog.text.count("is set aside") == len(useless)


def test_a_given_kind_is_taken_on_trust():
    frame = pd.DataFrame({"n": range(30), "code": [7, 8] * 15, "c": ["Cat", "CAT"] * 15, "z": 0})
    schema = schema_of(frame, kinds={"N": "number", "code,c": "category", "z": "ignored"})
    assert [(each.name, each.levels) for each in schema.features] == [
        ("n", 0),
        ("code", 2),
        ("c", 2),
    ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,5", "2,5", "2.25"], "'2.25' in row 2, which doesn't fit how the rest"),
        (["$3", "$4", "5 €"], "'5 €' in row 2, unlike its other numbers"),
        ([*map(str, range(50)), "5k"], "'5k' in row 50, unlike its other numbers"),
        (["1.071 €", "973 €"], "ambiguous"),
        (["20-01-01", "24-12-01"], "ambiguous"),
        ([*map(str, range(50)), *["n.d."] * 50], "'n.d.'.*can't be read as a number.*in missing"),
        (["13/04/2024", "04/13/2024"], "doesn't fit how the rest"),
        (["31/02/2024", "13/04/2024"], "'31/02/2024' in row 0, which can't be read as a date"),
        (["3 Mär 2024", "3 Jan 2024"], "'3 Mär 2024' in row 0, which can't be read as a date"),
        (["2024-01-31", "2024-02-01", "18:05"], "'18:05' in row 2, .* either dates or times"),
        ([1, np.inf], "in row 1, an infinite value"),
        (["1", "1e999"], "in row 1, an infinite value"),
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
        (["TRUE", "NA", "false", "?"], None, ("False", "True")),
        (["1,0", "0,0"], None, (0.0, 1.0)),
    ],
)
def test_the_task_and_classes_of_a_target(cells, task, classes):
    answers = TargetCells.read(Parser(pd.DataFrame({"y": cells}), ReadOptions()), "y", task)
    assert repr(answers[answers.present("t")].classes(task)) == repr(classes)


def test_written_text_cannot_become_a_formula():
    frame = pd.DataFrame({"=a": ["=1+1", "@x", "+1", "-a"], "b": [-1.5, 0, 1, 2]})
    assert as_csv(frame) == "'=a,b\n'=1+1,-1.5\n'@x,0.0\n+1,1.0\n'-a,2.0\n"
    assert as_csv(pd.DataFrame({"a": [" =1", "-1+1", "-.5"]})) == "a\n' =1\n'-1+1\n-.5\n"
