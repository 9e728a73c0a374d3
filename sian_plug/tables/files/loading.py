"""Reads a file as a DataFrame. Text stays text here, and is parsed later."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from sian_plug.contract.errors import SianError
from sian_plug.contract.limits import MIB, MOST_TABLE_BYTES, require_shape, require_unpacked_size
from sian_plug.tables.files.delimited import TextFile
from sian_plug.tables.files.layout import table_parts
from sian_plug.tables.names import require_distinct
from sian_plug.tables.reading import NOTHING, Expected, Origin, ReadOptions

PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")
OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".feather", ".zst", ".7z", ".tar")
UNREADABLE = (
    *(OSError, ValueError, EOFError, KeyError, IndexError, TypeError, RuntimeError, ParseError),
    *(
        OverflowError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        pa.ArrowException,
        CalamineError,
    ),
)


def read_table(path: Path, reading: ReadOptions, expected: Expected = NOTHING) -> pd.DataFrame:
    """The table in a file, indexed by row number."""
    (frame,) = read_parts(path, reading, expected, None)
    return frame


def read_parts(
    path: Path, reading: ReadOptions, expected: Expected, rows: int | None
) -> Iterator[pd.DataFrame]:
    """The table in parts of about so many `rows`. A workbook is read whole."""
    try:
        for frame in _parts(path, reading, expected, rows):
            require_distinct(frame.columns)
            yield frame
    except SianError:
        raise
    except UNREADABLE as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise SianError(f"Can't read {path}: {reason}.") from None


def _parts(
    path: Path, reading: ReadOptions, expected: Expected, size: int | None
) -> Iterator[pd.DataFrame]:
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise SianError(f"Can't read {path}: save it as CSV, xlsx or Parquet.")
    if suffix in PARQUET:
        return _parquet(path, size)
    if suffix in WORKBOOKS:
        from sian_plug.tables.files.workbooks import Sheet

        return table_parts(Sheet(path, reading.sheet), reading.header, expected, None)
    return table_parts(TextFile(path, reading), reading.header, expected, size)


def _parquet(path: Path, size: int | None) -> Iterator[pd.DataFrame]:
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as file:
        parquet = ParquetFile(file, buffer_size=MIB, pre_buffer=False)
        about = parquet.metadata
        require_shape(path, about.num_rows, about.num_columns)
        total = sum(about.row_group(each).total_byte_size for each in range(about.num_row_groups))
        require_unpacked_size(path, total, MOST_TABLE_BYTES)
        require_distinct(parquet.schema_arrow.names)
        # pandas stores its index as a column, which means something only if it has a name.
        names = [n for n in parquet.schema_arrow.names if not n.startswith("__index_level_")]
        in_parts, rows = size and about.num_rows > size, range(1, 1)
        for table in parquet.iter_batches(size, None, names) if in_parts else [parquet.read(names)]:
            frame = table.to_pandas(ignore_metadata=True, types_mapper=pd.ArrowDtype)
            rows = range(rows.stop, rows.stop + len(frame))
            frame = frame.rename(columns=str.strip).set_axis(rows)
            frame.attrs = {"origin": Origin(str(path), rows=rows)}
            yield frame
