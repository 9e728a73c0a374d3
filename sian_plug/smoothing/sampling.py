"""Samples of a long table that depend on no seed, and offsets for classes that were sampled."""

from dataclasses import replace

import numpy as np

from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array, Rows


def thinned(rows: Rows, objective: Objective, most: int) -> Rows:
    """Return a stratified sample of at most about `most` rows, weighted to stand for all.

    The sample and its order depend on hashes of the rows' values, and not on a seed or on the order
    of the rows or columns. Rare events are kept: each class gets an equal share, as far as it can
    fill it. A numeric target has two strata, its lowest value and all others.

    Parameters
    ----------
    rows : Rows
        The whole table.
    objective : Objective
        It says whether the target has classes.
    most : int
        The size of the sample.

    Examples
    --------
    >>> from sian_plug import thinned
    >>> def sample(problem):
    ...     return thinned(problem.train, problem.objective, 10_000)
    """
    if len(rows) <= most:
        return rows[np.lexsort((rows.weight, rows.y, _hashes(rows.X)))]
    rows = _merged(rows)
    stratum = np.unique_inverse(rows.y if objective.has_classes else rows.y > rows.y.min())[1]
    order, sizes = np.lexsort((rows.y, _hashes(rows.X), stratum)), np.bincount(stratum)
    taken, factors, left = [], [], most
    for done, own in enumerate(sorted(np.split(order, np.cumsum(sizes)[:-1]), key=len)):
        count = min(len(own), max(left // (len(sizes) - done), 1))
        taken.append(own[(2 * np.arange(count) + 1) * len(own) // (2 * count)])
        factors.append(np.full(count, len(own) / count))
        left -= count
    sample, factor = rows[np.concatenate(taken)], np.concatenate(factors)
    weight = sample.weight * factor
    # The rows behind a count were drawn together, so in a sample they are not independent.
    return replace(
        sample, weight=weight / weight.mean(), count=np.where(factor > 1, 1, sample.counts)
    )


def _merged(rows: Rows) -> Rows:
    """Each set of duplicate rows as one row with a count, if that at least halves the table."""
    group = () if rows.group is None else (rows.group,)
    others = np.column_stack([rows.y, rows.weight / rows.counts, rows.offset, *group])
    keys = _hashes(rows.X, by_position=True) + _mixed(_hashes(others, by_position=True))
    found = np.unique_all(keys)
    if 2 * len(found.values) > len(rows):
        return rows
    weight, count = (np.bincount(found.inverse_indices, own) for own in (rows.weight, rows.counts))
    return replace(rows[found.indices], weight=weight / weight.mean(), count=count)


def _hashes(X: Array, by_position: bool = False) -> Array:
    """A number for each row. Unless it goes `by_position`, the columns' order doesn't matter."""
    hashes = np.zeros(len(X), np.uint64)
    for x in X.T:
        bits = np.nan_to_num(x + 0.0, nan=np.pi).view(np.uint64)
        hashes = (_mixed(hashes) if by_position else hashes) + _mixed(bits + np.uint64(1))
    return hashes


def _mixed(bits: Array) -> Array:
    """The finalizer of SplitMix64."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


def as_sampled(rows: Rows) -> Rows:
    """The rows with each class's mean weight moved into the offset (Prentice and Pyke, 1979).

    That is exact for a case-control sample, and keeps its few heavy rows from deciding the fit.
    """
    codes, count = rows.y.astype(int), max(rows.offset.shape[1], 2)
    weights, counts = (np.bincount(codes, own, count) for own in (rows.weight, rows.counts))
    means = np.divide(
        weights, counts, out=np.full(count, weights.sum() / counts.sum()), where=counts > 0
    )
    weight, shifts = rows.weight / means[codes], np.log(means)
    offset = rows.offset - (np.diff(shifts) if count == 2 else shifts - shifts.mean())
    return replace(rows, weight=weight / weight.mean(), offset=offset)
