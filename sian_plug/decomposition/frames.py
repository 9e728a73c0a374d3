"""Between a table as its owner's model takes it, and the floats that the methods work on."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype

from sian_plug.effects import Scale
from sian_plug.errors import SianError
from sian_plug.problem import Array, Feature, Term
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
        self.scale = Scale(str(self.name), labels, (), is_ordered, is_time=self._kind in TIMES)

    def encode(self, cells: pd.Series) -> Array:
        """A label that is no level counts as a gap."""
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
        self._is_array = not isinstance(X, pd.DataFrame)
        self._dtype = np.asarray(X).dtype if self._is_array else None
        self._frame = frame = _frame(X)
        require_distinct(map(str, frame.columns))
        if len(frame) < 2 or not frame.shape[1]:
            raise SianError("X needs at least two rows and one column.")
        self.readers = [Reader(frame[name]) for name in frame.columns]
        self.X = np.column_stack([each.encode(frame[each.name]) for each in self.readers])
        self._firsts = [np.unique(x, return_index=True) for x in self.X.T]

    def decode(self, X: Array) -> Any:
        """Rows whose values all occur in the table, made of its own cells and so of its dtypes."""
        columns = {}
        for x, (name, cells), (values, rows) in zip(
            X.T, self._frame.items(), self._firsts, strict=True
        ):
            is_plain = cells.dtype == np.float64
            own = x if is_plain else cells.take(rows[np.searchsorted(values, x)])
            columns[name] = own if is_plain else own.reset_index(drop=True)
        frame = pd.DataFrame(columns).set_axis(self._frame.columns, axis=1)
        return frame.to_numpy(dtype=self._dtype) if self._is_array else frame


def encode(readers: list[Reader], X: Any, only: Term) -> Array:
    """The features `only` of new rows, with gaps for the others."""
    frame = _frame(X)
    encoded = np.full((len(frame), len(readers)), np.nan)
    if not isinstance(X, pd.DataFrame):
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
    if np.ndim(X) != 2:
        raise SianError("X must be a DataFrame, or an array with rows and columns.")
    return pd.DataFrame(np.asarray(X)).infer_objects().add_prefix("x")
