"""Finds rows that depend on each other, and makes them the groups of the table's design."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from sian_plug.contract.errors import notes, option, without_notes, worded
from sian_plug.contract.rows import Array
from sian_plug.fitting.preparation.auto_objective import chosen_objective
from sian_plug.fitting.preparation.autocorrelation import (
    FEWEST_GROUPS,
    block_length,
    blocks,
    group_correlation,
    serial_correlation,
)
from sian_plug.fitting.preparation.pilot import Pilot, residuals_of
from sian_plug.tables.cells import combinations_of, labels
from sian_plug.tables.encoding.columns import Column
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.notation.partial_dates import TIME
from sian_plug.tables.rows.duplicates import with_copies_together
from sian_plug.tables.rows.parsed import ParsedRows
from sian_plug.tables.rows.roles import ParsedTable
from sian_plug.tables.rows.sorting import is_written_out, sort_keys

FEWEST_ROWS = 2 * FEWEST_GROUPS
EARLY = 0.75  # the share of the rows, from the earliest on, that can't become test rows
MOST_KEYS = 6  # sort keys of a table, among which every triple is fitted
MEASURED = 0.9  # a target is measured if this share of the distinct rows have values of their own
MISFIT = 0.001  # splines may miss this share of a smooth function, and that is not dependence


@dataclass(frozen=True)
class Relation:
    """A way in which rows may belong together."""

    codes: Array  # from 0 up
    column: str = ""  # or else the codes are the rows' places in the table
    is_ordered: bool = True

    def correlation(self, residuals: Array) -> float:
        return (serial_correlation if self.is_ordered else group_correlation)(residuals, self.codes)

    def __str__(self) -> str:
        if not self.is_ordered:
            return f"Rows with the same {self.column!r}"
        return f"Neighbours in the order of {repr(self.column) if self.column else 'the table'}"


def _has_measured_target(rows: ParsedRows) -> bool:
    """If so, a row's count stands for duplicates: separate cases would not share one value."""
    columns = [*(rows.frame[name] for name in rows.frame), pd.Series(rows.y)]
    return len(np.unique(rows.y)) > MEASURED * len(np.unique(combinations_of(columns, len(rows))))


def with_dependence(table: ParsedTable, is_independent: bool = False) -> ParsedTable:
    """The table with groups for its duplicate rows and, unless the user named any, related rows."""
    given = table.rows.design
    if not table.is_counted or _has_measured_target(table.rows):
        table = replace(table, rows=with_copies_together(table.rows, table.schema))
    rows, duplicates = table.rows, table.rows.design.groups
    if is_independent or given.groups is not None or len(rows) < FEWEST_ROWS:
        return table
    if given.time is not None:
        steps = np.unique_inverse(given.time).inverse_indices
        is_early = steps < np.quantile(steps, EARLY)
        checker = (
            _Checker.of(table, rows[is_early], ()) if is_early.sum() >= FEWEST_GROUPS else None
        )
        length = checker.block_length(steps[is_early]) if checker else math.inf
        return _with_design(table, stretches=blocks(steps, length))
    if table.is_counted:  # the counts say that its rows are separate cases
        return table
    # Duplicate rows are alike in any case, so only the first of each set is looked at.
    sets = np.arange(len(rows)) if duplicates is None else pd.factorize(duplicates)[0]
    rows = rows if duplicates is None else rows[np.unique(sets, return_index=True)[1]]
    identifiers = list(_identifiers(table, rows))
    checker = _Checker.of(table, rows, tuple(each.column for each in identifiers))
    if not (
        checker and (found := checker.first_dependent([*identifiers, *_orders(table.schema, rows)]))
    ):
        return table

    groups = found.codes
    if found.is_ordered:
        groups = blocks(groups, checker.block_length(groups))
    count = groups.max() + 1
    units = f"{count:,} blocks" if found.is_ordered else f"its {count:,} values"
    said = (
        f"{found} have residuals that are alike, so {units} are taken as groups: the tests and "
        "bands allow for them, and no split cuts through one."
    )
    notes.warning(f"{said} {worded(option('independent'), 'independent=True')} overrules that.")
    schema = table.schema if found.is_ordered else _ignoring(table.schema, (found.column,))
    return replace(_with_design(table, groups=groups[sets]), schema=schema, dependence=said)


def _with_design(table: ParsedTable, **codes: Array) -> ParsedTable:
    return replace(table, rows=replace(table.rows, design=replace(table.rows.design, **codes)))


def _identifiers(table: ParsedTable, rows: ParsedRows) -> Iterator[Relation]:
    """The identifiers with more values than rows per value. Others, such as shops, are features."""
    for name in table.identifiers:
        codes = _codes(labels(rows.frame[name]))
        if max(FEWEST_GROUPS, len(rows) ** 0.5) <= codes.max() + 1 < len(rows):
            yield Relation(codes, name, is_ordered=False)


def _orders(schema: Schema, rows: ParsedRows) -> Iterator[Relation]:
    for column in schema.columns:
        if column.kind == "date" and column.spelling.unit != TIME:
            yield Relation(_codes(rows.frame[column.name]), column.name)
    yield Relation(np.arange(len(rows)))


def _codes(cells: pd.Series) -> Array:
    """Codes in the order of the values. Each missing value has its own."""
    codes, values = pd.factorize(cells, sort=True)
    return np.where(codes < 0, len(values) + np.cumsum(codes < 0) - 1, codes)


def _ignoring(schema: Schema, names: tuple[str, ...]) -> Schema:
    def kept(column: Column) -> Column:
        is_kept = column.name not in names or column.kind == "ignored"
        return column if is_kept else Column(column.name, "ignored", reason="it names the groups")

    return replace(schema, columns=tuple(map(kept, schema.columns)))


class _Checker:
    """Tests the residuals of the main effects for dependence, and then those of a fuller fit."""

    def __init__(self, table: ParsedTable, rows: ParsedRows, schema: Schema) -> None:
        self._target, self._features = table.target, schema.features
        self._rows = own = rows.encoded(schema, table.target.objective.outputs)
        # A table may be sorted by its target, by a rate, or by the length of follow-up.
        self._targets = own.y, rows.y if table.target.event else own.y / np.exp(own.offset[:, 0])

    @classmethod
    def of(cls, table: ParsedTable, rows: ParsedRows, unused: tuple[str, ...]) -> "_Checker | None":
        with without_notes():
            schema = _ignoring(table.schema, unused).fitted(rows.frame)
        has_no_event = rows.design.event is not None and not rows.design.event.any()
        if not schema.features or not np.ptp(rows.y) or has_no_event:
            return None
        return cls(table, rows, schema)

    def first_dependent(self, relations: list[Relation]) -> Relation | None:
        """The first relation whose rows are alike, unless sorting or a poor fit explains that."""
        pilot = Pilot(self._rows, self._features, self._target.objective)
        residuals = pilot.residuals(self._rows)
        if not (suspects := [each for each in relations if each.correlation(residuals)]):
            return None
        rows, keys = self._rows, list[int]()
        if not suspects[-1].column:
            keys = sort_keys(table := np.column_stack([rows.X, *self._targets]))
            if max(keys, default=0) >= len(self._features) or is_written_out(table):
                suspects, keys = suspects[:-1], []
        if not suspects:
            return None
        pilot = self._fuller(pilot, keys)
        residuals, of_constant = pilot.residuals(rows), residuals_of(0, rows, pilot.objective)
        least = MISFIT * np.sum(of_constant**2) / (np.sum(residuals**2) or 1e-300)
        # Neighbours also share the error of a pilot that saw only a sample of the rows.
        least += pilot.error * (len(pilot.rows) < len(rows))
        return next((each for each in suspects if each.correlation(residuals) > least), None)

    def block_length(self, steps: Array) -> float:
        """The pilot gets blocks as its groups, or else slow features would absorb slow noise."""
        rows = replace(self._rows, group=blocks(steps))
        pilot = Pilot(rows, self._features, self._target.objective)
        return block_length(pilot.residuals(rows), steps)

    def _fuller(self, pilot: Pilot, keys: list[int]) -> Pilot:
        """A pilot with the right link and interactions, since what it missed would look dependent.

        That holds above all for the effects of the `keys` by which the table is sorted.
        """
        if self._target.is_auto:
            objective = chosen_objective(self._rows, self._features, pilot.objective)[0]
            if objective != pilot.objective:
                pilot = Pilot(self._rows, self._features, objective)
        if len(keys) > 1:
            pilot.add(list(combinations(sorted(keys[:MOST_KEYS]), min(len(keys), 3))))
        pilot.add_pairs()
        return pilot
