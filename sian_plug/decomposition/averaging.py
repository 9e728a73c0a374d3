"""The methods that average the other features out: functional ANOVA and partial dependence."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from scipy.stats import qmc

from sian_plug.contract.rows import Array
from sian_plug.contract.terms import Term, subsets
from sian_plug.decomposition.task import DecompositionTask, Parts, centred
from sian_plug.grids.bases import KnotGrid
from sian_plug.grids.functions import GridFunction, mesh
from sian_plug.search.dependence import Dependences, partial_dependence

SAMPLE_ROWS = 1 << 14
H_ROWS = 256
FEWEST_BACKGROUND = 32
FEWEST_CELLS, MOST_CELLS = 100, 2000  # of an interaction's grid


def fanova(task: DecompositionTask) -> Parts:
    """Functional ANOVA (Hooker, 2004), with each feature drawn independently from its own column.

    f_A = Π_{j∈A} (I − E_j) E_{−A} f: average the rest out, and then centre along each feature.
    """
    rows, functions = _independent_rows(task, SAMPLE_ROWS), {}
    for grids, count in _orders(task):
        probes = [list(_probes(task, grid).values()) for grid in grids]
        queries = [(grid.term, mesh(values)) for grid, values in zip(grids, probes, strict=True)]
        averages = partial_dependence(task.predict, rows[:count], queries)
        for grid, values, average in zip(grids, probes, averages, strict=True):
            table = average.reshape([len(each) for each in values])
            for index, (feature, axis) in enumerate(zip(grid.term, grid.axes, strict=True)):
                mass = KnotGrid((feature,), (axis,)).design(rows).sum(axis=0)[: table.shape[index]]
                table = table - np.average(table, index, mass, keepdims=True)
            functions[grid.term] = GridFunction.padded(grid, table)
    link = task.predict(rows)
    return Parts(float(link.mean()), functions, rows, link)


def pdp(task: DecompositionTask) -> Parts:
    """Partial dependence over the real rows, minus that of the subsets: f_A = Σ_{U⊆A} ±PD_U."""
    rows, functions = task.X[:SAMPLE_ROWS], {}
    h_squared: dict[Term, float] = {}
    for grids, count in _orders(task):
        # Subsets are evaluated again on the term's grid, so that additive parts cancel exactly.
        probes = [_probes(task, grid) for grid in grids]
        queries = [
            (part, mesh([values[j] for j in part]))
            for grid, values in zip(grids, probes, strict=True)
            for part in _parts(grid.term)
        ]
        averages = partial_dependence(task.predict, rows[:count], queries)
        for grid, values in zip(grids, probes, strict=True):
            term = grid.term
            table = sum(
                (-1) ** (len(term) - len(part))
                * next(averages).reshape([len(values[j]) if j in part else 1 for j in term])
                for part in _parts(term)
            )
            functions[term] = centred(grid, np.asarray(table), rows)
        if terms := [grid.term for grid in grids if len(grid.term) > 1]:
            dependences = Dependences(task.predict, rows[-H_ROWS:], rows[:count])
            h_squared.update(zip(terms, dependences.h_squared(terms), strict=True))
    link = task.predict(rows)
    return Parts(float(link.mean()), functions, rows, link, h_squared=h_squared)


def _parts(term: Term) -> list[Term]:
    return [term, *subsets(term)]


def _probes(task: DecompositionTask, grid: KnotGrid) -> dict[int, Array]:
    return {j: task.probes(j, axis) for j, axis in zip(grid.term, grid.axes, strict=True)}


def _orders(task: DecompositionTask) -> Iterator[tuple[list[KnotGrid], int]]:
    """Each order's grids, and how many rows a cell averages over. Orders share the budget."""
    budget = task.budget / len(task.terms[-1])
    for _, group in groupby(task.terms, key=len):
        terms = list(group)
        cells = np.clip(2 * math.sqrt(budget / len(terms)), FEWEST_CELLS, MOST_CELLS)
        grids = [task.grid(term, cells) for term in terms]
        points = sum(math.prod(len(axis.knots) for axis in grid.axes) for grid in grids)
        count = np.clip(budget / points, FEWEST_BACKGROUND, SAMPLE_ROWS)
        yield grids, 1 << round(math.log2(count))  # Sobol points are balanced only in powers of two


def _independent_rows(task: DecompositionTask, count: int) -> Array:
    """Sobol points mapped through each column's quantiles, so that every value occurs in `X`."""
    shares = qmc.Sobol(len(task.features), seed=task.rng).random(count)
    ranks = (shares * len(task.X)).astype(int)
    return np.take_along_axis(np.sort(task.X, axis=0), ranks, axis=0)
