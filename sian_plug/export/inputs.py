"""The features that a model's terms use, and the columns that they come from."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite

from sian_plug.model.additive import Model
from sian_plug.tables.cells import label
from sian_plug.tables.encoding.columns import Column
from sian_plug.tables.notation.partial_dates import TIME


@dataclass(frozen=True)
class Input:
    name: str
    column: Column
    part: str | None  # of a date; "time" is the hour of a time of day, which counts seconds too
    fill: float | None  # what a gap becomes, encoded; None if gaps have a slot of their own
    gaps: tuple[str, ...]  # the marks for a gap that training was given, or found

    def shown(self, value: float) -> str | float:
        """An encoded value as the user knows it."""
        return self.column.levels[int(value)] if self.column.levels else float(value)


def inputs_of(model: Model) -> dict[int, Input]:
    """By the features' positions."""
    every = []
    for column in model.schema.columns:
        gaps = tuple(filter(None, map(label, (*model.schema.missing, *column.spelling.gaps))))
        for index, feature in enumerate(column.features):
            part = column.parts[index] if column.parts else None
            part = "time" if part == "hour" and column.spelling.unit == TIME else part
            fill = column.fills[index] if column.fills else None
            every.append(Input(feature.name, column, part, fill, gaps))
    return {j: every[j] for j in sorted({j for each in model.components for j in each.term})}


def numbers_among(marks: Iterable[str]) -> Iterator[float]:
    for mark in marks:
        with suppress(ValueError):
            if isfinite(value := float(mark)):
                yield value
