"""How far to damp the effects that change slowly in time, judged by forecasts of later rows.

Features that drift can together follow any drift of the target. That leaves nothing in the
residuals, so neither REML nor a design effect can tell it from signal. Only a forecast shows it:
a stretch that is held out between others is still reached by interpolation.
"""

from functools import cached_property

import numpy as np
from scipy import linalg

from sian_plug import Array, Problem, Rows
from sian_plug_builtin.splines.design import Design
from sian_plug_builtin.splines.equations import ROUNDING
from sian_plug_builtin.splines.quadratic import Quadratic

STRETCHES, PERIODS = 50, 10  # slowness is measured over the former, and forecasts over the latter
FEWEST_GROUPS = 2 * PERIODS
ORIGINS, HORIZON = range(4, 9), 2  # in periods
DAMPINGS = 3.0 ** np.arange(8)
MOST_MODES, FAINT_SIGNAL = 500, 0.03  # of the forecasts


def is_forecast(problem: Problem) -> bool:
    """Whether the model is for later rows, and there are enough times to try forecasts."""
    groups = problem.train.group
    return problem.in_time and groups is not None and len(np.unique(groups)) >= FEWEST_GROUPS


class Drift:
    """The modes of a design over time, for rows whose groups are numbered in order of time."""

    def __init__(self, design: Design, rows: Rows) -> None:
        assert rows.group is not None
        self._design, self._weight = design, rows.weight
        earlier = np.searchsorted(np.sort(rows.group), rows.group)
        self._stretch = earlier * STRETCHES // len(rows)

    @cached_property
    def slowness(self) -> Array:
        """The share of each mode's variance, which is about 1, that lies between stretches."""
        stretch = np.unique_inverse(self._stretch).inverse_indices
        totals = np.bincount(stretch, self._weight)
        shares = np.zeros((len(stretch), len(totals)), np.float32)
        shares[np.arange(len(stretch)), stretch] = self._weight / totals[stretch]
        means = self._design.transposed_times(shares)
        means -= np.average(means, axis=1, weights=totals, keepdims=True)
        chance = np.average(np.square(shares).sum(axis=0), weights=totals)
        return np.asarray(np.clip(np.average(means**2, axis=1, weights=totals) - chance, 0, 1))

    def factors(self, damping: float) -> Array:
        """The factor on each mode's penalty: `damping` if it is wholly slow, 1 if it is fast."""
        return 1 + (damping - 1) * self.slowness

    def best_damping(self, quadratic: Quadratic, values: Array, variances: Array) -> float:
        """The damping that forecasts best, for a fit's `values` and variances over dispersion.

        Each origin has one vote, since a sum of losses would follow the largest shift of level.
        """
        weight = quadratic.curvature.mean(axis=1)
        count = min(MOST_MODES, np.count_nonzero(variances * weight.sum() > FAINT_SIGNAL))
        modes = np.sort(np.argsort(-variances, kind="stable")[:count])
        working = quadratic.score[:, :, 0] + weight[:, None] * values
        grams, moments = self._sums_by_period(modes, weight, working)
        # The last coefficient is the intercept.
        penalties = [np.append((self.factors(each) / variances)[modes], 0) for each in DAMPINGS]

        def loss(past: slice, ahead: slice, penalty: Array) -> float:
            gram = grams[past].sum(axis=0)
            gram += np.diag(penalty + ROUNDING * gram.diagonal())
            fit = linalg.cho_solve(linalg.cho_factor(gram), moments[past].sum(axis=0))
            return float(np.sum(fit * (grams[ahead] @ fit / 2 - moments[ahead])))

        cuts = [(slice(origin), slice(origin, origin + HORIZON)) for origin in ORIGINS]
        votes = [np.argmin([loss(*cut, penalty) for penalty in penalties]) for cut in cuts]
        return float(np.exp(np.log(DAMPINGS[votes]).mean()))

    def _sums_by_period(self, modes: Array, weight: Array, working: Array) -> tuple[Array, Array]:
        """Bᵀ W B and Bᵀ `working` in each period, for some modes and a constant."""
        size = len(modes) + 1
        grams = np.zeros((PERIODS, size, size))
        moments = np.zeros((PERIODS, size, working.shape[1]))
        for stretch in np.unique(self._stretch):  # one at a time, which bounds the memory
            rows, period = np.flatnonzero(self._stretch == stretch), stretch * PERIODS // STRETCHES
            columns = np.vstack([self._design.columns(modes, rows), np.ones(len(rows), np.float32)])
            moments[period] += columns @ working[rows]
            columns *= np.sqrt(weight[rows])
            grams[period] += columns @ columns.T
        return grams, moments
