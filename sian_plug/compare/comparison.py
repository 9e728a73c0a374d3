"""`compare` from end to end: read the tables, settle every cell, and sum them up."""

import platform
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from sian_plug.compare import workers
from sian_plug.compare.data import Data, Tables
from sian_plug.compare.fingerprints import source_digest, versions
from sian_plug.compare.grid import Additive, Grid, Names, plugins_of
from sian_plug.compare.outcomes import Outcome
from sian_plug.compare.plan import Plan
from sian_plug.compare.store import Store
from sian_plug.compare.summary import mean_ranks, summary
from sian_plug.compare.tasks import Task, Watch, settle
from sian_plug.method import Plugins
from sian_plug.options import storable
from sian_plug.registry import installed
from sian_plug.report.records import Record
from sian_plug.tables.sources import Source

FORMAT, FORMAT_VERSION = "sian-plug results", 1


@dataclass(frozen=True)
class Running:
    """How a comparison is carried out. No result depends on it."""

    jobs: int | None = None
    scheduler: str | None = None
    timeout: float | None = None
    stages: Path | None = None  # where to keep them; otherwise they last until a run succeeds


class Comparison:
    """Tables and a grid, with every name and option checked before any work starts."""

    def __init__(self, data: Sequence[str | None], source: Source, grid: Grid, folds: int) -> None:
        installed().note_broken()
        plugins = Plugins(installed(), grid.shared.options)
        self._contenders = grid.contenders(plugins)
        self._tables = Tables(data, source, plugins)
        self._job, self._folds = grid.shared.job, folds
        plugins.note_unused()
        used = [
            *self._tables.plugins,
            *(p for c in self._contenders.values() for p in plugins_of(c)),
        ]
        self._plugins = list({(plugin.kind, plugin.name): plugin for plugin in used}.values())

    def run(self, running: Running, watch: Watch) -> Record:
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

    def _goals(self, data: Data) -> Iterable[tuple[tuple[str, Names, int], Task | Outcome]]:
        """For each cell of a table, its task or else what keeps it from having one."""
        name = data.record["name"]
        for index in range(self._folds):
            plan = data.trouble or Plan(data.folds[index], f"{name}, fold {index}")
            for names, contender in self._contenders.items():
                if isinstance(plan, Outcome):
                    yield (name, names, index), plan
                elif isinstance(contender, Outcome):
                    yield (name, names, index), contender
                else:
                    yield (name, names, index), plan.goal(contender)

    def _record(self, data: list[Data], outcomes: dict[tuple[str, Names, int], Outcome]) -> Record:
        datasets = [each.record for each in data]
        cells = [
            self._cell(dataset["name"], names, fold, outcomes[dataset["name"], names, fold])
            for dataset in datasets
            for names in self._contenders
            for fold in range(self._folds)
        ]
        oracles = {
            contender.method.detector.name
            for contender in self._contenders.values()
            if isinstance(contender, Additive) and contender.method.detector.rests_on == "truth"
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

    def _cell(self, dataset: str, names: Names, fold: int, outcome: Outcome) -> Record:
        result = outcome.result or {}
        seconds = result.get("seconds")
        return {
            "dataset": dataset,
            **vars(names),
            "fold": fold,
            "seed": self._job.seed,
            "status": outcome.status,
            "reason": outcome.reason,
            "cached": outcome.cached,
            **{key: result.get(key) for key in ("probed", "metrics", "terms", "recovery")},
            "seconds": seconds and seconds | {"total": sum(seconds.values())},
        }

    def _plugin_records(self) -> list[Record]:
        packages = [installed().entries[each.kind, each.name].package for each in self._plugins]
        return [
            storable(plugin)
            | {"package": package, "version": version(package), "source": source_digest(plugin)}
            for plugin, package in zip(self._plugins, packages, strict=True)
        ]


def _versions(outcomes: Iterable[Outcome]) -> dict[str, str]:
    """Those that the stages ran with. Workers may differ, and then a library has several."""
    used = [versions(()), *(each.result["versions"] for each in outcomes if each.result)]
    names = dict.fromkeys(name for each in used for name in each)
    libraries = {n: ", ".join(sorted({each[n] for each in used if n in each})) for n in names}
    return {**libraries, "python": platform.python_version(), "platform": platform.platform()}
