"""How one column is read, and the features that it yields."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError, notes, option
from sian_plug.contract.limits import LARGEST_FEATURE, MOST_LEVELS
from sian_plug.contract.rows import Array, Feature
from sian_plug.tables.cells import label_counts, labels, own_order, refusal
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.regrouping import Cap, merged_labels
from sian_plug.tables.notation import kinds
from sian_plug.tables.notation.dates import calendar
from sian_plug.tables.notation.levels import codes_of, spellings_of, tidy_labels
from sian_plug.tables.notation.partial_dates import PERIODS, PLURALS, TIME
from sian_plug.tables.notation.spelling import UNKNOWN, Spelling
from sian_plug.tables.reading import Kind


@dataclass(frozen=True)
class Column:
    """A column's reading. A draft takes its kind and spelling from the whole table, and `fitted`
    adds what only the training rows may tell: its levels, range and fills.
    """

    name: str
    kind: Kind
    missing: int = 0  # missing values among the training rows
    levels: tuple[str, ...] = ()  # a category's labels, by code
    parts: tuple[str, ...] = ()  # the calendar features of a date
    # For each feature, what a missing value becomes. Empty if the model has learnt its effect.
    fills: tuple[float, ...] = ()
    spelling: Spelling = UNKNOWN
    reason: str = ""  # why it is ignored
    order: tuple[str, ...] = ()  # the levels of an ordered category, from first to last
    span: tuple[float, float] | None = None  # of training's numbers, or of its years
    cap: Cap | None = None  # a number beyond these ends counts as the nearer one
    merged: tuple[tuple[str, str], ...] = ()  # labels, each with the level that it counts as

    @classmethod
    def draft(
        cls,
        parser: Parser,
        name: str,
        may_identify: bool,
        kind: Kind | None = None,
        counts: Array | None = None,
    ) -> tuple[Column, pd.Series]:
        """A draft of the column, and its parsed cells. A kind that the user gave is not checked."""
        kind = kind or parser.kinds.get(name)
        if kind == "ignored":
            return cls(name, kind, reason="it was given the kind ignored"), parser.cells(name)
        cap, merges = parser.caps.get(name), parser.merges.get(name)
        found = kind or kinds.kind_of(parser.cells(name))
        if merges and not kind and found == "number":
            kind = found = "category"
        cells = parser.read(name, found)
        order, reason = own_order(cells), None
        if kind is None and found == "number":
            if kinds.is_serial_date(cells):
                notes.warning(f"Column {name!r} holds numbers that are read as dates.")
                return cls.draft(parser, name, may_identify, "date")
            reason = kinds.why_numbers_say_nothing(cells) if may_identify else None
            if not reason and kinds.may_be_serial_date(cells):
                remedy = "If it holds a spreadsheet's dates, give it the kind date."
                notes.warning(f"Column {name!r} is read as numbers. {remedy}")
        elif kind is None and found == "category":
            reason = kinds.why_labels_say_nothing(cells, counts)
            cells = cells if reason else tidy_labels(cells)
        elif kind is None and (read_as := PLURALS.get(parser.spellings[name].unit)):
            remedy = "If it holds labels, give it the kind category."
            notes.warning(f"Column {name!r} is read as {read_as}. {remedy}")
        if reason:
            return cls.set_aside(name, reason), cells
        for given, setting, needed in ((cap, "cap", "number"), (merges, "merge", "category")):
            if given and found != needed:
                raise SianError(f"{option(setting)} is for a {needed}, and {name!r} is a {found}.")
        if cap and cells.nunique() > 1 and cells.clip(*cap).nunique() < 2:
            raise SianError(
                f"{option('cap')} leaves one value of {name!r}, which runs from {cells.min():g} to "
                f"{cells.max():g}."
            )
        merged = merged_labels(name, merges, [*label_counts(cells)]) if merges else ()
        column = cls(name, found, spelling=parser.spellings[name], order=order)
        return replace(column, cap=cap, merged=merged), cells

    @classmethod
    def set_aside(cls, name: str, reason: str) -> Column:
        notes.warning(f"Column {name!r} is set aside: {reason}. Give it a kind to keep it.")
        return cls(name, "ignored", reason=reason)

    @property
    def features(self) -> list[Feature]:
        if self.kind == "date":
            return [Feature(f"{self.name}.{part}") for part in self.parts]
        return [] if self.kind == "ignored" else [Feature(self.name, len(self.levels))]

    @cached_property
    def labels(self) -> dict[str, int]:
        """The code of each label that it knows. A merged level is known by its own name too."""
        codes = {level: code for code, level in enumerate(self.levels)}
        return codes | {each: codes[level] for each, level in self.merged if level in codes}

    @property
    def spellings(self) -> dict[str, int]:
        """The code for each `loose` form of those labels."""
        codes = [*self.labels.values()]
        return {key: codes[index] for key, index in spellings_of([*self.labels]).items()}

    @property
    def has_span(self) -> bool:
        """Whether its first feature is one that new rows can take far out of range."""
        return self.kind == "number" or self.parts[:1] == ("year",)

    def fitted(self, cells: pd.Series) -> Column:
        """This draft, completed by its training rows."""
        column = self
        if self.kind == "ignored":
            return replace(self, missing=int(labels(cells).isna().sum()))
        if self.kind == "category":
            levels = _levels(labels(cells).replace(dict(self.merged)))
            column = replace(self, levels=levels, order=self._order_of(levels))
        elif self.kind == "date":
            # A calendar feature that never varies is dropped, even if it has missing values.
            parts = self._calendar(cells)
            if self.spelling.unit in PERIODS and parts["day"].nunique() == 1:
                del parts["weekday"]  # a month has none
            column = replace(self, parts=tuple(parts.columns[parts.nunique() > 1]) or ("year",))

        values = column.encode(cells)
        if (vast := np.abs(values[:, 0]) > LARGEST_FEATURE).any():
            raise refusal(cells, vast, f"and the limit is {LARGEST_FEATURE:g}. Rescale it.")
        missing = int(np.isnan(values[:, 0]).sum())
        if len(np.unique(values[:, 0])) < 2:
            reason = "it is empty" if missing else "it is the same in every training row"
            notes.warning(f"Column {self.name!r} is set aside: {reason}.")
            return Column(self.name, "ignored", missing, reason=reason)
        if column.has_span:
            column = replace(column, span=_span(values[:, 0]))
        if missing:
            return replace(column, missing=missing)
        fills = [0.0] if self.kind == "category" else np.median(values, axis=0).tolist()
        return replace(column, fills=tuple(fills))

    def encode(self, cells: pd.Series) -> Array:
        """Parsed cells as (rows, this column's features). A label that is no level is missing."""
        if self.kind == "number":
            values = self.capped(cells.to_numpy(dtype=float))[:, None]
        elif self.kind == "date":
            values = self._calendar(cells)[list(self.parts)].to_numpy(dtype=float)
        else:
            found = np.nan_to_num(codes_of(labels(cells), [*self.labels]), nan=-1).astype(int)
            values = np.array([*self.labels.values(), np.nan])[found, None]
        return np.where(np.isnan(values), self.fills, values) if self.fills else values

    def capped(self, values: Any) -> Any:
        return np.clip(values, *self.cap) if self.cap else values

    def as_given(self) -> Column:
        """One that encodes what a cell holds, and not what stands in for it."""
        return replace(self, fills=(), cap=None)

    def respelt(self, cells: pd.Series) -> pd.Series:
        """The cells as labels, with those that it knows in its own spelling."""
        texts, known = labels(cells), [*self.labels]
        found = pd.Series(codes_of(texts, known), texts.index)
        new = tidy_labels(texts.where(found.isna()))
        return (
            found.map(dict(enumerate(known)))
            .astype(object)
            .where(found.notna(), new)
            .rename(cells.name)
        )

    def _order_of(self, levels: tuple[str, ...]) -> tuple[str, ...]:
        """There is none if a level has no place, or a merge has taken labels that lie apart."""
        joined = (dict(self.merged).get(each, each) for each in self.order)
        order = tuple(level for level, _ in groupby(filter({*levels}.__contains__, joined)))
        return order if sorted(order) == sorted(levels) else ()

    def _calendar(self, times: pd.Series) -> pd.DataFrame:
        parts = calendar(times)
        if self.spelling.unit == TIME:
            parts["hour"] += times.dt.second / 3600  # all of them may lie within a few minutes
        return parts


def _span(values: Array) -> tuple[float, float]:
    return float(np.nanmin(values)), float(np.nanmax(values))


def _levels(cells: pd.Series) -> tuple[str, ...]:
    """The labels by frequency and then by first appearance, so that renaming changes no code."""
    counts = cells.value_counts(sort=False)
    if len(counts) > MOST_LEVELS:
        notes.warning(
            f"Column {cells.name!r} has {len(counts):,} labels, and the limit is {MOST_LEVELS:,}. "
            "The rarest count as missing values."
        )
    return tuple(counts.sort_values(ascending=False, kind="stable").index[:MOST_LEVELS])
