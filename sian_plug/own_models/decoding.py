"""Turns encoded rows back into a table in the form that a user's model takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import sparse
from scipy.spatial import KDTree

from sian_plug.contract.rows import Array
from sian_plug.tables.arguments import frame_of, has_names
from sian_plug.tables.cells import labels, plain


def as_pandas(X: Any) -> pd.DataFrame:
    """`X` as a DataFrame. Unlike with `frame_of`, a column's name stays a number if it is one."""
    return X if isinstance(X, pd.DataFrame) else frame_of(X, fewest_rows=0)


class Decoder:
    """Turns encoded rows into a table of the type of `X`, with its columns, labels and dtypes.

    A column of fractions takes any value. Any other column takes only cells that occur in it: the
    one whose encoding is nearest. A column that yields no feature is held at a typical cell.

    `encoded` holds the features of the `rows` of `X`, or of all its rows. `features` names the
    columns to return, in order, and gives the positions of each one's features.
    """

    def __init__(
        self,
        X: Any,
        encoded: Array,
        features: Mapping[str, Sequence[int]],
        rows: Array | None = None,
    ) -> None:
        frame = as_pandas(X)
        rows = np.arange(len(frame)) if rows is None else rows
        self._names = frame.columns[frame.columns.map(str).get_indexer(list(features))]
        self._X, self._is_arrow = X, hasattr(X, "to_pandas") and has_names(X)  # Polars is too
        self._columns = [
            _Column(frame[name], (X if self._is_arrow else frame)[name], rows, encoded, list(own))
            for name, own in zip(self._names, features.values(), strict=True)
        ]

    def __call__(self, X: Array) -> Any:
        """The result shares no memory with anything else, so a model may change it in place."""
        columns, kind = [column.decode(X) for column in self._columns], type(self._X)
        if self._is_arrow:
            return getattr(kind, "from_pydict", kind)(dict(zip(self._names, columns, strict=True)))
        frame = pd.DataFrame(dict(enumerate(columns))).set_axis(self._names, axis=1)
        if has_names(self._X):
            return frame
        array = frame.to_numpy(dtype=getattr(self._X, "dtype", None), copy=True)
        return kind(array) if sparse.issparse(self._X) else array


class _Column:
    """Decodes one column. `cells` holds it in pandas, and `native` in the library of `X`."""

    def __init__(
        self, cells: pd.Series, native: Any, rows: Array, encoded: Array, features: list[int]
    ) -> None:
        self._features, self._dtype = features, cells.dtype
        self._is_pandas = isinstance(native, pd.Series)
        values, self._cells = encoded[:, features], None
        # In Polars and Arrow a missing value is not NaN, so it must be taken from the column.
        if _are_fractions(cells.iloc[rows], values, may_be_missing=self._is_pandas):
            return
        is_missing = np.isnan(values).any(axis=1)
        self._points, firsts = np.unique(values[~is_missing], axis=0, return_index=True)
        missing = rows[is_missing.argmax() if is_missing.any() else _typical(cells.iloc[rows])]
        # A cell for each of the points, and a last one that stands for a missing value.
        self._cells = _take(native, np.append(rows[~is_missing][firsts], missing))

    def decode(self, X: Array) -> Any:
        values = X[:, self._features]
        if self._cells is None:
            numbers = pd.Series(values[:, 0]).astype(self._dtype)
            return numbers if self._is_pandas else numbers.to_numpy(copy=True)
        chosen = np.full(len(X), len(self._points))
        if self._points.size:
            is_known = ~np.isnan(values).any(axis=1)
            chosen[is_known] = _nearest(self._points, values[is_known])
        return _take(self._cells, chosen)


def _are_fractions(cells: pd.Series, values: Array, may_be_missing: bool) -> bool:
    """Whether the feature is the column itself. Whole numbers don't count, as they may be codes."""
    if cells.dtype.kind != "f" or values.shape[1] != 1:
        return False
    numbers = cells.to_numpy(dtype=float, na_value=np.nan)
    is_same = np.array_equal(numbers, values[:, 0], equal_nan=may_be_missing)
    return bool(is_same and (numbers % 1 > 0).any())


def _nearest(points: Array, values: Array) -> Array:
    """For each row of `values`, the position of the nearest of some sorted `points`."""
    if points.shape[1] == 1:
        return np.searchsorted(points[:-1, 0] / 2 + points[1:, 0] / 2, values[:, 0])
    spread = np.where(np.ptp(points, axis=0), points.std(axis=0), 1)  # of a date's calendar parts
    return np.asarray(KDTree(points / spread).query(values / spread)[1])


def _typical(cells: pd.Series) -> int:
    """The position of the median number, or of the most common label."""
    cells = plain(cells).reset_index(drop=True).dropna()
    if cells.empty:
        return 0
    if is_numeric_dtype(cells):
        return int(cells.sort_values().index[len(cells) // 2])
    codes = pd.factorize(labels(cells), use_na_sentinel=False)[0]
    return int(cells.index[np.bincount(codes)[codes].argmax()])


def _take(cells: Any, rows: Array) -> Any:
    if isinstance(cells, pd.Series):
        return cells.take(rows).reset_index(drop=True)
    return (getattr(cells, "gather", None) or cells.take)(rows)
