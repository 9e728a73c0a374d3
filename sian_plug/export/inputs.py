"""The features that a model's terms use: their columns, and where the training rows lie."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite

import numpy as np

from sian_plug.contract.rows import Array
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction
from sian_plug.model.additive import Model
from sian_plug.model.components import MOST_DRAWN_FEATURES, histogram_of
from sian_plug.tables.cells import label
from sian_plug.tables.encoding.columns import Column
from sian_plug.tables.notation.partial_dates import TIME


@dataclass(frozen=True)
class Input:
    name: str
    column: Column
    part: str | None  # of a date; "time" is the hour of a time of day, which counts seconds too
    fill: float | None  # what a missing value becomes, encoded; None if it has a slot of its own
    missing_marks: tuple[str, ...]  # those that training was given, or found

    def shown(self, value: float) -> str | float:
        """Decode a value to the label or the number that the user knows."""
        return self.column.levels[int(value)] if self.column.levels else float(value)


def inputs_of(model: Model) -> dict[int, Input]:
    """Return the features that are in some term, by their positions."""
    every = []
    for column in model.schema.columns:
        marks = tuple(filter(None, map(label, (*model.schema.missing, *column.spelling.gaps))))
        for index, feature in enumerate(column.features):
            part = column.parts[index] if column.parts else None
            part = "time" if part == "hour" and column.spelling.unit == TIME else part
            fill = column.fills[index] if column.fills else None
            every.append(Input(feature.name, column, part, fill, marks))
    return {j: every[j] for j in sorted(model.used)}


def numbers_among(marks: Iterable[str]) -> Iterator[float]:
    for mark in marks:
        with suppress(ValueError):
            if isfinite(value := float(mark)):
                yield value


def shares_of(histograms: Sequence[GridFunction], grid: KnotGrid) -> Array | None:
    """Spread a term's histogram of the training rows, or of their exposure, over a grid's cells."""
    if not histograms or len(grid.term) > MOST_DRAWN_FEATURES:
        return None
    histogram = histogram_of(histograms, grid.term)
    mass = histogram.values.astype(float)
    for j, source, axis in zip(grid.term, histogram.grid.axes, grid.axes, strict=True):
        if axis.is_category:  # the labels in the last slot share it as they share all rows
            alone = histogram_of(histograms, (j,))
            labels = alone.grid.axes[0]
            overlap = _overlap(source, labels).T * alone.values @ _overlap(axis, labels)
        else:
            overlap = np.maximum(_overlap(axis, source), _overlap(source, axis).T)
        totals = overlap.sum(axis=1, keepdims=True)
        mass = np.tensordot(mass, overlap / np.where(totals > 0, totals, 1), (0, 0))
    return mass.ravel()


def _overlap(axis: Axis, other: Axis) -> Array:
    """Return how the slots of `other` fall into those of `axis`, as (other's slots, slots)."""
    return KnotGrid((0,), (axis,)).design(KnotGrid((0,), (other,)).points).toarray()
