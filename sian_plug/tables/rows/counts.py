"""Rows that stand for several, written out as the table that they stand for."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from sian_plug.contract.rows import Array
from sian_plug.tables.cells import combinations_of
from sian_plug.tables.rows.parsed import ParsedRows

MOST_PIECES, MOST_PIECE_CELLS = 200_000, 40_000_000
BUNDLES, FEWEST_BUNDLES = 1000, 100  # fewer could not give each part of a split its share


def expanded(rows: ParsedRows, features: Iterable[str] = ()) -> ParsedRows:
    """Each row as often as its count says, in place. With trials, `rows.y` holds their events.

    A table that would be too long gets fewer pieces, which have counts of their own.
    """
    design = rows.design
    if not design.is_counted:
        return rows
    counts = design.stands_for(len(rows))
    rows = replace(rows, design=replace(design, counts=None, trials=None))
    if design.trials is not None:
        events = rows.y * (1 if design.counts is None else design.counts)
        counts = np.column_stack([events, counts - events]).ravel()
        rows = replace(rows[np.arange(len(rows)).repeat(2)], y=np.tile([1.0, 0.0], len(rows)))

    most = min(MOST_PIECES, MOST_PIECE_CELLS // max(rows.frame.shape[1], 1))
    lots = max(bisect_right(range(1, most + 1), most, key=lambda k: counts.clip(max=k).sum()), 1)
    if (counts <= lots).all():
        return rows[np.arange(len(rows)).repeat(counts.astype(int))]
    rng = np.random.default_rng(0)
    source, lot, count = _dealt(counts.astype(np.int64), lots, rng)
    pieces, bundles = rows[source], _bundled(_samples(rows, features)[source] * lots + lot, rng)
    return replace(pieces, design=replace(pieces.design, counts=count, bundles=bundles))


def _dealt(counts: Array, lots: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Deal what each row stands for into lots at random. For each piece: its row, lot and count.

    So any choice of lots is a random sample of the expanded table, with a sample's variance. Even
    pieces would be too alike, and would agree better than standard errors allow for.
    """
    is_cut = counts > lots
    source = np.arange(len(counts)).repeat(counts.clip(max=lots))
    lot, count = rng.integers(lots, size=len(source)), np.ones(len(source))
    lot[is_cut[source]] = np.tile(np.arange(lots), is_cut.sum())
    count[is_cut[source]] = rng.multinomial(counts[is_cut], np.full(lots, 1 / lots)).ravel()
    return source[count > 0], lot[count > 0], count[count > 0]


def _bundled(sets: Array, rng: np.random.Generator) -> Array | None:
    """Sets of pieces, gathered at random into bundles of about one size. None if they are too few.

    A split looks at the sizes of its groups, and a set is larger where it holds a rare event.
    """
    codes, distinct = pd.factorize(sets)
    if len(distinct) < FEWEST_BUNDLES:
        return None
    return np.asarray(rng.permutation(len(distinct))[codes] % BUNDLES)


def _samples(rows: ParsedRows, features: Iterable[str]) -> Array:
    """A code that rows share if they tally one sample's outcomes, as events and non-events do.

    A split that parted their pieces would shift that sample's mean by far more than chance does.
    """
    cells = combinations_of((rows.frame[name] for name in features), len(rows))
    repeat = pd.Series(cells).groupby([cells, rows.y]).cumcount()
    return combinations_of([pd.Series(cells), repeat], len(rows))
