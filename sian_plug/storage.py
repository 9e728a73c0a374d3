"""The format of a saved model; docs/saved-models.md describes it.

Fields are written under their dataclasses' names. Renaming or removing one changes the format:
raise FORMAT_VERSION, migrate the old form in `load_model`, and keep the old files in the tests.
"""

from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from traceback import walk_tb
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from sian_plug.archive import damaged, read_archive, write_archive
from sian_plug.components import Component, Histogram
from sian_plug.decomposition.grids import Axis, Grid
from sian_plug.decomposition.purification import Purification, Transfer
from sian_plug.errors import Refusal, SianError, explained
from sian_plug.interfaces import Backend
from sian_plug.method import Choices
from sian_plug.model import History, Model
from sian_plug.problem import Array, Units
from sian_plug.registry import DISTRIBUTION, Registry
from sian_plug.tables.columns import Column
from sian_plug.tables.schema import Schema
from sian_plug.tables.target import Target
from sian_plug.witnesses import Witnesses

Stored = TypeVar("Stored")

FORMAT = "sian-plug model"
FORMAT_VERSION = (
    3  # earlier ones lack fields: `_migrated` fills some in, and the rest have defaults
)


def save_model(model: Model, path: Path, registry: Registry) -> None:
    entry = registry.entries.get(("backend", model.backend))
    content = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": version(DISTRIBUTION),
        "schema": asdict(model.schema),
        "target": asdict(model.target),
        "objective": model.objective.name,
        "backend": {
            "name": model.backend,
            "package": entry and entry.package,
            "state": model.shapes.state(),
        },
        "units": asdict(model.units),
        "purification": asdict(model.purification),
        "components": [asdict(component) for component in model.components],
        "histograms": [asdict(histogram) for histogram in model.histograms],
        "history": asdict(model.history),
        "witnesses": asdict(Witnesses.of(model)),
    }
    write_archive(path, content)


def load_model(path: Path, registry: Registry) -> Model:
    content = read_archive(path)
    try:
        if content["format"] != FORMAT:
            raise damaged(path)
        if content["version"] > FORMAT_VERSION:
            raise SianError(
                f"{path} is in format version {content['version']}, which is newer than this "
                f"sian-plug reads ({FORMAT_VERSION}). Upgrade sian-plug."
            )
        backend = _backend(content["backend"], path, registry)
    except (KeyError, TypeError) as error:
        raise damaged(path) from error
    try:
        model = _model(content, backend)
        _exercise(model)
        if content["version"] < 3:
            return _migrated(model)
        change = Witnesses(**content["witnesses"]).largest_change(model)
    except Refusal:
        raise  # the file is not to blame
    except Exception as error:  # a backend's own code reads its state, and may raise anything
        if _arose_in_import(error):
            raise SianError(
                f"{path} needs a library that is missing or broken: {explained(error)}"
            ) from error
        raise damaged(path) from error
    if change:
        raise SianError(
            f"{path} no longer predicts what it did when it was saved: a check row is off by "
            f"{change:.3g}. The backend {backend.name}, or a library that it uses, differs from "
            f"that of then. Install the versions that saved it (sian-plug "
            f"{content.get('written_by')}), or fit the model again."
        )
    return model


def _arose_in_import(error: Exception) -> bool:
    frames = (frame for frame, _ in walk_tb(error.__traceback__))
    return isinstance(error, ImportError) or any(f.f_code.co_name == "<module>" for f in frames)


def _migrated(model: Model) -> Model:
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


def _exercise(model: Model) -> None:
    """Parts that don't fit each other must fail now, and not at some later use."""
    X = np.zeros((1, len(model.schema.features)))
    link = model.link(X) + model.contributions(X).to_numpy().sum()
    if model.intercept.shape != (model.objective.outputs,) or not np.isfinite(link).all():
        raise ValueError("it can't predict")
    for level in model.history.levels:
        dict(zip(map(model.schema.names, level.terms), level.strengths, strict=True))
    for histogram in model.histograms:
        histogram.grid.design(X) @ histogram.mass.ravel()
    Choices(**model.history.choices)
    np.array(model.target.classes, model.target.dtype)


def _backend(stored: dict[str, Any], path: Path, registry: Registry) -> type[Backend]:
    entry = registry.entries.get(("backend", stored["name"]))
    if entry is None or not issubclass(entry.plugin, Backend):
        package = f"the package {stored['package']}" if stored["package"] else "its package"
        raise SianError(
            f"{path} needs the backend plugin {stored['name']!r}, which is not installed. "
            f"Install {package}; `sian-plug plugins` lists any that failed to load."
        )
    return entry.plugin


def _model(content: dict[str, Any], backend: type[Backend]) -> Model:
    purification = content["purification"]
    return Model(
        schema=_checked(Schema, content["schema"]),
        target=_checked(Target, content["target"]),
        backend=backend.name,
        shapes=backend.restore(content["backend"]["state"]),
        units=_units(**content["units"]),
        purification=Purification(
            [tuple(term) for term in purification["terms"]],
            [Transfer(**_with_grid(transfer)) for transfer in purification["transfers"]],
            purification["means"],
        ),
        components=[_checked(Component, component) for component in content["components"]],
        histograms=[Histogram(**_with_grid(histogram)) for histogram in content["histograms"]],
        history=_checked(History, content["history"]),
    )


def _checked(kind: type[Stored], stored: dict[str, Any]) -> Stored:
    return TypeAdapter(kind).validate_python(stored)


def _units(constant: Array, **sizes: float) -> Units:
    return Units(constant.astype(float), **{name: float(size) for name, size in sizes.items()})


def _tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()
    }


def _with_grid(stored: dict[str, Any]) -> dict[str, Any]:
    grid = stored["grid"]
    axes = tuple(Axis(**axis) for axis in grid["axes"])
    return {**_tuples(stored), "grid": Grid(tuple(grid["term"]), axes)}
