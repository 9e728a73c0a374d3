"""Files as DataFrames. Text stays text, for the schema to read."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from sian_plug.contract.errors import SianError
from sian_plug.contract.limits import MIB, MOST_TABLE_BYTES, require_shape, require_unpacked_size
from sian_plug.tables.files.delimited import delimited_rows
from sian_plug.tables.files.layout import table_in
from sian_plug.tables.names import require_distinct
from sian_plug.tables.reading import NOTHING, Expected, Origin, ReadOptions

Parts = Iterator[tuple[pd.DataFrame, Origin]]

PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")
OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".feather", ".zst", ".7z", ".tar")
UNREADABLE = (
    *(OSError, ValueError, EOFError, KeyError, IndexError, TypeError, RuntimeError, ParseError),
    *(csv.Error, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException, CalamineError),
)


def read_table(path: Path, reading: ReadOptions, expected: Expected = NOTHING) -> pd.DataFrame:
    """The table in a file, indexed by row number."""
    (frame,) = read_parts(path, reading, expected, None)
    return frame


def read_parts(
    path: Path, reading: ReadOptions, expected: Expected, rows: int | None
) -> Iterator[pd.DataFrame]:
    """The same in parts of about so many `rows`. A workbook can only be read whole."""
    with _failures_named(path):
        for frame, origin in _parts(path, reading, expected, rows):
            if path.suffix.lower() not in PARQUET:
                frame = frame.loc[:, frame.columns != ""]
            require_distinct(frame.columns)
            frame.attrs = {"origin": origin}
            yield frame


def _parts(path: Path, reading: ReadOptions, expected: Expected, size: int | None) -> Parts:
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise SianError(f"Can't read {path}: save it as CSV, xlsx or Parquet.")
    if suffix in PARQUET:
        yield from _parquet(path, size)
    elif suffix in WORKBOOKS:
        from sian_plug.tables.files.workbooks import workbook_rows

        rows, from_1904 = workbook_rows(path, reading.sheet)
        for frame, origin in table_in(rows, path, reading.header, expected, None, tuple):
            yield frame, replace(origin, from_1904=from_1904)
    else:
        done = 0

        def earlier() -> Iterator[pd.DataFrame]:
            return (frame for frame, _ in islice(_parts(path, reading, expected, size), done))

        with delimited_rows(path, reading) as lines:
            for frame, origin in table_in(lines, path, reading.header, expected, size, earlier):
                done += 1
                yield frame, replace(origin, delimiter=lines.delimiter)


def _parquet(path: Path, size: int | None) -> Parts:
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
            yield frame.rename(columns=str.strip).set_axis(rows), Origin(str(path), rows=rows)


@contextmanager
def _failures_named(path: Path) -> Iterator[None]:
    try:
        yield
    except SianError:
        raise
    except UNREADABLE as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise SianError(f"Can't read {path}: {reason}.") from None
