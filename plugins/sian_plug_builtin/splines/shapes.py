"""A fitted spline model: a table of numbers for each term."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from sian_plug import Array, Axis, GridFunction, KnotGrid, Shapes, State, Term

if TYPE_CHECKING:
    from sian_plug import Checkpoint


@dataclass(frozen=True)
class SplineShapes(Shapes):
    # For each term its own table, and then those of any subsets that only it brought in.
    tables: Sequence[Sequence[GridFunction]]
    # These two are for the bands, and are not saved.
    checkpoint: Checkpoint | None = None
    unfitted: Sequence[GridFunction] = ()

    @classmethod
    def of(
        cls,
        terms: Sequence[Term],
        functions: Sequence[GridFunction],
        checkpoint: Checkpoint | None = None,
        unfitted: Sequence[GridFunction] = (),
    ) -> SplineShapes:
        """Share out among `terms` the functions of `closure(terms)`, with their own ones first."""
        tables: dict[Term, list[GridFunction]] = {term: [] for term in terms}
        for function in functions:
            own = function.grid.term
            owner = own if own in tables else next(t for t in terms if set(own) < set(t))
            tables[owner].append(function)
        return cls(list(tables.values()), checkpoint, unfitted)

    @property
    def terms(self) -> list[Term]:
        return [own[0].grid.term for own in self.tables]

    def contributions(self, X: Array) -> Array:
        values = GridFunction.evaluate(chain(*self.tables), X)
        return np.stack([sum(islice(values, len(own))) for own in self.tables], axis=1)

    def contribution(self, X: Array, index: int) -> Array:
        first, *others = self.tables[index]
        return sum((table(X) for table in others), first(X))

    def total_contribution(self, X: Array) -> Array:
        return np.asarray(sum(GridFunction.evaluate(chain(*self.tables), X)))

    def state(self) -> State:
        return {"tables": [[asdict(table) for table in own] for own in self.tables]}

    @classmethod
    def restore(cls, state: State) -> SplineShapes:
        def table(grid: State, values: Array) -> GridFunction:
            axes = tuple(Axis(**axis) for axis in grid["axes"])
            return GridFunction(KnotGrid(tuple(grid["term"]), axes), values)

        return cls([[table(**each) for each in own] for own in state["tables"]])
