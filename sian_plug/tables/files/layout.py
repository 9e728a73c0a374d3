"""The table among a file's rows: without titles, blank rows, totals and footnotes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.limits import require_shape
from sian_plug.tables.cells import TEXT, unmarked
from sian_plug.tables.files.delimited import Rows
from sian_plug.tables.files.footer import BODY_ROWS, FOOT_ROWS, Earlier, end_of_data
from sian_plug.tables.files.header import find_header, subheadings, texts_of
from sian_plug.tables.names import positional
from sian_plug.tables.reading import Expected, Origin

Numbered = tuple[int, list[Any]]  # a row, with its number in the file

HEAD_ROWS = 60
TAIL_ROWS = FOOT_ROWS + BODY_ROWS  # are held back, until it is known where the data end
SHEET_CELLS = 1_000_000  # of a workbook are made a frame at a time
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # what str.strip removes


@dataclass
class _Oddities:
    """Rows of one sort, by number. They count only once the table is known to reach past them."""

    unsure: list[int] = field(default_factory=list)
    total: int = 0
    first: int = 0

    def confirm(self, rows: range) -> None:
        if inner := [number for number in self.unsure if number in rows]:
            self.total, self.first = self.total + len(inner), self.first or inner[0]
        self.unsure = [number for number in self.unsure if number >= rows.stop]


def table_in(
    rows: Iterator[list[Any]],
    path: Path,
    header: int | None,
    expected: Expected,
    part_rows: int | None,
    earlier: Earlier,
) -> Iterator[tuple[pd.DataFrame, Origin]]:
    """The table in parts that are indexed by row number, and where each stands in the file.

    Each part but the last has `part_rows` rows; without that number there is one part. `earlier`
    gives again the parts that have been yielded, should a last row look like their total. For
    that, the parts still have any columns without a name.
    """
    dtype = TEXT if isinstance(rows, Rows) else object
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
    short, blank, held, unnamed = _Oddities(), _Oddities(), list[pd.DataFrame](), set[int]()

    def part_of(frame: pd.DataFrame) -> tuple[pd.DataFrame, Origin]:
        nonlocal top
        span = range(top, frame.index[-1] + 1 if len(frame) else top)
        top = span.stop
        for each in (short, blank):
            each.confirm(span)
        unnamed.update(j for j, name in enumerate(names) if not name and unmarked(frame[j]).count())
        return frame.set_axis(names, axis=1), Origin(str(path), None, has_header, span)

    seen, first_rows = 0, [each for each in head if each[0] >= first]
    for block in _blocks(first_rows, head[-1][0] + 1, rows, width, is_kept=not part_rows):
        require_shape(path, seen := seen + len(block), width)
        if isinstance(block, pd.DataFrame):
            held.append(_without_blanks(block, repeat, blank.unsure))
        else:
            data = [each for each in block if each[1] != repeat]
            held.append(_frame(data, width, dtype, path, short.unsure, blank.unsure))
        while part_rows and sum(map(len, held)) >= part_rows + TAIL_ROWS:
            frame = pd.concat(held)
            held = [frame.iloc[part_rows:]]
            yield part_of(frame.iloc[:part_rows])

    frame = pd.concat(held) if held else _frame([], width, dtype, path, [], [])
    if (end := end_of_data(frame, short.unsure, expected, path, earlier)) < len(frame):
        notes.warning(f"From row {frame.index[end]}, {path} is left out as totals or footnotes.")
    last = part_of(frame.iloc[:end])
    if blank.total:
        fate = "get no prediction" if expected.is_predicted else "are left out"
        notes.warning(f"Empty rows of {path} {fate}: {blank.total:,}, from row {blank.first}.")
    if dtype is not object and short.total:
        notes.warning(
            f"Rows of {path} with too few cells have gaps in the rest: {short.total:,}, "
            f"starting with row {short.first}."
        )
    for position in sorted(unnamed):
        notes.warning(f"Column {position + 1} of {path} is set aside: it has no name.")
    yield last


def _blocks(
    head: list[Numbered], number: int, rows: Iterator[list[Any]], width: int, is_kept: bool
) -> Iterator[pd.DataFrame | list[Numbered]]:
    """The `head`, and the `rows` after it, which start at row `number`."""
    if head:
        yield head
    while True:
        if isinstance(rows, Rows):
            block = rows.block(width, is_kept)
        else:
            block = list(islice(rows, SHEET_CELLS // width + 1))
        if not len(block):
            return
        if isinstance(block, pd.DataFrame):
            yield block.set_axis(range(number, number + len(block)))
        else:
            yield list(zip(count(number), block))
        number += len(block)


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
    rows: list[Numbered], width: int, dtype: Any, path: Path, short: list[int], blank: list[int]
) -> pd.DataFrame:
    """The rows that aren't blank. The lists get the numbers of those with too few cells or none."""
    kept = {}
    for number, row in rows:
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
    return pd.DataFrame(list(kept.values()), pd.Index(kept, dtype=int), range(width), dtype)


def _without_blanks(
    frame: pd.DataFrame, repeat: list[str] | None, blank: list[int]
) -> pd.DataFrame:
    """Rows of text, less repeats of the header and empty ones, whose numbers `blank` gets."""

    def throughout(holds: Callable[[pa.Array, int], pa.Array]) -> list[int]:
        rows = np.flatnonzero(holds(pa.array(frame[0].array), 0))
        for j in range(1, frame.shape[1]):
            if not len(rows):
                break
            rows = rows[np.asarray(holds(pa.array(frame[j].array).take(rows), j))]
        return list(frame.index[rows].tolist())

    unwanted = throughout(lambda cells, _: pc.equal(pc.utf8_ltrim(cells, SPACES), ""))
    blank += unwanted
    if repeat and len(repeat) == frame.shape[1]:
        unwanted += throughout(lambda cells, j: pc.equal(cells, repeat[j]))
    return frame.drop(unwanted) if unwanted else frame
