"""Which rows serve which purpose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError, notes
from sian_plug.contract.rows import Array, Rows
from sian_plug.tables.rows.design import Design

TEST_SHARE = 0.2
VALIDATION_SHARE, MOST_VALIDATION = 0.1, 10_000
SMALL_VALIDATION_SHARE, ENOUGH_VALIDATION = 0.15, 1000  # a larger share, until there are 1,000 rows
FEWEST_ROWS = 4
MOST_PURGED = 0.5  # of the earlier rows
PLAIN = Design()


@dataclass(frozen=True)
class Split:
    """The rows that are not test rows, in two parts. Each is shuffled, so a slice is a sample.

    The parts are views, so that a long table is held once.
    """

    rows: (
        Rows  # the training rows, the validation rows, and any whose group straddles a cut in time
    )
    train_end: int
    validation_end: int
    in_time: bool = False  # whether the validation rows are the latest

    @property
    def train(self) -> Rows:
        return self.rows[: self.train_end]

    @property
    def validation(self) -> Rows:
        """The validation set for early stopping, and the rows around which a detector probes."""
        return self.rows[self.train_end : self.validation_end]

    @property
    def both(self) -> Rows:
        return self.rows[: self.validation_end]


def shuffled(y: Array, stratify: bool, seed: int) -> Array:
    """A random order of rows. If stratified, every slice has each class in proportion."""
    order = np.random.default_rng(seed).permutation(len(y))
    if not stratify:
        return order
    # A class's first row comes at the very start, so that training sees every class.
    along = np.empty(len(y))
    for code in np.unique(y):
        members = y[order] == code
        along[members] = np.arange(members.sum()) / members.sum()
    return order[np.argsort(along, kind="stable")]


def hold_out_test(
    y: Array, stratify: bool, seed: int, folds: int = 1, design: Design = PLAIN
) -> list[tuple[Array, Array]]:
    """For each fold, the positions of the rows to learn from and of the test rows.

    Several folds test every row once, and a single one tests a fifth. In time, every fold tests
    the latest fifth.
    """
    if design.time is not None:
        return [_latest(np.arange(len(y)), math.ceil(len(y) * TEST_SHARE), design, 2)] * folds
    order, cut = shuffled(y, stratify, seed), int(len(y) * (1 - TEST_SHARE))
    sizes = [cut, len(y) - cut] if folds == 1 else list(map(len, np.array_split(order, folds)))
    part = _parts(order, sizes, y * stratify, design.groups, seed)
    tested = [1] if folds == 1 else range(folds)
    return [(order[part != each], order[part == each]) for each in tested]


def split_rows(rows: Rows, stratify: bool, seed: int, design: Design = PLAIN) -> Split:
    order = shuffled(rows.y, stratify, seed)
    fewest = min(len(rows) * SMALL_VALIDATION_SHARE, ENOUGH_VALIDATION)
    validation = math.ceil(np.clip(len(rows) * VALIDATION_SHARE, fewest, MOST_VALIDATION))
    if design.time is not None:
        earlier, later = _latest(order, validation, design, 1)
        both = np.concatenate([earlier, later])
        every = np.concatenate([both, np.setdiff1d(order, both, assume_unique=True)])
        return Split(rows[every], len(earlier), len(both), in_time=True)
    part = _parts(
        order, [len(rows) - validation, validation], rows.y * stratify, design.groups, seed
    )
    return Split(rows[order[np.argsort(part, kind="stable")]], int(np.sum(part == 0)), len(rows))


def _parts(
    order: Array, sizes: Sequence[int], strata: Array, groups: Array | None, seed: int
) -> Array:
    """The part of each row of `order`, for parts of about these sizes that share no group."""
    if groups is None:
        return np.repeat(np.arange(len(sizes)), sizes)
    codes, names = pd.factorize(groups)
    if len(names) < len(sizes):
        raise SianError(
            f"There are too few groups: a split into {len(sizes)} parts has only {len(names)}. "
            "Fitting needs 2 besides those of the test rows."
        )
    members = np.bincount(codes)
    _, stratum, counts = np.unique(strata, return_inverse=True, return_counts=True)
    commonness = pd.Series(counts[stratum] + stratum / len(counts)).groupby(codes).min()
    # Each group in turn goes to the part that is least full. The largest groups go first, and
    # the rest class by class, so that each part gets its share of a rare class.
    chance = np.random.default_rng(seed).random(len(names))
    turns = np.lexsort((chance, commonness, -members * (members > min(sizes) / 2)))
    part, filled = np.empty(len(names), int), [0] * len(sizes)
    for group, count in zip(turns, members[turns].tolist(), strict=True):
        part[group] = min(range(len(sizes)), key=lambda to: (filled[to] + count / 2) / sizes[to])
        filled[part[group]] += count
    for empty in np.flatnonzero(np.equal(filled, 0)):
        spare = np.flatnonzero(part == np.bincount(part).argmax())
        part[spare[members[spare].argmin()]] = empty
    return np.asarray(part[codes[order]])


def _latest(rows: Array, count: int, design: Design, spared: int) -> tuple[Array, Array]:
    """The earlier ones among `rows`, with at least `spared` times, and about `count` later ones."""
    assert design.time is not None
    time = design.time[rows]
    moments, counts = np.unique(time, return_counts=True)
    if len(moments) <= spared:
        raise SianError(
            f"There are too few different times: {len(moments)}, where {spared + 1} are needed "
            "for rows of one time to stay on one side of every split."
        )
    from_each_on = np.cumsum(counts[::-1])[::-1]
    is_late = time >= moments[spared + np.abs(from_each_on[spared:] - count).argmin()]
    earlier, later = rows[~is_late], rows[is_late]
    if design.groups is None:
        return earlier, later
    straddles = _among(design.groups[earlier], design.groups[later])
    if straddles.mean() > MOST_PURGED:
        raise SianError(
            f"The groups run through the whole time: {straddles.mean():.0%} of the earlier rows "
            "share a group with the latest. To predict the future of the same groups, give only "
            "the time; to predict new groups, only the groups."
        )
    if straddles.any():
        notes.warning(f"Rows whose group goes on past a split are left out: {straddles.sum():,}.")
    return earlier[~straddles], later


def require_apart(train: Design, test: Design) -> None:
    """Refuse given test rows that share a group with training, or that are not the latest."""
    if train.groups is not None and test.groups is not None:
        shared = test.groups[_among(test.groups, train.groups)]
        if len(shared):
            raise SianError(f"The group {shared[0]!r} has both training rows and test rows.")
    if train.time is not None and test.time is not None:
        if train.time.dtype != test.time.dtype:
            raise SianError("The time is a date in one table and a number in the other.")
        if test.time.min() < train.time.max():
            raise SianError(
                f"The test rows must be the latest, but they start at {test.time.min()} and "
                f"the training rows end at {train.time.max()}."
            )


def _among(groups: Array, others: Array) -> Array:
    return np.asarray(pd.Series(groups).isin(others))


def require_rows(count: int, fewest: int = FEWEST_ROWS) -> None:
    if count < fewest:
        raise SianError(
            f"Fitting needs at least {fewest} rows with a target and a weight above zero, "
            f"but got {count} sample{'' if count == 1 else 's'}."
        )
