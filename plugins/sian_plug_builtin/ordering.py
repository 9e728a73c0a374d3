"""Puts the features in an order of their own, so that that of the columns can't tip a close call.

Sums in another order round differently, and a search can turn that into other terms or grids.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from sian_plug import Checkpoint, GridFunction, KnotGrid, Problem, Rows, Term, thinned

Value = TypeVar("Value")


class Ordering:
    """`problem` has at most about `most` of the `rows`, with them and the features in order."""

    def __init__(self, problem: Problem, rows: Rows, most: int) -> None:
        rows, features = thinned(rows, problem.objective, most), problem.features
        self._old = sorted(range(len(features)), key=lambda j: rows.X[:256, j].tobytes())
        self._new = np.argsort(self._old).tolist()
        rows, features = (
            replace(rows, X=rows.X[:, self._old]),
            tuple(features[j] for j in self._old),
        )
        self.problem = Problem(rows, rows[:0], features, problem.objective)

    def inward(self, terms: Iterable[Term]) -> list[Term]:
        return [tuple(sorted(self._new[j] for j in term)) for term in terms]

    def outward(self, term: Term) -> Term:
        return tuple(sorted(self._old[j] for j in term))

    def turned(self, function: GridFunction) -> GridFunction:
        """A function of `problem`'s features, for the features in their old order."""
        term, axes = function.grid.term, function.grid.axes
        turn = np.argsort([self._old[j] for j in term]).tolist()
        grid = KnotGrid(self.outward(term), tuple(axes[i] for i in turn))
        return GridFunction(grid, function.values.transpose(*turn, len(term)))

    def restored(self, point: Checkpoint) -> Checkpoint:
        """A checkpoint of a fit of `problem`, for the features in their old order."""

        def keyed(values: Mapping[Term, Value]) -> dict[Term, Value]:
            return {self.outward(term): value for term, value in values.items()}

        return replace(
            point,
            fineness=keyed(point.fineness),
            scales=keyed(point.scales),
            functions=keyed({term: self.turned(each) for term, each in point.functions.items()}),
            design_effects=keyed(point.design_effects),
        )
