"""A model's purified terms, exactly, as tables.

A purified term is the backend's tables, less what it gave to its subsets and plus what it got from
larger terms. Each of these is linear between its own knots, so their sum is a table on the union of
their knots. That union can have millions of cells for a triple. Such a term stays a sum of small
tables, one over all its features and one for each subset.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from sian_plug.contract.errors import SianError, option
from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, term_label
from sian_plug.grids.bases import Axis, KnotGrid
from sian_plug.grids.functions import GridFunction
from sian_plug.model.additive import Model
from sian_plug.model.components import Component, histogram_of
from sian_plug.model.storage.check_rows import CheckRows

MOST_JOINED_CELLS = 20_000  # enough for nearly every pair to be one table
TOLERANCE = 1e-7  # relative to the largest contribution


@dataclass(frozen=True)
class TermTables:
    name: str
    component: Component
    # They add up to the component, on the link scale. The first is over all its features.
    tables: list[GridFunction]

    def __call__(self, X: Array) -> Array:
        return np.asarray(sum(table(X) for table in self.tables))


def tables_of(model: Model, most_joined_cells: int = MOST_JOINED_CELLS) -> list[TermTables]:
    """The terms, the most important first. One that fits into so many cells is a single table."""
    fitted = _backend_tables(model)
    terms = [
        TermTables(
            term_label(model.schema.names(each.term)),
            each,
            _gathered(list(_pieces(model, fitted, each.term)), most_joined_cells),
        )
        for each in model.components
    ]
    # A backend may do more with its tables than add them up.
    seen = CheckRows.of(model)
    miss = np.abs(np.hstack([term(seen.X) for term in terms]) - seen.contributions).max()
    if not miss <= TOLERANCE * max(model.units.scale, np.abs(seen.contributions).max()):
        raise _not_tables(model)
    return terms


def _backend_tables(model: Model) -> Sequence[Sequence[GridFunction]]:
    """For each of the backend's terms, the functions that add up to it, if its shapes have them."""
    tables = getattr(model.shapes, "tables", None)
    selected = [each for each in model.components if not each.implied]
    if not isinstance(tables, Sequence) or len(tables) != len(selected):
        raise _not_tables(model)
    for own, term in zip(tables, model.purification.terms, strict=False):
        if not isinstance(own, Sequence) or not all(
            isinstance(each, GridFunction) and set(each.grid.term) <= set(term) for each in own
        ):
            raise _not_tables(model)
    return tables


def _not_tables(model: Model) -> SianError:
    return SianError(
        f"The terms of this model's backend, {model.backend}, are not tables, and tables sampled "
        f"from them would predict worse. To export a model, fit it with "
        f"{option('backend', 'spline')}."
    )


def _pieces(
    model: Model, fitted: Sequence[Sequence[GridFunction]], term: Term
) -> Iterator[GridFunction]:
    """Functions that add up to a purified term. The first is over all its features."""
    purification, scale = model.purification, model.units.scale
    index = purification.terms.index(term)
    grid, mean = _least_grid(model, term), purification.means[index]
    yield GridFunction(grid, np.broadcast_to(-scale * mean, (*grid.shape, len(mean))))
    for table in fitted[index] if index < len(fitted) else ():
        values = model.objective.identified(table.values.astype(float))
        yield GridFunction(table.grid, scale * values)
    for source, transfers in purification.transfers.items():
        for each in transfers:
            if term in (source, each.grid.term):
                factor = -scale if source == term else scale
                yield GridFunction(each.grid, factor * each.values.astype(float))


def _least_grid(model: Model, term: Term) -> KnotGrid:
    """A main effect lists every label, or its histogram's knots and its base. Others need one."""
    axes = []
    for j in term:
        axis = histogram_of(model.histograms, (j,)).grid.axes[0]
        knots = np.union1d(axis.knots, [model.bases[j]])
        knots = np.arange(float(model.schema.features[j].levels)) if axis.is_category else knots
        axes.append(Axis(knots if len(term) == 1 else knots[:1], axis.is_category))
    return KnotGrid(term, tuple(axes))


def _gathered(pieces: list[GridFunction], most_joined_cells: int) -> list[GridFunction]:
    """The pieces as one table if that is small, or else as one for each set of features."""
    by_features: dict[Term, list[GridFunction]] = {}
    for piece in pieces:
        by_features.setdefault(piece.grid.term, []).append(piece)
    groups = sorted(by_features.values(), key=lambda group: -len(group[0].grid.term))
    apart = sum(math.prod(_common_grid(group).shape) for group in groups)
    if math.prod(_common_grid(pieces).shape) <= max(apart, most_joined_cells):
        groups = [pieces]
    return [_sum(group) for group in groups]


def _common_grid(pieces: Sequence[GridFunction]) -> KnotGrid:
    """The union of the pieces' knots, over the features of the first."""
    term, axes = pieces[0].grid.term, []
    for j in term:
        own = [each.grid.axes[each.grid.term.index(j)] for each in pieces if j in each.grid.term]
        axes.append(Axis(reduce(np.union1d, (axis.knots for axis in own)), own[0].is_category))
    return KnotGrid(term, tuple(axes))


def _sum(pieces: Sequence[GridFunction]) -> GridFunction:
    grid = _common_grid(pieces)
    X = grid.points
    return GridFunction.of_cells(grid, np.asarray(sum(each(X) for each in pieces)))
