"""A generated dataset's own function, as a black box on encoded rows."""

import numpy as np
import pandas as pd

from sian_plug.contract.black_boxes import BlackBox
from sian_plug.contract.datasets import Table
from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.own_models.decoding import Decoder
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.rows.parsed import ParsedRows

MOST_TRIED = 2000  # rows, to see whether the function needs a column


class Signal(BlackBox):
    """`table.signal`, which is handed all of the table's columns but the target."""

    def __init__(self, table: Table, schema: Schema, rows: ParsedRows) -> None:
        assert table.signal
        frame = table.frame.drop(columns=table.target)
        features = schema.positions(frame.columns)
        self._function = table.signal
        self._decode = Decoder(frame, schema.encode(rows.frame), features, rows.positions)
        self._unused = [name for name, own in features.items() if not own]
        self._sample = frame.iloc[rows.positions[: MOST_TRIED if self._unused else 0]]

    def predict(self, X: Array) -> Array:
        return self._link(self._decode(X))[:, None]

    def lacking(self) -> list[str]:
        """The columns that the function depends on, and that are no features."""

        def link(sample: pd.DataFrame) -> Array:
            return self._link(sample.reset_index(drop=True))

        def matters(name: str) -> bool:
            moved = self._sample[name].take(np.roll(np.arange(len(self._sample)), 1))
            changed = self._sample.assign(**{name: moved.array})
            return not np.array_equal(link(self._sample), link(changed), equal_nan=True)

        return list(filter(matters, self._unused))

    def _link(self, frame: pd.DataFrame) -> Array:
        link = np.asarray(self._function(frame), dtype=float)
        if link.shape != (len(frame),):
            raise SianError(
                f"The dataset's signal must have the shape (rows,) = {(len(frame),)}, "
                f"not {link.shape}."
            )
        return link
