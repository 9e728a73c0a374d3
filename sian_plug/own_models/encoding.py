"""Encodes the table of a user's model as floats.

The model defines the features here, so each column is one as it stands. Unlike in a `Schema`, no
column is set aside, no label is tidied, and a date stays one feature.
"""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_hashable, is_numeric_dtype

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array, Feature
from sian_plug.contract.terms import Term
from sian_plug.own_models.decoding import Decoder, as_pandas
from sian_plug.tables.arguments import has_names
from sian_plug.tables.cells import labels
from sian_plug.tables.names import require_distinct
from sian_plug.tables.notation.numbers import plain_numbers
from sian_plug.tables.reading import Kind

TIMES = ("datetime64", "datetime", "date")
DURATIONS = ("timedelta64", "timedelta")


class ColumnEncoder:
    """Encodes a column: numbers as they are, times in days, durations in seconds, else as codes."""

    def __init__(self, cells: pd.Series, is_category: bool = False) -> None:
        self.name: Hashable = cells.name
        self._kind = "categorical" if is_category else infer_dtype(cells)
        self.is_time = self._kind in TIMES
        self.is_ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered
        is_number = is_numeric_dtype(cells) and not is_bool_dtype(cells) and not is_category
        self._levels = None
        if not is_number and self._kind not in TIMES + DURATIONS:
            levels = _hashable(cells).dropna().drop_duplicates()
            levels = levels.sort_values() if self.is_ordered else levels
            self._levels = pd.Index(levels, dtype=object)
        self.labels = () if self._levels is None else tuple(map(str, self._levels))
        self.feature = Feature(str(self.name), len(self.labels))

    @property
    def kind(self) -> Kind:
        return "date" if self.is_time else "number" if self._levels is None else "category"

    def encode(self, cells: pd.Series) -> Array:
        """Encode a column as floats. A label that is not a known level becomes NaN."""
        if self.is_time:
            since = pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC")
            return np.asarray(since / pd.Timedelta(days=1), dtype=float)
        if self._kind in DURATIONS:
            return np.asarray(pd.to_timedelta(cells).dt.total_seconds(), dtype=float)
        if self._levels is None:
            if (values := plain_numbers(cells)) is None:
                raise SianError(f"Column {self.name!r} must hold numbers.")
            return values
        codes = self._levels.get_indexer(_hashable(cells).astype(object))
        return np.where(codes < 0, np.nan, codes)


def _hashable(cells: pd.Series) -> pd.Series:
    """The cells, or their texts if some hold lists or other collections."""
    return labels(cells) if cells.dtype == object and not cells.map(is_hashable).all() else cells


class EncodedTable:
    """A table's features as the floats `X`, with the function that will `decode` such rows.

    `inputs` names the columns that the model gets, in order. Those in `fixed` are not features, and
    those in `categories` are labels whatever they hold.
    """

    def __init__(
        self,
        X: Any,
        inputs: Sequence[str] | None = None,
        fixed: Collection[str] = (),
        categories: Collection[str] = (),
    ) -> None:
        frame = as_pandas(X)
        require_distinct(map(str, frame.columns))
        columns = {str(name): cells for name, cells in frame.items()}
        inputs = list(columns) if inputs is None else inputs
        self.encoders = [
            ColumnEncoder(cells, name in categories)
            for name, cells in columns.items()
            if name in inputs and name not in fixed
        ]
        if len(frame) < 2 or not self.encoders:
            raise SianError("X needs at least two rows and one column.")
        self.features = tuple(each.feature for each in self.encoders)
        self.X = np.column_stack([each.encode(frame[each.name]) for each in self.encoders])
        positions = {feature.name: [j] for j, feature in enumerate(self.features)}
        self.decode = Decoder(X, self.X, {name: positions.get(name, []) for name in inputs})


def encode(encoders: list[ColumnEncoder], X: Any, only: Term) -> Array:
    """Encode the features `only` of new rows. All other features are NaN."""
    frame = as_pandas(X)
    encoded = np.full((len(frame), len(encoders)), np.nan)
    if not has_names(X):
        if frame.shape[1] != len(encoders):
            raise SianError(f"X has {frame.shape[1]} columns, and must have {len(encoders)}.")
        frame.columns = [each.name for each in encoders]
    for j in only:
        if encoders[j].name not in frame.columns:
            raise SianError(f"The table has no column {encoders[j].name!r}.")
        encoded[:, j] = encoders[j].encode(frame[encoders[j].name])
    return encoded
