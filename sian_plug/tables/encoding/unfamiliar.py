"""Cells of new rows that training gave the model no ground for."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from sian_plug.contract.errors import notes
from sian_plug.contract.limits import MOST_LEVELS, REACH
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import refusal, unmarked
from sian_plug.tables.encoding.columns import Column
from sian_plug.tables.encoding.schema import Schema

MOST_NOTES = 12  # a wide table could give thousands


class _Finding(NamedTuple):
    rows: Array  # a mask
    what: str
    stand_in: str  # what such a cell counts as


class Unfamiliar:
    """A count of such cells by column, over the parts of a table."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._rows = schema, 0
        self._counts = Counter[tuple[str, str, str]]()  # by column, what and stand-in
        self._firsts: dict[tuple[str, str, str], pd.Series] = {}

    def add(self, parsed: pd.DataFrame) -> None:
        self._rows += len(parsed)
        for column in (each for each in self._schema.columns if each.name in parsed):
            cells = parsed[column.name]
            for rows, what, stand_in in _findings(column, cells):
                key = column.name, what, stand_in
                self._counts[key] += int(rows.sum())  # a zero too, which keeps the columns' order
                if key not in self._firsts and rows.any():
                    self._firsts[key] = cells.iloc[[rows.argmax()]]

    def report(self, strict: bool) -> None:
        """Give the counts in notes or, if `strict`, refuse the first cell."""
        found = list((+self._counts).items())
        for (name, what, stand_in), total in found[:MOST_NOTES]:
            count, first = (
                f"in {total:,} of {self._rows:,} rows",
                self._firsts[name, what, stand_in],
            )
            if strict:
                complaint = f"which strict prediction refuses. The column has {what} {count}."
                raise refusal(first, [True], complaint)
            example = "" if first.isna().all() else f", such as {_shown(first.item())}"
            notes.warning(
                f"Column {name!r} has {what}{example}, {count}, starting with row "
                f"{first.index[0]}. It counts as {stand_in}.",
                extra={"kept": f"Column {name!r} has test cells that are unlike any in training."},
            )
        if others := [name for (name, _, _), _ in found[MOST_NOTES:]]:
            notes.warning(
                f"More columns with cells that are unlike any in training: {len({*others}):,}, "
                f"starting with {others[0]!r}."
            )


def note_unfamiliar(schema: Schema, parsed: pd.DataFrame, strict: bool = False) -> None:
    """Count them by column in notes or, if `strict`, refuse the first."""
    unfamiliar = Unfamiliar(schema)
    unfamiliar.add(parsed)
    unfamiliar.report(strict)


def _findings(column: Column, cells: pd.Series) -> Iterator[_Finding]:
    if column.kind == "ignored":
        return
    if column.kind == "category":
        is_unknown = np.isnan(column.as_given().encode(cells)[:, 0])
        is_missing = is_unknown & unmarked(cells).isna().to_numpy()
        stand_in = (
            f"its most common label, {column.levels[0]!r}" if column.fills else "a missing value"
        )
        if len(column.levels) < MOST_LEVELS:  # or training may have seen it, and let it go
            yield _Finding(is_unknown & ~is_missing, "a label that training never saw", stand_in)
    else:
        is_missing, stand_in = cells.isna().to_numpy(), "training's median"
        if column.kind == "number" and column.fills:
            stand_in += f", {_shown(column.fills[0])}"
    if column.fills:
        yield _Finding(is_missing, "a missing value where training had none", stand_in)
    if column.span:
        (low, high), is_date = column.span, column.kind == "date"
        values = (cells.dt.year if is_date else cells).to_numpy(float, na_value=np.nan)
        values = column.capped(values)
        reach = max(REACH * (high - low), is_date)  # next year is no surprise
        is_outside = (values < low - reach) | (values > high + reach)
        span = f"{'year' if is_date else 'number'} well outside training's {low:.8g} to {high:.8g}"
        yield _Finding(is_outside, f"a {span}", "the nearer end, with the built-in backends")


def _shown(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return str(value.date())
    return f"{value:.8g}" if isinstance(value, float) else repr(value)
