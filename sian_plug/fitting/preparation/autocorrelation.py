"""Measures how alike the residuals of related rows are, and how far along a series that reaches."""

import math

import numpy as np
from scipy import fft, special

from sian_plug.contract.rows import Array

FEWEST_GROUPS = 20  # fewer can't give a variance
FEWEST_BLOCKS = 32  # so that as many are left once the test and validation rows are set aside
FALSE_ALARM, LEAST_INFLATION = 1e-3, 1.2
# A test needs longer blocks than the best estimate of a variance does (Sun, Phillips and Jin,
# 2008).
LONGER = 2.0


def group_correlation(residuals: Array, codes: Array, tries: int = 1) -> float:
    """The correlation of the residuals of rows with the same code, or 0 if it is not significant.

    Uneven noise is allowed for. `tries` is the number of such tests that are made.
    """
    squares = residuals**2 / (np.sum(residuals**2) or 1)
    inflation = np.sum(_sums(residuals, codes) ** 2) / (np.sum(residuals**2) or 1)
    variance = 2 * (np.sum(_sums(squares, codes) ** 2) - np.sum(squares**2))
    if inflation < LEAST_INFLATION or variance <= 0:
        return 0.0
    # Among independent rows, the inflation has the mean 1 and is about chi-squared.
    if special.chdtrc(2 / variance, 2 * inflation / variance) * tries > FALSE_ALARM:
        return 0.0
    return float(min((inflation - 1) / (np.bincount(codes)[codes].mean() - 1), 1))


def serial_correlation(residuals: Array, steps: Array) -> float:
    """The largest correlation over blocks of 1, 2, 4, … of the `steps`, which count up from 0."""
    lengths = 2 ** np.arange(int(math.log2(max((steps.max() + 1) / FEWEST_GROUPS, 0.5)) + 1))
    found = (group_correlation(residuals, steps // each, len(lengths)) for each in lengths)
    return max(found, default=0.0)


def block_length(residuals: Array, steps: Array) -> float:
    """How many steps a block needs in order to hold the dependence, by Andrews's rule (1991)."""
    series = _sums(residuals, steps)
    count, series = len(series), series - series.mean(axis=0)
    spectrum = np.sum(np.abs(fft.rfft(series, 2 * count, axis=0)) ** 2, axis=1)
    covariances = fft.irfft(spectrum)[:count]
    # Past the first that is not positive, they are mostly noise.
    covariances = covariances[: max(np.argmax(covariances <= 0), 1)]
    total = 2 * covariances.sum() - covariances[0]
    reach = 2 * np.arange(len(covariances)) @ covariances / (total or 1)
    return float(LONGER * (1.5 * count * reach**2) ** (1 / 3))


def blocks(steps: Array, length: float = math.inf) -> Array:
    """The block of each row. The blocks are shorter than `length` if they would be too few."""
    count = int(steps.max()) + 1
    return np.asarray(
        steps * min(max(round(count / max(length, 1)), FEWEST_BLOCKS), count) // count
    )


def _sums(values: Array, codes: Array) -> Array:
    return np.column_stack([np.bincount(codes, each) for each in values.T])
