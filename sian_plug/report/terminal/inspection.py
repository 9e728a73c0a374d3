"""What `inspect` finds and prints."""

from typing import TypedDict

import numpy as np
import pandas as pd
from rich.console import Console

from sian_plug.contract.errors import SianError, notes
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.fitting.records import ColumnRecord
from sian_plug.plugging.guards import table_of
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed
from sian_plug.report.sheets import Sheet, Styled, show_sheet
from sian_plug.tables.encoding.columns import Column
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.names import column_of
from sian_plug.tables.notation.partial_dates import MOMENT, PLURALS, TIME
from sian_plug.tables.notation.spelling import NOTATIONS
from sian_plug.tables.rows.design import Design, Roles
from sian_plug.tables.rows.roles import feature_columns
from sian_plug.tables.rows.tabulations import Tabulation

MOST_LEVELS_SHOWN, LONGEST_LABEL = 4, 20
UNITS = {"%": "written in percent", MOMENT: "", **PLURALS}


class Inspected(ColumnRecord):
    role: str | None
    reason: str | None
    range: list[str | float] | None
    levels: list[str] | None
    parts: list[str] | None
    notation: str | None
    unit: str | None


class Inspection(TypedDict):
    data: str
    rows: int
    features: list[Inspected]


def inspection(data_options: DataOptions) -> Inspection:
    """Describe every column as `run` would read it if all rows were training rows."""
    target = data_options.target
    if dataset := data_options.dataset(PluginMaker(installed(), {})):
        table = table_of(dataset)
        frame, target = table.frame, target or table.target
    else:
        frame = data_options.frame()
    target = target and column_of(data_options.name, target, frame.columns)
    parser = Parser(frame, data_options.reading)
    given = data_options.roles(parser)
    roles = {name: role for role, (_, name) in given.items()} | {target: "target"}
    features = feature_columns(parser, given, {target, *data_options.dropped(parser)})
    # A dropped column is not read at all, since it may be one that can't be.
    names = [name for name in frame if name in features or name in roles]
    draft, parsed = _draft(parser, names, features, given, target)
    columns = {column.name: column for column in draft.fitted(parsed).columns}
    records = []
    for name in frame.columns:
        cells = parsed[name] if name in columns else parser.cells(name)
        column = columns.get(name) or Column(name, "ignored", reason="it is dropped").fitted(cells)
        records.append(_record(column, cells, roles.get(name)))
    return {"data": data_options.name, "rows": len(frame), "features": records}


def _draft(
    parser: Parser, names: list[str], features: list[str], roles: Roles, target: str | None
) -> tuple[Schema, pd.DataFrame]:
    """Judge the columns with any counts. Unusable counts get a note, so that they can be seen."""
    rows, is_file = np.arange(len(parser.frame)), parser.origin.is_file
    counting = {role: roles[role] for role in ("weights", "counts", "trials") if role in roles}
    try:
        design, counted = Design.read(counting, rows)
    except SianError as error:
        notes.warning(str(error))
        design, counted = Design(), rows
    targets = parser.cells(target) if target else pd.Series(np.zeros(len(rows)))
    tabulation = Tabulation(parser, features, roles, targets, rows, is_file)
    return tabulation.draft(names, tabulation.counted(design), counted)


def _record(column: Column, cells: pd.Series, role: str | None) -> Inspected:
    ends = [cells.min(), cells.max()] if column.kind in ("number", "date") else []
    if ends and column.spelling.unit == TIME:
        ends = [end.time() for end in ends]
    return {
        "name": column.name,
        "kind": column.kind,
        "missing": column.missing,
        "role": role,
        "reason": column.reason or None,
        "range": [str(end) if column.kind == "date" else float(end) for end in ends] or None,
        "levels": list(column.order or column.levels) or None,
        "parts": list(column.parts) or None,
        "notation": column.spelling.notation or None,
        "unit": column.spelling.unit or None,
    }


def show_inspection(console: Console, record: Inspection) -> None:
    columns = record["features"]
    rows: list[list[str | Styled]] = [
        [
            f"{each['name']} ({each['role']})" if each["role"] else each["name"],
            Styled(each["kind"], "dim" if each["kind"] == "ignored" else ""),
            f"{each['missing']:,}" if each["missing"] else "",
            _summary(each),
        ]
        for each in columns
    ]
    title = f"{record['data']}: {record['rows']:,} rows, {len(columns):,} columns"
    advice = "To read a column otherwise, add --kind COLUMN=number, category, date or ignored."
    show_sheet(console, Sheet(title, ["column", "kind", "missing>", ""], rows, [advice]))


def _summary(column: Inspected) -> str:
    if column["reason"]:
        return column["reason"]
    if levels := column["levels"]:
        shown = [s if len(s) <= LONGEST_LABEL else f"{s[:LONGEST_LABEL]}…" for s in levels]
        if len(levels) > MOST_LEVELS_SHOWN:
            shown[MOST_LEVELS_SHOWN:] = [f"… ({len(levels):,} in all)"]
        return ", ".join(shown)
    ends = (
        end.removesuffix(" 00:00:00") if isinstance(end, str) else f"{end:.8g}"
        for end in column["range"] or ()
    )
    unit = UNITS.get(column["unit"] or "", column["unit"])
    parts = f"gives {', '.join(column['parts'])}" if column["parts"] else ""
    notation = NOTATIONS.get(column["notation"] or "")
    return "; ".join(filter(None, [" to ".join(ends), unit, notation, parts]))
