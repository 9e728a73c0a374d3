"""Cox's proportional hazards, as a Poisson fit of the event.

A row's exposure is the cumulative baseline hazard at the end of its follow-up. That rises with the
time, so the order of the rows' offsets is all that the partial likelihood needs of their times.
"""

from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from sian_plug.contract.families import Poisson
from sian_plug.contract.rows import Array, Rows, Units

PERIODS = 32  # finer ones change a standard error by under 0.1%
BEFORE_ANY = 1e-3  # of the first hazard, for a row that left before it; zero has no logarithm


class RiskSets:
    """The rows that are at risk at each time with an event, under the link `fit`.

    Tied events leave their set a share at a time (Efron, 1977).
    """

    def __init__(self, rows: Rows, fit: Array | float = 0.0) -> None:
        fit = np.broadcast_to(fit, rows.offset.shape)[:, 0]
        self._rows, self.is_event, self.risk = rows, rows.y > 0, np.exp(fit.clip(-300, 300))
        steps = np.unique(rows.offset[self.is_event, 0])
        # The sets count from 1, and a row is in all of them up to its last.
        self.last = np.searchsorted(steps, rows.offset[:, 0], side="right")
        self._sets, self._count = np.sort(self.last[self.is_event]), len(steps) + 1
        ties, weighted = np.bincount(self._sets, minlength=1), rows.weight * self.risk
        gone = (np.arange(len(self._sets)) - np.cumsum(ties)[self._sets - 1]) / ties[self._sets]
        at_risk = self._by_last(weighted)[::-1].cumsum()[::-1]
        sizes = at_risk[self._sets] - gone * self._by_last(weighted * rows.y)[self._sets]

        def mean(values: Array) -> Array:
            return np.bincount(self._sets, values, self._count) / ties.clip(1)

        events = self._by_last(rows.weight * rows.y)
        self.cumulative = np.cumsum(events * mean(1 / sizes))  # the baseline hazard after each set
        own = self.cumulative[self.last] - rows.y * (events * mean(gone / sizes))[self.last]
        self.exposure = np.where(self.last, own, BEFORE_ANY * self.cumulative[1:].min(initial=1))
        self.losses = rows.y * (mean(np.log(sizes))[self.last] - fit)  # minus the log likelihood

    def periods(self) -> tuple[Array, Array]:
        """The weighted events in periods that share them evenly: seen and expected (rows, periods).

        The baseline is as good as unknown if it has a free factor in each period.
        """
        ends = np.unique(np.quantile(self._sets, np.arange(1, PERIODS + 1) / PERIODS).astype(int))
        lived = np.minimum(self.exposure[:, None], self.cumulative[ends])
        seen = self._rows.y[:, None] * np.eye(len(ends))[np.searchsorted(ends, self.last)]
        weight = self._rows.weight[:, None]
        return weight * seen, weight * self.risk[:, None] * np.diff(lived, prepend=0)

    def _by_last(self, values: Array) -> Array:
        return np.bincount(self.last, values, self._count)


class Cox(Poisson):
    """Times to an event, of which some are censored. The link is a log hazard ratio.

    A plugin that adds the rows' offset itself fits against the baseline of a pilot fit.
    """

    name = "cox"

    @property
    def has_known_variance(self) -> bool:
        return True

    # A known variance goes with the log likelihood, which is half of a deviance.
    def loss(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return super().loss(link, targets, xp) / 2

    def gradient(self, link: Any, targets: Any, xp: ModuleType = np) -> Any:
        return super().gradient(link, targets, xp) / 2

    def curvature(self, link: Array) -> Array:
        return super().curvature(link) / 2

    def units(self, rows: Rows) -> Units:
        return replace(super().units(rows), divisor=1.0)

    def link_at(self, fit: Array, rows: Rows) -> Array:
        return np.log(RiskSets(rows, fit).exposure)[:, None] + fit

    def row_losses(self, fit: Array, rows: Rows) -> Array:
        return RiskSets(rows, fit).losses


def with_baseline(rows: Rows, fit: Array | float = 0.0) -> Rows:
    """Rows whose offsets run in the order of their times, with the baseline that suits `fit`."""
    return replace(rows, offset=np.log(RiskSets(rows, fit).exposure)[:, None])
