"""From a table and the roles of its columns to rows, for the command line and Python alike."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

from sian_plug.contract.datasets import Table
from sian_plug.contract.errors import SianError
from sian_plug.tables.copies import with_copies_together
from sian_plug.tables.design import Design
from sian_plug.tables.parsing import Parser
from sian_plug.tables.rows import ParsedRows
from sian_plug.tables.schema import Schema
from sian_plug.tables.splits import FEWEST_ROWS, hold_out_test, require_rows
from sian_plug.tables.target import Target, TargetCells, loss_for

Roles = Mapping[str, tuple[Parser, str]]  # for each role in use, the table and column that has it


@dataclass(frozen=True)
class ParsedTable:
    """A table whose cells are parsed, and whose target and design are known."""

    name: str
    target: Target
    schema: Schema  # a draft, which each fold completes from its own training rows
    rows: ParsedRows
    test: ParsedRows | None = None  # rows apart from `rows`, on which every fold is tested
    truth: tuple[tuple[str, ...], ...] = ()
    generated: Table | None = None  # the table as it came, if its `signal` is this target's link

    @property
    def has_fixed_test(self) -> bool:
        return self.test is not None or self.rows.design.time is not None

    @cached_property
    def rows_to_split(self) -> ParsedRows:
        """`rows`, with a design that keeps identical ones together."""
        return with_copies_together(self.rows, self.schema)

    def splits(self, folds: int, seed: int) -> Iterator[tuple[ParsedRows, ParsedRows]]:
        """For each fold, the rows to learn from and the test rows."""
        rows = self.rows_to_split
        if self.test is not None:
            return repeat((rows, self.test), folds)
        if folds > len(rows):
            raise SianError(f"{self.name} has too few rows for {folds} folds: {len(rows)}.")
        parts = hold_out_test(rows.y, bool(self.target.classes), seed, folds, rows.design)
        return ((rows[train], rows[test]) for train, test in parts)


def feature_columns(parser: Parser, roles: Roles, unused: Collection[str | None]) -> list[str]:
    """The columns that may yield features. The time's column may, since a date has a weekday."""
    serving = {name for role, (owner, name) in roles.items() if owner is parser and role != "time"}
    return [name for name in parser.frame.columns if name not in serving and name not in unused]


def parse_table(
    parser: Parser,
    cells: TargetCells,
    roles: Roles,
    *,
    unused: Collection[str] = (),
    task: str | None = None,
    objective: str | None = None,
    may_identify: bool,
    in_time: bool = False,
    test_rows: int = 0,
    fewest: int = FEWEST_ROWS,
) -> ParsedTable:
    """The rows that have a target and a weight, of which `fewest` must be left to learn from.

    `in_time` and `test_rows` are those of a dataset's `Table`.
    """
    schema, parsed = Schema.draft(parser, feature_columns(parser, roles, unused), may_identify)
    design, rows = Design.read(roles, cells.present(parser.origin.name))
    if in_time and design.time is None:
        design = replace(design, time=rows)
    is_test = rows >= len(parsed) - test_rows
    require_rows(int((~is_test).sum()), fewest)

    target = cells[rows[~is_test]].target(task, loss_for(objective, "exposure" in roles))
    if "exposure" in roles:
        owner, name = roles["exposure"]
        column = name if owner is parser else None
        target = replace(target, exposure=column, exposure_spelling=owner.spellings[name])
    every = ParsedRows(parsed.iloc[rows], cells[rows].encoded(target), design, rows)
    train, test = (every[~is_test], every[is_test]) if is_test.any() else (every, None)
    return ParsedTable(parser.origin.name, target, schema, train, test)
