"""The tables of a comparison: named, drawn or read, and cut into folds."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sian_plug.comparison.records import Contents, DrawRecord, Swept
from sian_plug.comparison.running.fingerprints import digest
from sian_plug.comparison.running.outcomes import Outcome
from sian_plug.comparison.running.workers import Workers, collect
from sian_plug.comparison.sweeps import Point
from sian_plug.contract.datasets import Dataset, Table
from sian_plug.contract.errors import SianError, notes, option, without_notes
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.problem import Job, Problem
from sian_plug.fitting.folds import Fold, folds_of
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.fitting.preparation.training_set import Accepts
from sian_plug.plugging.guards import table_of
from sian_plug.plugging.options import options_of

FINGERPRINT = 16  # hexadecimal digits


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
    record: DrawRecord
    contents: Contents | None = None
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
    tables: Sequence[Source],
    repeats: int,
    folds: int,
    job: Job,
    accepts: Accepts,
    workers: Workers,
    is_frozen: bool,
) -> list[list[Draw]]:
    """Each table's draws. Files go first, so that a mistake in one shows before any download.

    Nothing can be done about the rows of a suite, which `is_frozen`, so they get no notes.
    """
    draws = [
        [] if each.dataset else [folded(each.options, each.options.read(), folds, job, accepts)]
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
        with without_notes() if is_frozen else nullcontext():
            draw = folded(options, table, folds, fresh, accepts) if table else None
        own.append(draw or Draw(DrawRecord(None, []), trouble=outcome))
    return draws


def folded(options: DataOptions, table: Table, count: int, job: Job, accepts: Accepts) -> Draw:
    parsed = options.parse(table)
    parts = [rows.y for rows in (parsed.rows, parsed.test) if rows is not None]

    def serves(problem: Problem) -> bool:  # methods are ranked by their loss on every test row
        return accepts(problem) and all(problem.objective.domain(y)[0].all() for y in parts)

    folds = folds_of(parsed, count, job, serves)
    is_file = isinstance(options.data, str) and Path(options.data).is_file()
    truth, training = list(map(list, parsed.truth)), folds[0].training
    contents = Contents(
        sha256=_file_digest(Path(options.name)) if is_file else _table_digest(table),
        test_sha256=_file_digest(options.test) if options.test else None,
        task=parsed.target.task,
        target=parsed.target.name,
        rows=folds[0].rows,
        fixed_test=parsed.has_fixed_test,
        truth=truth,
        objective=training.target.objective.name,
        leaks=list(map(list, training.leaks)),
    )
    return Draw(DrawRecord(_fingerprint(folds), truth), contents, folds)


def _fingerprint(folds: Sequence[Fold]) -> str:
    """In single precision, since the last digits of a sine or a logarithm depend on the machine."""
    samples = (rows for fold in folds for rows in (fold.training.all_rows, fold.test))
    arrays = (each for rows in samples for each in (rows.X, rows.y, rows.weight, rows.offset))
    with np.errstate(over="ignore"):
        singles = (np.nan_to_num(each.astype("<f4") + 0, nan=np.pi) for each in arrays)
        return digest(folds[0].training.truth, *singles)[:FINGERPRINT]


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _table_digest(table: Table) -> str:
    cells = pd.util.hash_pandas_object(table.frame, index=False).to_numpy()
    return digest(list(table.frame.columns), cells)
