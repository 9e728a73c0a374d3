"""Scores summed by group, from which sandwich variances and design effects follow."""

from collections.abc import Iterator

import numpy as np

from sian_plug.contract.rows import Array, Rows
from sian_plug.smoothing.design import Design


def by_group(rows: Rows, values: Array) -> Array:
    """Sum `values` (rows, columns) by group. Without groups, divide by √count instead."""
    if rows.group is None:
        return np.asarray(values / np.sqrt(rows.counts)[:, None])
    group = np.unique_inverse(rows.group)[1]
    return np.column_stack([np.bincount(group, each) for each in values.T])


def group_scores(
    design: Design,
    rows: Rows,
    weights: Array,
    chosen: Array,
    score: Array,
    inverses: Array,
    only_shared: bool = False,
) -> Iterator[tuple[Array, Array]]:
    """Yield batches of each group's Bᵀ score (outputs, chosen, groups), and its leverage.

    A group's mean residual is divided by √(1 − leverage), since the fit has absorbed some of it
    (Bell and McCaffrey, 2002). `inverses` are those of the penalized Gram matrices under `weights`.
    With `only_shared`, only the noise that a group's rows share is corrected, so a group of one
    row is left as it is.
    """
    outputs, inverses = score.shape[1], inverses.astype(np.float32)
    counts = rows.counts if rows.group is None else np.ones(len(rows))
    group = np.arange(len(rows)) if rows.group is None else np.unique_inverse(rows.group)[1]
    both = np.hstack([score, weights]) / np.sqrt(counts)[:, None]
    totals = np.array([np.bincount(group, each) for each in both.T])
    sizes = np.bincount(group)
    for ranks, sums in design.group_sums(chosen, both, rows.group):
        scores, masses = np.split(sums, [outputs])
        residual, mass = np.split(totals[:, ranks], [outputs])
        mass = mass + np.finfo(np.float32).tiny
        leverage = np.einsum("omg,omg->og", inverses @ masses, masses) / mass
        leverage = (leverage / np.sqrt(counts[ranks] if rows.group is None else 1)).clip(0, 0.99)
        correction = residual / mass * ((1 - leverage) ** -0.5 - 1)
        correction *= 1 - only_shared / sizes[ranks]
        yield scores + masses * correction[:, None].astype(np.float32), leverage
