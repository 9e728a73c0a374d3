"""The table among a file's rows: without titles, blank rows, totals and footnotes."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sian_plug.errors import SianError, notes
from sian_plug.limits import require_shape
from sian_plug.tables.cells import label, unmarked
from sian_plug.tables.header import Body, filled, find_header, is_units_row, is_value, is_word
from sian_plug.tables.names import positional
from sian_plug.tables.numbers import MARKS, Undressed

Numbered = tuple[int, list[Any]]  # a row, with its number in the file

HEAD_ROWS, TAIL_ROWS = 60, 10
CHUNK_CELLS = 1_000_000
TOTAL = re.compile(
    r"(grand )?(totals?|totale|totaal|sum|summe|suma|somme|gesamt|average|mean):?", re.IGNORECASE
)


def table_in(
    rows: Iterable[list[Any]], dtype: Any, path: Path, header: int | None, expected: Collection[str]
) -> tuple[pd.DataFrame, bool]:
    """The table, indexed by row number, and whether it has a header."""
    numbered = ((n, row) for n, row in enumerate(rows, 1) if row and n >= (header or 0))
    head = _head(numbered, path)
    solid = [(n, cells) for n, row in head if any(cells := _texts(row))]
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
        if below and is_units_row(below[0], Body(below[1:])):
            first = solid[start + 1][0] + 1
            notes.warning(f"Row {first - 1} of {path} is left out: it holds units, not values.")
    else:
        names, first = positional(width), solid[start][0]
        notes.warning(f"{path} has no header, so its columns are called x0 to x{width - 1}.")

    repeat = dict(head)[solid[start][0]] if has_header else None
    data = ((n, row) for n, row in chain(head, numbered) if n >= first and row != repeat)
    frame, short = _frame(data, width, dtype, path)
    frame = _without_foot(frame, short, path)
    if dtype is not object and len(short := frame.index.intersection(short)):
        notes.warning(
            f"Rows of {path} with too few cells have gaps in the rest: {len(short):,}, "
            f"starting with row {short[0]}."
        )
    return _named(frame, names, path), has_header


def _head(numbered: Iterator[Numbered], path: Path) -> list[Numbered]:
    head, solid = list[Numbered](), 0
    for number, row in numbered:
        require_shape(path, len(head), len(row))
        head.append((number, row))
        if (solid := solid + (not _is_blank(row))) == HEAD_ROWS:
            break
    return head


def _texts(row: Iterable[Any]) -> list[str]:
    return [label(cell) or "" for cell in row]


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
) -> tuple[pd.DataFrame, list[int]]:
    """The rows that aren't blank, and the numbers of those with too few cells."""
    frames, short, blank, count = [], [], [], 0
    while chunk := list(islice(rows, CHUNK_CELLS // width + 1)):
        require_shape(path, count := count + len(chunk), width)
        kept = {}
        for number, row in chunk:
            # In a table of one column, a quoted empty cell is how a gap is written.
            if _is_blank(row) and (width > 1 or dtype is object):
                blank += [number] * (len(row) == width)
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
    if len(frame) and (inner := [number for number in blank if number < frame.index[-1]]):
        notes.warning(f"Empty rows of {path} are left out: {len(inner):,}, from row {inner[0]}.")
    return frame, short


def _without_foot(frame: pd.DataFrame, short: Collection[int], path: Path) -> pd.DataFrame:
    """Less the totals and footnotes under the last row of data."""
    tail = frame.iloc[-TAIL_ROWS - HEAD_ROWS :]
    texts = [_texts(row) for row in tail.itertuples(index=False)]
    body, end = Body(texts[: max(len(texts) - TAIL_ROWS, len(texts) // 2)]), len(frame)
    for row in reversed(texts[1:][-TAIL_ROWS:]):
        number, above = frame.index[end - 1], frame.iloc[: end - 1]
        is_stray = any(map(is_word, body.over_values(row)))
        is_apart = number in short or number > above.index[-1] + 1
        is_remark = filled(row) == 1 < len(row) and is_word(max(row)) and (is_stray or is_apart)
        if any(body.recurring(row)) or not (is_remark or _is_total(row, above, is_stray)):
            break
        end -= 1
    if end < len(frame):
        notes.warning(f"From row {frame.index[end]}, {path} is left out as totals or footnotes.")
    return frame.iloc[:end]


def _is_total(row: list[str], above: pd.DataFrame, is_stray: bool) -> bool:
    """A row that is called so, or that has only the sums of its columns."""
    words = [cell for cell in row if is_word(cell)]
    if len(words) > 1 or not all(map(TOTAL.fullmatch, words)):
        return False
    sums = (_is_sum(cell, above.iloc[:, j]) for j, cell in enumerate(row) if is_value(cell))
    if words:
        return is_stray or any(sums)
    return len(above) >= TAIL_ROWS and filled(row) > 1 and any(map(is_value, row)) and all(sums)


def _is_sum(cell: str, above: pd.Series) -> bool:
    numbers = Undressed.of(unmarked(pd.concat([above, pd.Series([cell], dtype=above.dtype)])))
    for notation in MARKS:
        values = numbers.values(notation).to_numpy()
        parts, total = values[:-1][np.isfinite(values[:-1])], values[-1]
        with np.errstate(over="ignore", invalid="ignore"):
            if np.count_nonzero(parts) > 1 and np.isclose(parts.sum(), total, 1e-4, 0):
                return True
    return False


def _named(frame: pd.DataFrame, names: list[str], path: Path) -> pd.DataFrame:
    for position in (position for position, name in enumerate(names) if not name):
        if unmarked(frame[position]).count():
            notes.warning(f"Column {position + 1} of {path} is set aside: it has no name.")
    return frame.set_axis(names, axis=1).loc[:, [bool(name) for name in names]]
