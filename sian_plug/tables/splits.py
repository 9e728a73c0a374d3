"""Which rows serve which purpose."""

import math
from dataclasses import dataclass

import numpy as np

from sian_plug.errors import SianError
from sian_plug.problem import Array, Rows

TEST_SHARE = 0.2
TUNING_SHARE, MOST_TUNING = 0.1, 10_000
SMALL_TUNING_SHARE, ENOUGH_TUNING = 0.15, 1000  # a small table gives more, up to enough
JUDGING_SHARE, MOST_JUDGING = 0.2, 20_000
FEWEST_ROWS = 4


@dataclass(frozen=True)
class Split:
    """The rows that are not test rows, in three parts. Any stretch of one is a fair sample."""

    train: Rows  # fit the reference and the short fits
    tuning: Rows  # stop every fit early, and are the detector's evidence
    judging: Rows  # judge the short fits, and then join `train` for the full fit


def shuffled(y: Array, stratify: bool, seed: int) -> Array:
    """A random order of rows. Stratified, each stretch of it holds each class's due share."""
    order = np.random.default_rng(seed).permutation(len(y))
    if not stratify:
        return order
    # A class's first row comes at the very start, so that training sees every class.
    along = np.empty(len(y))
    for code in np.unique(y):
        members = y[order] == code
        along[members] = np.arange(members.sum()) / members.sum()
    return order[np.argsort(along, kind="stable")]


def hold_out_test(y: Array, stratify: bool, seed: int, folds: int = 1) -> list[tuple[Array, Array]]:
    """For each fold, the positions of the rows to learn from and of the test rows.

    Several folds test every row once. A single one tests a fifth.
    """
    order = shuffled(y, stratify, seed)
    if folds == 1:
        cut = int(len(y) * (1 - TEST_SHARE))
        return [(order[:cut], order[cut:])]
    parts = np.array_split(np.arange(len(y)), folds)
    return [(np.delete(order, part), order[part]) for part in parts]


def split_rows(rows: Rows, stratify: bool, seed: int, in_time: bool = False) -> Split:
    order = shuffled(rows.y, stratify, seed)
    fewest = min(len(rows) * SMALL_TUNING_SHARE, ENOUGH_TUNING)
    tuning = math.ceil(np.clip(len(rows) * TUNING_SHARE, fewest, MOST_TUNING))
    judging = min(math.ceil(len(rows) * JUDGING_SHARE), MOST_JUDGING)
    training = len(rows) - tuning - judging
    if in_time:
        # The tuning rows come last, since they stop the full fit, which has the judging rows too.
        age = np.digitize(order, [training, training + judging])
        return Split(rows[order[age == 0]], rows[order[age == 2]], rows[order[age == 1]])
    return Split(*(rows[part] for part in np.split(order, [training, training + tuning])))


def has_weight(weight: Array) -> Array:
    """Which rows count. One of zero weight is as good as absent."""
    if not np.isfinite(weight).all() or (weight < 0).any():
        raise SianError("Weights must be finite numbers, with no gaps and none negative.")
    if len(weight) and not weight.any():
        raise SianError("All weights are zero. Some must be above zero.")
    return weight > 0


def require_rows(count: int, fewest: int = FEWEST_ROWS) -> None:
    if count < fewest:
        raise SianError(
            f"Fitting needs at least {fewest} rows with a target and a weight above zero, "
            f"but got {count} sample{'' if count == 1 else 's'}."
        )
