"""The tail of a weighted sum of chi-squared variables."""

import math

import numpy as np
from scipy import optimize, special

from sian_plug import Array


def log_tail(value: float, weights: Array) -> float:
    """log P(Σ weights · χ²₁ > value), by the saddlepoint approximation (Kuonen, 1999).

    Up to a little above the mean, where the formula is unstable and nothing is at stake, it is 0.
    """
    value, weights = value / weights.max(), weights / weights.max()
    if value <= 1.01 * weights.sum():
        return 0.0

    def slope(t: float) -> float:  # of the cumulant generating function, less `value`
        return float(np.sum(weights / (1 - 2 * t * weights))) - value

    t = optimize.brentq(slope, 0, (1 - 0.5 / value) / 2, xtol=1e-15)
    w = math.sqrt(2 * t * value + np.log1p(-2 * t * weights).sum())
    v = t * math.sqrt(2 * np.sum((weights / (1 - 2 * t * weights)) ** 2))
    return float(special.log_ndtr(-w - math.log(v / w) / w))
