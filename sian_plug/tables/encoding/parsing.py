"""From a table's cells to numbers, times and labels."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import TypeVar

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from sian_plug.contract.errors import notes
from sian_plug.tables.cells import EXPORTED_MISSING, label_counts, labels, plain, without
from sian_plug.tables.encoding.regrouping import Cap, Merge
from sian_plug.tables.names import columns_of
from sian_plug.tables.notation.date_columns import orders_of, read_dates
from sian_plug.tables.notation.kinds import kind_of
from sian_plug.tables.notation.number_columns import notations_of, read_numbers
from sian_plug.tables.notation.numbers import has_number_dtype
from sian_plug.tables.notation.spelling import UNKNOWN, Spelling
from sian_plug.tables.reading import Kind, Origin, ReadOptions

Given = TypeVar("Given")


class Parser:
    """Reads the columns of one table.

    In a training table, one column may show how another is written. New rows come with the
    spellings that were `learnt` in training, and no column of theirs has a say in another.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        reading: ReadOptions,
        learnt: Mapping[str, Spelling] | None = None,
    ) -> None:
        self.frame, self.reading, self._learnt = frame, reading, learnt
        self.origin: Origin = frame.attrs.get("origin", Origin())
        self.spellings: dict[str, Spelling] = {}  # of the columns that have been read
        self._notations = cache(partial(_notations_shown, frame))
        self._writes_missing_as = cache(partial(_writes_missing_as, frame))

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Those that the user gave, by column."""
        return self._by_column(self.reading.kinds)

    @cached_property
    def caps(self) -> dict[str, Cap]:
        return self._by_column(self.reading.cap)

    @cached_property
    def merges(self) -> dict[str, Sequence[Merge]]:
        return self._by_column(self.reading.merge)

    def _by_column(self, given: Mapping[str, Given]) -> dict[str, Given]:
        return {
            name: value
            for names, value in given.items()
            for name in columns_of(self.origin.name, names, self.frame.columns)
        }

    def cells(self, name: str) -> pd.Series:
        return without(self.reading.missing, plain(self.frame[name]))

    def read(self, name: str, kind: Kind) -> pd.Series:
        """A column as floats or as datetimes. Labels stay as they are, less any missing values."""
        cells = self.cells(name)
        learnt = None if self._learnt is None else self._learnt.get(name, UNKNOWN)
        if kind in ("number", "date"):
            numbers = partial(read_numbers, is_trusted=name in self.kinds)
            read = numbers if kind == "number" else read_dates
            hints = () if learnt else self._notation_of_others(kind)
            cells, self.spellings[name] = read(cells, self.reading, self.origin, learnt, hints)
            return cells
        gaps = learnt.gaps if learnt else self._missing_marks(cells)
        self.spellings[name] = Spelling(gaps=gaps)
        return cells.mask(labels(cells).isin(gaps)) if gaps else cells

    def _notation_of_others(self, kind: str) -> Iterator[str]:
        """The notation that the table's columns show, if they agree on one."""
        if len(shown := self._notations(kind)) == 1:
            yield from shown

    def _missing_marks(self, cells: pd.Series) -> tuple[str, ...]:
        """Those labels, such as NA, that mark missing values among the table's numbers."""
        if cells.name in self.kinds or not _is_text(cells):
            return ()
        marks = (each for each in label_counts(cells) if each.lower() in EXPORTED_MISSING)
        gaps = tuple(filter(self._writes_missing_as, marks))
        for mark in gaps:
            notes.warning(
                f"In column {cells.name!r}, {mark!r} counts as missing, as it does among the "
                "table's other values. Give the column the kind category to keep it as a label."
            )
        return gaps


def _is_text(cells: pd.Series) -> bool:
    return not (has_number_dtype(cells) or is_datetime64_any_dtype(cells))


def _text_columns(frame: pd.DataFrame) -> Iterator[pd.Series]:
    return filter(_is_text, (plain(cells) for _, cells in frame.items()))


def _notations_shown(frame: pd.DataFrame, kind: str) -> set[str]:
    fitting = notations_of if kind == "number" else orders_of
    columns = (fitting(cells) for cells in _text_columns(frame) if kind_of(cells) == kind)
    return {notations[0] for notations in columns if len(notations) == 1}


def _writes_missing_as(frame: pd.DataFrame, mark: str) -> bool:
    """Whether the mark stands in a column where it can't be a label."""

    def has_no_labels(cells: pd.Series) -> bool:
        if kind_of(cells) != "category":
            return True
        return set(labels(cells).dropna()) == {mark, "True", "False"}

    columns = _text_columns(frame)
    return any((c.astype(str).str.strip() == mark).any() and has_no_labels(c) for c in columns)
