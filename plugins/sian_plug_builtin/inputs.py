"""Features as plain numbers, for models that know no categories and no missing values."""

from statistics import NormalDist

import numpy as np

from sian_plug import Array, Problem

NORMAL_IQR = 2 * NormalDist().inv_cdf(0.75)
TAIL = 3.0  # spreads from the median, past which a number counts logarithmically


class Inputs:
    """Centres and scales numbers and compresses their tails. Levels and NaNs become indicators."""

    def __init__(self, problem: Problem, linear: bool = False) -> None:
        X, features = problem.train.X, problem.features
        self._linear = linear  # leaves the tails as they are
        self._numbers = [j for j, feature in enumerate(features) if not feature.is_category]
        numbers = X[:, self._numbers]
        self._medians = np.ma.median(np.ma.masked_invalid(numbers), axis=0).filled(0)
        self._spreads = spreads(numbers)
        self._incomplete = np.flatnonzero(np.isnan(X).any(axis=0))
        self._categories = np.repeat(np.arange(len(features)), [f.levels for f in features])
        self._levels = np.concatenate([np.arange(feature.levels) for feature in features])
        # The feature that each input comes from.
        self.owners = np.hstack([self._numbers, self._incomplete, self._categories]).astype(int)

    def __call__(self, X: Array) -> Array:
        scaled = np.nan_to_num((X[:, self._numbers] - self._medians) / self._spreads)
        numbers = scaled if self._linear else TAIL * np.arcsinh(scaled / TAIL)
        levels = X[:, self._categories] == self._levels
        return np.hstack([numbers, np.isnan(X[:, self._incomplete]), levels])

    def chain_rule(self, X: Array, slopes: Array) -> Array:
        """Turn derivatives by the inputs (rows, inputs) into those by the features of `X`."""
        scaled = (X[:, self._numbers] - self._medians) / self._spreads
        unit = self._spreads * (1 if self._linear else np.hypot(1, scaled / TAIL))
        by_number = slopes[:, : len(self._numbers)] / unit
        by_feature = np.zeros(X.shape)
        by_feature[:, self._numbers] = np.where(np.isnan(scaled), 0, by_number)
        return by_feature


def spreads(X: Array) -> Array:
    """Each column's spread: a robust estimate of its standard deviation, from the quartiles."""
    return np.array([_spread(x[~np.isnan(x)]) for x in X.T])


def _spread(x: Array) -> float:
    if not len(x):
        return 1.0
    low, high = np.quantile(x, [0.25, 0.75])
    return float((high - low) / NORMAL_IQR or x.std() or 1.0)
