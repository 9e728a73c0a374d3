"""The format of a saved model; docs/topics/saved-models.md describes it.

Fields are written under their dataclasses' names. Renaming or removing one changes the format:
raise FORMAT_VERSION, migrate the old form in migrations.py, and keep the old files in the tests.
"""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from traceback import walk_tb
from typing import Any, TypeVar

import numpy as np
from pydantic import PositiveFloat, TypeAdapter

from sian_plug.contract.backends import Backend
from sian_plug.contract.errors import Refusal, SianError, explained
from sian_plug.contract.families import SquaredError
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Units
from sian_plug.contract.terms import Term
from sian_plug.files.archive import damaged, read_archive, write_archive
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.bins import Bins
from sian_plug.grids.functions import GridFunction
from sian_plug.model.additive import Model
from sian_plug.model.bands import MOST_BANDED_FEATURES, Band, Interval
from sian_plug.model.baseline import BaselineHazard
from sian_plug.model.components import Component, base_levels
from sian_plug.model.history import History
from sian_plug.model.means import Means
from sian_plug.model.purification import Purification
from sian_plug.model.spread import Spread
from sian_plug.model.storage.check_rows import Witnesses
from sian_plug.model.storage.migrations import band_of_errors, migrated
from sian_plug.plugging.choices import Choices
from sian_plug.plugging.options import configure, options_of, storable
from sian_plug.plugging.registry import DISTRIBUTION, Registry
from sian_plug.smoothing.covariance import Basis, Block, Coefficients, Covariance
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.rows.target import Target

Stored = TypeVar("Stored")

FORMAT = "sian-plug model"
FORMAT_VERSION = 10  # earlier ones lack fields, which get their defaults or come from migrations.py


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
        "purification": _stored_purification(model.purification),
        "components": [asdict(component) for component in model.components],
        "histograms": _stored_histograms(model.histograms),
        "exposures": _stored_histograms(model.exposures),
        "bases": list(model.bases.items()),
        "covariance": model.covariance and _stored_covariance(model.covariance),
        "spread": model.spread and asdict(model.spread),
        "baseline": model.baseline and asdict(model.baseline),
        "bands": [_stored_band(each) for each in model.bands.values()],
        "means": [{"term": term, **asdict(each)} for term, each in model.means.items()],
        "history": asdict(model.history),
        "witnesses": asdict(Witnesses.of(model)),
    }
    write_archive(path, content)


def _stored_histograms(histograms: list[GridFunction]) -> list[dict[str, Any]]:
    return [{"grid": asdict(each.grid), "mass": each.values} for each in histograms]


def _stored_covariance(covariance: Covariance) -> dict[str, Any]:
    """Its matrices are symmetric, and their lower halves pack to nothing as zeros."""
    blocks = [
        {
            "grid": asdict(block.purified.grid),
            "purified": block.purified.values,
            "added": block.added.values,
            **{name: getattr(block.coefficients, name) for name in ("prior", "fitted", "estimate")},
            "matrices": np.triu(np.array(block.coefficients.matrices)),
            "is_grouped": block.coefficients.is_grouped,
        }
        for block in covariance.blocks.values()
    ]
    bases = [asdict(each) for each in covariance.bases.values()]
    return {"bases": bases, "blocks": blocks, "freedom": covariance.freedom}


def _stored_purification(purification: Purification) -> dict[str, Any]:
    transfers = [
        {"source": source, "grid": asdict(each.grid), "coefficients": each.cells}
        for source, own in purification.transfers.items()
        for each in own
    ]
    return {"terms": purification.terms, "transfers": transfers, "means": purification.means}


def _stored_band(band: Band) -> dict[str, Any]:
    return {
        "grid": asdict(band.around.error.grid),
        "shift": band.around.shift.values,
        "error": band.around.error.values,
        "base_shift": band.against_base.shift.values,
        "base_error": band.against_base.error.values,
        "freedom": band.freedom,
    }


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
        backend = _installed("backend", content["backend"], path, registry)
        loss = content["target"].get("loss", SquaredError.name)
        if content["version"] < 8:
            loss = {"name": loss, "package": DISTRIBUTION, "options": {}}
        objective = _installed("objective", loss, path, registry)
    except (AttributeError, KeyError, TypeError) as error:
        raise damaged(path) from error
    try:
        model = _model(content, backend, configure(objective(), loss["options"]))
        _exercise(model)
        if content["version"] < 3:
            return migrated(model)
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


def _exercise(model: Model) -> None:
    """Use a loaded model once, so that inconsistent parts fail now and not at some later use."""
    X = np.zeros((1, len(model.schema.features)))
    link = model.link(X) + model.contributions(X).to_numpy().sum()
    if model.intercept.shape != (model.objective.outputs,) or not np.isfinite(link).all():
        raise ValueError("it can't predict")
    for ranked in model.history.levels:
        dict(zip(map(model.schema.names, ranked.terms), ranked.strengths, strict=True))
    for histogram in model.histograms:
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
    histograms = _histograms(content["histograms"])
    if content["version"] < 10:
        content = dict.fromkeys(("covariance", "spread", "baseline")) | content
        content |= {"exposures": [], "bases": base_levels(histograms)}
    bands = (
        [_band(each, histograms) for each in content["bands"]] if content["version"] >= 4 else []
    )
    means = content["means"] if content["version"] >= 6 else []
    return Model(
        schema=_checked(Schema, content["schema"]),
        target=_checked(Target, content["target"] | {"loss": loss}),
        backend=backend.name,
        shapes=backend.restore(content["backend"]["state"]),
        units=_units(**content["units"]),
        purification=_purification(**content["purification"]),
        components=[_checked(Component, component) for component in content["components"]],
        histograms=histograms,
        history=_checked(History, content["history"]),
        bands={each.around.error.grid.term: each for each in bands},
        means={tuple(each["term"]): _means(each) for each in means},
        bases=TypeAdapter(dict[int, float]).validate_python(dict(content["bases"])),
        exposures=_histograms(content["exposures"]),
        covariance=content["covariance"] and _covariance(**content["covariance"]),
        spread=content["spread"] and Spread(**content["spread"]),
        baseline=content["baseline"] and BaselineHazard(**content["baseline"]),
    )


def _checked(kind: type[Stored], stored: dict[str, Any]) -> Stored:
    return TypeAdapter(kind).validate_python(stored)


def _units(constant: Array, **sizes: float) -> Units:
    return Units(constant.astype(float), **{name: float(size) for name, size in sizes.items()})


def _histograms(stored: list[dict[str, Any]]) -> list[GridFunction]:
    return [GridFunction(_grid(each["grid"]), each["mass"]) for each in stored]


def _covariance(bases: list[Any], blocks: list[Any], freedom: float | None) -> Covariance:
    def block(grid: Any, purified: Array, added: Array, matrices: Array, **others: Any) -> Block:
        whole = matrices + np.triu(matrices, 1).swapaxes(-1, -2)
        named = dict(zip(("covariance", "excess", "expected_excess"), whole, strict=True))
        functions = (GridFunction(_grid(grid), each) for each in (purified, added))
        return Block(Coefficients(**others, **named), *functions)

    return Covariance(
        {
            tuple(each["grid"]["term"]): Basis(**each | {"grid": _grid(each["grid"])})
            for each in bases
        },
        {each["grid"]["term"][0]: block(**each) for each in blocks},
        TypeAdapter(PositiveFloat | None).validate_python(freedom),
    )


def _purification(terms: list[Any], transfers: list[dict[str, Any]], means: Array) -> Purification:
    by_source: dict[Term, list[GridFunction]] = {}
    for each in transfers:
        function = GridFunction.of_cells(_grid(each["grid"]), each["coefficients"])
        by_source.setdefault(tuple(each["source"]), []).append(function)
    return Purification([tuple(term) for term in terms], by_source, means)


def _band(stored: dict[str, Any], histograms: list[GridFunction]) -> Band:
    grid = _grid(stored["grid"])
    if "shift" not in stored:
        return band_of_errors(GridFunction(grid, stored["error"]), histograms)
    around, against_base = (
        Interval(GridFunction(grid, stored[f"{of}shift"]), GridFunction(grid, stored[f"{of}error"]))
        for of in ("", "base_")
    )
    return Band(
        around, against_base, TypeAdapter(PositiveFloat | None).validate_python(stored["freedom"])
    )


def _means(stored: dict[str, Any]) -> Means:
    bins = tuple(Bins(**each) for each in stored["bins"])
    means = Means(bins, stored["rows"], stored["observed"], stored["predicted"])
    shape = tuple(each.size for each in bins)
    if not shape == means.rows.shape == means.observed.shape[:-1] == means.predicted.shape[:-1]:
        raise ValueError("the means don't fit their bins")
    return means


def _grid(stored: dict[str, Any]) -> KnotGrid:
    return KnotGrid(tuple(stored["term"]), tuple(Axis(**axis) for axis in stored["axes"]))
