"""`compare` from end to end: read the tables, run every cell, and record the results."""

import platform
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import chain, product
from pathlib import Path
from typing import Any, TypeVar

from sian_plug.comparison.cells import Found, cell_stage
from sian_plug.comparison.labels import NO_BACKEND
from sian_plug.comparison.loading import Draw, Source, load, sources
from sian_plug.comparison.methods import Contender, MethodGrid
from sian_plug.comparison.records import Cell, PluginEntry, Record, SuiteEntry, TableEntry
from sian_plug.comparison.running import workers
from sian_plug.comparison.running.fingerprints import forget_sources, source_digest, versions
from sian_plug.comparison.running.outcomes import Outcome
from sian_plug.comparison.running.scheduler import Keys, Watch, settle
from sian_plug.comparison.running.store import Store
from sian_plug.comparison.scoring import measures_of, require_ranking, with_joint_scores
from sian_plug.comparison.stored import identity, joined, require_same_draws, stored_results
from sian_plug.comparison.summary import summarized
from sian_plug.comparison.sweeps import Sweeps
from sian_plug.contract.errors import SianError
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.scoring import Scorer
from sian_plug.contract.suites import Suite
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.fitting.preparation.training_set import accepted_by
from sian_plug.fitting.stage import Stage
from sian_plug.plugging.options import storable
from sian_plug.plugging.registry import installed

Variant = TypeVar("Variant", Source, Contender)


@dataclass(frozen=True)
class RunSettings:
    """How a comparison is carried out. No result depends on it."""

    jobs: int | None = None
    scheduler: str | None = None
    timeout: float | None = None
    stages: Path | None = None  # the folder to keep them in; else they last until a run succeeds


@dataclass(frozen=True)
class Judging:
    """How a comparison's cells are scored and ranked."""

    scorers: Sequence[str | Scorer]
    ranked_by: str | None = None
    suite: Suite | None = None


class Comparison:
    """Tables and a grid, with every name and option checked before any work starts."""

    def __init__(
        self,
        tables: Sequence[tuple[str, DataOptions]],
        grid: MethodGrid,
        swept: Mapping[str, Sequence[Any]],
        folds: int,
        repeats: int,
        judging: Judging,
    ) -> None:
        installed().note_broken()
        unnamed = [options.data for name, options in tables if name == options.name]
        given: dict[str, Sequence[object]] = {
            "dataset": unnamed,
            "objective": [tables[0][1].objective],
            "scorer": judging.scorers,
        }
        if judging.suite:
            given |= {kind: _with_namesakes(each) for kind, each in grid.choices.items()}
        sweeps = Sweeps(swept, grid.shared.options, {**grid.choices, **given})
        points = list(sweeps.points())
        self._contenders = _distinct([grid.contenders(point) for point in points])
        self._tables = _distinct([sources(tables, point) for point in points])
        self._scorers = tuple(points[0].plugins.make("scorer", each) for each in judging.scorers)
        self._measures, self._judging = measures_of(self._scorers), judging
        if judging.ranked_by is not None:
            require_ranking(judging.ranked_by, self._measures)
        if judging.suite:
            points[0].plugins.make("suite", judging.suite)
            if any(table.sweep for table in self._tables):
                raise SianError(f"The tables of the suite {judging.suite.name} can't be changed.")
        sweeps.require_all_used()
        points[0].plugins.note_unused()
        self.sweeps = sweeps.kinds
        self._job, self._budgets = grid.shared.job, list(grid.budgets)
        self._folds, self._repeats = folds, repeats
        given_as = (
            each for table in self._tables for each in (table.dataset, table.options.objective)
        )
        of_tables = [each for each in given_as if isinstance(each, Plugin)]
        of_tables += self._scorers
        self._plugins = [*of_tables, *chain(*(each.plugins for each in self._contenders))]
        self._preloaded = [*of_tables, *chain(*(each.sure_plugins for each in self._contenders))]

    def run(self, running: RunSettings, watch: Watch) -> Record:
        imports = list(dict.fromkeys(name for each in self._preloaded for name in each.imports))
        forget_sources()
        store, keys, suite = Store(running.stages), Keys(), self._judging.suite
        rerun = [identity(each.names, each.sweep) for each in self._contenders]
        stored = stored_results(suite, without=rerun) if suite else None
        with (
            workers.local(running.jobs, imports, running.timeout) as local,
            workers.cluster(running.scheduler, imports, running.timeout)
            if running.scheduler
            else nullcontext(local) as pool,
        ):
            accepts = accepted_by([p for each in self._contenders for p in each.plugins], self._job)
            sizes = self._repeats, self._folds
            draws = load(self._tables, *sizes, self._job, accepts, local, is_frozen=bool(suite))
            tables = list(map(self._table_entry, self._tables, draws))
            if stored:
                require_same_draws(stored, tables)
            goals = list(chain.from_iterable(map(self._goals, self._tables, draws)))
            # Fold by fold, so that a plugin that fails does so early.
            in_turn = sorted(goals, key=lambda goal: (goal[0].repeat, goal[0].fold))
            places = {goal: place for _, goal, place in in_turn if isinstance(goal, Stage)}
            settled = settle(places, keys, store, pool, watch)

        outcomes = [settled[goal] if isinstance(goal, Stage) else goal for _, goal, _ in goals]
        cells = [_finished(cell, each) for (cell, _, _), each in zip(goals, outcomes, strict=True)]
        record = self._record(cells, tables, _versions(outcomes))
        record = replace(record, cells=with_joint_scores(record, self._scorers))
        if not running.stages and all(each.status != "failed" for each in outcomes):
            store.forget(keys[stage] for goal in places for stage in goal.lineage())
        return joined(stored, record) if stored else summarized(record)

    def _goals(
        self, table: Source, draws: list[Draw]
    ) -> Iterator[tuple[Cell, Stage | Outcome, str]]:
        """Each cell of a table, its last stage or the reason why it has none, and its place."""
        for contender, (repeat, draw), fold in product(
            self._contenders, enumerate(draws), range(self._folds)
        ):
            cell = Cell(
                dataset=table.name,
                **contender.names.parts,
                sweep=table.sweep | contender.sweep,
                repeat=repeat,
                fold=fold,
                seed=self._job.seed + repeat,
            )
            place = f"{table.name}{f', repeat {repeat}' * (len(draws) > 1)}, fold {fold}"
            if isinstance(work := draw.trouble or contender.work, Outcome):
                yield cell, work, place
            else:
                has_fit = contender.names.backend != NO_BACKEND
                yield cell, cell_stage(draw.folds[fold], work, has_fit, self._scorers), place

    def _table_entry(self, table: Source, draws: list[Draw]) -> TableEntry:
        entry = TableEntry(
            name=table.name,
            sweep=table.sweep,
            repeats=len(draws),
            draws=[each.record for each in draws],
            contents=draws[0].contents,
        )
        if not (suite := self._judging.suite):
            return entry
        own = next(each for each in suite.tables() if each.name == table.name)
        return replace(entry, family=own.family, shown_by=own.shown_by)

    def _record(self, cells: list[Cell], tables: list[TableEntry], used: dict[str, str]) -> Record:
        methods = [each.work for each in self._contenders if isinstance(each.work, Method)]
        oracles = {each.detector.name for each in methods if each.detector.rests_on == "truth"}
        suite = self._judging.suite
        return Record(
            cells=cells,
            datasets=tables,
            measures=self._measures,
            folds=self._folds,
            repeats=self._repeats,
            sweeps=self.sweeps,
            budgets=[budget for budget in self._budgets if budget],
            oracles=sorted(oracles),
            ranked_by=self._judging.ranked_by,
            suite=SuiteEntry(suite.name, list(suite.shown), {}) if suite else None,
            plugins=list({repr(each): each for each in map(_plugin_entry, self._plugins)}.values()),
            versions=used,
        )


def _with_namesakes(choices: Sequence[Any]) -> list[Any]:
    """With the name of each instance that is not the installed plugin at its defaults.

    Its label then shows how it differs, so that it can't pass for a stored method.
    """
    entries, instances = installed().entries, [c for c in choices if isinstance(c, Plugin)]
    usual = (entries.get((each.kind, getattr(each, "name", ""))) for each in instances)
    return [*choices, *{e.plugin.name for e in usual if e and e.plugin() not in instances}]


def _distinct(at_each_point: Sequence[Iterable[Variant]]) -> list[Variant]:
    """Each table or method with its variants together, and once only if no sweep reaches it."""
    every = chain.from_iterable(zip(*at_each_point, strict=True))
    return list(
        {
            (each.name if isinstance(each, Source) else each.names, repr(each.sweep)): each
            for each in every
        }.values()
    )


def _finished(cell: Cell, outcome: Outcome) -> Cell:
    result, seconds = outcome.result or {}, Counter[str]()
    for stage in result.get("seconds", {}).values():
        seconds.update(stage)
    return replace(
        cell,
        status=outcome.status,
        reason=outcome.reason,
        cached=outcome.cached,
        seconds={**seconds, "total": seconds.total()} if seconds else None,
        **{key: result[key] for key in Found.__annotations__ if key in result},
    )


def _plugin_entry(plugin: Plugin) -> PluginEntry:
    entry = installed().entries.get((plugin.kind, plugin.name))
    package = entry.package if entry and entry.plugin is type(plugin) else None
    origin = (version(package), source_digest(plugin)) if package else (None, None)
    return PluginEntry(plugin.kind, plugin.name, storable(plugin)["options"], package, *origin)


def _versions(outcomes: Iterable[Outcome]) -> dict[str, str]:
    """The library versions that the stages ran with. If workers differ, all are listed."""
    used = [versions(()), *(each.result["versions"] for each in outcomes if each.result)]
    names = dict.fromkeys(name for each in used for name in each)
    libraries = {n: ", ".join(sorted({each[n] for each in used if n in each})) for n in names}
    return {**libraries, "python": platform.python_version(), "platform": platform.platform()}
