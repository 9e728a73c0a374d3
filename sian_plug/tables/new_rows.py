"""A file of rows to test on or to predict, lined up with the table that was learnt from."""

from pathlib import Path

from sian_plug.errors import SianError
from sian_plug.tables.files import read_table
from sian_plug.tables.names import positional
from sian_plug.tables.parsing import Parser
from sian_plug.tables.reading import Expected, Reading
from sian_plug.tables.schema import Schema
from sian_plug.tables.target import Target


def read_new(path: Path, reading: Reading, schema: Schema, target: Target) -> Parser:
    names = [target.name, *(column.name for column in schema.columns)]
    labels = {level for column in schema.columns for level in column.levels}
    frame = read_table(path, reading, Expected(names, labels, has_header=not schema.width))
    if not frame.attrs["origin"].has_header:
        frame = frame.set_axis(_by_position(path, frame.shape[1], schema, target), axis=1)
    return schema.parser(frame, reading, *filter(None, [target.exposure]))


def _by_position(path: Path, count: int, schema: Schema, target: Target) -> list[str]:
    """Columns without names must be those of training, with the target or without it."""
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
