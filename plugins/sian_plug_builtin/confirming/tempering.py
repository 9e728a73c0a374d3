"""Keeps a few rows from deciding a test, whether by their weight or by their target."""

from dataclasses import replace

import numpy as np
from scipy import stats

from sian_plug import Array, Rows, Smoother

WEIGHT_QUANTILE, INFORMATIVE = 0.9, 0.001  # the latter is a p-value
# Rows are wild if their residuals are WILD times the usual one, and hold most of the squares.
USUAL_QUANTILE, WILD, WILD_SHARE = 0.8, 10, 0.75


def capped(rows: Rows) -> Rows:
    """The rows with their largest weights capped."""
    own = rows.weight / rows.counts
    weight = np.minimum(own, np.quantile(own, WEIGHT_QUANTILE)) * rows.counts
    return replace(rows, weight=weight / weight.mean())


def follow_target(rows: Rows, fit: Smoother) -> bool:
    """Whether the rows that `capped` lightens have other residuals than the rest.

    If not, the cap doesn't change the mean of the target given the features, which is tested.
    """
    own, residuals = rows.weight / rows.counts, _residuals(fit)[:, 0]
    is_heavy = own > 1.001 * np.quantile(own, WEIGHT_QUANTILE)
    if not is_heavy.any():
        return False
    return bool(stats.ks_2samp(residuals[is_heavy], residuals[~is_heavy]).pvalue < INFORMATIVE)


def wild_rows(fit: Smoother) -> Array:
    """Which rows are so far from the fit that their noise would drown every effect."""
    y, residuals = fit.rows.y, _residuals(fit)[:, 0]
    if fit.objective.has_classes:
        return np.zeros(len(y), bool)
    sizes = np.abs(residuals - np.median(residuals))
    # Where most targets are zero, the others are the events, and are measured against each other.
    is_event = y != np.median(y)
    is_wild = sizes > WILD * np.quantile(sizes[is_event] if is_event.any() else sizes, USUAL_QUANTILE)
    squares = fit.rows.counts * sizes**2
    return np.asarray(is_wild & (squares[is_wild].sum() > WILD_SHARE * squares.sum()))


def _residuals(fit: Smoother) -> Array:
    """Pearson's."""
    variances = fit.rows.weight[:, None] * fit.quadratic.curvature
    return np.asarray(fit.quadratic.score / np.sqrt(variances + 1e-300))
