"""Finds the table among a file's rows, leaving out titles, empty rows, totals and footnotes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Protocol

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import rows_holding, unmarked
from sian_plug.tables.files.footer import BODY_ROWS, FOOT_ROWS, end_of_data, without_subtotals
from sian_plug.tables.files.header import find_header, subheadings, texts_of
from sian_plug.tables.names import positional
from sian_plug.tables.reading import Expected, Origin

HEAD_ROWS = 60  # the header is looked for among so many rows that aren't empty
TAIL_ROWS = FOOT_ROWS + BODY_ROWS  # so many are held back until it is known where the data end


class Source(Protocol):
    """A text file or a workbook's sheet. Its rows are numbered from 1."""

    origin: Origin

    def rows(self) -> Iterator[list[Any]]:
        """The rows one by one, each with the cells that it has."""

    def blocks(self, width: int) -> Iterator[tuple[pd.DataFrame, Array]]:
        """The rows in frames of `width` columns, with the number of cells that each row had."""


@dataclass(frozen=True)
class Layout:
    names: list[str]  # empty for a column that has none
    has_header: bool
    top: int  # the number of the row under the header
    first: int  # that of the first row of data, which may come after units or captions


def table_parts(
    source: Source, header: int | None, expected: Expected, part_rows: int | None
) -> Iterator[pd.DataFrame]:
    """The table in parts of `part_rows` rows, or else in one. Each is indexed by row number."""
    layout, name = _layout(source, header, expected), source.origin.name
    body, span = _Body(source, layout), range(layout.top, layout.top)
    for done, (frame, is_last) in enumerate(body.parts(part_rows)):
        if is_last:

            def earlier(done: int = done) -> Iterator[pd.DataFrame]:
                return (part for part, _ in islice(_Body(source, layout).parts(part_rows), done))

            frame = frame.iloc[: end_of_data(frame, body.short.pending, expected, name, earlier)]
        span = range(span.stop, frame.index[-1] + 1 if len(frame) else span.stop)
        body.count(frame, span)
        if not expected.is_predicted:  # such a table comes in one part
            frame = without_subtotals(frame, name)
        frame = frame.set_axis(layout.names, axis=1).loc[:, list(map(bool, layout.names))]
        frame.attrs = {"origin": replace(source.origin, has_header=layout.has_header, rows=span)}
        yield frame
    body.give_notes(expected)


def _layout(source: Source, header: int | None, expected: Expected) -> Layout:
    name, is_text = source.origin.name, bool(source.origin.delimiter)
    numbered = ((n, texts_of(row)) for n, row in enumerate(source.rows(), 1) if n >= (header or 0))
    head = dict(islice(((n, row) for n, row in numbered if any(row)), HEAD_ROWS))
    if not head:
        raise SianError(f"{name} has no row {header}." if header else f"{name} is empty.")
    numbers, rows = list(head), list(head.values())
    start, has_header = find_header(rows, expected) if header is None else (0, header > 0)
    if start:
        notes.warning(
            f"The table in {name} starts in row {numbers[start]}, and what is above is left out. "
            "If that is wrong, give the row of the --header."
        )
    names, below = rows[start], rows[start + has_header :]
    # A sheet's rows end at their last filled cell, so only the longest shows the table's width.
    lengths = sorted(map(len, below)) or [0]
    width = max(len(names), lengths[len(lengths) // 2 if is_text else -1])
    if not has_header:
        notes.warning(f"{name} has no header, so its columns are called x0 to x{width - 1}.")
        return Layout(positional(width), False, numbers[start] if start else 1, numbers[start])
    if is_text and any(any(row[len(names) : width]) for row in below):
        raise SianError(
            f"The header of {name} names {len(names)} columns, but its rows have {width} cells. "
            "Name every column, or give the --delimiter or the row of the --header."
        )
    last = start + subheadings(below, expected)
    for number in numbers[start + 1 : last + 1]:
        notes.warning(
            f"Row {number} of {name} is left out: it holds units or captions, not values."
        )
    return Layout(names + [""] * (width - len(names)), True, numbers[start] + 1, numbers[last] + 1)


@dataclass
class _Tally:
    """A count of some rows. A row counts only once the table is known to reach that far."""

    pending: list[int] = field(default_factory=list)  # row numbers
    total: int = 0
    first: int = 0

    def count(self, rows: range) -> None:
        if inside := [number for number in self.pending if number in rows]:
            self.total, self.first = self.total + len(inside), self.first or inside[0]
        self.pending = [number for number in self.pending if number >= rows.stop]


class _Body:
    """The rows under a table's header, and a record of what is odd among them."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self._source, self._layout, self._name = source, layout, source.origin.name
        self._is_text = bool(source.origin.delimiter)
        self.short, self._empty = _Tally(), _Tally()
        self._unnamed: set[int] = set()  # the positions of columns that have values but no name

    def parts(self, size: int | None) -> Iterator[tuple[pd.DataFrame, bool]]:
        """Each part, and whether it is the last."""
        held: list[pd.DataFrame] = []
        for cells, lengths in self._source.blocks(len(self._layout.names)):
            above = cells.index.searchsorted(self._layout.first)
            held.append(self._data_rows(cells.iloc[above:], lengths[above:]))
            while size and sum(map(len, held)) >= size + TAIL_ROWS:
                frame = pd.concat(held)
                held = [frame.iloc[size:]]
                yield frame.iloc[:size], False
        yield pd.concat(held), True

    def _data_rows(self, cells: pd.DataFrame, lengths: Array) -> pd.DataFrame:
        """The rows that are neither empty nor a repeat of the header."""
        width = cells.shape[1]
        if self._is_text and len(long := np.flatnonzero(lengths > width)):
            raise SianError(
                f"Row {cells.index[long[0]]} of {self._name} has {lengths[long[0]]} cells, where "
                f"the table has {width} columns. A cell that holds the delimiter must be in "
                "quotes, and every quote must be closed."
            )
        self._unnamed.update(lengths[lengths > width] - 1)
        # In a text of one column, an empty cell in quotes is a missing value and not an empty row.
        is_empty = (
            lengths == 0 if self._is_text and width == 1 else rows_holding(cells, [""] * width)
        )
        is_data = ~is_empty
        if self._layout.has_header:
            is_data &= ~rows_holding(cells, self._layout.names)
        self._empty.pending += cells.index[is_empty].tolist()
        self.short.pending += cells.index[is_data & (lengths < width)].tolist()
        return cells if is_data.all() else cells[is_data]

    def count(self, part: pd.DataFrame, span: range) -> None:
        """Record what is odd in a part of the table, which covers a `span` of the file's rows."""
        self.short.count(span)
        self._empty.count(span)
        nameless = (j for j, name in enumerate(self._layout.names) if not name)
        self._unnamed.update(j for j in nameless if unmarked(part[j]).count())

    def give_notes(self, expected: Expected) -> None:
        name, empty, short = self._name, self._empty, self.short
        if empty.total:
            fate = "get no prediction" if expected.is_predicted else "are left out"
            notes.warning(f"Empty rows of {name} {fate}: {empty.total:,}, from row {empty.first}.")
        if self._is_text and short.total:
            notes.warning(
                f"Rows of {name} with too few cells are filled up with missing values: "
                f"{short.total:,}, starting with row {short.first}."
            )
        for position in sorted(self._unnamed):
            notes.warning(f"Column {position + 1} of {name} is set aside: it has no name.")
