"""The options that say which table to read, and what its columns are for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

import pandas as pd

from sian_plug.contract.datasets import Dataset, Table
from sian_plug.contract.errors import SianError, notes, option, unknown, worded
from sian_plug.contract.families import Logistic, SquaredError
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Feature
from sian_plug.plugging.choices import is_auto, named_objective
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.registry import installed
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.files.loading import read_table
from sian_plug.tables.names import column_of, columns_of, matches
from sian_plug.tables.new_rows import read_new
from sian_plug.tables.notation.spelling import UNKNOWN
from sian_plug.tables.reading import Expected, Kind, ReadOptions
from sian_plug.tables.rows.design import ROLES, Design, Roles, are_counts
from sian_plug.tables.rows.duplicates import note_copies_across
from sian_plug.tables.rows.parsed import ParsedRows
from sian_plug.tables.rows.roles import ParsedTable, labelled, parse_table
from sian_plug.tables.rows.splits import FEWEST_ROWS, require_apart
from sian_plug.tables.rows.target import Target, TargetCells, loss_for

DEFAULT_DATASET = "planted"
FRAME = "data"  # the name of a table that was given as a DataFrame
TASKS: dict[Kind | None, str] = {"number": "regression", "category": "classification"}


@dataclass(frozen=True)
class DataOptions:
    data: str | pd.DataFrame | Dataset | None = None
    target: str | None = None
    test: Path | None = None
    drop: Sequence[str] = ()  # each a column, or several with commas between
    task: str | None = None
    objective: str | Objective | None = None
    weights: str | None = None
    exposure: str | None = None
    groups: str | None = None
    time: str | None = None
    truth: Sequence[Sequence[str]] = ()  # the true terms, by their columns' names
    reading: ReadOptions = field(default_factory=ReadOptions)
    counts: str | None = None
    trials: str | None = None
    event: str | None = None
    independent: bool = False  # whether to skip the check for dependent rows

    @property
    def name(self) -> str:
        if isinstance(self.data, Dataset):
            return self.data.name
        return FRAME if isinstance(self.data, pd.DataFrame) else self.data or DEFAULT_DATASET

    @property
    def loss(self) -> Objective | None:
        """The objective that was named, if one was."""
        return named_objective(self.objective, PluginMaker(installed(), {}))

    def configured(self, plugins: PluginMaker) -> DataOptions:
        """These options, with an objective that has the user's options too."""
        return replace(self, objective=named_objective(self.objective, plugins))

    def dataset(self, plugins: PluginMaker) -> Dataset | None:
        """The plugin that `data` names, or None for a file or a DataFrame."""
        if isinstance(self.data, pd.DataFrame):
            return None
        if isinstance(self.data, Dataset):
            return cast(Dataset, plugins.make("dataset", self.data))
        datasets, path = plugins.registry.names("dataset"), Path(self.name)
        if self.data is None:
            used = f"the built-in table {self.name!r} is used"
            notes.warning(f"No {option('data')} was given, so {used}.")
        if self.name in datasets and not (self.data and path.is_file()):
            return cast(Dataset, plugins.make("dataset", self.name))
        if not path.exists():
            neighbours = [str(each) for each in path.parent.glob("*") if each.is_file()]
            raise unknown("file or dataset", self.name, [*datasets, *neighbours])
        return None

    def frame(self) -> pd.DataFrame:
        if isinstance(self.data, pd.DataFrame):
            return self.data
        expected = Expected([self.target] if self.target else [])
        return read_table(Path(self.name), self.reading, expected)

    def read(self) -> Table:
        """The table in the file that `data` names."""
        frame = self.frame()
        if self.target is None:
            raise SianError(
                f"Name the column to predict with {option('target')}; the last one is "
                f"{frame.columns[-1]!r}."
            )
        return Table(frame, self.target)

    def parse(self, table: Table, is_array: bool = False, is_tested: bool = True) -> ParsedTable:
        """Parse a table under these options. If `test` names a file, its rows are the test set.

        In a dataset or an array, no column of numbers is taken for an identifier.
        """
        from sian_plug.fitting.preparation.dependence import with_dependence  # which loads SciPy

        name = column_of(self.name, self.target or table.target, table.frame.columns)
        if name != table.target:
            table = replace(table, target=name, task=None, truth=(), signal=None, objective=None)
        parser = Parser(table.frame, self.reading)
        roles, task = self.roles(parser), self.task_of(table.task, parser.kinds.get(name))
        if (parser, name) in roles.values():
            others = "a weight, exposure, group or time too, nor the counts, trials or event"
            raise SianError(f"The target {name!r} can't be {others}.")
        cells = TargetCells.read(parser, name, "regression" if self.trials else task)
        is_frame = isinstance(self.data, pd.DataFrame)
        parsed = parse_table(
            parser,
            cells,
            roles,
            unused={name, *self.dropped(parser)},
            task=task,
            objective=self.loss or self._objective_of_truth(table, task),
            may_identify=parser.origin.is_file or (is_frame and not is_array),
            in_time=table.in_time,
            test_rows=0 if self.test else table.test_rows,
            fewest=FEWEST_ROWS + (is_tested and not self.test and not table.test_rows),
        )
        test = self._test_rows(self.test, parsed, cells, parser) if self.test else parsed.test
        if test is not None:
            require_apart(parsed.rows.design, test.design)
        if test is not None and not parsed.is_counted:
            note_copies_across(parsed.rows, test, parsed.schema)
        truth = table.truth
        if self.truth:
            truth = self.true_terms(parsed.schema.fitted(parsed.rows.frame).features)
        generated = table if _signal_is_link(table, parsed.target) else None
        parsed = with_dependence(parsed, self.independent)
        return replace(parsed, name=self.name, test=test, truth=truth, generated=generated)

    def _objective_of_truth(self, table: Table, task: str | None) -> Objective | None:
        """The objective on whose scale a table's known terms are the true ones."""
        if self.trials or self.event or task == "classification":
            return None
        if table.objective:
            return named_objective(table.objective, PluginMaker(installed(), {}))
        is_known = table.truth or table.signal or self.truth
        return loss_for(None, ["exposure"] * bool(self.exposure)) if is_known else None

    def true_terms(self, among: Sequence[Feature]) -> tuple[tuple[str, ...], ...]:
        features = [feature.name for feature in among]

        def feature(name: str) -> str:
            if (found := matches([name], features).get(name)) is None:
                raise unknown(f"feature of {self.name} in {option('truth')}:", name, features)
            return found

        if all(len(term) == 1 for term in self.truth):
            pair = worded("A:B", '[("a", "b")]')
            notes.warning(f"{option('truth')} names no interaction. A pair is written {pair}.")
        return tuple(tuple(map(feature, term)) for term in self.truth)

    def roles(self, parser: Parser) -> Roles:
        table = parser.origin.name if parser.origin.is_file else self.name
        given = {role: name for role in ROLES if (name := getattr(self, role))}
        columns = parser.frame.columns
        return {role: (parser, column_of(table, name, columns)) for role, name in given.items()}

    def dropped(self, parser: Parser) -> list[str]:
        columns = parser.frame.columns
        return [name for names in self.drop for name in columns_of(self.name, names, columns)]

    def task_of(self, implied: str | None, kind: Kind | None) -> str | None:
        """The task that these options give, or the target's `kind`, or else the `implied` one."""
        if self.task is not None and self.task not in TASKS.values():
            raise unknown("task", str(self.task), TASKS.values())
        if is_auto(self.objective) and not (self.exposure or self.event):
            return self.task or TASKS.get(kind) or implied
        if self.task == "classification":
            if self.event:
                raise SianError(f"With {option('event')} the target is a time, and has no classes.")
            both = f"{option('objective')} and {option('exposure')}"
            raise SianError(f"{both} are for regression, not classification.")
        return "regression"

    def _test_rows(
        self, path: Path, table: ParsedTable, learnt: TargetCells, training: Parser
    ) -> ParsedRows:
        schema, target, spellings = table.schema, table.target, training.spellings
        parser = schema.parser(
            read_new(path, self.reading, schema, target), self.reading, spellings
        )
        name = column_of(path, target.name, parser.frame.columns)
        # Class labels that training read as numbers, such as 0,5 and 1,5, are read so here too.
        are_numbers = spellings.get(target.name, UNKNOWN).notation or not target.classes
        task = "regression" if are_numbers else "classification"
        cells = TargetCells.read(parser, name, "regression" if self.trials else task, learnt)
        design, rows = Design.read(self.roles(parser), cells.present(parser.origin.name))
        if not len(rows):
            raise SianError(f"{path} has no rows.")
        # Training read its weights as counts. As either, they give the same metrics.
        weights = design.weights if table.is_counted and not design.is_counted else None
        if weights is not None and are_counts(weights).all():
            design = replace(design, weights=None, counts=weights)
        return labelled(schema.parse(parser), schema, cells, target, design, rows)


def _signal_is_link(table: Table, target: Target) -> bool:
    """A table's signal is the true link only under the table's own task and objective."""
    is_own_task = table.task in (None, target.task)
    is_own = target.objective.name in (table.objective or SquaredError.name, Logistic.name)
    return table.signal is not None and is_own_task and is_own and target.trials is None
