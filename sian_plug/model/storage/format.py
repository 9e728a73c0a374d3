"""The format of a saved model; docs/topics/saved-models.md outlines it.

Fields are written under their dataclasses' names. Renaming or removing one changes the format:
raise FORMAT_VERSION, migrate the old form in migrations.py, and keep the old files in the tests.
"""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from traceback import walk_tb
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from sian_plug.contract.backends import Backend
from sian_plug.contract.errors import Refusal, SianError, explained
from sian_plug.contract.objectives import Objective
from sian_plug.files.archive import damaged, read_archive, write_archive
from sian_plug.model.additive import Model
from sian_plug.model.bands import MOST_BANDED_FEATURES
from sian_plug.model.baseline import BaselineHazard
from sian_plug.model.components import Component
from sian_plug.model.history import History
from sian_plug.model.spread import Spread
from sian_plug.model.storage import parts
from sian_plug.model.storage.check_rows import CheckRows
from sian_plug.model.storage.migrations import NO_CHECK_ROWS, migrated
from sian_plug.openmp import short_spins
from sian_plug.plugging.choices import Choices
from sian_plug.plugging.options import configure, options_of, storable
from sian_plug.plugging.registry import DISTRIBUTION, Registry
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.rows.target import Target

FORMAT = "sian-plug model"
FORMAT_VERSION = 11


def save_model(model: Model, path: Path, registry: Registry) -> None:
    def named(kind: str, name: str) -> dict[str, Any]:
        entry = registry.entries.get((kind, name))
        return {"name": name, "package": entry and entry.package}

    loss = named("objective", model.target.loss.name)
    loss["options"] = storable(options_of(model.target.loss))
    content = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": version(DISTRIBUTION),
        "schema": asdict(model.schema),
        "target": asdict(model.target) | {"loss": loss},
        "objective": model.objective.name,
        "backend": named("backend", model.backend) | {"state": model.shapes.state()},
        "units": asdict(model.units),
        "purification": parts.stored_purification(model.purification),
        "components": [asdict(component) for component in model.components],
        "histograms": parts.stored_histograms(model.histograms),
        "exposures": parts.stored_histograms(model.exposures),
        "bases": list(model.bases.items()),
        "covariance": model.covariance and parts.stored_covariance(model.covariance),
        "events": parts.stored_histograms([*model.events.values()]),
        "spread": model.spread and asdict(model.spread),
        "baseline": model.baseline and asdict(model.baseline),
        "bands": [parts.stored_band(each) for each in model.bands.values()],
        "means": [{"term": term, **asdict(each)} for term, each in model.means.items()],
        "history": asdict(model.history),
        "witnesses": asdict(CheckRows.of(model)),
    }
    write_archive(path, content)


@short_spins()  # a backend may load torch or XGBoost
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
        content = migrated(content)
        backend = _installed("backend", content["backend"], path, registry)
        objective = _installed("objective", loss := content["target"]["loss"], path, registry)
    except SianError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise damaged(path) from error
    try:
        model = _model(content, backend, configure(objective(), loss["options"]))
        _exercise(model)
        rows = content["witnesses"]
        change = 0 if rows is NO_CHECK_ROWS else CheckRows(**rows).largest_change(model)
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


def _exercise(model: Model) -> None:
    """Use a loaded model once, so that inconsistent parts fail now and not at some later use."""
    X = np.zeros((1, len(model.schema.features)))
    link = model.link(X) + model.contributions(X).to_numpy().sum()
    if model.intercept.shape != (model.objective.outputs,) or not np.isfinite(link).all():
        raise ValueError("it can't predict")
    for ranked in model.history.levels:
        dict(zip(map(model.schema.names, ranked.terms), ranked.strengths, strict=True))
    for histogram in (*model.histograms, *model.events.values()):
        histogram(X)
    for band in model.bands.values():
        for each in (band.around, band.against_base):
            is_valid = np.isfinite(each.shift.values + each.error.values) & (each.error.values >= 0)
            if not (each.shift(X).shape == each.error(X).shape == link.shape and is_valid.all()):
                raise ValueError("a band holds no standard errors")
    banded = {term for term in model.purification.terms if len(term) <= MOST_BANDED_FEATURES}
    if model.bands and model.bands.keys() != banded:
        raise ValueError("a band is missing")
    for j in model.covariance.blocks if model.covariance else ():
        model.covariance.of_main_effect(j, X, model.base_row)  # type: ignore[union-attr]
    if model.spread:
        model.spread.interval(np.zeros(1), 0)
    if model.target.event:
        model.survival(X, 0)
    Choices(**model.history.choices)
    np.array(model.target.classes, model.target.dtype)


def _installed(kind: str, stored: dict[str, Any], path: Path, registry: Registry) -> Any:
    """The class of a plugin that a model needs."""
    if (entry := registry.entries.get((kind, stored["name"]))) is None:
        package = f"the package {stored['package']}" if stored["package"] else "its package"
        raise SianError(
            f"{path} needs the {kind} plugin {stored['name']!r}, which is not installed. "
            f"Install {package}; `sian-plug plugins` lists any that failed to load."
        )
    return entry.plugin


def _model(content: dict[str, Any], backend: type[Backend], loss: Objective) -> Model:
    bands = map(parts.read_band, content["bands"])
    return Model(
        schema=parts.checked(Schema, content["schema"]),
        target=parts.checked(Target, content["target"] | {"loss": loss}),
        backend=backend.name,
        shapes=backend.restore(content["backend"]["state"]),
        units=parts.read_units(**content["units"]),
        purification=parts.read_purification(**content["purification"]),
        components=[parts.checked(Component, component) for component in content["components"]],
        histograms=parts.read_histograms(content["histograms"]),
        history=parts.checked(History, content["history"]),
        bands={each.around.error.grid.term: each for each in bands},
        means={tuple(each["term"]): parts.read_means(each) for each in content["means"]},
        bases=TypeAdapter(dict[int, float]).validate_python(dict(content["bases"])),
        exposures=parts.read_histograms(content["exposures"]),
        covariance=content["covariance"] and parts.read_covariance(**content["covariance"]),
        events={each.grid.term[0]: each for each in parts.read_histograms(content["events"])},
        spread=content["spread"] and Spread(**content["spread"]),
        baseline=content["baseline"] and BaselineHazard(**content["baseline"]),
    )
