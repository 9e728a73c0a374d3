"""The largest terms of each row, as columns to stand beside its prediction."""

import calendar
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, term_label
from sian_plug.tables.cells import MISSING, TEXT, labels, unambiguous
from sian_plug.tables.encoding.schema import Schema

CALENDAR_NAMES = {"weekday": tuple(calendar.day_abbr), "month": tuple(calendar.month_abbr)}


def reasons_of(
    schema: Schema, parsed: pd.DataFrame, terms: Sequence[Term], contributions: Array, count: int
) -> pd.DataFrame:
    """For each of the `count` largest `contributions` (rows, terms) of a row, three columns."""
    names = np.array([term_label(schema.names(term)) for term in terms], dtype=object)
    stated, columns = _stated(schema, parsed), {}
    ranking = np.argsort(-np.abs(contributions), axis=1, kind="stable")[:, :count]
    for rank, chosen in enumerate(ranking.T, 1):
        values = np.empty(len(parsed), dtype=object)
        for index in np.unique(chosen):
            rows = np.flatnonzero(chosen == index)
            features = (stated[name][rows] for name in schema.names(terms[index]))
            values[rows] = [", ".join(each) for each in zip(*features, strict=True)]
        columns[f"reason_{rank}"] = pd.array(names[chosen], TEXT)
        columns[f"reason_{rank}_values"] = pd.array(values, TEXT)
        columns[f"reason_{rank}_contribution"] = contributions[np.arange(len(parsed)), chosen]
    return pd.DataFrame(columns)


def _stated(schema: Schema, parsed: pd.DataFrame) -> dict[str, Array]:
    """Texts such as `age = 31` by feature. They say what a row holds, not what stands in for it."""
    stated = {}
    for column in (each for each in schema.columns if each.name in parsed):
        cells = parsed[column.name]
        if column.kind == "category":
            features = [labels(cells).to_numpy()]
        else:
            features = list(column.as_given().encode(cells).T)
        parts = zip(column.features, features, column.parts or [""], strict=True)
        for feature, values, part in parts:
            codes, distinct = pd.factorize(values)
            # A missing value has the code −1, and so takes the last text.
            texts = [*(_text(value, part) for value in distinct), MISSING]
            stated[feature.name] = np.array([f"{feature.name} = {t}" for t in texts], object)[codes]
    return stated


def _text(value: str | float, part: str) -> str:
    if isinstance(value, str):
        return unambiguous(value)
    return CALENDAR_NAMES[part][int(value)] if part in CALENDAR_NAMES else f"{value + 0:.12g}"
