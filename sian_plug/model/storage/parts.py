"""The stored forms of a model's parts, each beside the function that reads it back."""

from dataclasses import asdict
from typing import Any, TypeVar

import numpy as np
from pydantic import PositiveFloat, TypeAdapter

from sian_plug.contract.rows import Array, Units
from sian_plug.contract.terms import Term
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.bins import Bins
from sian_plug.grids.functions import GridFunction
from sian_plug.model.bands import Band, Interval
from sian_plug.model.means import Means
from sian_plug.model.purification import Purification
from sian_plug.smoothing.covariance import Basis, Block, Coefficients, Covariance

Stored = TypeVar("Stored")


def checked(kind: type[Stored], stored: dict[str, Any]) -> Stored:
    return TypeAdapter(kind).validate_python(stored)


def read_units(constant: Array, **sizes: float) -> Units:
    return Units(constant.astype(float), **{name: float(size) for name, size in sizes.items()})


def read_grid(stored: dict[str, Any]) -> KnotGrid:
    return KnotGrid(tuple(stored["term"]), tuple(Axis(**axis) for axis in stored["axes"]))


def stored_histograms(histograms: list[GridFunction]) -> list[dict[str, Any]]:
    return [{"grid": asdict(each.grid), "mass": each.values} for each in histograms]


def read_histograms(stored: list[dict[str, Any]]) -> list[GridFunction]:
    return [GridFunction(read_grid(each["grid"]), each["mass"]) for each in stored]


def stored_covariance(covariance: Covariance) -> dict[str, Any]:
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


def read_covariance(bases: list[Any], blocks: list[Any], freedom: float | None) -> Covariance:
    def block(grid: Any, purified: Array, added: Array, matrices: Array, **others: Any) -> Block:
        whole = matrices + np.triu(matrices, 1).swapaxes(-1, -2)
        named = dict(zip(("covariance", "excess", "expected_excess"), whole, strict=True))
        functions = (GridFunction(read_grid(grid), each) for each in (purified, added))
        return Block(Coefficients(**others, **named), *functions)

    return Covariance(
        {
            tuple(each["grid"]["term"]): Basis(**each | {"grid": read_grid(each["grid"])})
            for each in bases
        },
        {each["grid"]["term"][0]: block(**each) for each in blocks},
        TypeAdapter(PositiveFloat | None).validate_python(freedom),
    )


def stored_purification(purification: Purification) -> dict[str, Any]:
    transfers = [
        {"source": source, "grid": asdict(each.grid), "coefficients": each.cells}
        for source, own in purification.transfers.items()
        for each in own
    ]
    return {"terms": purification.terms, "transfers": transfers, "means": purification.means}


def read_purification(
    terms: list[Any], transfers: list[dict[str, Any]], means: Array
) -> Purification:
    by_source: dict[Term, list[GridFunction]] = {}
    for each in transfers:
        function = GridFunction.of_cells(read_grid(each["grid"]), each["coefficients"])
        by_source.setdefault(tuple(each["source"]), []).append(function)
    return Purification([tuple(term) for term in terms], by_source, means)


def stored_band(band: Band) -> dict[str, Any]:
    return {
        "grid": asdict(band.around.error.grid),
        "shift": band.around.shift.values,
        "error": band.around.error.values,
        "base_shift": band.against_base.shift.values,
        "base_error": band.against_base.error.values,
        "freedom": band.freedom,
    }


def read_band(stored: dict[str, Any]) -> Band:
    grid = read_grid(stored["grid"])
    around, against_base = (
        Interval(GridFunction(grid, stored[f"{of}shift"]), GridFunction(grid, stored[f"{of}error"]))
        for of in ("", "base_")
    )
    return Band(
        around, against_base, TypeAdapter(PositiveFloat | None).validate_python(stored["freedom"])
    )


def read_means(stored: dict[str, Any]) -> Means:
    bins = tuple(Bins(**each) for each in stored["bins"])
    means = Means(bins, stored["rows"], stored["observed"], stored["predicted"])
    shape = tuple(each.size for each in bins)
    if not shape == means.rows.shape == means.observed.shape[:-1] == means.predicted.shape[:-1]:
        raise ValueError("the means don't fit their bins")
    return means
