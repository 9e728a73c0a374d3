"""Brings a model that was saved in an earlier format up to the current one.

No other code asks which version a file had.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from sian_plug.contract.families import SquaredError
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction
from sian_plug.model.bands import Band, Interval
from sian_plug.model.components import base_levels
from sian_plug.model.storage import parts
from sian_plug.plugging.registry import DISTRIBUTION
from sian_plug.tables.encoding.columns import Column
from sian_plug.tables.encoding.schema import Schema

NO_CHECK_ROWS = object()  # no file can hold this, so a damaged one can't pass for an old one


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    """A file's content in the current format. A field that has a default may still be absent."""
    version, content = content["version"], dict(content)
    if version < 11:
        content["events"] = []
    if version >= 10:
        return content
    histograms, history = parts.read_histograms(content["histograms"]), content["history"]
    content |= dict.fromkeys(("covariance", "spread", "baseline"))
    content |= {"exposures": [], "bases": base_levels(histograms)}
    if version < 8:
        name = content["target"].get("loss", SquaredError.name)
        content["target"]["loss"] = {"name": name, "package": DISTRIBUTION, "options": {}}
    if version < 4:
        content["bands"] = []
    if version < 7:
        history["scored_reference"] = history["reference"]
        content["bands"] = [_band(each, content["bases"]) for each in content["bands"]]
    if version < 6:
        content["means"] = []
    if version < 3:
        content |= {"witnesses": NO_CHECK_ROWS, "schema": _schema(content["schema"], histograms)}
    return content


def _schema(stored: dict[str, Any], histograms: Sequence[GridFunction]) -> dict[str, Any]:
    """A schema of format 1 or 2, with what format 3 stores of each column worked out."""
    schema = parts.checked(Schema, stored)
    grids = (each.grid for each in histograms if len(each.grid.term) == 1)
    knots = {schema.features[grid.term[0]].name: grid.axes[0].knots for grid in grids}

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

    return asdict(replace(schema, columns=tuple(map(completed, schema.columns))))


def _band(stored: dict[str, Any], bases: dict[int, float]) -> dict[str, Any]:
    """A band of formats 4 to 6, which store only the standard error of the component.

    That of a difference is at most the sum of the two.
    """
    error = GridFunction(parts.read_grid(stored["grid"]), stored["error"])
    term = error.grid.term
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
    return parts.stored_band(Band(Interval(none, own), Interval(none, apart)))
