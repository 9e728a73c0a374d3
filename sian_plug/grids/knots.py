"""Knots: a few values of a number that spread over where its rows are."""

import numpy as np

from sian_plug.contract.rows import Array


def knots_of(x: Array, most: int) -> Array:
    """At most `most` sorted values of `x`, the least and the greatest among them."""
    values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    if len(values) <= most:
        return values if len(values) else np.zeros(1)
    # Plain quantiles would spend nearly all knots on the zero of a column that is mostly zeros.
    mass = np.cumsum(counts / counts.sum() + 1 / len(values))
    return values[np.unique(np.searchsorted(mass, np.linspace(mass[0], mass[-1], most)))]


def knot_rank(x: Array, knots: Array) -> Array:
    """Where `x` lies among the knots, from 0 to their number less one. Gaps stay gaps."""
    return np.where(np.isnan(x), np.nan, np.interp(x, knots, np.arange(len(knots))))
