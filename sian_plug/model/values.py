"""A feature and a value that the user names, as the model encodes them or as another does."""

from typing import Any

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError, notes, unknown
from sian_plug.contract.rows import Array
from sian_plug.model.additive import Model
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.names import matches
from sian_plug.tables.reading import ReadOptions


def position_of(model: Model, feature: Any) -> int:
    used = {model.schema.features[j].name: j for j in sorted(model.used)}
    if (name := matches([str(feature)], used).get(str(feature))) is None:
        raise unknown("feature of the model:", str(feature), used)
    return used[name]


def encoded_value(model: Model, j: int, value: Any) -> float:
    """It may be written as in a table of new rows. A part of a date is a plain number."""
    (column,), name = model.schema.columns_for([j]), model.schema.features[j].name
    frame = pd.DataFrame({name: [value]})
    if column.kind == "category":
        code = column.as_given().encode(frame[name]).item()
        if np.isnan(code):
            raise unknown(f"label of {name!r}:", str(value), column.labels)
        return float(code)
    plain = ReadOptions(decimal="point" if "," not in str(value) else None)
    try:
        parser = model.parser(frame, plain) if column.kind == "number" else Parser(frame, plain)
        number = float(parser.read(name, "number").item())
    except SianError:
        number = np.nan
    if np.isnan(number):
        raise SianError(f"{name!r} takes a number, written as in its column, and not {value!r}.")
    if column.kind == "number" and column.span:
        number, (low, high) = float(column.capped(number)), column.span
        if not low <= number <= high:
            notes.warning(
                f"{number:g} is outside training's {low:g} to {high:g} for {name!r}. The built-in "
                "backends take the nearer end."
            )
    return number


def translated(X: Array, source: Schema, target: Schema) -> Array:
    """Rows of one schema in the codes of another. What only one of them knows is missing."""
    positions = {feature.name: j for j, feature in enumerate(source.features)}
    levels = {column.name: column.levels for column in source.columns}
    rows = np.full((len(X), len(target.features)), np.nan)
    features = ((c, feature) for c in target.columns for feature in c.features)
    for k, (column, feature) in enumerate(features):
        if (j := positions.get(feature.name)) is not None:
            rows[:, k] = X[:, j]
            if column.levels:
                codes = {
                    code: column.labels.get(each) for code, each in enumerate(levels[column.name])
                }
                rows[:, k] = pd.Series(X[:, j]).map(codes).astype(float)
    return rows
