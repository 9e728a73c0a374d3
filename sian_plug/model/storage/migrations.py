"""Brings a model that was saved in an earlier format up to the current one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction
from sian_plug.model.additive import Model
from sian_plug.model.bands import Band, Interval
from sian_plug.model.components import base_levels
from sian_plug.tables.encoding.columns import Column


def migrated(model: Model) -> Model:
    """A model of format 1 or 2, with what format 3 stores of each column worked out."""
    grids = (each.grid for each in model.histograms if len(each.grid.term) == 1)
    knots = {model.schema.features[grid.term[0]].name: grid.axes[0].knots for grid in grids}

    def completed(column: Column) -> Column:
        spelling, span = column.spelling, None
        if column.has_span and (own := knots.get(column.features[0].name)) is not None:
            span = float(own[0]), float(own[-1])
            if column.kind == "number":
                spelling = replace(spelling, largest=max(map(abs, span)))
        if column.parts and not spelling.notation and not {"day", "hour"} & {*column.parts}:
            # Its dates may have been written as 2020-01, and the model needs no more.
            spelling = replace(spelling, unit="month" if "month" in column.parts else "year")
        return replace(column, spelling=spelling, span=span)

    columns = tuple(map(completed, model.schema.columns))
    return replace(model, schema=replace(model.schema, columns=columns))


def band_of_errors(error: GridFunction, histograms: Sequence[GridFunction]) -> Band:
    """A band of formats 4 to 6, which store only the standard error of the component.

    That of a difference is at most the sum of the two.
    """
    term, bases = error.grid.term, base_levels(histograms)
    axes = zip(term, error.grid.axes, strict=True)
    grid = KnotGrid(
        term, tuple(Axis(np.union1d(a.knots, [bases[j]]), a.is_category) for j, a in axes)
    )
    base = np.array([[bases.get(j, np.nan) for j in range(max(term) + 1)]])
    is_other = (grid.points[:, term] != base[:, term]).any(axis=1, keepdims=True)
    cells = error(grid.points)
    none, own, apart = (
        GridFunction.of_cells(grid, each)
        for each in (0 * cells, cells, is_other * (cells + error(base)))
    )
    return Band(Interval(none, own), Interval(none, apart))
