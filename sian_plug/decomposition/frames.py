"""Between a table as its owner's model takes it, and the floats that the methods work on."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from sian_plug.errors import SianError
from sian_plug.problem import Array, Feature, Term
from sian_plug.tables.cells import numbers
from sian_plug.tables.schema import require_distinct

YEAR = pd.Timedelta(days=365.2425)


class Reader:
    """Encodes a column: numbers as they are, times in years, and all else as codes of levels."""

    def __init__(self, cells: pd.Series) -> None:
        self.name: Hashable = cells.name
        self._is_time = is_datetime64_any_dtype(cells)
        is_amount = self._is_time or (is_numeric_dtype(cells) and not is_bool_dtype(cells))
        self.levels = None if is_amount else pd.Index(cells.dropna().unique(), dtype=object)

    @property
    def feature(self) -> Feature:
        return Feature(str(self.name), 0 if self.levels is None else len(self.levels))

    def encode(self, cells: pd.Series) -> Array:
        """A label that is no level counts as a gap."""
        if self._is_time:
            since = pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC")
            return np.asarray(1970 + since / YEAR, dtype=float)
        if self.levels is None:
            return numbers(cells)
        codes = self.levels.get_indexer(cells.astype(object))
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
