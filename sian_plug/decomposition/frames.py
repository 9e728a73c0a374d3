"""Converts between a table in the form that its model takes and the floats that methods use."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype
from scipy import sparse

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array, Feature
from sian_plug.contract.terms import Term
from sian_plug.plots.effects import Scale
from sian_plug.tables.arguments import has_names
from sian_plug.tables.names import require_distinct
from sian_plug.tables.numbers import plain_numbers

TIMES = ("datetime64", "datetime", "date")
DURATIONS = ("timedelta64", "timedelta")


class Reader:
    """Encodes a column: numbers as they are, times in days, durations in seconds, else as codes."""

    def __init__(self, cells: pd.Series) -> None:
        self.name: Hashable = cells.name
        self._kind = infer_dtype(cells)
        is_ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered
        is_number = is_numeric_dtype(cells) and not is_bool_dtype(cells)
        self._levels = None
        if not is_number and self._kind not in TIMES + DURATIONS:
            levels = cells.dropna().drop_duplicates()
            self._levels = pd.Index(levels.sort_values() if is_ordered else levels, dtype=object)
        labels = () if self._levels is None else tuple(map(str, self._levels))
        self.feature = Feature(str(self.name), len(labels))
        self.scale = Scale(
            str(self.name), labels, (), labels * is_ordered, is_time=self._kind in TIMES
        )

    def encode(self, cells: pd.Series) -> Array:
        """Encode a column as floats. A label that is not a known level becomes NaN."""
        if self._kind in TIMES:
            since = pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC")
            return np.asarray(since / pd.Timedelta(days=1), dtype=float)
        if self._kind in DURATIONS:
            return np.asarray(pd.to_timedelta(cells).dt.total_seconds(), dtype=float)
        if self._levels is None:
            if (values := plain_numbers(cells)) is None:
                raise SianError(f"Column {self.name!r} must hold numbers.")
            return values
        codes = self._levels.get_indexer(cells.astype(object))
        return np.where(codes < 0, np.nan, codes)


class Frames:
    """The table that is decomposed."""

    def __init__(self, X: Any) -> None:
        self._given: Any = X if has_names(X) or sparse.issparse(X) else np.asarray(X)
        self._frame = frame = _frame(X)
        require_distinct(map(str, frame.columns))
        if len(frame) < 2 or not frame.shape[1]:
            raise SianError("X needs at least two rows and one column.")
        self.readers = [Reader(frame[name]) for name in frame.columns]
        self.X = np.column_stack([each.encode(frame[each.name]) for each in self.readers])
        self._firsts = [np.unique(x, return_index=True) for x in self.X.T]

    def decode(self, X: Array) -> Any:
        """Turn encoded rows, whose values all occur in the table, back into the table's own form.

        The result shares no memory with anything else, so `predict` may change it in place.
        """
        given, names = self._given, self._frame.columns
        if hasattr(given, "to_pandas"):  # Polars or Arrow, whose own methods keep their types
            taken = {
                name: (getattr(given[name], "gather", None) or given[name].take)(self._rows(j, X))
                for j, name in enumerate(names)
            }
            return getattr(given, "from_pydict", type(given))(taken)
        columns = {
            name: X[:, j]
            if cells.dtype == np.float64
            else cells.take(self._rows(j, X)).reset_index(drop=True)
            for j, (name, cells) in enumerate(self._frame.items())
        }
        frame = pd.DataFrame(columns).set_axis(names, axis=1)
        if isinstance(given, pd.DataFrame):
            return frame
        array = frame.to_numpy(dtype=given.dtype, copy=True)
        return type(given)(array) if sparse.issparse(given) else array

    def _rows(self, j: int, X: Array) -> Array:
        """For each row of `X`, the index of a table row with the same value of feature `j`."""
        values, rows = self._firsts[j]
        return np.asarray(rows[np.searchsorted(values, X[:, j])])


def encode(readers: list[Reader], X: Any, only: Term) -> Array:
    """Encode the features `only` of new rows. All other features are NaN."""
    frame = _frame(X)
    encoded = np.full((len(frame), len(readers)), np.nan)
    if not has_names(X):
        if frame.shape[1] != len(readers):
            raise SianError(f"X has {frame.shape[1]} columns, and must have {len(readers)}.")
        frame.columns = [reader.name for reader in readers]
    for j in only:
        if readers[j].name not in frame.columns:
            raise SianError(f"The table has no column {readers[j].name!r}.")
        encoded[:, j] = readers[j].encode(frame[readers[j].name])
    return encoded


def _frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if has_names(X) and hasattr(X, "to_pandas"):
        return X.to_pandas()
    if sparse.issparse(X):
        X = X.toarray()
    if np.ndim(X) != 2:
        raise SianError("X must be a DataFrame, or an array with rows and columns.")
    return pd.DataFrame(np.asarray(X)).infer_objects().add_prefix("x")
