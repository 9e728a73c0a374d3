"""`compare` from end to end: read the tables, run every cell, and summarize the results."""

import platform
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from itertools import product
from pathlib import Path

from sian_plug.comparison import workers
from sian_plug.comparison.cells import cell_stage
from sian_plug.comparison.fingerprints import Fingerprints, source_digest, versions
from sian_plug.comparison.loading import FoldedTable, TableLoader
from sian_plug.comparison.methods import MethodGrid, MethodNames, plugins_of
from sian_plug.comparison.outcomes import Outcome
from sian_plug.comparison.plan import task_of
from sian_plug.comparison.store import Store
from sian_plug.comparison.summary import mean_ranks, summary
from sian_plug.comparison.tasks import Task, Watch, settle
from sian_plug.fitting.data_options import DataOptions
from sian_plug.fitting.method import Method
from sian_plug.fitting.records import Record
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.options import storable
from sian_plug.plugging.registry import installed

FORMAT, FORMAT_VERSION = "sian-plug results", 2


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
        self, data: Sequence[str | None], data_options: DataOptions, grid: MethodGrid, folds: int
    ) -> None:
        installed().note_broken()
        plugins = PluginMaker(installed(), grid.shared.options)
        self._contenders = grid.contenders(plugins)
        self._tables = TableLoader(data, data_options, plugins)
        self._job, self._folds = grid.shared.job, folds
        plugins.note_unused()
        used = [
            *self._tables.plugins,
            *(p for c in self._contenders.values() for p in plugins_of(c)),
        ]
        self._plugins = list({(plugin.kind, plugin.name): plugin for plugin in used}.values())

    def run(self, running: RunSettings, watch: Watch) -> Record:
        imports = [name for plugin in self._plugins for name in plugin.imports]
        store = Store(running.stages)
        with (
            workers.local(running.jobs, imports, running.timeout) as local,
            workers.cluster(running.scheduler, imports, running.timeout)
            if running.scheduler
            else nullcontext(local) as pool,
        ):
            data = self._tables.load(self._folds, self._job, local)
            goals = {place: goal for each in data for place, goal in self._goals(each)}
            tasks = [goal for goal in goals.values() if isinstance(goal, Task)]
            settled = settle(tasks, store, pool, watch)

        outcomes = {
            place: settled[goal.key] if isinstance(goal, Task) else goal
            for place, goal in goals.items()
        }
        if not running.stages and all(each.status != "failed" for each in outcomes.values()):
            store.forget(key for task in tasks for key in task.lineage())
        return self._record(data, outcomes)

    def _goals(
        self, data: FoldedTable
    ) -> Iterable[tuple[tuple[str, MethodNames, int], Task | Outcome]]:
        """Yield each cell of a table with its task, or the outcome that says why it has none."""
        name = data.record["name"]
        fingerprint = Fingerprints()
        for index, (names, contender) in product(range(self._folds), self._contenders.items()):
            if data.trouble:
                yield (name, names, index), data.trouble
            elif isinstance(contender, Outcome):
                yield (name, names, index), contender
            else:
                stage = cell_stage(data.folds[index], contender)
                yield (name, names, index), task_of(stage, f"{name}, fold {index}", fingerprint)

    def _record(
        self, data: list[FoldedTable], outcomes: dict[tuple[str, MethodNames, int], Outcome]
    ) -> Record:
        datasets = [each.record for each in data]
        cells = [
            self._cell(dataset["name"], names, fold, outcomes[dataset["name"], names, fold])
            for dataset in datasets
            for names in self._contenders
            for fold in range(self._folds)
        ]
        oracles = {
            contender.detector.name
            for contender in self._contenders.values()
            if isinstance(contender, Method) and contender.detector.rests_on == "truth"
        }
        rows = summary(cells, datasets, oracles)
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "cells": cells,
            "summary": rows,
            "ranks": mean_ranks(rows),
            "folds": self._folds,
            "datasets": datasets,
            "plugins": self._plugin_records(),
            "versions": _versions(outcomes.values()),
        }

    def _cell(self, dataset: str, names: MethodNames, fold: int, outcome: Outcome) -> Record:
        result = outcome.result or {}
        seconds = Counter[str]()
        for stage in result.get("seconds", {}).values():
            seconds.update(stage)
        return {
            "dataset": dataset,
            **vars(names),
            "fold": fold,
            "seed": self._job.seed,
            "status": outcome.status,
            "reason": outcome.reason,
            "cached": outcome.cached,
            **{key: result.get(key) for key in ("probed", "metrics", "terms", "recovery")},
            "seconds": {**seconds, "total": seconds.total()} if seconds else None,
        }

    def _plugin_records(self) -> list[Record]:
        packages = [installed().entries[each.kind, each.name].package for each in self._plugins]
        return [
            storable(plugin)
            | {"package": package, "version": version(package), "source": source_digest(plugin)}
            for plugin, package in zip(self._plugins, packages, strict=True)
        ]


def _versions(outcomes: Iterable[Outcome]) -> dict[str, str]:
    """The library versions that the stages ran with. If workers differ, all are listed."""
    used = [versions(()), *(each.result["versions"] for each in outcomes if each.result)]
    names = dict.fromkeys(name for each in used for name in each)
    libraries = {n: ", ".join(sorted({each[n] for each in used if n in each})) for n in names}
    return {**libraries, "python": platform.python_version(), "platform": platform.platform()}
