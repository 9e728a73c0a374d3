"""The main effects of a wide table that don't stand out on their own.

They get no curves, only their plain modes under one ridge penalty. That is infinite unless they
stand out together, so useless features cost nothing, and many small effects are still used.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from sian_plug import Array, GridFunction, Smoother

MOST_MODES = 3  # of a feature
MARGIN = 2.0  # standard errors by which their variance must exceed chance
LEAST_NOISE = 0.05  # as a share of the residuals' variance


class Faint(NamedTuple):
    table: GridFunction
    variance: GridFunction  # of an effect that is as large as the screen could miss


def faint_effects(smoother: Smoother, features: Sequence[int]) -> list[Faint]:
    """Those of some features that are outside a fit, from its residuals."""
    if not features:
        return []
    terms, rows = [smoother.modes((j,)) for j in features], smoother.rows
    counts = [min(each.features[0].plain, MOST_MODES) for each in terms]
    ends, roots = np.cumsum(counts), np.sqrt(smoother.quadratic.weights.mean(axis=1) + 1e-30)
    columns = np.empty((ends[-1], len(rows)), np.float32)
    for each, count, end in zip(terms, counts, ends, strict=True):
        columns[end - count : end] = each.features[0].first(count) * roots
    coefficients = _ridge(columns, smoother.quadratic.score / roots[:, None])

    scale, effects = smoother.units.scale, []
    missed = 2 * math.log(len(features) + 1) * scale**2 / smoother.precision
    for each, count, end in zip(terms, counts, ends, strict=True):
        own = np.pad(scale * coefficients[end - count : end], ((0, each.size - count), (0, 0)))
        table = GridFunction.of_cells(each.grid, each.to_cells(own))
        variances = missed * np.maximum(each.is_plain, each.features[0].variances)
        effects.append(Faint(table, each.variance(variances[:, None])))
    return effects


def _ridge(columns: Array, y: Array) -> Array:
    """Regress y (rows, outputs) on `columns` (modes, rows).

    The variance of the coefficients is estimated by moments (Haseman and Elston, 1972).
    """
    is_tall = len(columns) <= len(y)
    gram = columns @ columns.T if is_tall else columns.T @ columns
    sums, total, trace = columns @ y.astype(np.float32), np.mean(y**2), float(gram.trace())
    spread = max(float(np.einsum("ij,ij->", gram, gram, dtype=float)) - trace**2 / len(y), 1e-30)
    excess = np.sum(sums**2, dtype=float) / y.shape[1] - total * trace
    if excess <= (bar := MARGIN * total * math.sqrt(2 * spread)):
        return np.zeros(sums.shape)
    variance = (excess - bar**2 / excess) / spread
    noise = max(total - variance * trace / len(y), LEAST_NOISE * total)
    root = linalg.cho_factor(gram + noise / variance * np.eye(len(gram)), overwrite_a=True)
    if is_tall:
        return np.asarray(linalg.cho_solve(root, sums))
    return np.asarray(columns @ linalg.cho_solve(root, y).astype(np.float32), float)
