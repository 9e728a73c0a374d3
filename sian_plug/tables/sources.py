"""From the command line's data options to rows to learn from and rows to test on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from sian_plug.errors import SianError, notes, unknown
from sian_plug.interfaces import Table
from sian_plug.method import Plugins
from sian_plug.problem import Array
from sian_plug.tables.cells import numbers
from sian_plug.tables.files import read_table
from sian_plug.tables.splits import FEWEST_ROWS, has_weight, hold_out_test, require_rows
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
    train: Labelled
    test: Labelled
    truth: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Source:
    data: str | None = None
    target: str | None = None
    test: Path | None = None
    drop: Sequence[str] = ()  # each a column, or several with commas between
    task: str | None = None
    weights: str | None = None

    def load(self, plugins: Plugins, seed: int) -> Sample:
        name = self.data or DEFAULT_DATASET
        table = self._table(name, plugins)
        frame = self._counted(table.frame, table, name)
        require_rows(len(frame), FEWEST_ROWS if self.test else FEWEST_ROWS + 1)
        target = Target.infer(frame[table.target], table.task)
        unused = [table.target, *filter(None, [self.weights]), *self._dropped(frame)]

        def labelled(frame: pd.DataFrame) -> Labelled:
            features = frame.drop(columns=unused, errors="ignore")
            return Labelled(features, target.encode(frame[table.target]), self._weight(frame))

        rows = labelled(frame)
        if self.test:
            train, test = rows, labelled(self._counted(read_table(self.test), table, self.test))
        else:
            train, test = (rows[part] for part in hold_out_test(rows.y, bool(target.classes), seed))
        return Sample(name, target, train, test, table.truth)

    def _table(self, name: str, plugins: Plugins) -> Table:
        datasets = plugins.registry.names("dataset")
        if self.data is None:
            notes.warning(f"No --data was given, so the built-in table {name!r} is used.")
        if name in datasets and not (self.data and Path(name).is_file()):
            table: Table = plugins.make("dataset", name).load()
            if self.target not in (None, table.target):
                table = Table(table.frame, self.target)
            return replace(table, task=self.task or table.task)
        if not (path := Path(name)).exists():
            neighbours = [str(each) for each in path.parent.glob("*") if each.is_file()]
            raise unknown("file or dataset", name, [*datasets, *neighbours])
        frame = read_table(path)
        if self.target is None:
            raise SianError(
                f"Name the column to predict with --target; the last one is {frame.columns[-1]!r}."
            )
        return Table(frame, self.target, self.task)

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
