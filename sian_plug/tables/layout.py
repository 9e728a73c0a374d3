"""The table among a file's rows: without titles, blank rows, totals and footnotes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.limits import require_shape
from sian_plug.tables.cells import unmarked
from sian_plug.tables.footer import end_of_data
from sian_plug.tables.header import find_header, subheadings, texts_of
from sian_plug.tables.names import positional
from sian_plug.tables.reading import Expected, Origin

Numbered = tuple[int, list[Any]]  # a row, with its number in the file

HEAD_ROWS = 60
CHUNK_CELLS = 1_000_000


def table_in(
    rows: Iterable[list[Any]], dtype: Any, path: Path, header: int | None, expected: Expected
) -> tuple[pd.DataFrame, Origin]:
    """The table, indexed by row number, and where it stands in its file."""
    numbered = ((n, row) for n, row in enumerate(rows, 1) if n >= (header or 0))
    head = _head(numbered, path)
    solid = [(n, cells) for n, row in head if any(cells := texts_of(row))]
    if not solid:
        raise SianError(f"{path} has no row {header}." if header else f"{path} is empty.")
    texts = [row for _, row in solid]
    start, has_header = find_header(texts, expected) if header is None else (0, header > 0)
    if start:
        notes.warning(
            f"The table in {path} starts in row {solid[start][0]}, and what is above is left out. "
            "If that is wrong, give the row of the --header."
        )
    below = texts[start + has_header :]
    lengths = sorted(map(len, below)) or [0]
    width = max(len(texts[start]), lengths[-1 if dtype is object else len(lengths) // 2])
    if has_header:
        names, first = _names(texts[start], below, width, dtype, path), solid[start][0] + 1
        top = first
        for number, _ in solid[start + 1 :][: subheadings(below, expected)]:
            first = number + 1
            notes.warning(
                f"Row {number} of {path} is left out: it holds units or captions, not values."
            )
    else:
        names, first = positional(width), solid[start][0]
        top = first if start else 1
        notes.warning(f"{path} has no header, so its columns are called x0 to x{width - 1}.")

    repeat = dict(head)[solid[start][0]] if has_header else None
    data = ((n, row) for n, row in chain(head, numbered) if n >= first and row != repeat)
    frame, short, blank = _frame(data, width, dtype, path)
    if (end := end_of_data(frame, short, expected, path)) < len(frame):
        notes.warning(f"From row {frame.index[end]}, {path} is left out as totals or footnotes.")
        frame = frame.iloc[:end]
    rows_of_table = range(top, frame.index[-1] + 1 if len(frame) else top)
    if inner := [number for number in blank if number in rows_of_table]:
        fate = "get no prediction" if expected.is_predicted else "are left out"
        notes.warning(f"Empty rows of {path} {fate}: {len(inner):,}, from row {inner[0]}.")
    if dtype is not object and len(short := frame.index.intersection(short)):
        notes.warning(
            f"Rows of {path} with too few cells have gaps in the rest: {len(short):,}, "
            f"starting with row {short[0]}."
        )
    return _named(frame, names, path), Origin(str(path), None, has_header, rows_of_table)


def _head(numbered: Iterator[Numbered], path: Path) -> list[Numbered]:
    head, solid = list[Numbered](), 0
    for number, row in numbered:
        require_shape(path, len(head), len(row))
        head.append((number, row))
        if (solid := solid + (not _is_blank(row))) == HEAD_ROWS:
            break
    return head


def _is_blank(row: Sequence[Any]) -> bool:
    return not any(str(cell).strip() for cell in row)


def _names(
    header: list[str], below: list[list[str]], width: int, dtype: Any, path: Path
) -> list[str]:
    if dtype is not object and any(any(row[len(header) : width]) for row in below):
        raise SianError(
            f"The header of {path} names {len(header)} columns, but its rows have {width} cells. "
            "Name every column, or give the --delimiter or the row of the --header."
        )
    return header + [""] * (width - len(header))


def _frame(
    rows: Iterator[Numbered], width: int, dtype: Any, path: Path
) -> tuple[pd.DataFrame, list[int], list[int]]:
    """The rows that aren't blank, and the numbers of those with too few cells and with none."""
    frames, short, blank, count = [], [], [], 0
    while chunk := list(islice(rows, CHUNK_CELLS // width + 1)):
        require_shape(path, count := count + len(chunk), width)
        kept = {}
        for number, row in chunk:
            # In a table of one column, a quoted empty cell is how a gap is written.
            if _is_blank(row) and (width > 1 or dtype is object or not row):
                blank.append(number)
                continue
            if len(row) > width and dtype is not object:
                raise SianError(
                    f"Row {number} of {path} has {len(row)} cells, where the table has {width} "
                    "columns. A cell that holds the delimiter must be in quotes."
                )
            short += [number] * (len(row) < width)
            kept[number] = row if len(row) == width else (row + [""] * width)[:width]
        frames.append(pd.DataFrame(list(kept.values()), list(kept), range(width), dtype))
    frame = pd.concat(frames) if frames else pd.DataFrame(columns=range(width), dtype=dtype)
    return frame, short, blank


def _named(frame: pd.DataFrame, names: list[str], path: Path) -> pd.DataFrame:
    for position in (position for position, name in enumerate(names) if not name):
        if unmarked(frame[position]).count():
            notes.warning(f"Column {position + 1} of {path} is set aside: it has no name.")
    return frame.set_axis(names, axis=1).loc[:, [bool(name) for name in names]]
