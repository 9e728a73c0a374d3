"""From encoded rows back to a table in the user's own form, for a function that takes that form."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import sparse
from scipy.spatial import KDTree

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.tables.arguments import from_foreign, has_names
from sian_plug.tables.cells import labels, plain


class Decoder:
    """Turns encoded rows into a table of the type of `X`, with its columns, labels and dtypes.

    A column of fractions takes any value. Any other takes only cells that occur in it: the one
    whose encoding is nearest. A column that yields no feature is held at a typical cell.

    `encoded` holds the features of the `rows` of `X`, or of all its rows. `features` gives their
    positions for each column to return, by its name and in order.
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
        places = frame.columns.map(str).get_indexer(list(features))
        self._names = frame.columns[places]
        self._type: Any = type(X) if has_names(X) or sparse.issparse(X) else np.ndarray
        self._dtype = None if has_names(X) else _array(X).dtype
        self._columns = [
            # Polars and Arrow keep their own types through their own methods.
            _Column(frame[name], X[name] if _is_foreign(X) else None, rows, encoded, list(own))
            for name, own in zip(self._names, features.values(), strict=True)
        ]
        self._is_foreign = _is_foreign(X)

    def __call__(self, X: Array) -> Any:
        """The result shares no memory with anything else, so a model may change it in place."""
        columns = [column.decode(X) for column in self._columns]
        if self._is_foreign:
            build = getattr(self._type, "from_pydict", self._type)
            return build(dict(zip(self._names, columns, strict=True)))
        frame = pd.DataFrame(dict(enumerate(columns))).set_axis(self._names, axis=1)
        if self._dtype is None:
            return frame
        array = frame.to_numpy(dtype=self._dtype, copy=True)
        return array if self._type is np.ndarray else self._type(array)


class _Column:
    def __init__(
        self, cells: pd.Series, foreign: Any, rows: Array, encoded: Array, features: list[int]
    ) -> None:
        self._features, self._dtype, self._is_foreign = features, cells.dtype, foreign is not None
        values, self._cells = encoded[:, features], None
        # A gap of Polars or Arrow is no NaN, so it has to be taken from the column.
        if _are_fractions(cells.iloc[rows], values, may_have_gaps=foreign is None):
            return
        is_gap = np.isnan(values).any(axis=1)
        self._points, firsts = np.unique(values[~is_gap], axis=0, return_index=True)
        gap = rows[is_gap.argmax() if is_gap.any() else _typical(cells.iloc[rows])]
        chosen = np.append(rows[~is_gap][firsts], gap)  # the last stands for a gap
        self._cells = _take(cells if foreign is None else foreign, chosen)

    def decode(self, X: Array) -> Any:
        values = X[:, self._features]
        if self._cells is None:
            numbers = pd.Series(values[:, 0]).astype(self._dtype)
            return numbers.to_numpy(copy=True) if self._is_foreign else numbers
        chosen = np.full(len(X), len(self._points))
        if self._points.size:
            is_known = ~np.isnan(values).any(axis=1)
            chosen[is_known] = _nearest(self._points, values[is_known])
        return _take(self._cells, chosen)


def _are_fractions(cells: pd.Series, values: Array, may_have_gaps: bool) -> bool:
    """Whether the feature is the column itself. Whole numbers don't count, as they may be codes."""
    if cells.dtype.kind != "f" or values.shape[1] != 1:
        return False
    numbers = cells.to_numpy(dtype=float, na_value=np.nan)
    is_same = np.array_equal(numbers, values[:, 0], equal_nan=may_have_gaps)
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


def _is_foreign(X: Any) -> bool:
    return has_names(X) and hasattr(X, "to_pandas")


def _array(X: Any) -> Any:
    if sparse.issparse(X):
        return X
    # NumPy would turn every cell of a list with one word in it into text.
    is_text = (array := np.asarray(X)).dtype.kind == "U" and isinstance(X, list | tuple)
    return np.array(X, dtype=object) if is_text else array


def as_pandas(X: Any) -> pd.DataFrame:
    """`X` as a DataFrame whose columns keep their own labels. An array's are x0, x1, …."""
    if isinstance(X, pd.DataFrame):
        return X
    if _is_foreign(X):
        return from_foreign(X)
    array = X.toarray() if sparse.issparse(X) else _array(X)
    if array.ndim != 2:
        raise SianError("X must be a DataFrame, or an array with rows and columns.")
    return pd.DataFrame(array).infer_objects().add_prefix("x")
