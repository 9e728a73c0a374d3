"""The part of a term that its subsets can express, without what they would only fit by chance.

The term is regressed on its subsets by the same penalized fit as a spline model. Its pure part
acts as the noise, since the rows are a sample.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from types import ModuleType
from typing import Any

import numpy as np
from scipy import special

from sian_plug.contract.families import SquaredError
from sian_plug.contract.rows import Array, Rows, Units
from sian_plug.contract.terms import Term, subsets
from sian_plug.grids.functions import GridFunction
from sian_plug.smoothing.modes import JAGGED, ModeMaker
from sian_plug.smoothing.smoother import FINEST, Checkpoint, Smoother, strongest
from sian_plug.smoothing.threads import own_threads

# What a fit leaves is fitted again, so that a clear effect is moved all but exactly (Tukey's
# twicing). No variance is above LARGEST, so near twins get no huge effects that cancel.
PASSES, LARGEST = 3, 1.0
MOST_MODES, ROWS_A_MODE = 200, 10  # in least squares, which must leave the pure part behind
DEPENDENT = 0.001  # a p-value


@dataclass(frozen=True)
class _Squares(SquaredError):
    """The squared error of a target with several outputs."""

    outputs: int = 1

    def targets(self, y: Array) -> Array:
        return y

    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return ((link - targets) ** 2).sum(axis=1)

    def units(self, rows: Rows) -> Units:
        return Units(rows.mean(rows.y), float(np.sqrt(rows.variance(rows.y).mean())) or 1e-30)

    def balance(self, fit: Array, rows: Rows) -> Array:
        return rows.mean(rows.y - fit)

    def standardize(self, rows: Rows, units: Units) -> Rows:
        return replace(rows, y=(rows.y - units.constant) / units.scale)


class Projection(Smoother):
    """The fit of a term's `values` (rows, outputs) by its subsets."""

    @own_threads()
    def __init__(self, term: Term, values: Array, rows: Rows, modes: ModeMaker) -> None:
        rows = replace(rows, y=values, offset=np.zeros(values.shape))
        # A subset of independent features takes only what chance seldom gives. Dependent ones
        # always share something. A pure part has long tails, which look jagged.
        self.is_uneven = not _are_dependent(term, rows, modes)
        self.margins = (3, 3, 3, 10) if self.is_uneven else (0, 0, 3, 10)
        start = Checkpoint(fineness={(j,): 1 if self.is_uneven else FINEST for j in term})
        super().__init__(rows, (), _Squares(outputs=values.shape[1]), start)
        self.modes = modes
        self.fit(subsets(term), tolerance=0.2, finest=1)
        # The passes would add up to too much of a faint mode, so its variance is lowered first.
        signal = self.variances * self.precision
        equations = self.equations(
            np.minimum(self.variances * signal / (signal + PASSES**2), LARGEST)
        )
        self.move_to(0 * self.coefficients)
        for _ in range(PASSES):
            step = equations.solve(equations.moments(self.quadratic.score), 1e-8, share=1e-8)
            self.move_to(self.coefficients + equations.deviations * step)

    def transfers(self) -> list[GridFunction]:
        """A function for each subset, centred over the rows and over any classes."""
        own = self.coefficients
        own = own - own.mean(axis=1, keepdims=True) * (self.objective.outputs > 1)
        tables = self.design.tables(self.units.scale * own)
        masses = self.design.masses(self.rows.weight[:, None] / self.rows.weight.sum())
        return [
            GridFunction.of_cells(each.grid, table - mass.T @ table)
            for each, table, mass in zip(self.design.terms, tables, masses, strict=True)
            if each.term
        ]

    def uncertainty(self) -> list[GridFunction]:
        """The variance of each transfer over samples of the rows."""
        prior = self.lenient(curve_signal=0)
        left = 1 - self.equations(prior).freedom / self.objective.outputs
        variances = (self.units.scale**2 * left * prior)[:, None]
        if self.rows.group is not None:
            variances *= self.design_effects[:, None]
        owners = zip(self.design.terms, self.design.modes, strict=True)
        return [each.variance(variances[own]) for each, own in owners if each.term]

    def least_squares(
        self, basis: Callable[[Array], Array]
    ) -> dict[Term, tuple[Callable[[Array], Array], Array]]:
        """Project the columns of `basis`, a function of encoded rows, without any shrinking.

        Return each subset's leading modes as such a function, and their coefficients.
        """
        design, weight = self.design, self.rows.weight / self.rows.weight.sum()
        smoothness = np.concatenate(
            [each.spectra[JAGGED] + 2 * each.is_plain for each in design.terms]
        )
        most = min(MOST_MODES, len(weight) // ROWS_A_MODE)
        modes = np.flatnonzero(design.is_basic | strongest(smoothness * ~design.is_basic, most))
        gram = design.grams(modes, weight[:, None])[0]
        sums = sum(
            (design.columns(modes, rows) * weight[rows]) @ basis(self.rows.X[rows])
            for rows in design.batches
        )
        # Directions that the rows hardly tell apart stay where they are.
        coefficients = np.linalg.pinv(gram, rcond=0.003, hermitian=True) @ sums

        def function(index: int, part: slice) -> Callable[[Array], Array]:
            each, chosen = design.terms[index], modes[part] - design.modes[index].start
            return lambda X: each.at(X, chosen)

        return {
            design.terms[index].term: (function(index, part), coefficients[part])
            for index, part in enumerate(design.parts(modes))
        }


def _are_dependent(term: Term, rows: Rows, modes: ModeMaker) -> bool:
    """Whether the first three modes of any two features correlate by more than chance."""
    shares = rows.weight / rows.weight.sum()
    if rows.group is None:
        chance = np.sum(shares**2 / rows.counts)
    else:
        chance = np.sum(np.bincount(np.unique_inverse(rows.group)[1], shares) ** 2)
    values = [modes((j,), 1).features[0].first(3) for j in term]
    squares = (((a * shares) @ b.T) ** 2 / chance for a, b in combinations(values, 2))
    return any(special.chdtrc(each.size, each.sum()) < DEPENDENT for each in squares)
