"""The tables of a comparison: named, drawn or read, and cut into folds."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from sian_plug.comparison.fingerprints import digest
from sian_plug.comparison.outcomes import Outcome
from sian_plug.comparison.sweeps import Point, Swept
from sian_plug.comparison.workers import Workers, collect
from sian_plug.contract.datasets import Dataset, Table
from sian_plug.contract.errors import SianError, notes, option
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.problem import Job, Problem
from sian_plug.fitting.data_options import DataOptions
from sian_plug.fitting.folds import Fold, folds_of
from sian_plug.fitting.preparation import Accepts
from sian_plug.plugging.guards import table_of
from sian_plug.plugging.options import options_of


@dataclass(frozen=True)
class Source:
    """A file, a DataFrame, or a dataset with its options."""

    name: str
    options: DataOptions
    dataset: Dataset | None
    sweep: Swept

    def draws(self, repeats: int) -> list[Dataset]:
        """The dataset for each repeat. Only one with a `seed` can be drawn afresh."""
        dataset: Any = self.dataset
        if dataset and isinstance(options_of(dataset).get("seed"), int):
            return [replace(dataset, seed=dataset.seed + repeat) for repeat in range(repeats)]
        if repeats > 1:
            notes.warning(
                f"{self.name} is not a generated table, so {option('repeats')} leaves it alone."
            )
        return [dataset] if dataset else []


@dataclass(frozen=True)
class Draw:
    record: dict[str, Any]  # what the results say of the table
    folds: list[Fold] = field(default_factory=list)
    trouble: Outcome | None = None  # why it has no folds


def sources(named: Sequence[tuple[str, DataOptions]], point: Point) -> Iterator[Source]:
    """Yield the tables at one point of the sweeps."""
    datasets = [options.dataset(point.plugins) for _, options in named]
    # If any table is the user's own, options such as --target apply only to those.
    has_own = not all(datasets)
    for (name, options), dataset in zip(named, datasets, strict=True):
        own = DataOptions(options.data) if has_own and dataset else options
        own = own.configured(point.plugins)
        plugins = [each for each in (dataset, own.objective) if isinstance(each, Plugin)]
        yield Source(name, own, dataset, point.swept(plugins))


def load(
    tables: Sequence[Source], repeats: int, folds: int, job: Job, accepts: Accepts, workers: Workers
) -> list[list[Draw]]:
    """Each table's draws. Files go first, so that a mistake in one shows before any download."""
    draws = [
        [] if each.dataset else [_folded(each.options, each.options.read(), folds, job, accepts)]
        for each in tables
    ]
    # A dataset is a plugin too, and may hang or crash.
    futures = [
        (own, each.options, workers.submit(partial(table_of, dataset)))
        for own, each in zip(draws, tables, strict=True)
        for dataset in each.draws(repeats)
    ]
    for own, options, future in futures:
        outcome = collect(future)
        outcome.repeat_notes()
        if outcome.is_mistake:
            raise SianError(outcome.reason)
        table = outcome.result
        fresh = replace(job, seed=job.seed + len(own))  # each draw has its own splits and fits
        if first := next((draw.folds[0].training.target for draw in own if draw.folds), None):
            options = replace(options, objective=first.loss) if first.is_auto else options
        draw = _folded(options, table, folds, fresh, accepts) if table else None
        own.append(draw or Draw({}, trouble=outcome))
    return draws


def _folded(options: DataOptions, table: Table, count: int, job: Job, accepts: Accepts) -> Draw:
    parsed = options.parse(table)
    parts = [rows.y for rows in (parsed.rows, parsed.test) if rows is not None]

    def serves(problem: Problem) -> bool:  # methods are ranked by their loss on every test row
        return accepts(problem) and all(problem.objective.domain(y)[0].all() for y in parts)

    folds = folds_of(parsed, count, job, serves)
    is_file = isinstance(options.data, str) and Path(options.data).is_file()
    record = {
        "sha256": _file_digest(Path(options.name)) if is_file else _table_digest(table),
        "test_sha256": options.test and _file_digest(options.test),
        "task": parsed.target.task,
        "target": parsed.target.name,
        "rows": folds[0].rows,
        "fixed_test": parsed.has_fixed_test,
        "truth": parsed.truth,
        "objective": folds[0].training.target.objective.name,
        "leaks": folds[0].training.leaks,
    }
    return Draw(record, folds)


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _table_digest(table: Table) -> str:
    cells = pd.util.hash_pandas_object(table.frame, index=False).to_numpy()
    return digest(list(table.frame.columns), cells)
