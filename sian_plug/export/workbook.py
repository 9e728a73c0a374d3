"""A model as a workbook: the rule on the first sheet, and then a sheet for each term."""

import io
import re
from typing import Any

from xlsxwriter import Workbook

from sian_plug.contract.errors import SianError
from sian_plug.export.first_sheet import BASELINE, first_sheet
from sian_plug.export.rating_tables import Block, RatingTables
from sian_plug.model.additive import Model
from sian_plug.tables.files.writing import SHEET_CELL, SHEET_COLUMNS, SHEET_ROWS

LONGEST_NAME = 31  # of a sheet, in UTF-16 units
NOT_IN_NAMES = re.compile(r"[\[\]:*?/\\'\x00-\x1f\U00010000-\U0010ffff]")
HEADER_ROW = 2  # of a term's tables, under its title and an empty row


def workbook_of(model: Model) -> bytes:
    rating = RatingTables(model)
    # The numbers keep apart the names that are the same once they are cut short.
    names = [
        NOT_IN_NAMES.sub("_", f"{number} {term.name}")[:LONGEST_NAME].rstrip()
        for number, term in enumerate(rating.terms, 1)
    ]
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        bold = book.add_format({"bold": True})
        sheet, top = book.add_worksheet("Model"), 0
        sheet.set_column(0, 4, 26)
        for block in first_sheet(rating, names):
            _write(sheet, top, 0, block, bold)
            top += len(block) + 1
        for name, term in zip(names, rating.terms, strict=True):
            sheet, left = book.add_worksheet(name), 0
            _write(sheet, 0, 0, [[term.name]], bold)
            for block in rating.blocks(term):
                _write(sheet, HEADER_ROW, left, block, bold)
                sheet.set_column(left, left + len(block[0]) - 1, 15)
                left += len(block[0]) + 1
            sheet.freeze_panes(HEADER_ROW + 1, 0)
        if baseline := model.baseline:
            steps = zip(baseline.times.tolist(), baseline.cumulative.tolist(), strict=True)
            block = [[model.target.name, "cumulative hazard"], *map(list, steps)]
            _write(book.add_worksheet(BASELINE), 0, 0, block, bold)
    return content.getvalue()


def _write(sheet: Any, top: int, left: int, block: Block, header_style: Any) -> None:
    if top + len(block) > SHEET_ROWS or left + len(block[0]) > SHEET_COLUMNS:
        raise SianError(f"The sheet {sheet.name!r} is too large for a workbook. Export as JSON.")
    for i, row in enumerate(block):
        for j, cell in enumerate(row, left):
            _write_cell(sheet, top + i, j, cell, None if i else header_style)


def _write_cell(sheet: Any, i: int, j: int, cell: str | float | None, style: Any) -> None:
    if not isinstance(cell, str):
        sheet.write(i, j, cell, style)
    elif len(cell) > SHEET_CELL:
        raise SianError(
            f"The text {cell[:40]!r}… has {len(cell):,} characters, and a workbook's cell "
            f"holds {SHEET_CELL:,}. Export as JSON or SQL."
        )
    elif cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter would take such a text for its own markup, unless it comes in pieces.
        sheet.write_rich_string(i, j, cell[0], cell[1], cell[2:])
    else:
        sheet.write_string(i, j, cell, style)  # never a formula or a link
