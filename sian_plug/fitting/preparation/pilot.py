"""The pilot: a quick spline fit from which the defaults learn about the rows."""

import math
from collections.abc import Sequence

import numpy as np

from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Feature, Rows
from sian_plug.contract.terms import Term, closure
from sian_plug.grids.functions import GridFunction
from sian_plug.smoothing.quadratic import Quadratic
from sian_plug.smoothing.sampling import thinned
from sian_plug.smoothing.screening import leading_modes, relevant, strongest_pairs
from sian_plug.smoothing.smoother import Smoother

MOST_ROWS = 10_000  # divided by the number of outputs
PASSES, PAIRS_PER_PASS = 3, 5
WEAKEST = 0.25  # a pass takes no pair that is weaker than this share of its strongest


class Pilot:
    """It starts with the main effects, on a sample of the rows that depends on no seed."""

    def __init__(self, rows: Rows, features: Sequence[Feature], objective: Objective) -> None:
        self.rows = thinned(rows, objective, MOST_ROWS // objective.outputs)
        self.objective, self._smoother = objective, Smoother(self.rows, features, objective)
        self._features = relevant(self._smoother, range(len(features)))
        self.interactions: list[Term] = []
        self._fit()

    def add(self, terms: Sequence[Term]) -> None:
        if new := [term for term in terms if term not in self.interactions]:
            self.interactions += new
            self._fit()

    def _fit(self) -> None:
        terms = closure([*((j,) for j in self._features), *self.interactions])
        self._smoother.fit(terms, rounds=2, tolerance=0.5, finest=0)

    def add_pairs(self) -> None:
        """Add the pairs whose smoothest basis functions follow the residuals far beyond chance."""
        smoother, features = self._smoother, self._features
        modes = leading_modes(smoother, features)
        bar = 2 * math.log(20 * max(math.comb(len(features), 2), 1)) + 4 * self.objective.outputs
        for _ in range(PASSES):
            score, strengths = smoother.quadratic.score, {}
            squares = np.sum(score**2, axis=1) / smoother.rows.counts
            for (a, b), size in strongest_pairs(modes, score.T, 4 * PAIRS_PER_PASS).items():
                if (pair := (features[a], features[b])) not in self.interactions:
                    variances = (modes[a] ** 2 * squares) @ modes[b].T ** 2
                    strengths[pair] = size / variances.max() * self.objective.outputs
            least = max(bar, WEAKEST * max(strengths.values(), default=0))
            ranked = sorted(strengths, key=strengths.__getitem__, reverse=True)
            if not (new := [pair for pair in ranked[:PAIRS_PER_PASS] if strengths[pair] > least]):
                return
            self.add(new)

    @property
    def error(self) -> float:
        """The variance of its fit's error at new rows, as a share of the noise's."""
        return self._smoother.checkpoint().freedom / len(self.rows)

    def link(self, X: Array) -> Array:
        return np.asarray(sum(GridFunction.evaluate(self._smoother.functions(), X)))

    def residuals(self, rows: Rows) -> Array:
        return residuals_of(self.link(rows.X), rows, self.objective)

    def left_out_means(self) -> Array:
        """The approximate leave-one-out prediction of each of its rows, from the leverages."""
        smoother, quadratic = self._smoother, self._smoother.quadratic
        leverages = (smoother.equations().leverages() / smoother.rows.counts).clip(0, 0.99)[:, None]
        steps = leverages / (1 - leverages) * quadratic.score / (quadratic.curvature + 1e-300)
        if longest := self.objective.longest_step:
            steps = steps.clip(-longest, longest)
        link = smoother.units.constant + smoother.units.scale * (smoother.values - steps)
        return np.asarray(self.objective.mean(self.rows.offset + link)[:, 0])


def residuals_of(link: Array | float, rows: Rows, objective: Objective) -> Array:
    """The rows' weighted scores, as (rows, outputs), once `link` has its best intercept."""
    fit = rows.offset * 0 + link
    return Quadratic(rows, objective, fit + objective.balance(fit, rows)).score
