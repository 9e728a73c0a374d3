"""From the command line's data options to rows to learn from and rows to test on."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

from sian_plug.errors import SianError, notes, unknown
from sian_plug.interfaces import Dataset, Table
from sian_plug.method import Plugins
from sian_plug.problem import Array
from sian_plug.tables.cells import numbers
from sian_plug.tables.files import read_table
from sian_plug.tables.splits import FEWEST_ROWS, TEST_SHARE, has_weight, hold_out_test, require_rows
from sian_plug.tables.target import Target, has_value

DEFAULT_DATASET = "planted"


@dataclass(frozen=True)
class Labelled:
    """Rows whose features are not encoded yet."""

    frame: pd.DataFrame
    y: Array
    weight: Array

    def __getitem__(self, rows: Array) -> Labelled:
        return Labelled(self.frame.iloc[rows], self.y[rows], self.weight[rows])


@dataclass(frozen=True)
class Sample:
    name: str
    target: Target
    rows: Labelled
    test: Labelled | None  # rows apart from `rows` that every fold tests on
    truth: tuple[tuple[str, ...], ...]
    in_time: bool

    def splits(self, folds: int, seed: int) -> Iterator[tuple[Labelled, Labelled]]:
        """For each fold, the rows to learn from and the test rows."""
        if self.test is not None:
            return repeat((self.rows, self.test), folds)
        if folds > len(self.rows.y):
            raise SianError(f"{self.name} has too few rows for {folds} folds: {len(self.rows.y)}.")
        parts = hold_out_test(self.rows.y, bool(self.target.classes), seed, folds)
        return ((self.rows[train], self.rows[test]) for train, test in parts)


@dataclass(frozen=True)
class Source:
    data: str | None = None
    target: str | None = None
    test: Path | None = None
    drop: Sequence[str] = ()  # each a column, or several with commas between
    task: str | None = None
    weights: str | None = None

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

    def read(self) -> Table:
        """The table in the file that `data` names."""
        frame = read_table(Path(self.name))
        if self.target is None:
            raise SianError(
                f"Name the column to predict with --target; the last one is {frame.columns[-1]!r}."
            )
        return Table(frame, self.target)

    def sample(self, table: Table) -> Sample:
        """A table under these options."""
        if self.target not in (None, table.target):
            table = replace(table, target=self.target, task=None, truth=())
        table = replace(table, task=self.task or table.task)
        frame, test = self._apart(table)
        require_rows(len(frame), FEWEST_ROWS + (test is None))
        target = Target.infer(frame[table.target], table.task)
        unused = [table.target, *filter(None, [self.weights]), *self._dropped(frame)]

        def labelled(frame: pd.DataFrame) -> Labelled:
            features = frame.drop(columns=unused, errors="ignore")
            return Labelled(features, target.encode(frame[table.target]), self._weight(frame))

        own_test = None if test is None else labelled(test)
        return Sample(self.name, target, labelled(frame), own_test, table.truth, table.in_time)

    def _apart(self, table: Table) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """The rows that count, and apart from them any test rows that are not ours to choose."""
        frame = table.frame
        if self.test:
            frame = self._counted(frame, table, self.name)
            return frame, self._counted(read_table(self.test), table, self.test)
        if not (table.test_rows or table.in_time):
            return self._counted(frame, table, self.name), None
        cut = len(frame) - (table.test_rows or math.ceil(len(frame) * TEST_SHARE))
        early, late = frame.iloc[:cut], frame.iloc[cut:]
        return self._counted(early, table, self.name), self._counted(late, table, self.name)

    def _counted(self, frame: pd.DataFrame, table: Table, name: Path | str) -> pd.DataFrame:
        """The rows that have a target and a weight."""
        for column in filter(None, (table.target, self.weights)):
            if column not in frame.columns:
                raise unknown(f"column of {name}:", column, frame.columns)
        labelled = has_value(frame[table.target], table.task)
        if not labelled.any():
            raise SianError(f"{name} has no row with a value of {table.target!r}.")
        if gaps := int((~labelled).sum()):
            notes.warning(f"Rows of {name} without a target are left out: {gaps:,}.")
        return frame[labelled][has_weight(self._weight(frame[labelled]))]

    def _weight(self, frame: pd.DataFrame) -> Array:
        return numbers(frame[self.weights]) if self.weights else np.ones(len(frame))

    def _dropped(self, frame: pd.DataFrame) -> list[str]:
        lists = ([entry] if entry in frame.columns else entry.split(",") for entry in self.drop)
        names = [name.strip() for names in lists for name in names if name.strip()]
        for name in names:
            if name not in frame.columns:
                raise unknown("column", name, frame.columns)
        return names
