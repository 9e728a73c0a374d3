"""From the command line's data options to rows to learn from and rows to test on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from pathlib import Path

import pandas as pd

from sian_plug.errors import SianError, notes, unknown
from sian_plug.interfaces import Dataset, Table
from sian_plug.method import Plugins
from sian_plug.problem import Array
from sian_plug.tables.copies import note_copies_across, with_copies_together
from sian_plug.tables.design import ROLES, Design, Labelled
from sian_plug.tables.files import read_table
from sian_plug.tables.names import column_of, columns_of
from sian_plug.tables.new_rows import read_new
from sian_plug.tables.parsing import Parser
from sian_plug.tables.reading import Expected, Kind, Reading
from sian_plug.tables.schema import Schema
from sian_plug.tables.spelling import UNKNOWN, Spelling
from sian_plug.tables.splits import FEWEST_ROWS, hold_out_test, require_apart, require_rows
from sian_plug.tables.target import Answers, Target, loss_for

DEFAULT_DATASET = "planted"
TASKS: dict[Kind | None, str] = {"number": "regression", "category": "classification"}


@dataclass(frozen=True)
class Sample:
    name: str
    target: Target
    schema: Schema  # a draft
    rows: Labelled
    test: Labelled | None  # rows apart from `rows` that every fold tests on
    truth: tuple[tuple[str, ...], ...]

    @property
    def has_fixed_test(self) -> bool:
        return self.test is not None or self.rows.design.time is not None

    def splits(self, folds: int, seed: int) -> Iterator[tuple[Labelled, Labelled]]:
        """For each fold, the rows to learn from and the test rows."""
        rows = self.rows
        if self.test is not None:
            return repeat((rows, self.test), folds)
        if folds > len(rows):
            raise SianError(f"{self.name} has too few rows for {folds} folds: {len(rows)}.")
        parts = hold_out_test(rows.y, bool(self.target.classes), seed, folds, rows.design)
        return ((rows[train], rows[test]) for train, test in parts)


@dataclass(frozen=True)
class Source:
    data: str | None = None
    target: str | None = None
    test: Path | None = None
    drop: Sequence[str] = ()  # each a column, or several with commas between
    task: str | None = None
    objective: str | None = None
    weights: str | None = None
    exposure: str | None = None
    groups: str | None = None
    time: str | None = None
    reading: Reading = field(default_factory=Reading)

    @property
    def name(self) -> str:
        return self.data or DEFAULT_DATASET

    def dataset(self, plugins: Plugins) -> Dataset | None:
        """The plugin that `data` names, or None for a file."""
        datasets, path = plugins.registry.names("dataset"), Path(self.name)
        if self.data is None:
            notes.warning(f"No --data was given, so the built-in table {self.name!r} is used.")
        if self.name in datasets and not (self.data and path.is_file()):
            dataset: Dataset = plugins.make("dataset", self.name)
            return dataset
        if not path.exists():
            neighbours = [str(each) for each in path.parent.glob("*") if each.is_file()]
            raise unknown("file or dataset", self.name, [*datasets, *neighbours])
        return None

    def frame(self) -> pd.DataFrame:
        expected = Expected([self.target] if self.target else [])
        return read_table(Path(self.name), self.reading, expected)

    def read(self) -> Table:
        """The table in the file that `data` names."""
        frame = self.frame()
        if self.target is None:
            raise SianError(
                f"Name the column to predict with --target; the last one is {frame.columns[-1]!r}."
            )
        return Table(frame, self.target)

    def sample(self, table: Table) -> Sample:
        """A table under these options."""
        name = column_of(self.name, self.target or table.target, table.frame.columns)
        if name != table.target:
            table = replace(table, target=name, task=None, truth=())
        parser = Parser(table.frame, self.reading)
        roles, task = self.roles(parser), self._task(table, parser.kinds.get(name))
        if name in roles.values():
            raise SianError(f"The target {name!r} can't be a weight, exposure, group or time too.")
        answers = Answers.read(parser, name, task)
        schema, parsed = Schema.draft(parser, self.features(parser, name), parser.origin.is_file)

        design, rows = self._counted(parser, answers)
        if table.in_time and design.time is None:
            design = replace(design, time=rows)
        is_test = rows >= len(parsed) - (0 if self.test else table.test_rows)
        require_rows(int((~is_test).sum()), FEWEST_ROWS + (not self.test and not is_test.any()))
        loss = loss_for(self.objective, "exposure" in roles)
        target = Target(name, answers[rows[~is_test]].classes(task), loss, roles.get("exposure"))
        if target.exposure:
            target = replace(target, exposure_spelling=parser.spellings[target.exposure])
        every = Labelled(parsed.iloc[rows], target.encode(answers[rows]), design)

        train, test = (every[~is_test], every[is_test]) if is_test.any() else (every, None)
        if self.test:
            test = self._test_rows(self.test, schema, target, answers, parser.spellings)
        if test is not None:
            require_apart(train.design, test.design)
            note_copies_across(train, test, schema)
        train = with_copies_together(train, schema)
        return Sample(self.name, target, schema, train, test, table.truth)

    def roles(self, parser: Parser) -> dict[str, str]:
        """The column of each role that has one."""
        given = {role: name for role in ROLES if (name := getattr(self, role))}
        table = parser.origin.name if parser.origin.is_file else self.name
        return {role: column_of(table, name, parser.frame.columns) for role, name in given.items()}

    def features(self, parser: Parser, target: str | None) -> list[str]:
        """The columns that may yield features. That of the time may: a date has its weekday."""
        columns = parser.frame.columns
        dropped = (name for names in self.drop for name in columns_of(self.name, names, columns))
        serving = (name for role, name in self.roles(parser).items() if role != "time")
        unused = {target, *dropped, *serving}
        return [name for name in columns if name not in unused]

    def _task(self, table: Table, kind: Kind | None) -> str | None:
        if not (self.objective or self.exposure):
            return self.task or TASKS.get(kind) or table.task
        if self.task == "classification":
            raise SianError("--objective and --exposure are for regression, not classification.")
        return "regression"

    def _counted(self, parser: Parser, answers: Answers) -> tuple[Design, Array]:
        """The design and the positions of the rows that have a target and a weight."""
        columns = {role: (parser, name) for role, name in self.roles(parser).items()}
        return Design.read(columns, answers.present(parser.origin.name))

    def _test_rows(
        self,
        path: Path,
        schema: Schema,
        target: Target,
        learnt: Answers,
        spellings: Mapping[str, Spelling],
    ) -> Labelled:
        frame = read_new(path, self.reading, schema, target)
        parser = schema.parser(frame, self.reading, spellings)
        name = column_of(path, target.name, parser.frame.columns)
        # Classes that were written as 0,5 and 1,5 are numbers here too.
        task = "regression" if spellings.get(target.name, UNKNOWN).notation else target.task
        answers = Answers.read(parser, name, task, learnt)
        design, rows = self._counted(parser, answers)
        if not len(rows):
            raise SianError(f"{path} has no rows.")
        return Labelled(schema.parse(parser).iloc[rows], target.encode(answers[rows]), design)
