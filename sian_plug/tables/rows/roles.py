"""From a table and the roles of its columns to rows, for the command line and Python alike."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import repeat

import pandas as pd

from sian_plug.contract.datasets import Table
from sian_plug.contract.errors import SianError, option
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.names import require_distinct
from sian_plug.tables.notation.kinds import names_someone
from sian_plug.tables.rows.counts import expanded
from sian_plug.tables.rows.design import Design, Roles
from sian_plug.tables.rows.parsed import ParsedRows
from sian_plug.tables.rows.splits import FEWEST_ROWS, hold_out_test, require_rows
from sian_plug.tables.rows.tabulations import Tabulation
from sian_plug.tables.rows.target import OUTCOMES, Target, TargetCells, loss_for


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
    is_counted: bool = False  # whether its rows were expanded, and so are identical on purpose
    identifiers: tuple[str, ...] = ()  # columns that may say whose each row is
    dependence: str = ""  # how its rows were found to depend on each other, if they were

    @property
    def has_fixed_test(self) -> bool:
        return self.test is not None or self.rows.design.time is not None

    def splits(self, folds: int, seed: int) -> Iterator[tuple[ParsedRows, ParsedRows]]:
        """For each fold, the rows to learn from and the test rows."""
        rows = self.rows
        if self.test is not None:
            return repeat((rows, self.test), folds)
        if folds > len(rows):
            raise SianError(f"{self.name} has too few rows for {folds} folds: {len(rows)}.")
        strata = rows.y if rows.design.event is None else rows.design.event
        is_stratified = self.target.task != "regression"
        parts = hold_out_test(strata, is_stratified, seed, folds, rows.design.for_splits)
        return ((rows[train], rows[test]) for train, test in parts)


def feature_columns(parser: Parser, roles: Roles, unused: Collection[str | None]) -> list[str]:
    """The columns that may yield features. The time's column may, since a date has a weekday."""
    serving = {name for role, (owner, name) in roles.items() if owner is parser and role != "time"}
    return [name for name in parser.frame.columns if name not in serving and name not in unused]


def named_roles(parser: Parser, roles: Roles) -> tuple[tuple[str, str], ...]:
    return tuple((role, name * (owner is parser)) for role, (owner, name) in roles.items())


def parse_table(
    parser: Parser,
    cells: TargetCells,
    roles: Roles,
    *,
    unused: Collection[str] = (),
    task: str | None = None,
    objective: Objective | None = None,
    may_identify: bool,
    in_time: bool = False,
    test_rows: int = 0,
    fewest: int = FEWEST_ROWS,
) -> ParsedTable:
    """The rows that have a target and a weight, expanded. `fewest` must be left to learn from.

    Without an `objective`, the rows will choose one. `in_time` and `test_rows` are those of a
    dataset's `Table`.
    """
    require_distinct(parser.frame.columns)
    features, loss = feature_columns(parser, roles, unused), loss_for(objective, roles)
    for setting, named in (("cap", parser.caps), ("merge", parser.merges)):
        if others := named.keys() - {*features}:
            raise SianError(f"{option(setting)} is for features, and {min(others)!r} is none.")
    present = cells.present(parser.origin.name)
    design, rows = Design.read(roles, present)
    tabulation = Tabulation(parser, features, roles, cells[present].texts, present, may_identify)
    design = tabulation.counted(design)
    schema, parsed = tabulation.draft(features, design, rows)
    if in_time and design.time is None:
        design = replace(design, time=rows)
    is_test = rows >= len(parsed) - test_rows
    require_rows(int(design.stands_for(len(rows))[~is_test].sum()), fewest)

    if "trials" in roles:
        owner, name = roles["trials"]
        trials = name if owner is parser else ""
        target = Target(cells.texts.name, OUTCOMES, trials=trials, is_share=task == "regression")
    else:
        target = cells[rows[~is_test]].target(task, loss)
        target = replace(target, is_auto=not (objective or target.classes or "event" in roles))
    target = replace(target, roles=named_roles(parser, roles))
    if "exposure" in roles:
        owner, name = roles["exposure"]
        column = name if owner is parser else None
        target = replace(target, exposure=column, needs_exposure=column is None)
        target = replace(target, exposure_spelling=owner.spellings[name])
    every = labelled(parsed, schema, cells, target, design, rows)
    is_test = every.positions >= len(parsed) - test_rows
    train, test = (every[~is_test], every[is_test]) if is_test.any() else (every, None)
    identifiers = tuple(
        each.name
        for each in schema.columns
        if may_identify and each.name not in parser.kinds and each.kind != "date"
        if each.kind == "ignored" or names_someone(parsed[each.name])
    )
    table = ParsedTable(parser.origin.name, target, schema, train, test)
    return replace(table, is_counted=design.is_counted, identifiers=identifiers)


def labelled(
    parsed: pd.DataFrame,
    schema: Schema,
    cells: TargetCells,
    target: Target,
    design: Design,
    rows: Array,
) -> ParsedRows:
    """Some `rows` of a table with their targets, expanded as their `design` says."""
    y = cells[rows].encoded(target) if design.trials is None else cells[rows].events(design.trials)
    features = (column.name for column in schema.columns_for(None))
    return expanded(ParsedRows(parsed.iloc[rows], y, design, rows), features)
