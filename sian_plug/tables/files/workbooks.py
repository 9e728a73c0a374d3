"""A workbook's sheet as rows of cells.

Calamine reads the values. It gives an empty cell for an error and for a formula without a value,
and tells neither the date system nor which numbers are percentages. Those are found in the XML.
"""

import re
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path, PurePosixPath
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from sian_plug.contract.errors import SianError, notes, unknown
from sian_plug.contract.limits import (
    MOST_TABLE_BYTES,
    require_dense,
    require_shape,
    require_unpacked_size,
)
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import Percentage
from sian_plug.tables.reading import Origin

EXACT = 2**53  # a float holds every whole number up to this
BLOCK_CELLS = 1_000_000
BUILT_IN_PERCENT = {"9", "10"}  # the identifiers of the number formats 0% and 0.00%
LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # text in a number format, which scales nothing


class Sheet:
    """The named sheet of a workbook, or else the first that is visible and not empty."""

    def __init__(self, path: Path, name: str | None) -> None:
        self._rows, from_1904 = _read(path, name)
        self.origin = Origin(str(path), from_1904=from_1904)

    def rows(self) -> Iterator[list[Any]]:
        return map(_values, self._rows)

    def blocks(self, width: int) -> Iterator[tuple[pd.DataFrame, Array]]:
        size = BLOCK_CELLS // width + 1
        for start in range(0, len(self._rows), size):
            rows = [_values(row) for row in self._rows[start : start + size]]
            cells = [(row + [""] * width)[:width] for row in rows]
            numbers = range(start + 1, start + 1 + len(rows))
            yield pd.DataFrame(cells, numbers, dtype=object), np.array([*map(len, rows)])


def _read(path: Path, wanted: str | None) -> tuple[list[list[Any]], bool]:
    """The rows of a sheet, and whether its workbook counts days from 1904."""
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require_unpacked_size(path, size, MOST_TABLE_BYTES)
        index = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        is_stale = _is_set(index, "calcPr", "fullCalcOnLoad")
        book, members = CalamineWorkbook.from_path(path), _members(archive, index)
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in sheets]
        if wanted is not None and wanted not in names:
            raise unknown(f"sheet of {path}:", wanted, names)
        visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        rows: list[list[Any]] = []
        percent_styles = _percent_styles(archive)
        for name in visible if wanted is None else [wanted]:
            with archive.open(members[name]) as xml:
                special = _special_cells(xml, path, is_stale, percent_styles)
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if rows := sheet.to_python(skip_empty_area=False):
                for (i, j), cell in special.items():
                    rows[i][j] = cell
                if wanted is None and len(names) > 1:
                    notes.warning(f"The sheet {name!r} of {path} is read; --sheet picks another.")
                break
    return rows, _is_set(index, "workbookPr", "date1904")


def _is_set(index: ElementTree.Element, tag: str, flag: str) -> bool:
    return any(each.get(flag) in ("1", "true") for each in index.findall(f"{{*}}{tag}"))


def _members(archive: zipfile.ZipFile, index: ElementTree.Element) -> dict[str, str]:
    """Where each sheet is in the archive."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    places = {link.get("Id"): PurePosixPath("/xl", link.get("Target", "")) for link in links}
    return {
        sheet.get("name", ""): str(places[link]).lstrip("/")
        for sheet in index.findall("{*}sheets/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and link in places
    }


def _percent_styles(archive: zipfile.ZipFile) -> set[str]:
    """The numbers of the cell styles that show 0.12 as 12%."""
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = BUILT_IN_PERCENT | {
        each.get("numFmtId")
        for each in styles.findall("{*}numFmts/{*}numFmt")
        if "%" in LITERAL.sub("", each.get("formatCode", ""))
    }
    cell_styles = enumerate(styles.findall("{*}cellXfs/{*}xf"))
    return {str(number) for number, style in cell_styles if style.get("numFmtId") in formats}


def _special_cells(
    xml: IO[bytes], path: Path, is_stale: bool, percent_styles: set[str]
) -> dict[tuple[int, int], str | Percentage]:
    """A sheet's errors and percentages, by row and column.

    A sheet is refused if it has formulas that nothing has calculated, or is too vast to hold.
    `is_stale` says that the workbook asks to be calculated when it is opened. Programs that write
    formulas and can't calculate them ask so, and save no value or a zero for each.
    """
    special: dict[tuple[int, int], str | Percentage] = {}
    count, last, widest, zero, is_calculated = 0, "A1", "A", None, not is_stale
    for _, row in ElementTree.iterparse(xml):
        if not row.tag.endswith("}row"):
            continue
        namespace = row.tag.removesuffix("row")
        for cell in filter(len, row):
            count, last = count + 1, cell.get("r", last)
            letters = last.rstrip("0123456789")
            if (len(letters), letters) > (len(widest), widest):
                widest = letters
            value, kind = cell.findtext(f"{namespace}v") or "", cell.get("t", "n")
            is_percent = kind == "n" and cell.get("s") in percent_styles
            if value and cell.get("r") and (is_percent or kind == "e"):
                special[xl_cell_to_rowcol(last)] = Percentage(value) if is_percent else value
            if cell.find(f"{namespace}f") is None:
                continue
            if not value and kind not in ("str", "inlineStr"):  # an empty text is a value
                raise _uncalculated(path, last)
            zero = zero or (last if value == "0" else None)
            is_calculated |= value != "0"
        row.clear()
    if zero and not is_calculated:
        raise _uncalculated(path, zero)
    bottom, right = xl_cell_to_rowcol(last)[0], xl_cell_to_rowcol(f"{widest}1")[1]
    require_dense(path, xl_rowcol_to_cell(bottom, right), (bottom + 1) * (right + 1), count)
    require_shape(path, bottom + 1, right + 1)
    return special


def _uncalculated(path: Path, cell: str) -> SianError:
    return SianError(
        f"Cell {cell} of {path} holds a formula with no saved value. Open the workbook in a "
        "spreadsheet program, recalculate it, and save it."
    )


def _values(row: list[Any]) -> list[Any]:
    """The cells up to the last that is filled."""
    while row and row[-1] == "":
        row.pop()
    return [*map(_value, row)]


def _value(cell: Any) -> Any:
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < EXACT else cell
    if type(cell) is date:
        return datetime.combine(cell, time())
    return cell.total_seconds() if isinstance(cell, timedelta) else cell
