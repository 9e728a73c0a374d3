"""Reading and writing delimited text."""

import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from sian_plug.errors import SianError, notes
from sian_plug.tables.schema import require_distinct

DELIMITERS = ",\t;|"
UNREADABLE = (
    *(OSError, ValueError, EOFError, ImportError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)


def read_table(path: Path) -> pd.DataFrame:
    """A UTF-8 table with a header row. Every cell stays text, for the schema to read."""

    def read(delimiter: str, rows: int | None = None) -> pd.DataFrame:
        # pandas would take the label NA for a gap, and rename a repeated header.
        return pd.read_csv(path, sep=delimiter, nrows=rows, header=None, dtype=str, na_filter=False)

    try:
        cells = read(max(DELIMITERS, key=lambda delimiter: read(delimiter, 1).shape[1]))
    except UnicodeDecodeError:
        raise SianError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    except pd.errors.ParserError as error:
        detail = str(error).rpartition("error: ")[2].strip()
        raise SianError(
            f"Can't read {path}: {detail}. The first line must name every column."
        ) from None
    except UNREADABLE as error:
        raise SianError(
            f"Can't read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None

    names = cells.iloc[0].str.strip()
    frame = cells.iloc[1:].reset_index(drop=True)
    for position in names.index[names == ""]:
        if frame[position].str.strip().any():
            notes.warning(f"Column {position + 1} of {path} is set aside: it has no name.")
    frame = frame.set_axis(list(names), axis=1).loc[:, (names != "").to_numpy()]
    require_distinct(frame.columns)
    return frame


def as_csv(frame: pd.DataFrame) -> str:
    """CSV in which no text can become a spreadsheet formula."""
    texts = frame.select_dtypes(exclude=["number", "bool"]).columns
    safe = frame.assign(**{name: frame[name].map(_inert) for name in texts})
    return str(safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n"))


def _inert(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return (
            value if value[1:].replace(".", "", 1).isdecimal() and value[0] in "+-" else f"'{value}"
        )
    return value
