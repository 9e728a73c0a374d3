"""Finds the interactions that have finer detail than their nets could follow."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from sian_plug import Array, Problem, Rows, Shapes, Term
from sian_plug_builtin.neural.embedding import Slots

FEWEST_ROWS, MOST_ROWS = 1000, 100_000  # with fewer, a grid is no finer than a small net
ROWS_PER_CELL = 8
SHRINKAGE = 4.0  # each cell's mean counts this many more rows, with a residual of zero
LEAST_EVIDENCE = 3.5  # in standard errors, which chance reaches in one term of 4,000


def terms_with_detail(
    shapes: Shapes, problem: Problem, terms: Sequence[Term], most: int
) -> list[Term]:
    """The interactions on whose fine grid the training residuals predict the validation residuals.

    Training rows can't judge that: duplicate rows and those of one group agree on any grid.
    """
    candidates = [term for term in terms if len(term) > 1]
    if not candidates or len(problem.train) < FEWEST_ROWS:
        return []
    train, validation = problem.train[:MOST_ROWS], problem.validation[:MOST_ROWS]
    sample, X = replace(problem, train=train), np.vstack([train.X, validation.X])
    residuals = np.vstack([_residuals(shapes, problem, rows) for rows in (train, validation)])

    @cache
    def bins(feature: int, order: int) -> Array:
        side = max(2, round((len(train) / ROWS_PER_CELL) ** (1 / order)))
        return Slots.of(sample, [feature], side).positions(X)[:, 0].round().astype(int)

    def grid_fit(term: Term, shrinkage: float) -> Array:
        return _cell_means([bins(j, len(term)) for j in term], residuals, train.weight, shrinkage)

    def evidence(term: Term) -> float:
        agreement = grid_fit(term, SHRINKAGE) * residuals
        products = validation.weight * agreement[len(train) :].sum(axis=1)
        return float(products.sum() / (np.linalg.norm(products) or 1.0))

    chosen: list[Term] = []
    while candidates and len(chosen) < most:
        best = max(candidates, key=evidence)
        if evidence(best) < LEAST_EVIDENCE:
            break
        chosen.append(best)
        candidates.remove(best)
        # Otherwise, the terms that share its features would show the same detail again.
        residuals -= grid_fit(best, shrinkage=0)
    return chosen


def _residuals(shapes: Shapes, problem: Problem, rows: Rows) -> Array:
    """The slopes of the loss, as (rows, outputs). They are centred, as a shift is no detail."""
    link, objective = rows.offset + shapes.total_contribution(rows.X), problem.objective
    slopes = objective.gradient(link, objective.targets(rows.y))
    return np.asarray(slopes - rows.mean(slopes))


def _cell_means(axes: Sequence[Array], values: Array, weight: Array, shrinkage: float) -> Array:
    """Each row's mean over the training rows in its cell. Those come first, with `weight`."""
    cells = np.zeros(len(values), int)
    for bins in axes:
        cells = np.unique_inverse(cells * (bins.max() + 1) + bins).inverse_indices
    own, count = cells[: len(weight)], cells.max() + 1
    sums = [np.bincount(own, weight * each, count) for each in values[: len(weight)].T]
    totals = np.bincount(own, weight, count) + shrinkage
    return np.asarray((sums / np.where(totals, totals, 1)).T[cells])
