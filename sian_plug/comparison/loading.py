"""The tables of a comparison, read and cut into folds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from sian_plug.comparison.fingerprints import digest
from sian_plug.comparison.outcomes import Outcome
from sian_plug.comparison.workers import Workers, collect
from sian_plug.contract.datasets import Dataset, Table
from sian_plug.contract.problem import Job
from sian_plug.fitting.data_options import DataOptions
from sian_plug.fitting.folds import Fold, folds_of
from sian_plug.plugging.guards import table_of
from sian_plug.plugging.maker import PluginMaker


@dataclass(frozen=True)
class FoldedTable:
    record: dict[str, Any]  # the table's entry in the results
    folds: list[Fold] = field(default_factory=list)
    trouble: Outcome | None = None  # why it has no folds


class TableLoader:
    """The files and datasets that `--data` names."""

    def __init__(
        self, names: Sequence[str | None], shared: DataOptions, plugins: PluginMaker
    ) -> None:
        per_table = [replace(shared, data=name) for name in names]
        self._datasets = {options.name: options.dataset(plugins) for options in per_table}
        # If any table is a file, options such as --target apply only to the files.
        has_file = None in self._datasets.values()
        self._per_table = [
            DataOptions(options.data) if has_file and self._datasets[options.name] else options
            for options in per_table
        ]

    @property
    def plugins(self) -> list[Dataset]:
        return list(filter(None, self._datasets.values()))

    def load(self, folds: int, job: Job, workers: Workers) -> list[FoldedTable]:
        """Load the tables. Files go first, so that a mistake in one shows before any download."""
        loaded = {
            options.name: _data(
                options, options.read(), _file_digest(Path(options.name)), folds, job
            )
            for options in self._per_table
            if not self._datasets[options.name]
        }
        # A dataset is a plugin too, and may hang or crash.
        futures = [
            (options, workers.submit(partial(table_of, dataset)))
            for options in self._per_table
            if (dataset := self._datasets[options.name])
        ]
        for options, future in futures:
            outcome = collect(future)
            outcome.repeat_notes()
            if table := outcome.result:
                loaded[options.name] = _data(options, table, _table_digest(table), folds, job)
            else:
                loaded[options.name] = FoldedTable({"name": options.name}, trouble=outcome)
        return [loaded[options.name] for options in self._per_table]


def _data(options: DataOptions, table: Table, sha256: str, count: int, job: Job) -> FoldedTable:
    parsed = options.parse(table)
    folds = folds_of(parsed, count, job)
    record = {
        "name": parsed.name,
        "sha256": sha256,
        "test_sha256": options.test and _file_digest(options.test),
        "task": parsed.target.task,
        "target": parsed.target.name,
        "rows": folds[0].rows,
        "fixed_test": parsed.has_fixed_test,
        "truth": parsed.truth,
        "objective": parsed.target.objective.name,
        "leaks": folds[0].training.leaks,
    }
    return FoldedTable(record, folds)


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _table_digest(table: Table) -> str:
    cells = pd.util.hash_pandas_object(table.frame, index=False).to_numpy()
    return digest(list(table.frame.columns), cells)
