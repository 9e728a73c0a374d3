"""Features as plain numbers, for models that know no categories and no gaps."""

from statistics import NormalDist

import numpy as np

from sian_plug import Array, Problem

NORMAL_IQR = 2 * NormalDist().inv_cdf(0.75)
TAIL = 3.0  # spreads from the median, past which a number counts logarithmically


class Inputs:
    """Encodes numbers centred, scaled and with compressed tails; levels and gaps as indicators."""

    def __init__(self, problem: Problem, linear: bool = False) -> None:
        X, features = problem.train.X, problem.features
        self._linear = linear  # leaves the tails as they are
        self._numbers = [j for j, feature in enumerate(features) if not feature.is_category]
        numbers = X[:, self._numbers]
        self._medians = np.ma.median(np.ma.masked_invalid(numbers), axis=0).filled(0)
        self._spreads = spreads(numbers)
        self._gappy = np.flatnonzero(np.isnan(X).any(axis=0))
        self._categories = np.repeat(np.arange(len(features)), [f.levels for f in features])
        self._levels = np.concatenate([np.arange(feature.levels) for feature in features])
        self.width = len(self._numbers) + len(self._gappy) + len(self._levels)

    def __call__(self, X: Array) -> Array:
        scaled = np.nan_to_num((X[:, self._numbers] - self._medians) / self._spreads)
        numbers = scaled if self._linear else TAIL * np.arcsinh(scaled / TAIL)
        gaps, levels = np.isnan(X[:, self._gappy]), X[:, self._categories] == self._levels
        return np.hstack([numbers, gaps, levels])


def spreads(X: Array) -> Array:
    """Each column's spread: a robust estimate of its standard deviation, from the quartiles."""
    return np.array([_spread(x[~np.isnan(x)]) for x in X.T])


def _spread(x: Array) -> float:
    if not len(x):
        return 1.0
    low, high = np.quantile(x, [0.25, 0.75])
    return float((high - low) / NORMAL_IQR or x.std() or 1.0)
