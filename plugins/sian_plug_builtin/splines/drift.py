"""How far to damp the effects that change slowly in time, judged by forecasts of later rows.

Features that drift can together follow any drift of the target. That leaves nothing in the
residuals, so neither REML nor a design effect can tell it from signal. Only a forecast shows it:
a stretch that is held out between others is still reached by interpolation.
"""

import numpy as np
from scipy import linalg

from sian_plug import Array, Problem, Smoother, own_threads

STRETCHES, PERIODS = 50, 10  # slowness is measured over the former, and forecasts over the latter
FEWEST_GROUPS = 2 * PERIODS
ORIGINS, HORIZON = range(4, 9), 2  # in periods
DAMPINGS = 3.0 ** np.arange(8)
STEPS, TOLERANCE = 10, 0.05  # of the damped fit


def is_forecast(problem: Problem) -> bool:
    """Whether the model is for later rows, and there are enough times to try forecasts."""
    groups = problem.train.group
    return problem.in_time and groups is not None and len(np.unique(groups)) >= FEWEST_GROUPS


@own_threads()
def damp_drift(smoother: Smoother) -> None:
    """End a fit by damping its slow modes as far as forecasts call for."""
    drift = Drift(smoother)
    variances = smoother.variances / drift.factors(drift.best_damping())
    for _ in range(STEPS):
        if smoother.newton_step(TOLERANCE, variances)[1] < TOLERANCE:
            break


class Drift:
    """The modes of a fit over time, for rows whose groups are numbered in order of time."""

    def __init__(self, smoother: Smoother) -> None:
        self._smoother, rows = smoother, smoother.rows
        assert rows.group is not None
        self._stretch = np.searchsorted(np.sort(rows.group), rows.group) * STRETCHES // len(rows)
        stretch = np.unique_inverse(self._stretch).inverse_indices
        totals = np.bincount(stretch, rows.weight)
        shares = np.zeros((len(stretch), len(totals)), np.float32)
        shares[np.arange(len(stretch)), stretch] = rows.weight / totals[stretch]
        means = smoother.design.transposed_times(shares)
        means -= np.average(means, axis=1, weights=totals, keepdims=True)
        chance = np.average(np.square(shares).sum(axis=0), weights=totals)
        # The share of each mode's variance, which is about 1, that lies between stretches.
        self.slowness = np.clip(np.average(means**2, axis=1, weights=totals) - chance, 0, 1)

    def factors(self, damping: float) -> Array:
        """The factor on each mode's penalty: `damping` if it is wholly slow, 1 if it is fast."""
        return np.asarray(1 + (damping - 1) * self.slowness)

    def best_damping(self) -> float:
        """Each origin has one vote, since a sum of losses would follow the largest shift."""
        smoother, design = self._smoother, self._smoother.design
        modes, weight = (
            smoother.leading(smoother.variances),
            smoother.quadratic.weights.mean(axis=1),
        )
        working = smoother.quadratic.score + weight[:, None] * smoother.values
        periods = [
            np.flatnonzero(self._stretch * PERIODS // STRETCHES == p) for p in range(PERIODS)
        ]
        grams, moments = [], []
        for rows in periods:
            columns = design.columns(modes, rows).astype(float)
            moments.append(columns @ working[rows])
            columns *= np.sqrt(weight[rows])
            grams.append(columns @ columns.T)
        ratios = smoother.dispersion / smoother.variances
        penalties = [(self.factors(each) * ratios)[modes] for each in DAMPINGS]

        def vote(origin: int) -> float:
            past, ahead = slice(origin), slice(origin, origin + HORIZON)
            (gram, sums), (later, wanted) = (
                (np.sum(grams[own], axis=0), np.sum(moments[own], axis=0)) for own in (past, ahead)
            )
            fits = (
                linalg.cho_solve(
                    linalg.cho_factor(gram + np.diag(own + 1e-9 * gram.diagonal())), sums
                )
                for own in penalties
            )
            return float(DAMPINGS[np.argmin([np.sum(b * (later @ b / 2 - wanted)) for b in fits])])

        return float(np.exp(np.mean(np.log([vote(origin) for origin in ORIGINS]))))
