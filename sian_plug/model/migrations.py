"""Brings a model that was saved in an earlier format up to the current one."""

from dataclasses import replace
from typing import TypeVar

from sian_plug.model.additive import Model
from sian_plug.tables.columns import Column

Stored = TypeVar("Stored")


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
