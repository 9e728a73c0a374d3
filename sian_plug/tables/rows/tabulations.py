"""Tables of counts: whether weights are counts, and how to judge columns that have so few rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from sian_plug.contract.errors import notes, option
from sian_plug.contract.rows import Array
from sian_plug.tables.cells import combinations_of
from sian_plug.tables.encoding.columns import Column
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.notation import kinds
from sian_plug.tables.notation.numbers import plain_numbers
from sian_plug.tables.rows.design import Design, Roles, are_counts

FILLED = 0.75  # of a plain tabulation's cells; the others may be left out for being empty
MISSED_TWINS = 7  # ordinary rows that should have so many have none once in a thousand tables
COUNT = {"count", "counts", "freq", "frequency", "n"}  # words in a column's name
MOST_DOSES = 200  # more numbers that count up are those of the rows
ROW_NUMBER = {"row", "rownames", "names", "index", "number", *kinds.IDENTIFIER}


@dataclass(frozen=True)
class Crossing:
    """Rows as the cells of a table that has their features down the side and targets on top."""

    lines: Array  # for each row, a code for its combination of features
    targets: Array  # and one for its target

    @cached_property
    def _has_no_twins(self) -> bool:
        return not pd.MultiIndex.from_arrays([self.lines, self.targets]).duplicated().any()

    @property
    def is_plain(self) -> bool:
        """Whether each combination of features recurs once for nearly each of several targets."""
        lines, targets = len(np.unique(self.lines)), len(np.unique(self.targets))
        is_filled = len(self.lines) >= FILLED * lines * targets
        return bool(min(lines, targets) > 1 and is_filled and self._has_no_twins)

    @property
    def is_likely(self) -> bool:
        """Whether features and targets both recur too often for chance never to pair them twice."""
        sizes, shares = np.bincount(self.lines), np.bincount(self.targets) / len(self.targets)
        if len(shares) > len(self.targets) / 2 or not self._has_no_twins:
            return False
        twins = (sizes * (sizes - 1) / 2).sum() * (shares**2).sum()
        return bool(twins >= MISSED_TWINS or np.mean(sizes[self.lines] > 1) >= 0.5)

    def are_by_target(self, weights: Array) -> bool:
        """Whether weights go by the target alone, as those of cases and matched controls do.

        The counts of a short table may do so too, but are then hardly ever 1.
        """
        used = pd.Series(weights)[weights > 0]
        if used.groupby(self.targets[weights > 0]).nunique().max() > 1:
            return False
        return bool(used.min() == 1 or self.lines.max() >= kinds.FEW_LEVELS)


class Tabulation:
    """A table whose rows may each stand for several, before its features are parsed.

    `targets` holds the targets of the `rows` that have one, by their positions.
    """

    def __init__(
        self,
        parser: Parser,
        features: Sequence[str],
        roles: Roles,
        targets: pd.Series,
        rows: Array,
        may_identify: bool,
    ) -> None:
        self._parser, self._roles, self._targets, self._rows = parser, roles, targets, rows
        self._features = [name for name in features if parser.kinds.get(name) != "ignored"]
        self._may_identify = may_identify

    def counted(self, design: Design) -> Design:
        """The design, with its weights as counts if the table is plainly a tabulation."""
        if design.is_counted or design.weights is None or not are_counts(design.weights).all():
            return design
        if design.weights.max(initial=0) <= 1:
            return design
        owner, name = self._roles["weights"]
        weights, crossing = owner.read(name, "number").iloc[self._rows], self._crossing()
        if crossing.are_by_target(weights.to_numpy()):
            return design
        if crossing.is_plain:
            notes.warning(
                f"The weights in {name!r} are read as counts of {design.weights.sum():,.0f} rows, "
                "since the table has a row for each combination of features and target. "
                f"Give them as {option('counts')} to say so."
            )
            return replace(design, weights=None, counts=design.weights)
        if crossing.is_likely or COUNT & kinds.words_of(weights):
            notes.warning(
                f"The weights in {name!r} look like counts, but only their ratios are used. If a "
                f"row stands for so many rows, give them as {option('counts')} instead."
            )
        return design

    def draft(
        self, names: Sequence[str], design: Design, rows: Array
    ) -> tuple[Schema, pd.DataFrame]:
        """`Schema.draft` for the table that some `rows` stand for under their `design`."""
        if not design.is_counted:
            return Schema.draft(self._parser, names, self._may_identify)
        counts = np.zeros(len(self._parser.frame))
        counts[rows] = design.stands_for(len(rows))
        schema, parsed = Schema.draft(self._parser, names, may_identify=False, counts=counts)
        columns = (
            Column.set_aside(each.name, kinds.NUMBERS_ROWS)
            if each.name in self._numbering
            else each
            for each in schema.columns
        )
        return replace(schema, columns=tuple(columns)), parsed

    @cached_property
    def _numbering(self) -> list[str]:
        """The features that only number the rows.

        In a short table doses count up too, so the name or the other columns must show it.
        """
        if not self._may_identify or len(self._features) < 2:
            return []

        def numbers_rows(name: str) -> bool:
            cells = self._parser.cells(name)
            is_open = name not in self._parser.kinds and kinds.kind_of(cells) == "number"
            values = plain_numbers(cells) if is_open else None
            if values is None or (values % 1).any() or not pd.Index(values).is_unique:
                return False
            if (words := kinds.words_of(cells)) and words <= ROW_NUMBER:
                return True
            if len(values) > MOST_DOSES and kinds.counts_up(values, words):
                return True
            is_rising = (np.diff(values) > 0).all() and "trials" not in self._roles
            return bool(is_rising and self._crossing([name]).is_plain)

        return list(filter(numbers_rows, self._features))

    def _crossing(self, without: Sequence[str] | None = None) -> Crossing:
        without = self._numbering if without is None else without
        columns = [(self._parser, name) for name in self._features if name not in without]
        columns += [own for role, own in self._roles.items() if role not in ("weights", "counts")]
        cells, rows = (owner.cells(name).iloc[self._rows] for owner, name in columns), self._rows
        return Crossing(
            combinations_of(cells, len(rows)), combinations_of([self._targets], len(rows))
        )
