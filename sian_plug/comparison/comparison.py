"""`compare` from end to end: read the tables, run every cell, and record the results."""

import platform
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain, product
from pathlib import Path
from typing import Any, TypeVar

from sian_plug.comparison import workers
from sian_plug.comparison.cells import cell_stage
from sian_plug.comparison.fingerprints import Fingerprints, forget_sources, source_digest, versions
from sian_plug.comparison.loading import Draw, Source, load, sources
from sian_plug.comparison.methods import NO_BACKEND, Contender, MethodGrid
from sian_plug.comparison.outcomes import Outcome
from sian_plug.comparison.plan import task_of
from sian_plug.comparison.results import FORMAT, FORMAT_VERSION, summarized
from sian_plug.comparison.store import Store
from sian_plug.comparison.sweeps import Sweeps
from sian_plug.comparison.tasks import Task, Watch, settle
from sian_plug.contract.plugin import Plugin
from sian_plug.fitting.data_options import DataOptions
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation import accepted_by
from sian_plug.fitting.records import Record
from sian_plug.plugging.options import storable
from sian_plug.plugging.registry import installed

# What a cell's last stage finds.
FOUND = ("probed", "calls", "metrics", "train_metrics", "terms", "recovery", "candidates")
Variant = TypeVar("Variant", Source, Contender)


@dataclass(frozen=True)
class RunSettings:
    """How a comparison is carried out. No result depends on it."""

    jobs: int | None = None
    scheduler: str | None = None
    timeout: float | None = None
    stages: Path | None = None  # the folder to keep them in; else they last until a run succeeds


class Comparison:
    """Tables and a grid, with every name and option checked before any work starts."""

    def __init__(
        self,
        tables: Sequence[tuple[str, DataOptions]],
        grid: MethodGrid,
        swept: Mapping[str, Sequence[Any]],
        folds: int,
        repeats: int,
    ) -> None:
        installed().note_broken()
        unnamed = [options.data for name, options in tables if name == options.name]
        given: dict[str, Sequence[object]] = {
            "dataset": unnamed,
            "objective": [tables[0][1].objective],
        }
        sweeps = Sweeps(swept, grid.shared.options, {**grid.choices, **given})
        points = list(sweeps.points())
        self._contenders = _distinct([grid.contenders(point) for point in points])
        self._tables = _distinct([sources(tables, point) for point in points])
        sweeps.require_all_used()
        points[0].plugins.note_unused()
        self.sweeps = sweeps.kinds
        self._job, self._budgets = grid.shared.job, list(grid.budgets)
        self._folds, self._repeats = folds, repeats
        given_as = (
            each for table in self._tables for each in (table.dataset, table.options.objective)
        )
        of_tables = [each for each in given_as if isinstance(each, Plugin)]
        self._plugins = [*of_tables, *chain(*(each.plugins for each in self._contenders))]
        self._preloaded = [*of_tables, *chain(*(each.sure_plugins for each in self._contenders))]

    def run(self, running: RunSettings, watch: Watch) -> Record:
        imports = list(dict.fromkeys(name for each in self._preloaded for name in each.imports))
        forget_sources()
        store = Store(running.stages)
        with (
            workers.local(running.jobs, imports, running.timeout) as local,
            workers.cluster(running.scheduler, imports, running.timeout)
            if running.scheduler
            else nullcontext(local) as pool,
        ):
            accepts = accepted_by([p for each in self._contenders for p in each.plugins], self._job)
            draws = load(self._tables, self._repeats, self._folds, self._job, accepts, local)
            goals = list(chain.from_iterable(map(self._goals, self._tables, draws)))
            # Fold by fold, so that a plugin that fails does so early.
            in_turn = sorted(goals, key=lambda goal: (goal[0]["repeat"], goal[0]["fold"]))
            tasks = [goal for _, goal in in_turn if isinstance(goal, Task)]
            settled = settle(tasks, store, pool, watch)

        outcomes = [settled[goal.key] if isinstance(goal, Task) else goal for _, goal in goals]
        if not running.stages and all(each.status != "failed" for each in outcomes):
            store.forget(key for task in tasks for key in task.lineage())
        record = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "cells": [cell | _found(each) for (cell, _), each in zip(goals, outcomes, strict=True)],
            "folds": self._folds,
            "repeats": self._repeats,
            "sweeps": self.sweeps,
            "budgets": self._budgets,
            "datasets": list(map(_table_record, self._tables, draws)),
            "plugins": list({repr(r): r for r in map(_plugin_record, self._plugins)}.values()),
            "versions": _versions(outcomes),
        }
        methods = [each.work for each in self._contenders if isinstance(each.work, Method)]
        oracles = {each.detector.name for each in methods if each.detector.rests_on == "truth"}
        return summarized(record, oracles)

    def _goals(self, table: Source, draws: list[Draw]) -> Iterator[tuple[Record, Task | Outcome]]:
        """Yield each cell of a table with its task, or the outcome that says why it has none."""
        fingerprint = Fingerprints()
        for contender, (repeat, draw), fold in product(
            self._contenders, enumerate(draws), range(self._folds)
        ):
            cell = {
                "dataset": table.name,
                **vars(contender.names),
                "sweep": table.sweep | contender.sweep,
                "repeat": repeat,
                "fold": fold,
                "seed": self._job.seed + repeat,
            }
            work = draw.trouble or contender.work
            if isinstance(work, Outcome):
                yield cell, work
                continue
            stage = cell_stage(draw.folds[fold], work, contender.names.backend != NO_BACKEND)
            place = f"{table.name}{f', repeat {repeat}' * (len(draws) > 1)}, fold {fold}"
            yield cell, task_of(stage, place, fingerprint)


def _distinct(at_each_point: Sequence[Iterable[Variant]]) -> list[Variant]:
    """Each table or method with its variants together, and once only if no sweep reaches it."""
    every = chain.from_iterable(zip(*at_each_point, strict=True))
    return list(
        {
            (each.name if isinstance(each, Source) else each.names, repr(each.sweep)): each
            for each in every
        }.values()
    )


def _found(outcome: Outcome) -> Record:
    result = outcome.result or {}
    seconds = Counter[str]()
    for stage in result.get("seconds", {}).values():
        seconds.update(stage)
    return {
        "status": outcome.status,
        "reason": outcome.reason,
        "cached": outcome.cached,
        **{key: result.get(key) for key in FOUND},
        "seconds": {**seconds, "total": seconds.total()} if seconds else None,
    }


def _table_record(table: Source, draws: list[Draw]) -> Record:
    """A table's entry in the results, which describes its first draw."""
    return {"name": table.name, "sweep": table.sweep, "repeats": len(draws), **draws[0].record}


def _plugin_record(plugin: Plugin) -> Record:
    entry = installed().entries.get((plugin.kind, plugin.name))
    package = entry.package if entry and entry.plugin is type(plugin) else None
    origin = {"package": package, "version": package and version(package)}
    return storable(plugin) | origin | {"source": package and source_digest(plugin)}


def _versions(outcomes: Iterable[Outcome]) -> dict[str, str]:
    """The library versions that the stages ran with. If workers differ, all are listed."""
    used = [versions(()), *(each.result["versions"] for each in outcomes if each.result)]
    names = dict.fromkeys(name for each in used for name in each)
    libraries = {n: ", ".join(sorted({each[n] for each in used if n in each})) for n in names}
    return {**libraries, "python": platform.python_version(), "platform": platform.platform()}
