"""Which of a file's first rows names its columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, zip_longest

from sian_plug.tables.cells import GAP_MARKS, folded
from sian_plug.tables.dates import DATE_LIKE
from sian_plug.tables.numbers import dressed

Row = Sequence[str]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, and so not like a name."""
    number = dressed(cell)
    return bool((number and not (number["after"] or "").isalpha()) or re.fullmatch(DATE_LIKE, cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in GAP_MARKS and not is_value(cell)


def filled(row: Row) -> int:
    return sum(map(bool, row))


class Body:
    """What the columns hold, in some rows that are surely data."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._columns = [Counter(filter(None, each)) for each in zip_longest(*rows, fillvalue="")]
        self._valued = [
            sum(counts[c] for c in counts if is_value(c))
            > sum(counts[c] for c in counts if is_word(c))
            for counts in self._columns
        ]

    def over_values(self, row: Row) -> list[str]:
        """The cells of a row that stand in columns of numbers or dates."""
        return [cell for cell, valued in zip(row, self._valued, strict=False) if valued]

    def recurring(self, row: Row) -> list[bool]:
        """For each word of a row, whether its column has it again."""
        pairs = zip_longest(row, self._columns[: len(row)], fillvalue="")
        return [cell in column for cell, column in pairs if is_word(cell)]


def find_header(head: Sequence[Row], expected: Collection[str]) -> tuple[int, bool]:
    """Where the table starts among rows that aren't blank, and whether with a header."""
    counts = [filled(row) for row in head]
    usual = sorted(counts)[len(counts) // 2]
    wide = [at for at, count in enumerate(counts) if count > usual / 2]
    wanted = set(map(folded, expected))

    def names(at: int) -> list[str]:
        """The words of a row that their columns don't have again."""
        cells, below = head[at], head[at + 1 :]
        return [c for j, c in enumerate(cells) if is_word(c) and not _recurs(c, j, below, cells)]

    def merit(at: int) -> tuple[int, int]:
        return len(wanted.intersection(map(folded, head[at]))), len(set(names(at)))

    # Titles are narrow, and data come after the header. Of what is left, it has the most names.
    last = next((at for at in wide if len(names(at)) < counts[at] >= usual), len(head))
    candidates = [at for at in wide if at <= last]
    best = max(candidates, key=merit)
    if merit(best)[0] or _is_header(head[best], Body(head[best + 1 :])):
        return best, True
    # A header that names only some columns, such as one that leaves out the index.
    for at in range(candidates[0]):
        if wanted.intersection(map(folded, head[at])):
            return at, True
    return next(at for at, row in enumerate(head) if at in wide or any(map(is_value, row))), False


def _recurs(cell: str, column: int, below: Sequence[Row], own: Row) -> bool:
    """A header that is repeated whole, as in files joined end to end, doesn't count."""
    return any(row[column : column + 1] == [cell] and row != own for row in below)


def _is_header(row: Row, body: Body) -> bool:
    """Unless it looks just like the rows below, a first row is a header."""
    values, recurring = body.over_values(row), body.recurring(row)
    if any(map(is_word, values)):
        return True
    if not any(map(is_value, values)):
        return not recurring or sum(recurring) <= len(recurring) / 2
    # Names such as 0, 1, 2 or 2019, 2020, 2021 rise in even steps.
    if len(values) > 1 and all(cell.isdecimal() for cell in values) and not any(recurring):
        steps = {int(second) - int(first) for first, second in pairwise(values)}
        return steps == {1} or (len(values) > 3 and len(steps) == 1 and min(steps) > 0)
    return False


def is_units_row(row: Row, body: Body) -> bool:
    """Whether the row under the header has only such things as `kg` and `-`."""
    cells = body.over_values(row)
    has_units = any(map(is_word, cells)) and not any(map(is_value, row))
    return len(cells) > 1 and has_units and not any(body.recurring(row))
