"""Finds the rows of a table that are no data: its totals, subtotals and footnotes."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, compress

import numpy as np
import pandas as pd

from sian_plug.contract.errors import notes
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import matching
from sian_plug.tables.files.header import Body, Row, filled, is_value, is_word, texts_of
from sian_plug.tables.notation.numbers import MARKS, Numerals
from sian_plug.tables.reading import Expected

Earlier = Callable[[], Iterable[pd.DataFrame]]  # gives the parts of a table before its last

FOOT_ROWS, BODY_ROWS = 10, 60  # the last rows, and those before them that they are compared with
FEWEST_SUMMED = 5  # an unlabelled sum of fewer rows gets no note
SUMS = r"(sub)?tota+l[es]?|(zwischen)?summe|gesamt\w*|ergebnis"  # what spreadsheets write
TOTAL = re.compile(rf"(?i)\b({SUMS}|sum|suma|somme|all|overall|average|mean)\b")
PLAIN_TOTAL = re.compile(r"(?i)tota+l|gesamt|^\W*\w+\W*$")
MEAN = re.compile(r"(?i)\b(average|mean)\b")
SUBTOTAL = rf"(?is).*\b({SUMS})\b.*"
LABEL_COLUMNS, CHECKED_SUBTOTALS = 3, 5  # a report labels its subtotals at the left
SEARCHED_ROWS = 100_000  # for the first subtotals, so that a long table is read quickly
SUM_ERROR, MEAN_ERROR = 1e-4, 5e-3  # relative errors that rounding may cause


def end_of_data(
    frame: pd.DataFrame, short: Collection[int], expected: Expected, name: str, earlier: Earlier
) -> int:
    """How many rows of a table's last part are data. `short` numbers those with too few cells.

    A row is a total only if a label says so, since small numbers often add up by chance.
    """
    start = max(len(frame) - FOOT_ROWS - BODY_ROWS, 0)
    rows = dict(enumerate(map(texts_of, frame.iloc[start:].to_numpy(object)), start))
    foot = range(max(len(frame) - FOOT_ROWS, 1), len(frame))
    upper = [row for at, row in rows.items() if at < max(foot.start, len(frame) // 2)]
    body = Body(upper, expected.labels)

    def has_misplaced_word(row: Row) -> bool:
        return any(map(is_word, body.over_values(row)))

    def sums(at: int, may_be_mean: bool) -> Iterator[bool]:
        """For each value of a row, whether it is the sum of its column."""
        columns = [j for j, cell in enumerate(rows[at]) if is_value(cell)]
        # The first mostly settles the question, which saves reading the others.
        for some in filter(None, (columns[:1], columns[1:])):
            above = chain(earlier(), [frame.iloc[:at]])
            yield from _are_sums(frame.iloc[at : at + 1], above, some, may_be_mean)

    def is_total(at: int) -> bool:
        row, words = rows[at], [*filter(is_word, rows[at])]
        if len(words) != 1 or not TOTAL.search(words[0]) or any(body.recurring(row)):
            return False
        if has_misplaced_word(row):
            return True
        # Among labels, Total may be a company and All Saints a school.
        agree = sums(at, bool(MEAN.search(words[0])))
        if PLAIN_TOTAL.search(words[0]):
            return any(agree)
        return not expected.is_predicted and any(map(is_value, row)) and all(agree)

    def is_remark(at: int, under_total: bool) -> bool:
        row, number = rows[at], frame.index[at]
        if any(body.recurring(row)):
            return False
        follows_blank = number > frame.index[at - 1] + 1
        if under_total:
            is_prose = ":" in row[0] or not any(map(is_value, row))
            return any(map(TOTAL.search, row)) or (filled(row) < len(row) and is_prose)
        if not is_word(next(filter(None, row), "")) or len(row) == 1:
            return False
        if filled(row) == 1:
            if body.resembles(row):
                return has_misplaced_word(row) and not expected.is_predicted
            return has_misplaced_word(row) or follows_blank or number in short
        return follows_blank and number in short and ":" in row[0]

    def first_left_out() -> int:
        for at in foot:
            if is_total(at) and all(is_remark(below, True) for below in range(at + 1, len(frame))):
                return at
        end = len(frame)
        while end - 1 in foot and is_remark(end - 1, False):
            end -= 1
        return end

    if (end := first_left_out()) < len(frame):
        notes.warning(f"From row {frame.index[end]}, {name} is left out as totals or footnotes.")
    last = end - 1
    if last >= FEWEST_SUMMED and not expected.is_predicted:
        may_be_sum = sum(map(is_value, rows[last])) > 1 and not any(body.recurring(rows[last]))
        if may_be_sum and all(sums(last, False)):
            notes.warning(
                f"Row {frame.index[last]} of {name} is the sum of those above it. It is taken as "
                "data; if it is a total, delete it or label it Total."
            )
    return end


def without_subtotals(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """A whole table without the rows that are labelled as totals, if they add up their groups.

    Total may also be an ordinary label, so one column must add up in each of the first groups.
    """

    def are_totals(rows: pd.DataFrame) -> Array:
        return np.asarray(np.any([matching(rows[j], SUBTOTAL) for j in [*rows][:LABEL_COLUMNS]], 0))

    ends = np.flatnonzero(are_totals(frame.iloc[:SEARCHED_ROWS]))
    starts = np.append(0, ends + 1)[:-1]
    groups = np.column_stack([starts, ends])[ends - starts > 1][:CHECKED_SUBTOTALS]
    columns = list(range(frame.shape[1]))
    for start, end in groups:
        agree = _are_sums(frame.iloc[end : end + 1], [frame.iloc[start:end]], columns, False)
        columns = list(compress(columns, agree))
    if len(groups) < 2 or not columns:
        return frame
    is_total = are_totals(frame)
    notes.warning(
        f"Subtotals of {name} are left out: {is_total.sum():,}, from row {frame.index[ends[0]]}."
    )
    return frame[~is_total]


def _are_sums(
    row: pd.DataFrame, above: Iterable[pd.DataFrame], columns: Sequence[int], may_be_mean: bool
) -> list[bool]:
    """Whether each of some cells is the sum of those above it, under a notation that it fits."""
    own = {
        (j, notation): value
        for j in columns
        for notation in MARKS
        if not np.isnan(value := Numerals(row.iloc[:, j]).values(notation).iloc[0])
    }
    tallies, agreeing = {key: np.zeros(3) for key in own}, set()
    with np.errstate(over="ignore", invalid="ignore"):
        for part in above:
            for (j, notation), tally in tallies.items():
                values = Numerals(part.iloc[:, j]).values(notation).to_numpy()
                values = values[np.isfinite(values)]
                tally += np.array([values.sum(), len(values), np.count_nonzero(values)])
        for key, (total, count, nonzero) in tallies.items():
            is_mean = may_be_mean and np.isclose(total / count, own[key], MEAN_ERROR, 0)
            if nonzero > 1 and (is_mean or np.isclose(total, own[key], SUM_ERROR, 0)):
                agreeing.add(key[0])
    return [j in agreeing for j in columns]
