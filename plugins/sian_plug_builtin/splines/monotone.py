"""The best spline fit that is monotone in some features.

It minimizes the free fit's penalized loss, with that fit's grids and smoothness, by projected
Newton steps. Each rise in `rises.py` is a linear constraint. There are far too many to list, so a
projection takes in the worst ones until none is left (Kelley's cutting planes).
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import linalg, optimize, sparse

from sian_plug import Array, GridFunction, Monotone, Smoother, own_threads
from sian_plug_builtin.splines.rises import Rises, made_exact

MOST_STEPS, LONGEST_STEP = 12, 2.0  # the latter in a row's link
# The fit ends with a step that gains under LEAST_GAIN squared standard errors, plus this share of
# what the constraints cost. That share of the free fit's falls is left to `made_exact`.
LEAST_GAIN, SHARE = 0.5, 0.01
# A pass over m cuts counts as 1 + (m / 1000)³. Fine grids that must be flat need the most passes.
MOST_WORK = 200
NEW_CUTS, MOST_IDLE_CUTS = 128, 100  # taken in at once for a feature, and kept though slack
SOFTNESS = 1e-8  # a ridge on the cuts' correlations, since some cuts follow from others


@own_threads()
def monotone_tables(smoother: Smoother, demands: Sequence[Monotone]) -> list[GridFunction]:
    """Each term's table. A fit that is monotone already stays as it is."""
    demands = [d for d in demands if any(d.feature in each.term for each in smoother.design.terms)]
    cuts, dispersion = _Cuts(smoother, demands), smoother.dispersion
    longest = np.inf if smoother.objective.name == "squared_error" else LONGEST_STEP
    for step in range(0 if cuts.worst(smoother.coefficients) is None else MOST_STEPS):
        smoother.dispersion = dispersion  # that of the free fit, as its variances are
        equations = smoother.equations()
        z = smoother.coefficients / equations.deviations
        descent = equations.moments(smoother.quadratic.score) - z
        start = z + equations.preconditioned(descent)
        move = cuts.projected(start, equations.deviations, equations.preconditioned) - z
        gain, curvature, length = (
            np.sum(descent * move),
            np.sum(move * equations.product(move)),
            1.0,
        )
        if step == 0:  # it must go all the way, since it starts outside the constraints
            least_gain = LEAST_GAIN + SHARE * curvature
        elif gain < least_gain:
            break
        else:
            length = min(1.0, longest / np.abs(equations.values(move)).max(), gain / curvature)
        smoother.move_to(smoother.coefficients + length * equations.deviations * move)
        if cuts.are_spent:
            break
    tables = smoother.functions()
    for demand in demands:
        tables = made_exact(tables, demand)
    return tables


class _Cuts:
    """The constraints found so far: rows C, for which C times the tables' cells must be ≥ 0."""

    def __init__(self, smoother: Smoother, demands: Sequence[Monotone]) -> None:
        """Falls that sum to under the mean's standard error are not worth a cut."""
        design, standard_error = smoother.design, smoother.precision**-0.5
        grids, cells = [each.grid for each in design.terms], design.tables(smoother.coefficients)
        self._design, self._rises = design, [Rises(grids, demand) for demand in demands]
        self._tolerances = [
            max(standard_error, SHARE * _falls(each.lowest(cells)[0])) for each in self._rises
        ]
        self._rows, self._forces = sparse.csr_array((0, design.cell_count)), np.zeros(0)
        self._work = 0.0

    @property
    def are_spent(self) -> bool:
        return self._work >= MOST_WORK

    def worst(self, coefficients: Array) -> sparse.csr_array | None:
        """The cuts that a fit breaks most, or None if it breaks none to speak of."""
        cells, found = self._design.tables(coefficients), []
        for each, tolerance in zip(self._rises, self._tolerances, strict=True):
            rises, places = each.lowest(cells)
            if _falls(rises) > tolerance:
                steps = np.argsort(rises, kind="stable")[:NEW_CUTS]
                found.append(each.gradients(steps[rises[steps] < -tolerance / len(rises)], places))
        return sparse.vstack(found, format="csr") if found else None

    def projected(self, start: Array, deviations: Array, solved: Callable[[Array], Array]) -> Array:
        """The monotone z that is nearest to `start`, in the metric M that `solved` inverts.

        With G = C V S, it is start + M⁻¹ Gᵀ λ, for the λ ≥ 0 that solve the dual problem.
        """
        design = self._design

        def moves(cells: Array) -> Array:
            return solved(deviations * design.from_cells(cells))

        def rises(z: Array) -> Array:
            return np.asarray(self._rows @ np.concatenate(design.tables(deviations * z)))

        def columns(rows: sparse.csr_array) -> Array:
            """The columns of G M⁻¹ Gᵀ for some cuts."""
            batches = (rows[i : i + NEW_CUTS] for i in range(0, rows.shape[0], NEW_CUTS))
            parts = [rises(moves(batch.T.toarray())) for batch in batches]
            return np.hstack(parts) if parts else np.zeros((0, 0))

        gram = columns(self._rows)
        while True:
            self._forces = forces = _multipliers(gram, rises(start)[:, 0], self._forces)
            z = start + moves(self._rows.T @ forces[:, None])
            if self.are_spent or (new := self.worst(deviations * z)) is None:
                return np.asarray(z)
            kept = np.flatnonzero((forces > 0) | (np.sum(forces == 0) <= MOST_IDLE_CUTS))
            self._forces, self._work = forces[kept], self._work + 1 + (len(forces) / 1000) ** 3
            self._rows = sparse.vstack([self._rows[kept], new], format="csr")
            added = columns(new)
            gram = np.hstack([np.vstack([gram[np.ix_(kept, kept)], added[: len(kept)].T]), added])


def _falls(rises: Array) -> float:
    return float(-np.minimum(rises, 0).sum())


def _multipliers(gram: Array, rises: Array, guess: Array) -> Array:
    """The λ ≥ 0 that minimize ½ λᵀ gram λ + λᵀ rises, given a guess at the first of them.

    `nnls` is slow on many unknowns, and takes no guess. So those that were positive are left
    without a bound and eliminated, for as long as they stay positive.
    """
    sizes = np.sqrt(gram.diagonal() + np.finfo(float).tiny)
    matrix = gram / sizes / sizes[:, None] + SOFTNESS * np.eye(len(gram))
    forces = np.pad(guess, (0, len(gram) - len(guess)))
    is_free = forces > 0
    while len(gram):
        order, count = np.argsort(~is_free, kind="stable"), np.count_nonzero(is_free)
        root = linalg.cholesky(matrix[np.ix_(order, order)].T, overwrite_a=True, check_finite=False)
        target = linalg.solve_triangular(root, -(rises / sizes)[order], trans="T")
        if count < len(gram):
            corner = root[count:, count:]
            bounded = optimize.nnls(corner, target[count:], maxiter=30 * len(gram))[0]
            target[count:] = corner @ bounded
        forces[order] = linalg.solve_triangular(root, target)
        if count < len(gram):
            forces[order[count:]] = bounded
        if (forces >= 0).all():
            break
        is_free &= forces > 0
    return np.asarray(forces / sizes)
