"""Finds the columns that a table was sorted by."""

import numpy as np
import pandas as pd

from sian_plug.contract.rows import Array

NEARLY_ALL = 0.99  # of the steps, since sorted files may have been joined
MOSTLY = 0.8  # a written-out tally has fewer different rows than this share
MOST_KEYS = 12


def is_written_out(table: Array) -> bool:
    """Whether identical rows are common and all lie together, as in a tally that was expanded."""
    codes = pd.util.hash_pandas_object(pd.DataFrame(table), index=False).to_numpy()
    starts = codes[np.append(True, codes[1:] != codes[:-1])]
    return len(starts) < MOSTLY * len(codes) and len(np.unique(starts)) == len(starts)


def sort_keys(table: Array) -> list[int]:
    """The positions of the keys among the columns of `table`, the outermost first.

    Between the ties of the keys before it, a key only rises, only falls, or keeps each of its
    values together, as labels do in any alphabet.
    """
    values = np.nan_to_num(table, nan=np.inf, posinf=np.finfo(float).max)
    rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
    is_tied, keys = np.ones(len(values) - 1, bool), list[int]()

    def is_gathered(j: int) -> bool:
        ties = np.append(0, np.cumsum(~is_tied))
        starts = np.append(True, rises[:, j] | falls[:, j] | ~is_tied)
        return not pd.MultiIndex.from_arrays([ties[starts], values[starts, j]]).has_duplicates

    while len(keys) < MOST_KEYS and is_tied.sum() > len(values) * (1 - NEARLY_ALL):
        up, down = rises[is_tied].sum(axis=0), falls[is_tied].sum(axis=0)
        changes, is_monotone = up + down, np.maximum(up, down) >= NEARLY_ALL * (up + down)
        found = (
            int(j)
            for j in np.argsort(changes, kind="stable")
            if changes[j]
            and (is_monotone[j] or (changes[j] < is_tied.sum() / 4 and is_gathered(j)))
        )
        if (key := next(found, None)) is None:
            break
        keys.append(key)
        is_tied &= ~(rises[:, key] | falls[:, key])
    return keys
