"""Bins: ranges of a number, or labels of a category, that each hold a similar share of the rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sian_plug.contract.rows import Array


@dataclass(frozen=True)
class Bins:
    """A slot for each bin, then one for a category's other labels, and one for missing values."""

    lows: Array  # the smallest value in each bin, sorted
    middles: Array  # the median
    highs: Array
    is_category: bool

    @classmethod
    def over(cls, values: Array, counts: Array, most: int, is_category: bool) -> Bins:
        """About `most` bins for sorted, distinct `values` that occur `counts` times each."""
        if is_category or len(values) <= most:
            own = np.sort(values[np.argsort(-counts, kind="stable")[:most]])
            return cls(own, own, own, is_category)
        # A value that would fill a bin, such as the zero of a column of mostly zeros, stands alone.
        is_heavy = counts >= counts.sum() / most
        light = counts * ~is_heavy
        places = (light.cumsum() - light / 2) / light.sum() * (most - is_heavy.sum())
        is_new = (np.diff(places.astype(int)) > 0) | is_heavy[1:] | is_heavy[:-1]
        firsts = np.flatnonzero(np.r_[True, is_new])
        lasts, below = np.r_[firsts[1:], len(values)] - 1, np.r_[0, counts.cumsum()]
        middles = np.searchsorted(below[1:], (below[firsts] + below[lasts + 1]) / 2)
        return cls(values[firsts], values[middles], values[lasts], False)

    @property
    def size(self) -> int:
        return len(self.lows) + 2

    def locate(self, x: Array) -> Array:
        """The slot of each value."""
        slots = (np.searchsorted(self.lows, x, side="right") - 1).clip(0)
        if self.is_category:
            slots = np.where(np.isin(x, self.lows), slots, self.size - 2)
        return np.where(np.isnan(x), self.size - 1, slots)
