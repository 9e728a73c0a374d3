"""The baseline hazard of a survival model, from which its survival curves follow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from sian_plug.contract.errors import SianError, notes, option
from sian_plug.contract.hazards import RiskSets
from sian_plug.contract.rows import Array, Rows

# The times are values of the rows, of which a saved model should hold only a small share.
MOST_TIMES, FEWEST_TIMES, EVENTS_A_TIME = 256, 16, 4


@dataclass(frozen=True)
class BaselineHazard:
    """The cumulative hazard of a row whose link is zero. It is straight between its times."""

    times: Array  # from zero to the end of the longest follow-up
    cumulative: Array

    @classmethod
    def of(cls, rows: Rows, link: Array, times: Array) -> BaselineHazard:
        """`times` holds the distinct times of the rows' events, and then the longest time."""
        cumulative = RiskSets(rows, link).cumulative
        count = int(np.clip(rows.y.sum() // EVENTS_A_TIME, FEWEST_TIMES, MOST_TIMES))
        kept = np.arange(len(times) + 1)
        if len(times) > count:  # in even steps of risk; a larger jump keeps the time before it
            risks = -np.expm1(-cumulative)
            steps = np.searchsorted(risks, np.linspace(risks[1], risks[-1], count))
            jumps = np.flatnonzero(np.diff(risks) > 2 * risks[-1] / count)
            kept = np.unique(np.r_[0, steps, jumps, len(times) - 1, len(times)])
        times, cumulative = np.r_[0, times][kept], np.r_[cumulative, cumulative[-1]][kept]
        is_last = np.diff(times, append=np.inf) > 0  # of those that are equal
        return cls(times[is_last], cumulative[is_last])

    def over(self, other: BaselineHazard) -> float:
        """The ratio of two cumulative hazards, when the quicker has had half of its events."""
        time = min(np.median(each.times) for each in (self, other))
        own, theirs = (np.interp(time, each.times, each.cumulative) for each in (self, other))
        return float(own / theirs) if own and theirs else 1.0

    def survival(self, link: Array, times: Any) -> Array:
        """The chance of no event up to each time, as (rows, times), for links (rows, 1)."""
        times = checked_times(times)
        if (times > self.times[-1]).any():
            notes.warning(
                f"No row was followed for longer than {self.times[-1]:g}, so survival after that "
                "is unknown, and is left as a missing value."
            )
        hazards = np.interp(times, self.times, self.cumulative, right=np.nan)
        return np.exp(-np.exp(link.clip(None, 300)) * hazards)


def checked_times(given: Any) -> Array:
    try:
        is_span = np.asarray(given).dtype.kind in "mM"  # which would be cast in its own units
        times = np.array(np.nan if is_span else given, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        times = np.array([np.nan])
    if times.ndim != 1 or not len(times) or not (np.isfinite(times) & (times >= 0)).all():
        raise SianError(
            f"{option('times')} must be numbers from zero up, in the units of the target, or in "
            f"days if that held durations. It has {given!r}."
        )
    return times
