"""Which of a file's first rows names its columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from itertools import pairwise, zip_longest
from typing import Any

from sian_plug.tables.cells import folded, label, marks_missing
from sian_plug.tables.notation.dates import DATE_LIKE
from sian_plug.tables.notation.numbers import match_number
from sian_plug.tables.reading import Expected

Row = Sequence[str]

MOST_SUBHEADINGS = 3  # rows
NUMBER_LIKE = re.compile(r"\d(?!\d*[.)] \w)")  # as 3+ is, and a numbered question is not
SURVEY_CAPTION = re.compile(r'(Open-Ended )?Response|\{"ImportId".*')
PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]*)?")
SIGN = re.compile(r"[%$€£¥₹₩₽]?|°.?|\w+/\w+")  # which may follow a value; 65+ and 2nd are names
LONGEST_VALUE = 100  # characters


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, and so not like a name."""
    if len(cell) > LONGEST_VALUE:
        return False
    if PLAIN_NUMBER.fullmatch(cell):  # most are, and this is far quicker
        return True
    number = match_number(cell)
    is_plain = number and not number["flag"] and SIGN.fullmatch(number["after"] or "")
    return bool(is_plain or re.fullmatch(DATE_LIKE, cell))


def is_word(cell: str) -> bool:
    return not (marks_missing(cell) or is_value(cell))


def texts_of(row: Iterable[Any]) -> list[str]:
    return [label(cell) or "" for cell in row]


def filled(row: Row) -> int:
    return sum(map(bool, row))


class Body:
    """What the columns hold, in some rows that are surely data."""

    def __init__(self, rows: Sequence[Row], labels: Collection[str] = ()) -> None:
        self._labels = labels
        self._columns = [Counter(filter(None, each)) for each in zip_longest(*rows, fillvalue="")]

    @cached_property
    def _valued(self) -> list[bool]:
        return [
            sum(count if is_value(c) else -count * is_word(c) for c, count in counts.items()) > 0
            for counts in self._columns
        ]

    def over_values(self, row: Row) -> list[str]:
        """The cells of a row that stand in columns of numbers or dates."""
        return [cell for cell, valued in zip(row, self._valued, strict=False) if valued]

    def resembles(self, row: Row) -> bool:
        """Whether each cell could be one more label or name of its column, and is no remark."""
        return all(
            cell[0].isalnum() and any(_shape(cell) <= _shape(other) for other in column)
            for cell, column in zip(row, self._columns, strict=False)
            if cell
        )

    def recurring(self, row: Row) -> list[bool]:
        """For each word of a row, whether its column has it again."""
        pairs = zip_longest(row, self._columns[: len(row)], fillvalue="")
        return [cell in column or cell in self._labels for cell, column in pairs if is_word(cell)]


def _shape(text: str) -> tuple[bool, int]:
    """A remark has a colon, or more words than a label or a person's name has."""
    return ":" in text, max(len(text.split()), 2)


def find_header(head: Sequence[Row], expected: Expected) -> tuple[int, bool]:
    """Where the table starts among rows that aren't blank, and whether with a header."""
    counts = [filled(row) for row in head]
    usual = sorted(counts)[len(counts) // 2]
    wide = [at for at, count in enumerate(counts) if count > usual / 2]
    wanted = set(map(folded, expected.names))

    @cache
    def names(at: int) -> list[str]:
        """The words of a row that their columns don't have again."""
        cells, below = head[at], head[at + 1 :]
        return [c for j, c in enumerate(cells) if is_word(c) and not _recurs(c, j, below, cells)]

    def merit(at: int) -> tuple[int, int]:
        return len(wanted.intersection(map(folded, head[at]))), len(set(names(at)))

    # The header is the wide row with the most names, among those up to the first row of data.
    last = next((at for at in wide if len(names(at)) < counts[at] >= usual), len(head))
    candidates = [at for at in wide if at <= last]
    best = max(candidates, key=merit)
    if merit(best)[0]:
        return best, True
    # A known name also shows a header that is narrow, or that stands under a wide title.
    for at, row in enumerate(head):
        if len(names(at)) == counts[at] and wanted.intersection(map(folded, row)):
            return at, True
    if expected.has_header and _is_header(head[best], Body(head[best + 1 :], expected.labels)):
        return best, True
    return next(at for at, row in enumerate(head) if at in wide or any(map(is_value, row))), False


def _recurs(cell: str, column: int, below: Sequence[Row], own: Row) -> bool:
    """Whether a cell comes again in its column, other than in a repeat of the whole header."""
    return any(column < len(row) and row[column] == cell and row != own for row in below)


def _is_header(row: Row, body: Body) -> bool:
    """Unless it looks just like the rows below, a first row is a header."""
    values, recurring = body.over_values(row), body.recurring(row)
    if any(map(is_word, values)):
        # Among several numbers, a cell such as 3+ is no name.
        return not all(cell[0].isdigit() for cell in values if is_word(cell)) or not any(
            map(is_value, values)
        )
    if not any(map(is_value, values)):
        return not recurring or sum(recurring) <= len(recurring) / 2
    # Names such as 0, 1, 2 or 2019, 2020, 2021 rise in even steps.
    if len(values) > 1 and all(cell.isdecimal() for cell in values) and not any(recurring):
        steps = {int(second) - int(first) for first, second in pairwise(values)}
        return steps == {1} or (len(values) > 3 and len(steps) == 1 and min(steps) > 0)
    return False


def subheadings(rows: Sequence[Row], expected: Expected) -> int:
    """How many of the rows under a header go on describing the columns, and are no data."""
    for at, row in enumerate(rows[:MOST_SUBHEADINGS]):
        body = Body(rows[at + 1 :], expected.labels)
        recurring = body.recurring(row)
        own = [
            word for word, again in zip(filter(is_word, row), recurring, strict=True) if not again
        ]
        if any(map(SURVEY_CAPTION.fullmatch, own)):
            continue
        # One caption over several columns, as a survey in another language has. Among rows to
        # predict that may be a new label, and such a row is owed a prediction.
        repeats_a_word = len(set(own)) < len(own) and not expected.is_predicted
        is_unlike_data = not any(map(is_value, row)) and not any(recurring)
        if not (is_unlike_data and (repeats_a_word or _holds_units(row, body))):
            return at
    return min(len(rows), MOST_SUBHEADINGS)


def _holds_units(row: Row, body: Body) -> bool:
    """Whether a row has such things as `kg` and `-` where the other rows have values."""
    cells = body.over_values(row)
    has_units = any(map(is_word, cells)) and not any(map(NUMBER_LIKE.match, row))
    return has_units and (len(cells) > 1 or filled(cells) == filled(row) < len(row))
