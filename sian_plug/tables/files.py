"""Files as DataFrames. Text stays text, for the schema to read."""

import csv
import lzma
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import dropwhile
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa

from sian_plug.errors import SianError, notes, unknown
from sian_plug.limits import MOST_TABLE_BYTES, require_shape, require_unpacked_size
from sian_plug.tables.cells import TEXT
from sian_plug.tables.delimited import delimited_rows
from sian_plug.tables.layout import table_in
from sian_plug.tables.names import require_distinct
from sian_plug.tables.reading import NOTHING, Expected, Origin, Reading

PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")
OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".feather", ".zst", ".7z", ".tar")
UNREADABLE = (
    *(OSError, ValueError, EOFError, KeyError, IndexError, TypeError, RuntimeError, ParseError),
    *(csv.Error, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException),
)


def read_table(path: Path, reading: Reading, expected: Expected = NOTHING) -> pd.DataFrame:
    """The table in a file, indexed by row number."""
    suffix, origin = path.suffix.lower(), Origin(str(path))
    if suffix in OTHER_FORMATS:
        raise SianError(f"Can't read {path}: save it as CSV, xlsx or Parquet.")
    try:
        if suffix in PARQUET:
            frame = _parquet(path)
        elif suffix in WORKBOOKS:
            rows = _workbook_rows(path, reading.sheet)
            frame, has_header = table_in(rows, object, path, reading.header, expected)
            origin = replace(origin, has_header=has_header)
        else:
            rows, delimiter = delimited_rows(path, reading)
            frame, has_header = table_in(rows, TEXT, path, reading.header, expected)
            origin = Origin(origin.name, delimiter, has_header)
    except SianError:
        raise
    except UNREADABLE as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise SianError(f"Can't read {path}: {reason}.") from None
    require_distinct(frame.columns)
    frame.attrs = {"origin": origin}
    return frame


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as file:
        parquet = ParquetFile(file)
        about = parquet.metadata
        require_shape(path, about.num_rows, about.num_columns)
        size = sum(about.row_group(each).total_byte_size for each in range(about.num_row_groups))
        require_unpacked_size(path, size, MOST_TABLE_BYTES)
        require_distinct(parquet.schema_arrow.names)
        # pandas stores its index as a column, which means something only if it has a name.
        names = [n for n in parquet.schema_arrow.names if not n.startswith("__index_level_")]
        table = parquet.read(names)
    frame = table.to_pandas(ignore_metadata=True, types_mapper=pd.ArrowDtype)
    return frame.rename(columns=str.strip).set_axis(pd.RangeIndex(1, len(frame) + 1))


def _workbook_rows(path: Path, sheet: str | None) -> Iterator[list[Any]]:
    """Those of the named sheet, or of the first that is visible and not empty."""
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings():
        size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        require_unpacked_size(path, size, MOST_TABLE_BYTES)
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles and charts that it skips
        sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        titles = [each.title for each in sheets]
        if sheet is not None and sheet not in titles:
            raise unknown(f"sheet of {path}:", sheet, titles)
        for each in sheets:
            if each.title == sheet or (sheet is None and each.sheet_state == "visible"):
                each.reset_dimensions()  # some programs state them wrongly
                if next(dropwhile(_is_empty, each.iter_rows(values_only=True)), None):
                    break
        else:
            return
        if sheet is None and len(sheets) > 1:
            notes.warning(f"The sheet {each.title!r} of {path} is read; --sheet picks another.")
        for row in each.iter_rows(values_only=True):
            yield [*map(_value, row)]


def _value(cell: Any) -> Any:
    return "" if cell is None else cell.total_seconds() if isinstance(cell, timedelta) else cell


def _is_empty(row: tuple[Any, ...]) -> bool:
    return all(cell is None for cell in row)
