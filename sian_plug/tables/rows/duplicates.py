"""Identical rows, and whether there are more of them than chance would give.

A copy of a training row among the test rows rewards a model for remembering it. But a table of a
few yes/no columns repeats itself by chance, and there the future will hold the same rows too.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from sian_plug.contract.errors import notes
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import labels
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.notation.kinds import FEW_LEVELS
from sian_plug.tables.rows.parsed import ParsedRows

TOO_MANY = 3  # times what chance gives, which leaves room for dependence that the estimates miss
FALSE_ALARM = 1e-3
HIGHEST_PEAK = 0.38
COMMON = 0.1  # the share of the table from which a row may be a common case
MOST_JOINED = 0.5  # the share of the table that one group may have once copies have joined it
FEWEST_SETS = 6  # fewer could not fill the test rows and the three parts of the rest


def with_copies_together(rows: ParsedRows, schema: Schema) -> ParsedRows:
    """The rows, with identical ones in one group if they are too many to be chance.

    In time they stay as they are: a row that repeats an earlier one was known by then.
    """
    design = rows.design
    if design.time is not None or (sets := sets_of_copies(_columns(rows, schema))) is None:
        return rows
    groups = sets if design.groups is None else _joined(sets, pd.factorize(design.groups)[0])
    found = f"{len(rows) - len(np.unique(sets)):,} of {len(rows):,} rows repeat another row"
    if np.bincount(groups).max() > MOST_JOINED * len(rows):
        notes.warning(f"{found}, some across groups. The splits keep only to the groups.")
        return rows
    notes.warning(f"{found}, too many to be chance. Copies stay on one side of every split.")
    return replace(rows, design=replace(design, groups=groups))


def note_copies_across(train: ParsedRows, test: ParsedRows, schema: Schema) -> None:
    """Test rows that the user set apart stay so, whatever they repeat."""
    pairs = zip(_columns(train, schema), _columns(test, schema), strict=True)
    if (sets := sets_of_copies([pd.concat(pair) for pair in pairs])) is None:
        return
    if count := np.isin(sets[len(train) :], sets[: len(train)]).sum():
        notes.warning(
            f"{count:,} of {len(test):,} test rows repeat a training row, too many to be chance. "
            "They flatter the metrics."
        )


def sets_of_copies(columns: Sequence[pd.Series]) -> Array | None:
    """For each row, a code that it shares with its copies. None if chance explains them all.

    The target is the last of the columns.
    """
    if any(cells.is_unique for cells in columns):  # much cheaper than hashing a long table
        return None
    hashes = reduce(np.add, _hashes(columns))
    counts = _counts(hashes)
    if counts.max() == 1 or len(columns) == 1:
        return None
    is_judged = ~_are_common(columns, counts)
    if not (_are_too_many(columns, hashes, counts, is_judged) or _are_too_even(columns, counts)):
        return None
    own = np.where(is_judged, pd.factorize(hashes)[0], len(counts) + np.arange(len(counts)))
    sets, distinct = pd.factorize(own)
    return np.asarray(sets) if len(distinct) >= FEWEST_SETS else None


def _are_common(columns: Sequence[pd.Series], counts: Array) -> Array:
    """Which rows are a common case of their table, such as a customer who has done nothing yet.

    Such a row is frequent, and other rows share its values. A row that was copied many times has
    several values of its own.
    """
    own_values = sum((_counts(each) == counts).astype(int) for each in _hashes(columns[:-1]))
    shares = counts / len(counts)
    return np.asarray((shares > MOST_JOINED) | ((shares > COMMON) & (own_values < 2)))


def _are_too_many(
    columns: Sequence[pd.Series], hashes: Array, counts: Array, is_judged: Array
) -> bool:
    """Whether far more rows have a twin than any estimate of chance gives."""
    from scipy import stats  # slow to load, and `predict` and `inspect` need none

    found = np.count_nonzero(is_judged & (counts > 1))
    # Under each estimate, a row's number of twins is Poisson.
    chance = max(-np.expm1(-twins[is_judged]).sum() for twins in _twins(columns, hashes, counts))
    if found < TOO_MANY * chance or stats.poisson.sf(found // 2 - 1, chance / 2) > FALSE_ALARM:
        return False
    # Where equal features often come with different targets, it is the features that repeat.
    *_, target = _hashes(columns)
    by_chance = _twins_across(target, hashes, counts)
    return bool((counts - 1)[is_judged].sum() >= TOO_MANY * by_chance[is_judged].sum())


def _are_too_even(columns: Sequence[pd.Series], counts: Array) -> bool:
    """Whether many rows come exactly k times, and few k − 1 or k + 1 times.

    Among independent draws from any distribution, the counts are a mixture of Poisson laws, so
    k! · n_k is log-convex, where n_k different rows come k times. That keeps n_k under 0.38 of the
    three. An experiment that replicates each combination of its features is even by design.
    """
    from scipy import stats

    times = np.arange(counts.max() + 2)
    different = np.bincount(counts, minlength=len(times)) // times.clip(1)
    peaks, around = different[2:-1], different[1:-2] + different[2:-1] + different[3:]
    p_values = stats.binom.sf(peaks - 1, around, HIGHEST_PEAK)
    if p_values.min() * np.count_nonzero(peaks) > FALSE_ALARM:
        return False
    combinations = math.prod(cells.nunique(dropna=False) for cells in columns[:-1])
    return len(np.unique(reduce(np.add, _hashes(columns[:-1])))) < combinations


def _twins(columns: Sequence[pd.Series], hashes: Array, counts: Array) -> Iterator[Array]:
    """Estimates of how many twins each row would have by chance.

    Each takes a block of columns to be independent of the rest, whatever the dependence within
    the two. The blocks are each column alone, and each run of columns from the first, since related
    ones such as indicators stand together. The last estimate takes all columns to be independent,
    but for a target that features of few values determine.
    """
    rows = len(counts)
    run, independent = np.zeros_like(hashes), np.full(rows, rows - 1.0)
    has_many_values = any(cells.nunique() > FEW_LEVELS for cells in columns[:-1])
    for j, own in enumerate(_hashes(columns)):
        run += own
        yield from (_twins_across(block, hashes, counts) for block in (own, run))
        if j < len(columns) - 1 or has_many_values or (_counts(hashes - own) > counts).any():
            independent *= _counts(own) / rows
    yield independent


def _twins_across(block: Array, hashes: Array, counts: Array) -> Array:
    """How many rows would agree with each both inside a block and outside it, if independent."""
    inside, outside = _counts(block) - counts, _counts(hashes - block) - counts
    return np.asarray(inside * outside / np.maximum(len(counts) - counts - inside - outside, 1))


def _hashes(columns: Sequence[pd.Series]) -> Iterator[Array]:
    """For each column, a random number for each value. Their sum tells the rows apart."""
    rng = np.random.default_rng(0)
    for cells in columns:
        codes, values = pd.factorize(cells, use_na_sentinel=False)
        yield rng.integers(2**64, size=len(values), dtype=np.uint64)[codes]


def _counts(hashes: Array) -> Array:
    """For each row, how many have its hash."""
    codes = pd.factorize(hashes)[0]
    return np.asarray(np.bincount(codes)[codes])


def _columns(rows: ParsedRows, schema: Schema) -> list[pd.Series]:
    used = [(rows.frame[each.name], each.kind) for each in schema.columns if each.kind != "ignored"]
    features = [labels(cells) if kind == "category" else cells for cells, kind in used]
    return [*features, pd.Series(rows.y)]


def _joined(first: Array, second: Array) -> Array:
    """The finest groups that cut through none of the `first` and none of the `second`."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    count = len(first)
    links = sparse.coo_array((np.ones(count), (first, count + second)), shape=(2 * count,) * 2)
    return np.asarray(connected_components(links, directed=False)[1][first])
