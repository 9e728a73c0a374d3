"""Keeps a few rows from deciding a test, whether by their weight or by their target."""

import numpy as np
from scipy import stats

from sian_plug import Array, Objective, Rows, Smoother

WEIGHT_QUANTILE, INFORMATIVE = 0.9, 0.001  # the latter is a p-value
# Outliers have OUTLYING times the usual residual, and together hold most of the squares.
USUAL_QUANTILE, OUTLYING, OUTLYING_SHARE = 0.8, 10, 0.75


def weight_caps(rows: Rows, objective: Objective) -> Array:
    """The factors that cap the largest weights, within each class."""
    own, factors = rows.weight / rows.counts, np.ones(len(rows))
    classes = rows.y * objective.has_classes
    for members in (classes == each for each in np.unique(classes)):
        cap = np.quantile(own[members], WEIGHT_QUANTILE)
        is_above = members & (own > cap) & ~np.isclose(own, cap)
        factors[is_above] = cap / own[is_above]
    return factors


def are_informative(is_capped: Array, fit: Smoother) -> bool:
    """Whether the capped rows have other residuals than the rest.

    If not, the cap doesn't change the mean of the target given the features, which is tested.
    """
    if not is_capped.any():
        return False
    p_values = [stats.ks_2samp(own[is_capped], own[~is_capped]).pvalue for own in _residuals(fit).T]
    return bool(min(p_values) * len(p_values) < INFORMATIVE)


def outlying_rows(fit: Smoother) -> Array:
    """Which rows are so far from the fit that their noise would drown every effect."""
    y, residuals = fit.rows.y, _residuals(fit)[:, 0]
    if fit.objective.has_known_variance:
        return np.zeros(len(y), bool)
    sizes = np.abs(residuals - np.median(residuals))
    # Where most targets are zero, the others are the events, and are measured against each other.
    is_event = y != np.median(y)
    usual = np.quantile(sizes[is_event] if is_event.any() else sizes, USUAL_QUANTILE)
    is_outlier = sizes > OUTLYING * usual
    squares = fit.rows.counts * sizes**2
    return np.asarray(is_outlier & (squares[is_outlier].sum() > OUTLYING_SHARE * squares.sum()))


def _residuals(fit: Smoother) -> Array:
    """Pearson's."""
    variances = fit.rows.weight[:, None] * fit.quadratic.curvature
    return np.asarray(fit.quadratic.score / np.sqrt(variances + 1e-300))
