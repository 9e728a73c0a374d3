"""How a table's columns become the features of `X`. A model keeps its schema."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sian_plug.errors import SianError, nearest, notes
from sian_plug.problem import Array, Feature, Term
from sian_plug.tables.cells import labels
from sian_plug.tables.columns import MOST_LEVELS, Column, infer_column


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    is_named: bool = True  # false for an array, whose columns are called x0, x1, …

    @classmethod
    def infer(cls, frame: pd.DataFrame) -> Schema:
        """The schema of some training rows."""
        require_distinct(frame.columns)
        schema = cls(tuple(infer_column(frame[name]) for name in frame.columns))
        if not schema.features:
            raise SianError("No column is left to use as a feature.")
        require_distinct(feature.name for feature in schema.features)
        return schema

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for column in self.columns for feature in column.features)

    def names(self, term: Term) -> tuple[str, ...]:
        return tuple(self.features[j].name for j in term)

    def encode(self, frame: pd.DataFrame, only: Iterable[int] | None = None) -> Array:
        """`X`, from columns matched by name. Given `only`, other features may be left as gaps."""
        require_distinct(frame.columns)
        wanted = set(range(len(self.features)) if only is None else only)
        X = np.full((len(frame), len(self.features)), np.nan)
        stop = 0
        for column in self.columns:
            start, stop = stop, stop + len(column.features)
            if wanted.isdisjoint(range(start, stop)):
                continue
            cells = column_named(frame, column.name)
            X[:, start:stop] = column.encode(cells)
            if column.kind == "category" and len(column.levels) < MOST_LEVELS:
                _note_new_labels(column, cells)
        return X


def column_named(frame: pd.DataFrame, name: str) -> pd.Series:
    if name not in frame.columns:
        meant = nearest(name, frame.columns)
        hint = f" The nearest that it has is {meant!r}." if meant else ""
        raise SianError(f"The table has no column {name!r}, which the model needs.{hint}")
    return frame[name]


def require_distinct(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise SianError(f"{count} columns are named {name!r}. Give each a name of its own.")


def _note_new_labels(column: Column, cells: pd.Series) -> None:
    texts = labels(cells).dropna()
    if len(new := texts[~texts.isin(column.levels)]):
        stand_in = f"its most common one, {column.levels[0]!r}" if column.fills else "a gap"
        notes.warning(
            f"Column {column.name!r} has a label that training never saw, such as "
            f"{new.iloc[0]!r}, in {len(new):,} of {len(cells):,} rows. It counts as {stand_in}."
        )
