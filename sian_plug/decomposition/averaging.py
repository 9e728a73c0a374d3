"""The methods that average the other features out: functional ANOVA and partial dependence."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from scipy.stats import qmc

from sian_plug.decomposition.dependence import Dependences, partial_dependence
from sian_plug.decomposition.grids import Grid
from sian_plug.decomposition.surfaces import Parts, Subject, Surface, mesh
from sian_plug.problem import Array, Term, subsets

SAMPLE_ROWS = 1 << 14
H_ROWS = 256
FEWEST_BACKGROUND = 32
FEWEST_CELLS, MOST_CELLS = 100, 2000  # of an interaction's grid


def fanova(subject: Subject) -> Parts:
    """Hooker (2004), with each feature drawn from its own column, apart from the others.

    f_A = Π_{j∈A} (I − E_j) E_{−A} f: average the rest out, and then centre along each feature.
    """
    rows, functions = _independent_rows(subject, SAMPLE_ROWS), {}
    for grids, count in _orders(subject):
        probes = [list(_probes(subject, grid).values()) for grid in grids]
        queries = [(grid.term, mesh(values)) for grid, values in zip(grids, probes, strict=True)]
        averages = partial_dependence(subject.predict, rows[:count], queries)
        for grid, values, average in zip(grids, probes, averages, strict=True):
            table = average.reshape([len(each) for each in values])
            for index, (feature, axis) in enumerate(zip(grid.term, grid.axes, strict=True)):
                mass = Grid((feature,), (axis,)).design(rows).sum(axis=0)[: table.shape[index]]
                table = table - np.average(table, index, mass, keepdims=True)
            functions[grid.term] = Surface(grid, table)
    link = subject.predict(rows)
    return Parts(float(link.mean()), functions, rows, link)


def pdp(subject: Subject) -> Parts:
    """Partial dependence on whole rows, less that of the subsets: f_A = Σ_{U⊆A} ±PD_U."""
    rows, functions = subject.X[:SAMPLE_ROWS], {}
    h_squared: dict[Term, float] = {}
    for grids, count in _orders(subject):
        # Each subset is taken again on its term's own grid, so that a sum cancels exactly.
        probes = [_probes(subject, grid) for grid in grids]
        queries = [
            (part, mesh([values[j] for j in part]))
            for grid, values in zip(grids, probes, strict=True)
            for part in _parts(grid.term)
        ]
        averages = partial_dependence(subject.predict, rows[:count], queries)
        for grid, values in zip(grids, probes, strict=True):
            term = grid.term
            table = sum(
                (-1) ** (len(term) - len(part))
                * next(averages).reshape([len(values[j]) if j in part else 1 for j in term])
                for part in _parts(term)
            )
            functions[term] = Surface(grid, np.asarray(table)).centred(rows)
        if terms := [grid.term for grid in grids if len(grid.term) > 1]:
            dependences = Dependences(subject.predict, rows[-H_ROWS:], rows[:count])
            h_squared.update(zip(terms, dependences.h_squared(terms), strict=True))
    link = subject.predict(rows)
    return Parts(float(link.mean()), functions, rows, link, h_squared=h_squared)


def _parts(term: Term) -> list[Term]:
    return [term, *subsets(term)]


def _probes(subject: Subject, grid: Grid) -> dict[int, Array]:
    return {j: subject.probes(j, axis) for j, axis in zip(grid.term, grid.axes, strict=True)}


def _orders(subject: Subject) -> Iterator[tuple[list[Grid], int]]:
    """Each order's grids, and how many rows a cell averages over. Orders share the budget."""
    budget = subject.budget / len(subject.terms[-1])
    for _, group in groupby(subject.terms, key=len):
        terms = list(group)
        cells = np.clip(2 * math.sqrt(budget / len(terms)), FEWEST_CELLS, MOST_CELLS)
        grids = [subject.grid(term, cells) for term in terms]
        points = sum(math.prod(len(axis.knots) for axis in grid.axes) for grid in grids)
        count = np.clip(budget / points, FEWEST_BACKGROUND, SAMPLE_ROWS)
        yield grids, 1 << round(math.log2(count))  # Sobol points are even in powers of two


def _independent_rows(subject: Subject, count: int) -> Array:
    """Sobol points, taken through each column's quantiles. So every value is one that occurs."""
    shares = qmc.Sobol(len(subject.features), seed=subject.rng).random(count)
    ranks = (shares * len(subject.X)).astype(int)
    return np.take_along_axis(np.sort(subject.X, axis=0), ranks, axis=0)
