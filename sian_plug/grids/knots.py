"""Knots: a few values of a numeric feature that cover the range where its rows lie."""

import numpy as np

from sian_plug.contract.rows import Array


def knots_of(x: Array, most: int) -> Array:
    """Choose knots for a numeric feature, as the built-in plugins do.

    Parameters
    ----------
    x : ndarray of shape (rows,)
        The feature's values. NaN is ignored.
    most : int
        The largest number of knots.

    Returns
    -------
    ndarray
        Sorted values of `x` near its quantiles, including the smallest and the largest. If `x` has
        no values, the one knot is 0.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import knots_of
    >>> knots_of(np.array([8.0, 1.0, np.nan, 2.0, 2.0]), most=4)
    array([1., 2., 8.])
    """
    values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    if len(values) <= most:
        return values if len(values) else np.zeros(1)
    # Plain quantiles would spend nearly all knots on the zero of a column that is mostly zeros.
    mass = np.cumsum(counts / counts.sum() + 1 / len(values))
    return values[np.unique(np.searchsorted(mass, np.linspace(mass[0], mass[-1], most)))]


def knot_rank(x: Array, knots: Array) -> Array:
    """Locate values among knots, interpolating linearly between them.

    Parameters
    ----------
    x : ndarray
        The values to locate.
    knots : ndarray
        Sorted knots, such as those from `knots_of`.

    Returns
    -------
    ndarray
        Positions from 0 to ``len(knots) - 1``, with the shape of `x`. NaN stays NaN.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import knot_rank
    >>> knot_rank(np.array([5.0, 99.0, np.nan]), knots=np.array([1.0, 2.0, 8.0]))
    array([1.5, 2. , nan])
    """
    return np.where(np.isnan(x), np.nan, np.interp(x, knots, np.arange(len(knots))))
