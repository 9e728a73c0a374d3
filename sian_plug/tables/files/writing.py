"""Tables as files, in the format that their name says. No text can become a formula."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from sian_plug.contract.errors import SianError
from sian_plug.files.outputs import writing
from sian_plug.tables.cells import Percentage, labels
from sian_plug.tables.files.loading import OTHER_FORMATS, PARQUET

Parts = Iterable[pd.DataFrame]  # of one table; there is at least one
Writer = Callable[[Parts, IO[bytes]], None]
Packing = Callable[[IO[bytes], str], AbstractContextManager[Any]]  # from a file and the name inside

FORMULA = re.compile(r"\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r\n]")  # full-width forms count too
SIGNED_NUMBER = re.compile(r"[-+](?:\d+(?:[.,]\d*)*|[.,]\d+)")
NOT_WRITTEN = (*OTHER_FORMATS, *PARQUET, ".xlsx", ".xlsm", ".html", ".jsonl", ".arrow", ".pkl")
SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL = 1_048_575, 16_384, 32_767  # the most under a header
SHEET_DIGITS = 15  # that a spreadsheet keeps of a number


@contextmanager
def _zipped(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    member = zipfile.ZipInfo(
        name + ".csv" * (not Path(name).suffix), datetime.now().timetuple()[:6]
    )
    member.compress_type = zipfile.ZIP_DEFLATED
    with (
        zipfile.ZipFile(file, "w") as archive,
        archive.open(member, "w", force_zip64=True) as inner,
    ):
        yield inner


PACKINGS: dict[str, Packing] = {
    ".gz": lambda file, name: gzip.GzipFile(name, "wb", fileobj=file),
    ".bz2": lambda file, name: bz2.BZ2File(file, "wb"),
    ".xz": lambda file, name: lzma.LZMAFile(file, "wb"),  # noqa: SIM115
    ".zip": _zipped,
}


def as_csv(frame: pd.DataFrame, separator: str = ",", header: bool = True) -> str:
    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        if frame[name].dtype.kind != "M":  # times keep their dtype, which sets how they are written
            safe[name] = frame[name].map(_inert)
    safe = safe.rename(columns=_inert)
    return str(safe.to_csv(sep=separator, header=header, index=False, lineterminator="\n"))


def write_csv(parts: Parts, file: IO[bytes], separator: str = ",") -> None:
    for index, part in enumerate(parts):
        file.write(as_csv(part, separator, header=not index).encode())


def write_table(table: pd.DataFrame | Parts, path: Path) -> None:
    write = writer_for(path)
    with writing(path) as file:
        write([table] if isinstance(table, pd.DataFrame) else table, file)


def writer_for(path: Path) -> Writer:
    """The format that a file's name says. A name that says none gets CSV."""
    suffix = path.suffix.lower()
    if suffix in PARQUET:
        return _parquet
    if suffix == ".xlsx":
        return _workbook
    if packing := PACKINGS.get(suffix):
        suffix = Path(path.stem).suffix.lower()
    if suffix in NOT_WRITTEN:
        raise SianError(
            f"Can't write {path}: end its name in .xlsx or .parquet, or in .csv or .tsv, "
            f"which may be packed as {', '.join(PACKINGS)}."
        )

    def write(parts: Parts, file: IO[bytes]) -> None:
        with packing(file, path.stem) if packing else nullcontext(file) as inner:
            write_csv(parts, inner, "\t" if suffix in (".tsv", ".tab") else ",")

    return write


def _inert(value: Any) -> Any:
    is_live = isinstance(value, str) and FORMULA.match(value) and not SIGNED_NUMBER.fullmatch(value)
    return f"'{value}" if is_live else value


def _parquet(parts: Parts, file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(tables := map(_typed, parts))
    with ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _typed(frame: pd.DataFrame) -> pa.Table:
    typed = frame.copy()
    # A column has one type there, and one from a workbook may have several.
    for name, cells in frame.items():
        if cells.dtype == object and not _has_one_type(cells):
            typed[name] = cells.map(str, na_action="ignore")
    return pa.Table.from_pandas(typed, preserve_index=False)


def _has_one_type(cells: pd.Series) -> bool:
    types = set(map(type, cells.dropna()))
    return len(types) <= 1 or types <= {int, float, Percentage}


def _workbook(parts: Parts, file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    frame = pd.concat(parts)
    if len(frame) > SHEET_ROWS or frame.shape[1] > SHEET_COLUMNS:
        raise SianError(
            f"A workbook holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns, and this table "
            f"has {len(frame):,} and {frame.shape[1]:,}. Write it as CSV or Parquet."
        )
    with Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        styles = {kind: book.add_format({"num_format": each}) for kind, each in _STYLES.items()}
        for j, (name, cells) in enumerate(frame.items()):
            sheet.write_string(0, j, name)
            if getattr(cells.dtype, "numpy_dtype", None) == "float32":  # 0.1, not 0.10000000149
                cells = labels(cells).astype(float)
            for i, cell in cells.set_axis(range(1, len(cells) + 1)).dropna().items():
                if isinstance(value := _for_sheet(cell), str):
                    if len(value) > SHEET_CELL:
                        raise SianError(
                            f"Column {name!r} has a text of {len(value):,} characters, and a "
                            f"workbook's cell holds {SHEET_CELL:,}. Write it as CSV or Parquet."
                        )
                    sheet.write_string(i, j, value)
                else:
                    style = next((s for kind, s in styles.items() if isinstance(value, kind)), None)
                    sheet.write(i, j, value, style)


_STYLES = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def _for_sheet(value: Any) -> Any:
    """The value, or its text where a spreadsheet would change it."""
    if isinstance(value, Decimal) and Decimal(f"{value:.{SHEET_DIGITS}g}") == value:
        return float(value)
    if isinstance(value, int):
        return value if abs(value) < 10**SHEET_DIGITS else str(value)
    is_held = isinstance(value, (float, *_STYLES)) and not getattr(value, "tzinfo", None)
    return value if is_held and getattr(value, "year", 1900) >= 1900 else str(value)
