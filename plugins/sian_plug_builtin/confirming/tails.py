"""The tail of a weighted sum of chi-squared variables, over an estimate of its scale."""

import math

import numpy as np
from scipy import optimize, special

from sian_plug import Array


def log_tail(value: float, weights: Array, freedom: float = math.inf) -> float:
    """log P(Σ weights · χ²₁ > value · χ²_freedom / freedom), by a saddlepoint (Kuonen, 1999).

    With equal weights, that is the tail of an F distribution. Near the mean, where the formula is
    unstable and nothing is at stake, it is that of the F with the same mean and variance.
    """
    value, weights, freedom = value / weights.max(), weights / weights.max(), min(freedom, 1e12)
    if value <= 1.2 * (mean := weights.sum()) or weights.sum() < 1.001:
        tail = special.fdtrc(mean**2 / np.sum(weights**2), freedom, value / mean)
        if tail > 1e-300:
            return math.log(tail)
    counts = np.append(np.ones(len(weights)), freedom)
    weights = np.append(weights, -value / freedom)

    def slope(t: float) -> float:  # of the cumulant generating function
        return float(counts @ (weights / (1 - 2 * t * weights)))

    t = optimize.brentq(slope, 0, (1 - 0.5 / value) / 2, xtol=1e-15)
    w = math.sqrt(counts @ np.log1p(-2 * t * weights))
    v = t * math.sqrt(2 * counts @ (weights / (1 - 2 * t * weights)) ** 2)
    return float(special.log_ndtr(-w - math.log(v / w) / w))
