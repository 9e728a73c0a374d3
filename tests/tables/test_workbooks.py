"""What only a workbook can hold: formulas, date systems and the strict form of its XML."""

import zipfile
from datetime import datetime, time

import openpyxl
import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from commands import record, refusal

STRICT = {
    b"schemas.openxmlformats.org/spreadsheetml/2006": b"purl.oclc.org/ooxml/spreadsheetml",
    b"schemas.openxmlformats.org/officeDocument/2006": b"purl.oclc.org/ooxml/officeDocument",
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(rows, changes=(), **settings):
    book = openpyxl.Workbook()
    for name, value in settings.items():
        setattr(book, name, value)
    for row in rows:
        book.active.append(row)
    book.save("t.xlsx")
    with zipfile.ZipFile("t.xlsx") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        for name, content in members.items():
            for old, new in dict(changes).items():
                content = content.replace(old, new)
            archive.writestr(name, content)


def ranges():
    return [each["range"] for each in record("inspect --data t.xlsx")["features"]]


def test_a_formula_without_a_saved_value_is_refused():
    save([["a", "b"], [1.5, 3], [2.5, "=A3*2"]])
    assert "Cell B3" in (message := refusal("inspect --data t.xlsx")) and "recalculate" in message


@pytest.mark.parametrize("values", [None, (3, 0)])
def test_zeros_that_only_stand_in_for_the_values_of_formulas_are_refused(values):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        for row, a in enumerate((1.5, 0), 1):
            sheet.write(row, 0, a)
            sheet.write_formula(row, 1, f"=A{row + 1}*2", value=values[row - 1] if values else 0)
    if values:
        assert ranges() == [[0, 1.5], [0, 3]]
    else:
        assert "recalculate" in refusal("inspect --data t.xlsx")


def test_a_formula_whose_value_is_an_empty_text_is_a_gap():
    save([["a", "b"], [1.5, 3], [2.5, '=""'], [1, 4]], {b'<c r="B3">': b'<c r="B3" t="str">'})
    assert record("inspect --data t.xlsx")["features"][1]["missing"] == 1


def test_a_1904_workbook_has_the_same_dates():
    days = [datetime(2024, 1, 31), datetime(2024, 2, 1)]
    serials = [(day - datetime(1904, 1, 1)).days for day in days]
    save([["formatted", "order date"], *zip(days, serials, strict=True)], epoch=CALENDAR_MAC_1904)
    assert ranges() == [list(map(str, days))] * 2


def test_a_strict_workbook_is_read():
    days = [datetime(2024, 1, 31, 17, 5), datetime(2024, 2, 1)]
    save([["a", "when"], [1.5, days[0]], [2.5, days[1]]], STRICT, iso_dates=True)
    assert ranges() == [[1.5, 2.5], list(map(str, days))]


def test_times_of_day_are_kept():
    save([["a", "at"], *([row % 3, time(row // 2, row)] for row in range(40))])
    assert ranges()[1] == ["00:00:00", "19:39:00"]


@pytest.mark.parametrize(("style", "unit"), [("0%", "%"), ("0.0%", "%"), ('0.0"%"', None)])
def test_a_column_that_is_shown_in_percent_has_that_unit(style, unit):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "rate")
        sheet.write_column(1, 0, [0.12, 1], book.add_format({"num_format": style}))
    (column,) = record("inspect --data t.xlsx")["features"]
    assert (column["range"], column["unit"]) == ([0.12, 1], unit)


def test_a_stray_cell_that_would_take_all_memory_is_refused():
    save([["a", "b"], [1, 2], [3]], {b'r="A3"': b'r="SZZ900000"', b'r="3"': b'r="900000"'})
    assert "reaches to SZZ900000" in refusal("inspect --data t.xlsx")
