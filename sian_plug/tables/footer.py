"""Where a table's data end, and its totals and footnotes begin."""

import re
from collections.abc import Collection
from functools import cache

import numpy as np
import pandas as pd

from sian_plug.problem import Array
from sian_plug.tables.cells import unmarked
from sian_plug.tables.header import Body, Row, filled, is_value, is_word, texts_of
from sian_plug.tables.numbers import MARKS, Undressed

FOOT_ROWS, BODY_ROWS = 10, 60
FEWEST_SUMMED = 5  # rows, for a sum that is not called one to be no coincidence
TOTAL = re.compile(
    r"(?i)\b((sub)?tota+l[es]?|sum|summe|suma|somme|gesamt\w*|all|overall|average|mean)\b"
)
MEAN = re.compile(r"(?i)\b(average|mean)\b")
SUM_ERROR, MEAN_ERROR = 1e-4, 5e-3  # of rounding


def end_of_data(frame: pd.DataFrame, short: Collection[int], labels: Collection[str]) -> int:
    """How many rows are data. `short` has the numbers of those with too few cells."""
    start = max(len(frame) - FOOT_ROWS - BODY_ROWS, 0)
    rows = dict(enumerate(map(texts_of, frame.iloc[start:].itertuples(index=False)), start))
    foot = range(max(len(frame) - FOOT_ROWS, 1), len(frame))
    body = Body([row for at, row in rows.items() if at < max(foot.start, len(frame) // 2)], labels)

    @cache
    def readings(column: int) -> list[Array]:
        numbers = Undressed.of(unmarked(frame.iloc[:, column]))
        return [numbers.values(notation).to_numpy() for notation in MARKS]

    def is_stray(row: Row) -> bool:
        return any(map(is_word, body.over_values(row)))

    def is_total(at: int) -> bool:
        row = rows[at]
        words, columns = [*filter(is_word, row)], [j for j, c in enumerate(row) if is_value(c)]
        is_called_so = any(map(TOTAL.search, words))
        is_mean = any(map(MEAN.search, words))
        agree = (any(_sums_up(each, at, is_mean) for each in readings(j)) for j in columns)
        if len(words) > 1 or any(body.recurring(row)):
            return False
        if is_called_so:
            return is_stray(row) or any(agree)
        return at >= FEWEST_SUMMED and len(columns) > 1 and all(agree)

    def is_remark(at: int, under_total: bool) -> bool:
        row, number = rows[at], frame.index[at]
        if any(body.recurring(row)):
            return False
        follows_blank = number > frame.index[at - 1] + 1
        if under_total:
            return any(map(TOTAL.search, row)) or filled(row) < len(row)
        if not is_word(next(filter(None, row), "")) or len(row) == 1:
            return False
        if filled(row) == 1:
            return is_stray(row) or follows_blank or number in short
        return follows_blank and number in short and ":" in row[0]

    for at in foot:
        if is_total(at) and all(is_remark(below, True) for below in range(at + 1, len(frame))):
            return at
    end = len(frame)
    while end - 1 in foot and is_remark(end - 1, False):
        end -= 1
    return end


def _sums_up(values: Array, at: int, may_be_mean: bool) -> bool:
    above = values[:at][np.isfinite(values[:at])]
    if np.count_nonzero(above) < 2:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        is_mean = may_be_mean and np.isclose(above.mean(), values[at], MEAN_ERROR, 0)
        return bool(is_mean or np.isclose(above.sum(), values[at], SUM_ERROR, 0))
