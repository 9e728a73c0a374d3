"""Where a table's data end, and its totals and footnotes begin."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sian_plug.contract.errors import notes
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import unmarked
from sian_plug.tables.header import Body, Row, filled, is_value, is_word, texts_of
from sian_plug.tables.numbers import MARKS, Undressed
from sian_plug.tables.reading import Expected

FOOT_ROWS, BODY_ROWS = 10, 60
FEWEST_SUMMED = 5  # rows, for a sum that is not called one to be worth a note
TOTAL = re.compile(
    r"(?i)\b((sub)?tota+l[es]?|sum|summe|suma|somme|gesamt\w*|all|overall|average|mean)\b"
)
PLAIN_TOTAL = re.compile(r"(?i)tota+l|gesamt|^\W*\w+\W*$")
MEAN = re.compile(r"(?i)\b(average|mean)\b")
SUM_ERROR, MEAN_ERROR = 1e-4, 5e-3  # relative errors that rounding may cause


def end_of_data(frame: pd.DataFrame, short: Collection[int], expected: Expected, path: Path) -> int:
    """How many rows are data. `short` has the numbers of those with too few cells.

    A row is a total only if a label says so. Small numbers often sum up by chance.
    """
    start = max(len(frame) - FOOT_ROWS - BODY_ROWS, 0)
    rows = dict(enumerate(map(texts_of, frame.iloc[start:].itertuples(index=False)), start))
    foot = range(max(len(frame) - FOOT_ROWS, 1), len(frame))
    upper = [row for at, row in rows.items() if at < max(foot.start, len(frame) // 2)]
    body = Body(upper, expected.labels)

    @cache
    def readings(column: int) -> list[Array]:
        numbers = Undressed.of(unmarked(frame.iloc[:, column]))
        return [numbers.values(notation).to_numpy() for notation in MARKS]

    def is_stray(row: Row) -> bool:
        return any(map(is_word, body.over_values(row)))

    def sums(at: int, may_be_mean: bool) -> list[bool]:
        """For each value of a row, whether it sums up its column."""
        columns = [j for j, cell in enumerate(rows[at]) if is_value(cell)]
        return [any(_sums_up(each, at, may_be_mean) for each in readings(j)) for j in columns]

    def is_total(at: int) -> bool:
        row, words = rows[at], [*filter(is_word, rows[at])]
        if len(words) != 1 or not TOTAL.search(words[0]) or any(body.recurring(row)):
            return False
        if is_stray(row):
            return True
        # Among labels, Total may be a company and All Saints a school.
        agree = sums(at, bool(MEAN.search(words[0])))
        if PLAIN_TOTAL.search(words[0]):
            return any(agree)
        return any(agree) and all(agree) and not expected.is_predicted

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
                return is_stray(row) and not expected.is_predicted
            return is_stray(row) or follows_blank or number in short
        return follows_blank and number in short and ":" in row[0]

    for at in foot:
        if is_total(at) and all(is_remark(below, True) for below in range(at + 1, len(frame))):
            return at
    end = len(frame)
    while end - 1 in foot and is_remark(end - 1, False):
        end -= 1
    last = end - 1
    if last >= FEWEST_SUMMED and not expected.is_predicted:
        agree = [] if any(body.recurring(rows[last])) else sums(last, False)
        if len(agree) > 1 and all(agree):
            notes.warning(
                f"Row {frame.index[last]} of {path} is the sum of those above it. It is taken as "
                "data; if it is a total, delete it or label it Total."
            )
    return end


def _sums_up(values: Array, at: int, may_be_mean: bool) -> bool:
    above = values[:at][np.isfinite(values[:at])]
    if np.count_nonzero(above) < 2:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        is_mean = may_be_mean and np.isclose(above.mean(), values[at], MEAN_ERROR, 0)
        return bool(is_mean or np.isclose(above.sum(), values[at], SUM_ERROR, 0))
