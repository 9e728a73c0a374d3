"""The tables of a comparison: named, drawn or read, and cut into folds."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sian_plug.comparison.methods import Sweeps
from sian_plug.comparison.records import Contents, DrawRecord, Swept
from sian_plug.comparison.running.fingerprints import digest
from sian_plug.comparison.running.outcomes import Outcome
from sian_plug.comparison.running.workers import Workers, collect
from sian_plug.contract.datasets import Dataset, Table
from sian_plug.contract.errors import SianError, notes, option, without_notes
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.problem import Job
from sian_plug.fitting.folds import Fold, folds_of
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.fitting.preparation.training_set import Intent
from sian_plug.plugging.guards import table_of
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.options import configure, options_of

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
        dataset = self.dataset
        if dataset and isinstance(seed := options_of(dataset).get("seed"), int):
            return [configure(dataset, {"seed": seed + repeat}) for repeat in range(repeats)]
        if repeats > 1:
            notes.warning(
                f"{self.name} is not a generated table, so {option('repeats')} leaves it alone."
            )
        return [dataset] if dataset else []


@dataclass(frozen=True)
class Draw:
    """One draw of a table, cut into folds."""

    record: DrawRecord
    contents: Contents | None = None
    folds: list[Fold] = field(default_factory=list)
    failure: Outcome | None = None  # why it has no folds


def sources(
    named: Sequence[tuple[str, DataOptions]], point: PluginMaker, sweeps: Sweeps
) -> Iterator[Source]:
    """Yield the tables at one point of the sweeps."""
    datasets = [options.dataset(point) for _, options in named]
    # If any table is the user's own, options such as --target apply only to those.
    has_own = not all(datasets)
    for (name, options), dataset in zip(named, datasets, strict=True):
        own = DataOptions(options.data) if has_own and dataset else options
        own = own.configured(point)
        plugins = [each for each in (dataset, own.objective) if isinstance(each, Plugin)]
        yield Source(name, own, dataset, sweeps.values_in(plugins, point))


def load(
    tables: Sequence[Source],
    repeats: int,
    folds: int,
    job: Job,
    intent: Intent,
    workers: Workers,
    is_suite: bool,
) -> list[list[Draw]]:
    """Each table's draws. Files go first, so that a mistake in one shows before any download.

    The tables of a suite get no notes, since the user can do nothing about them.
    """
    draws = [
        [] if each.dataset else [folded(each.options, each.options.read(), folds, job, intent)]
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
        if outcome.status != "ok":
            own.append(Draw(DrawRecord(None, []), failure=outcome))
            continue
        fresh = replace(job, seed=job.seed + len(own))  # each draw has its own splits and fits
        with without_notes() if is_suite else nullcontext():
            own.append(folded(options, outcome.result, folds, fresh, intent))
    return draws


def shares_loss(draws: Sequence[Draw]) -> bool:
    """Whether all folds have one objective, which is defined on all of their test rows."""
    folds = [(fold.training.target.objective, fold.test) for draw in draws for fold in draw.folds]
    return all(own == folds[0][0] and own.domain(test.y)[0].all() for own, test in folds)


def folded(options: DataOptions, table: Table, count: int, job: Job, intent: Intent) -> Draw:
    parsed = options.parse(table)
    folds = folds_of(parsed, count, job, intent)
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
