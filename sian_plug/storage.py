"""The format of a saved model; docs/saved-models.md describes it.

Fields are written under their dataclasses' names. Renaming or removing one changes the format:
raise FORMAT_VERSION, migrate the old form in `load_model`, and keep the old files in the tests.
"""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from sian_plug.archive import damaged, read_archive, write_archive
from sian_plug.components import Component, Histogram
from sian_plug.decomposition.grids import Axis, Grid
from sian_plug.decomposition.purification import Purification, Transfer
from sian_plug.errors import Refusal, SianError
from sian_plug.interfaces import Backend
from sian_plug.method import Choices
from sian_plug.model import History, Model
from sian_plug.problem import Array, Units
from sian_plug.registry import DISTRIBUTION, Registry
from sian_plug.tables.schema import Schema
from sian_plug.tables.target import Target

Stored = TypeVar("Stored")

FORMAT = "sian-plug model"
FORMAT_VERSION = 2  # format 1 lacks some fields, whose defaults are what it meant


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
    except (ImportError, Refusal):
        raise  # the file is not to blame
    except Exception as error:  # a backend's own code reads its state, and may raise anything
        raise damaged(path) from error
    return model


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
