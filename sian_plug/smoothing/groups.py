"""The scores of modes by group, from which sandwich variances and design effects follow."""

from collections.abc import Iterator

import numpy as np

from sian_plug.contract.rows import Array, Rows
from sian_plug.smoothing.design import Design


def by_group(rows: Rows, values: Array) -> Array:
    """Independent sums of `values` (rows, columns): of each group, or of a row's copies."""
    if rows.group is None:
        return np.asarray(values / np.sqrt(rows.counts)[:, None])
    group = np.unique_inverse(rows.group)[1]
    return np.column_stack([np.bincount(group, each) for each in values.T])


def group_scores(
    design: Design,
    rows: Rows,
    weights: Array,
    modes: Array,
    score: Array,
    inverses: Array,
    is_shared: bool = False,
) -> Iterator[tuple[Array, Array]]:
    """Yield batches of sums (outputs, modes, groups), with the leverages (outputs, groups).

    A group's mean residual is raised by what the fit has taken of it (Bell and McCaffrey, 2002).
    `inverses` holds those of the modes' penalized Gram matrices under `weights`. If `is_shared`,
    that is done only for what rows can share, and so not for a group of one.
    """
    outputs, inverses = score.shape[1], inverses.astype(np.float32)
    copies = rows.counts if rows.group is None else np.ones(len(rows))
    group = np.arange(len(rows)) if rows.group is None else np.unique_inverse(rows.group)[1]
    both = np.hstack([score, weights]) / np.sqrt(copies)[:, None]
    totals = np.array([np.bincount(group, each) for each in both.T])
    sizes = np.bincount(group)
    for ranks, sums in design.group_sums(modes, both, rows.group):
        scores, masses = np.split(sums, [outputs])
        residual, mass = np.split(totals[:, ranks], [outputs])
        mass = mass + np.finfo(np.float32).tiny
        leverage = np.einsum("omg,omg->og", inverses @ masses, masses) / mass
        leverage = (leverage / np.sqrt(copies[ranks] if rows.group is None else 1)).clip(0, 0.99)
        raised = residual / mass * ((1 - leverage) ** -0.5 - 1) * (1 - is_shared / sizes[ranks])
        yield scores + masses * raised[:, None].astype(np.float32), leverage
