"""Files as DataFrames. Text stays text, for the schema to read."""

import csv
import lzma
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from sian_plug.contract.errors import SianError
from sian_plug.contract.limits import MOST_TABLE_BYTES, require_shape, require_unpacked_size
from sian_plug.tables.cells import TEXT
from sian_plug.tables.delimited import delimited_rows
from sian_plug.tables.layout import table_in
from sian_plug.tables.names import require_distinct
from sian_plug.tables.reading import NOTHING, Expected, Origin, ReadOptions
from sian_plug.tables.workbooks import workbook_rows

PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")
OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".feather", ".zst", ".7z", ".tar")
UNREADABLE = (
    *(OSError, ValueError, EOFError, KeyError, IndexError, TypeError, RuntimeError, ParseError),
    *(csv.Error, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException, CalamineError),
)


def read_table(path: Path, reading: ReadOptions, expected: Expected = NOTHING) -> pd.DataFrame:
    """The table in a file, indexed by row number."""
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise SianError(f"Can't read {path}: save it as CSV, xlsx or Parquet.")
    try:
        if suffix in PARQUET:
            frame = _parquet(path)
            origin = Origin(str(path), rows=range(1, len(frame) + 1))
        elif suffix in WORKBOOKS:
            rows, from_1904 = workbook_rows(path, reading.sheet)
            frame, origin = table_in(rows, object, path, reading.header, expected)
            origin = replace(origin, from_1904=from_1904)
        else:
            rows, delimiter = delimited_rows(path, reading)
            frame, origin = table_in(rows, TEXT, path, reading.header, expected)
            origin = replace(origin, delimiter=delimiter)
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
