"""Lines of delimited text that Arrow splits into the same cells as the `csv` module, but faster."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sian_plug.tables.cells import TEXT, content_of


def regular_cells(text: str, delimiter: str, width: int) -> pd.DataFrame | None:
    """A row for each line, if all have `width` cells and every quote is in its proper place."""
    # In one column, an empty line and an empty cell differ. Arrow would drop a byte-order mark.
    if width < 2 or delimiter == " " or not delimiter.isascii() or text.startswith("\ufeff"):
        return None
    if '"' in text and not _is_well_quoted(text, delimiter):
        return None
    content, names = text.encode(), list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = table.columns
    if " " in text and '"' not in text:
        columns = [pc.ascii_ltrim(c, " ") if b" " in content_of(c) else c for c in columns]
    return pd.DataFrame(dict(enumerate(pd.array(each, TEXT) for each in columns)), copy=False)


def _is_well_quoted(text: str, delimiter: str) -> bool:
    """Whether each cell is either quoted whole, within its line, or has no quote and no indent."""
    mark = re.escape(delimiter)
    cell = rf'(?:"(?:[^"\r\n]|"")*"|[^ "{mark}\r\n][^"{mark}\r\n]*)?'
    pattern = rf"\A{cell}(?:[{mark}\r\n]{cell})*\z"
    return bool(pc.match_substring_regex(pa.scalar(text), pattern).as_py())
