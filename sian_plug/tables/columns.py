"""What kind of thing a column holds, and the features that it yields."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from sian_plug.errors import notes
from sian_plug.problem import Array, Feature
from sian_plug.tables import cells as read

Kind = Literal["number", "category", "date", "ignored"]

MOST_LEVELS = 255
FEW_LEVELS = 20
NEARLY_ALL = 0.9
# Wider than what is read, so that 1,5 or $3 or 03/04/2024 is refused and not taken for a label.
DIGITS = r"(?:\d+(?:[.,'\s]\d{3})*(?:[.,]\d+)?|[.,]\d+)(?:[eE][-+]?\d+)?"
NUMBER_LIKE = rf"[-+−(]?[$€£]?\s?[-−]?(?:{DIGITS}|[iI]nf)\s?[-%$€£)]?"
DATE_LIKE = (
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4})(?:[ T].*)?"
)


@dataclass(frozen=True)
class Column:
    """How one column of a table is read."""

    name: str
    kind: Kind
    missing: int = 0  # gaps among the training rows
    levels: tuple[str, ...] = ()  # a category's labels, by code
    parts: tuple[str, ...] = ()  # the calendar features of a date
    # For each feature, what a gap becomes. Empty where the model has learnt what gaps mean.
    fills: tuple[float, ...] = ()

    @property
    def features(self) -> list[Feature]:
        if self.kind == "date":
            return [Feature(f"{self.name}.{part}") for part in self.parts]
        return [] if self.kind == "ignored" else [Feature(self.name, len(self.levels))]

    def encode(self, cells: pd.Series) -> Array:
        """(rows, this column's features). A label that is no level counts as a gap."""
        if self.kind == "number":
            values = read.numbers(cells)[:, None]
        elif self.kind == "date":
            values = _calendar(read.dates(cells))[list(self.parts)].to_numpy(dtype=float)
        else:
            codes = pd.Index(self.levels, dtype=object).get_indexer(read.labels(cells))
            values = np.where(codes < 0, np.nan, codes)[:, None]
        return np.where(np.isnan(values), self.fills, values) if self.fills else values


def infer_column(cells: pd.Series) -> Column:
    """How to read a column, judged by its training rows."""
    name, kind = str(cells.name), kind_of(cells)
    if kind == "category":
        counts = read.labels(cells).value_counts(sort=False)
        if _is_text(cells) and len(counts) > max(FEW_LEVELS, counts.sum() / 2):
            return _ignored(cells, "most of its values differ, as identifiers and free text do")
        if len(counts) > MOST_LEVELS:
            notes.warning(
                f"Column {name!r} has {len(counts):,} labels. "
                f"All but the {MOST_LEVELS} most common count as gaps."
            )
        # By frequency and then by first appearance, so that spelling can't matter.
        common = counts.sort_values(ascending=False, kind="stable").index[:MOST_LEVELS]
        column = Column(name, kind, levels=tuple(common))
    elif kind == "date":
        calendar = _calendar(read.dates(cells))
        column = Column(name, kind, parts=tuple(calendar.columns[calendar.nunique() > 1]))
    else:
        column = Column(name, kind)

    values = column.encode(cells)
    if len(np.unique(values)) < 2:
        return _ignored(cells, "it is the same in every training row")
    if missing := int(np.isnan(values[:, 0]).sum()):
        return replace(column, missing=missing)
    fills = [0.0] if kind == "category" else np.median(values, axis=0).tolist()
    return replace(column, fills=tuple(fills))


def kind_of(cells: pd.Series) -> Kind:
    if is_datetime64_any_dtype(cells):
        return "date"
    if not _is_text(cells):
        return "number" if is_numeric_dtype(cells) and not is_bool_dtype(cells) else "category"
    texts = read.unmarked(cells).dropna().astype("string")
    if texts.empty:
        return "category"
    # A stray word among many different numbers is a slip; among a few, such as 1, 2, 3+, a label.
    needed = NEARLY_ALL if texts.nunique() > FEW_LEVELS else 1
    if pd.to_numeric(texts, errors="coerce").notna().all():
        return "number"
    if texts.str.fullmatch(DATE_LIKE).mean() >= needed:
        return "date"
    return "number" if texts.str.fullmatch(NUMBER_LIKE).mean() >= needed else "category"


def _is_text(cells: pd.Series) -> bool:
    return not (is_numeric_dtype(cells) or isinstance(cells.dtype, pd.CategoricalDtype))


def _ignored(cells: pd.Series, reason: str) -> Column:
    notes.warning(f"Column {cells.name!r} is set aside: {reason}.")
    return Column(str(cells.name), "ignored", int(read.labels(cells).isna().sum()))


def _calendar(times: pd.Series) -> pd.DataFrame:
    at = times.dt
    parts = {"year": at.year, "month": at.month, "day": at.day, "weekday": at.day_of_week}
    return pd.DataFrame({**parts, "hour": at.hour + at.minute / 60}).astype(float)
