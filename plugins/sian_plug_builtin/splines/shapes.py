"""A fitted spline model: a table of numbers for each term."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from sian_plug import Array, Axis, GridFunction, KnotGrid, Shapes, State, Term
from sian_plug_builtin.splines.design import Design
from sian_plug_builtin.splines.smoother import Smoothness


@dataclass(frozen=True)
class SplineShapes(Shapes):
    # For each term its own table, and then those of any subsets that only it brought in.
    tables: Sequence[Sequence[GridFunction]]
    smoothness: Mapping[Term, Smoothness]  # for refitting; it is not saved

    @classmethod
    def of(
        cls,
        terms: Sequence[Term],
        design: Design,
        coefficients: Array,
        intercept: Array | float,
        smoothness: Mapping[Term, Smoothness],
    ) -> SplineShapes:
        cells = design.tables(coefficients)
        cells[0] += intercept
        tables: dict[Term, list[GridFunction]] = {term: [] for term in terms}
        for modes, own in zip(design.terms, cells, strict=True):
            owners = (term for term in terms if set(modes.term) < set(term))
            owner = modes.term if modes.term in tables else next(owners)
            tables[owner].append(GridFunction.of_cells(modes.grid, own))
        return cls(list(tables.values()), smoothness)

    @property
    def terms(self) -> list[Term]:
        return [own[0].grid.term for own in self.tables]

    def contributions(self, X: Array) -> Array:
        return np.stack([self.contribution(X, index) for index in range(len(self.tables))], axis=1)

    def contribution(self, X: Array, index: int) -> Array:
        return np.asarray(sum(table(X) for table in self.tables[index]))

    def total_contribution(self, X: Array) -> Array:
        X = np.asfortranarray(X)
        return np.asarray(sum(table(X) for own in self.tables for table in own))

    def state(self) -> State:
        return {"tables": [[asdict(table) for table in own] for own in self.tables]}

    @classmethod
    def restore(cls, state: State) -> SplineShapes:
        def table(grid: State, values: Array) -> GridFunction:
            axes = tuple(Axis(**axis) for axis in grid["axes"])
            return GridFunction(KnotGrid(tuple(grid["term"]), axes), values)

        return cls([[table(**each) for each in own] for own in state["tables"]], {})
