"""Generalized functional ANOVA (Hooker, 2007), under the rows' own distribution.

The function is projected on a sum of terms, which is then purified just as a fitted model is. It is
evaluated only at the given rows, and so never has to extrapolate.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from sian_plug.contract.errors import notes
from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.terms import Term
from sian_plug.decomposition.task import DecompositionTask, Parts
from sian_plug.grids.functions import GridFunction
from sian_plug.model.purification import Purification, purify

MOST_ROWS, MOST_ENTRIES = 100_000, 20_000_000  # the second bounds the design's memory
ROWS_A_CELL, FEWEST_CELLS, MOST_CELLS = 4, 9, 1000
HELD_OUT = 0.2
# The user gets a note if there are fewer than ROWS_A_TERM rows for each term, or if the held-out
# error exceeds the training error by more than the share MOST_OVERFIT of the variance.
ROWS_A_TERM = 20
MOST_OVERFIT = 0.03
ITERATIONS = (3, 12, 48, 192)
WORTH_IT = 0.99  # more iterations must leave less than this share of the held-out error


def generalized(task: DecompositionTask) -> Parts:
    terms = task.terms
    rows = task.X[: min(MOST_ROWS, MOST_ENTRIES // sum(2 ** len(term) for term in terms))]
    link = task.predict(rows)
    term_fits, unexplained = _project(task, rows, link - link.mean())
    raw = np.stack([term_fit(rows) for term_fit in term_fits], axis=1)[:, :, None]
    overfit = unexplained - np.var(link - raw.sum(axis=(1, 2)))
    if len(rows) < ROWS_A_TERM * len(terms) or overfit > MOST_OVERFIT * link.var() > 0:
        notes.warning(
            f"{len(rows):,} rows are few for {len(terms):,} terms by the method generalized. "
            "It may miss interactions, and `unexplained` includes its own error. Give more rows or "
            "fewer terms, or use the method ale."
        )
    purification = purify(raw, terms, Rows.of(rows, link, np.ones(len(rows)), 1), task.features)
    functions = {
        term: partial(_component, term, term_fit, purification)
        for term, term_fit in zip(terms, term_fits, strict=True)
    }
    return Parts(float(link.mean() + purification.means.sum()), functions, rows, link, unexplained)


def _component(term: Term, term_fit: GridFunction, purification: Purification, X: Array) -> Array:
    return np.asarray(term_fit(X) + purification.correction(term, X)[:, 0])


def _project(task: DecompositionTask, rows: Array, link: Array) -> tuple[list[GridFunction], float]:
    """Fit a function for each term. Also return the mean squared error on held-out rows.

    The orders are added one by one, and each fits the residuals together with the orders below it.
    There may be more cells than rows, so the solver is stopped early, by the held-out error.
    """
    orders = np.array([len(term) for term in task.terms])
    cells = len(rows) / ROWS_A_CELL / max(1, (orders > 1).sum())
    grids = [task.grid(term, np.clip(cells, FEWEST_CELLS, MOST_CELLS)) for term in task.terms]
    design = sparse.hstack([grid.design(rows) for grid in grids], format="csr")
    scale = 1 / np.sqrt(design.sum(axis=0) + 1)  # so that all cells converge at a similar rate
    design = design @ sparse.diags_array(scale)
    ends = np.cumsum([np.prod(grid.shape) for grid in grids])

    cut = max(1, round(len(rows) * HELD_OUT))
    solution, trial = np.zeros((2, ends[-1]))  # on all rows, and on those that are not held out
    for order in np.unique(orders):
        part = design[:, : ends[orders <= order][-1]]
        used = slice(part.shape[1])
        step, iterations = _stopped_early(part, link - design @ trial, cut)
        trial[used] += step
        solution[used] += _solve(part, link - design @ solution, iterations)
    unexplained = float(np.mean((link - design @ trial)[:cut] ** 2))
    tables: Sequence[Array] = np.split(solution * scale, ends[:-1])
    return list(map(GridFunction.of_cells, grids, tables)), unexplained


def _stopped_early(design: sparse.csr_array, values: Array, cut: int) -> tuple[Array, int]:
    """Fit the rows from `cut` on, validating on those before. Return the fit and its iterations."""
    held, rest = design[:cut], design[cut:]
    best, least = (np.zeros(design.shape[1]), 0), np.mean(values[:cut] ** 2)
    for iterations in ITERATIONS:
        fit = _solve(rest, values[cut:], iterations)
        if (error := np.mean((values[:cut] - held @ fit) ** 2)) < WORTH_IT * least:
            best, least = (fit, iterations), error
        elif error > least / WORTH_IT:
            break
    return best


def _solve(design: sparse.csr_array, values: Array, iterations: int) -> Array:
    if not iterations:
        return np.zeros(design.shape[1])
    return np.asarray(lsqr(design, values, atol=1e-9, btol=1e-9, iter_lim=iterations)[0])
