"""The JSON form of a model's tables; docs/topics/export.md describes it."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np

from sian_plug.export.inputs import Input, inputs_of, numbers_among, shares_of
from sian_plug.grids.functions import GridFunction
from sian_plug.model.additive import Model
from sian_plug.model.tables import TermTables, tables_of
from sian_plug.plots.views.effects import LEVEL
from sian_plug.plugging.registry import DISTRIBUTION

FORMAT, FORMAT_VERSION = "sian-plug tables", 1


def document_of(model: Model) -> str:
    terms, inputs = tables_of(model), inputs_of(model)
    content = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": version(DISTRIBUTION),
        "target": model.target.name,
        "link": model.objective.link,
        "classes": model.target.classes,
        "exposure": model.target.exposure,
        "intercept": model.intercept.tolist(),
        "event": model.target.event,
        "baseline": model.baseline and {k: v.tolist() for k, v in vars(model.baseline).items()},
        "features": {each.name: _feature(each, model.bases[j]) for j, each in inputs.items()},
        "terms": [_term(model, term, inputs) for term in terms],
    }
    return json.dumps(content, allow_nan=False) + "\n"


def _feature(feature: Input, base: float) -> dict[str, Any]:
    column = feature.column
    # A number is missing however its mark was written, so each also has its shortest form.
    marks = (repr(mark).removesuffix(".0") for mark in numbers_among(feature.missing_marks))
    content = {
        "column": column.name,
        "kind": column.kind,
        "part": feature.part,
        "unit": column.spelling.unit if column.kind == "number" else "",
        "gaps": list(dict.fromkeys([*feature.missing_marks, *marks])),
        "fill": None if feature.fill is None else feature.shown(feature.fill),
        "base": feature.shown(base),
    }
    if not column.levels:
        return content | {"cap": column.cap}
    spellings = {key: column.levels[code] for key, code in column.spellings.items()}
    merged = {label: level for label, level in column.merged if label in column.labels}
    return content | {"labels": column.levels, "spellings": spellings, "merged": merged}


def _term(model: Model, term: TermTables, inputs: dict[int, Input]) -> dict[str, Any]:
    component, grid = term.component, term.tables[0].grid
    shares, exposed = (shares_of(each, grid) for each in (model.histograms, model.exposures))
    band = dict.fromkeys(("low", "high", "margins"))
    if model.has_band(grid.term):
        (low, high), whole = model.band(grid.term, grid.points, LEVEL), term(grid.points)
        ends = low, high, np.maximum(whole - low, high - whole)
        band = {name: values.tolist() for name, values in zip(band, ends, strict=True)}
    return {
        "name": term.name,
        "importance": component.importance,
        "evidence": component.evidence,
        "p_value": component.p_value,
        "tables": [_table(table, inputs) for table in term.tables],
        **band,
        "shares": None if shares is None else shares.tolist(),
        "exposure_shares": None if exposed is None else exposed.tolist(),
    }


def _table(table: GridFunction, inputs: dict[int, Input]) -> dict[str, Any]:
    axes = [
        {"feature": inputs[j].name, "knots": list(map(inputs[j].shown, axis.knots))}
        for j, axis in zip(table.grid.term, table.grid.axes, strict=True)
    ]
    return {"axes": axes, "values": table.cells.tolist()}
