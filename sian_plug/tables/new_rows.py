"""A file of rows to test on or to predict, lined up with the table that was learnt from."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from pandas.api.types import infer_dtype

from sian_plug.contract.errors import SianError
from sian_plug.tables.cells import TEXT, rows_holding
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.files.loading import read_parts
from sian_plug.tables.names import positional
from sian_plug.tables.reading import Expected, ReadOptions
from sian_plug.tables.rows.target import Target


def read_new(
    path: Path, reading: ReadOptions, schema: Schema, target: Target, is_predicted: bool = False
) -> pd.DataFrame:
    (frame,) = read_new_parts(path, reading, schema, target, is_predicted, None)
    return frame


def read_new_parts(
    path: Path,
    reading: ReadOptions,
    schema: Schema,
    target: Target,
    is_predicted: bool,
    rows: int | None,
) -> Iterator[pd.DataFrame]:
    names = [target.name, *target.spellings, *(column.name for column in schema.columns)]
    labels = {level for column in schema.columns for level in column.labels}
    expected = Expected(names, labels, not schema.width, is_predicted)
    for frame in read_parts(path, reading, expected, rows):
        if not frame.attrs["origin"].has_header:
            frame = frame.set_axis(_by_position(path, frame.shape[1], schema, target), axis=1)
        yield frame


def without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    is_empty = rows_holding(frame, [""] * frame.shape[1])
    return frame[~is_empty] if is_empty.any() else frame


def lined_up(predictions: pd.DataFrame, rows: pd.Index, kept: pd.DataFrame) -> pd.DataFrame:
    """The predictions of some `rows` of a file, with a row for each of the file's own.

    The others are blank. The file's `kept` columns come first.
    """
    # In types that have missing values, so that the class 1 doesn't become 1.0 beside a blank row.
    exact = {
        name: cells.convert_dtypes()
        for name, cells in predictions.items()
        if cells.dtype.kind in "iub"
    }
    filled = predictions.assign(**exact).set_axis(rows)
    copies = {
        f"{name} (input)" if name in predictions else name: _as_written(cells)
        for name, cells in kept.items()
    }
    every = kept.attrs["origin"].rows
    return pd.concat([pd.DataFrame(copies).reindex(every), filled.reindex(every)], axis=1)


def _as_written(cells: pd.Series) -> pd.Series:
    if cells.dtype == object and infer_dtype(cells := cells.mask(cells == "")) == "datetime":
        return cells.infer_objects()
    return cells.mask(cells == "") if cells.dtype == TEXT else cells


def _by_position(path: Path, count: int, schema: Schema, target: Target) -> list[str]:
    """Names for a file without a header. It has training's columns, with or without the target."""
    if schema.is_named and not schema.width:
        raise SianError(f"{path} has no header, and the model finds its columns by their names.")
    every = positional(schema.width or len(schema.columns))
    for names in (every, [name for name in every if name != target.name]):
        if len(names) == count:
            return names
    raise SianError(
        f"{path} has no header and {count} columns, where training had {len(every)}. "
        "Only the target's may be left out."
    )
