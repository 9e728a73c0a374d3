"""How a table's columns become the features of `X`. A model keeps its schema."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError, nearest
from sian_plug.contract.limits import require_shape
from sian_plug.contract.rows import Array, Feature
from sian_plug.contract.terms import Term
from sian_plug.tables.encoding.columns import Column
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.names import matches, require_distinct
from sian_plug.tables.notation.spelling import Spelling
from sian_plug.tables.reading import ReadOptions


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    is_named: bool = True  # false for an array, whose columns are called x0, x1, …
    missing: tuple[str, ...] = ()  # the user's own marks for a missing value
    width: int = 0  # of a training file without a header, the target and all

    @classmethod
    def draft(
        cls,
        parser: Parser,
        names: Sequence[str],
        may_identify: bool = True,
        counts: Array | None = None,
    ) -> tuple[Schema, pd.DataFrame]:
        """The kinds of some columns of a whole table, and those columns parsed.

        Only if `may_identify` are numbers ever set aside as row numbers or identifiers. In an array
        or a built-in dataset, every column is there on purpose. `counts` says how many rows each
        of the table's stands for.
        """
        frame, origin, reading = parser.frame, parser.origin, parser.reading
        require_distinct(frame.columns)
        require_shape(origin.name, *frame.shape)
        may_identify &= len(names) > 1
        drafts = [Column.draft(parser, name, may_identify, counts=counts) for name in names]
        columns = tuple(column for column, _ in drafts)
        width = 0 if origin.has_header else frame.shape[1]
        parsed = _frame({column.name: cells for column, cells in drafts}, frame.index)
        return cls(columns, missing=tuple(reading.missing), width=width), parsed

    def fitted(self, parsed: pd.DataFrame) -> Schema:
        """This draft, completed by its training rows."""
        schema = replace(self, columns=tuple(c.fitted(parsed[c.name]) for c in self.columns))
        require_distinct(feature.name for feature in schema.features)
        return schema

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for column in self.columns for feature in column.features)

    def names(self, term: Term) -> tuple[str, ...]:
        return tuple(self.features[j].name for j in term)

    def positions(self, names: Iterable[str]) -> dict[str, list[int]]:
        """For each of some columns' names, the positions of the features that it yields, if any."""
        owners = [column.name for column in self.columns for _ in column.features]
        found: dict[str, list[int]] = {name: [] for name in names}
        for position, name in enumerate(owners):
            found.get(name, []).append(position)
        return found

    def parser(
        self,
        frame: pd.DataFrame,
        reading: ReadOptions,
        others: Mapping[str, Spelling] | None = None,
    ) -> Parser:
        """For a new table. Its columns and some `others` get training's names and spellings."""
        require_distinct(frame.columns)
        learnt = {column.name: column.spelling for column in self.columns} | dict(others or {})
        found = matches(learnt, frame.columns)
        renamed = frame.rename(columns={theirs: ours for ours, theirs in found.items()})
        missing = (*self.missing, *reading.missing)
        return Parser(renamed, replace(reading, kinds={}, missing=missing), learnt)

    def parse(self, parser: Parser, only: Iterable[int] | None = None) -> pd.DataFrame:
        """A new table's columns; given `only`, just those that yield these features."""
        parsed = {
            column.name: parser.read(needed(parser, column.name), column.kind)
            for column in self.columns_for(only)
        }
        return _frame(parsed, parser.frame.index)

    def columns_for(self, features: Iterable[int] | None) -> list[Column]:
        """The columns that yield these features, or else all that yield any."""
        owners = [column for column in self.columns for _ in column.features]
        used = (c for c in self.columns if c.kind != "ignored")
        return list(
            dict.fromkeys(used if features is None else (owners[j] for j in sorted(features)))
        )

    def encode(self, parsed: pd.DataFrame) -> Array:
        """`X`, with missing values for the columns that weren't parsed."""
        X = np.full((len(parsed), len(self.features)), np.nan)
        stop = 0
        for column in self.columns:
            start, stop = stop, stop + len(column.features)
            if start < stop and column.name in parsed:
                X[:, start:stop] = column.encode(parsed[column.name])
        return X


def needed(parser: Parser, name: str) -> str:
    """The column of a new table that a model knows as `name`."""
    present = parser.frame.columns
    if name in present:
        return name
    meant = nearest(name, present)
    hint = f" The nearest that it has is {meant!r}." if meant else ""
    raise SianError(f"{parser.origin.name} has no column {name!r}, which the model needs.{hint}")


def _frame(columns: dict[str, pd.Series], index: pd.Index) -> pd.DataFrame:
    # By position, since a user's index may repeat itself.
    return pd.DataFrame({name: cells.array for name, cells in columns.items()}, index, copy=False)
