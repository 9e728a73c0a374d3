"""`compare` from end to end: read the tables, run every cell, and record the results."""

import platform
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sian_plug.comparison.cells import cell_stage
from sian_plug.comparison.labels import NO_BACKEND
from sian_plug.comparison.loading import Draw, Source, load, shares_loss, sources
from sian_plug.comparison.methods import Contender, MethodGrid, Sweeps
from sian_plug.comparison.records import Cell, PluginEntry, Record, SuiteEntry, TableEntry
from sian_plug.comparison.running import workers
from sian_plug.comparison.running.fingerprints import (
    forget_sources,
    installed_version,
    source_digest,
    versions,
)
from sian_plug.comparison.running.outcomes import Outcome
from sian_plug.comparison.running.scheduler import Scheduler, Watch
from sian_plug.comparison.running.store import Store
from sian_plug.comparison.scoring import measures_of, require_ranking, with_joint_scores
from sian_plug.comparison.stored import identity, joined, require_same_draws, stored_results
from sian_plug.comparison.summary import summarized
from sian_plug.contract.datasets import Suite
from sian_plug.contract.errors import SianError, notes, option
from sian_plug.contract.plugin import Plugin
from sian_plug.contract.scoring import Scorer
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.fitting.preparation.training_set import Intent
from sian_plug.fitting.stage import Stage
from sian_plug.plugging.options import storable
from sian_plug.plugging.registry import installed

Variant = TypeVar("Variant", Source, Contender)

# These scores mean something else under each objective.
OF_THE_LOSS = "metrics.deviance", "metrics.d2", "train_metrics.deviance", "train_metrics.d2"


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


class _Plan(NamedTuple):
    """A cell before it is run."""

    cell: Cell
    goal: Stage | Outcome  # its last stage, or the reason why it has none
    place: str  # for the progress messages
    truth: object  # the true terms of its draw
    omitted: Sequence[str]  # the scores that can't be averaged over its table's folds


class Comparison:
    """Tables and a grid of methods, with every name and option checked before any work starts."""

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
        self._grid, self._folds, self._repeats, self._judging = grid, folds, repeats, judging
        choices: dict[str, Sequence[object]] = {
            kind: _with_namesakes(each) if judging.suite else each
            for kind, each in grid.choices.items()
        }
        choices["dataset"] = [options.data for name, options in tables if name == options.name]
        choices |= {"objective": [tables[0][1].objective], "scorer": judging.scorers}
        sweeps = Sweeps(swept, grid.shared.options, choices)
        self._contenders = _distinct([grid.contenders(point, sweeps) for point in sweeps.points])
        self._tables = _distinct([sources(tables, point, sweeps) for point in sweeps.points])
        plugins = sweeps.points[0]
        self._scorers = tuple(plugins.make("scorer", each) for each in judging.scorers)
        self._measures = measures_of(self._scorers)
        if judging.ranked_by is not None:
            require_ranking(judging.ranked_by, self._measures)
        if judging.suite:
            plugins.make("suite", judging.suite)
            if any(table.sweep for table in self._tables):
                raise SianError(f"The tables of the suite {judging.suite.name} can't be changed.")
        sweeps.require_all_used()
        plugins.note_unused()
        self.sweeps, self._job = sweeps.kinds, grid.shared.job
        of_tables = chain(*((table.dataset, table.options.objective) for table in self._tables))
        self._shared_plugins = [*(p for p in of_tables if isinstance(p, Plugin)), *self._scorers]

    def run(self, running: RunSettings, watch: Watch) -> Record:
        certain = chain(self._shared_plugins, *(each.certain_plugins for each in self._contenders))
        imports = list(dict.fromkeys(name for plugin in certain for name in plugin.imports))
        forget_sources()
        store, suite = Store(running.stages), self._judging.suite
        rerun = [identity(each.names, each.sweep) for each in self._contenders]
        stored = stored_results(suite, without=rerun) if suite else None
        with (
            workers.local(running.jobs, imports, running.timeout) as local,
            workers.cluster(running.scheduler, imports, running.timeout)
            if running.scheduler
            else nullcontext(local) as pool,
        ):
            intent = Intent([p for each in self._contenders for p in each.plugins], self._job)
            sizes = self._repeats, self._folds
            draws = load(self._tables, *sizes, self._job, intent, local, is_suite=bool(suite))
            tables = list(map(self._table_entry, self._tables, draws))
            if stored:
                require_same_draws(stored, tables)
            rows = list(chain(*map(self._plans, self._tables, draws)))
            # Fold by fold, so that a plugin that fails does so early.
            in_turn = sorted(chain(*rows), key=lambda plan: (plan.cell.repeat, plan.cell.fold))
            goals = {plan.goal: plan.place for plan in in_turn if isinstance(plan.goal, Stage)}
            scheduler = Scheduler(goals, store, pool)
            outcomes = scheduler.run(watch)

        cells: list[Cell] = []
        for plans in rows:
            finished = [_finished(plan, outcomes) for plan in plans]
            cells += with_joint_scores(finished, [plan.truth for plan in plans], self._scorers)
        if not running.stages and all(cell.status != "failed" for cell in cells):
            scheduler.delete_stored()
        record = self._record(cells, tables, _versions(outcomes.values()))
        return summarized(joined(stored, record) if stored else record)

    def _plans(self, table: Source, draws: list[Draw]) -> list[list[_Plan]]:
        """The cells of a table, method by method."""
        omitted = () if shares_loss(draws) else OF_THE_LOSS
        if omitted:
            notes.warning(
                f"No one objective suits all folds of {table.name}, so the methods are compared by "
                f"their MSE. {option('objective')} gives all folds the same one."
            )

        def plan(contender: Contender, repeat: int, fold: int) -> _Plan:
            draw, has_fit = draws[repeat], contender.names.backend != NO_BACKEND
            cell = Cell(
                dataset=table.name,
                **contender.names.parts,
                sweep=table.sweep | contender.sweep,
                repeat=repeat,
                fold=fold,
                seed=self._job.seed + repeat,
            )
            place = f"{table.name}{f', repeat {repeat}' * (len(draws) > 1)}, fold {fold}"
            if isinstance(work := draw.failure or contender.work, Outcome):
                return _Plan(cell, work, place, draw.record.truth, omitted)
            stage = cell_stage(draw.folds[fold], work, has_fit, self._scorers)
            return _Plan(cell, stage, place, draw.record.truth, omitted)

        places = list(product(range(len(draws)), range(self._folds)))
        return [[plan(contender, *each) for each in places] for contender in self._contenders]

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
        plugins = chain(self._shared_plugins, *(each.plugins for each in self._contenders))
        suite = self._judging.suite
        return Record(
            cells=cells,
            datasets=tables,
            measures=self._measures,
            folds=self._folds,
            repeats=self._repeats,
            sweeps=self.sweeps,
            budgets=[budget for budget in self._grid.budgets if budget],
            oracles=sorted(oracles),
            ranked_by=self._judging.ranked_by,
            suite=SuiteEntry(suite.name, list(suite.shown), {}) if suite else None,
            plugins=list({repr(each): each for each in map(_plugin_entry, plugins)}.values()),
            versions=used,
        )


def _with_namesakes(choices: Sequence[Any]) -> list[Any]:
    """The choices, and the name of each instance that differs from the installed plugin.

    The instance's label then shows how it differs, so that it can't pass for a stored method.
    """
    entries, instances = installed().entries, [c for c in choices if isinstance(c, Plugin)]
    usual = (entries.get((each.kind, getattr(each, "name", ""))) for each in instances)
    return [*choices, *{e.plugin.name for e in usual if e and e.plugin() not in instances}]


def _distinct(at_each_point: Sequence[Iterable[Variant]]) -> list[Variant]:
    """Each table or method, followed by its variants. One that no sweep reaches comes once."""
    every = chain.from_iterable(zip(*at_each_point, strict=True))
    return list(
        {
            (each.name if isinstance(each, Source) else each.names, repr(each.sweep)): each
            for each in every
        }.values()
    )


def _finished(plan: _Plan, outcomes: Mapping[Stage, Outcome]) -> Cell:
    outcome = outcomes[plan.goal] if isinstance(plan.goal, Stage) else plan.goal
    cell = replace(plan.cell, status=outcome.status, reason=outcome.reason, cached=outcome.cached)
    if not (result := outcome.result):
        return cell
    seconds = Counter[str]()
    for of_one_stage in result["seconds"].values():
        seconds.update(of_one_stage)
    return replace(
        cell,
        **{key: result.get(key) for key in ("probed", "calls", "terms", "candidates")},
        scores={name: each for name, each in result["scores"].items() if name not in plan.omitted},
        seconds={**seconds, "total": seconds.total()},
    )


def _plugin_entry(plugin: Plugin) -> PluginEntry:
    entry = installed().entries.get((plugin.kind, plugin.name))
    package = entry.package if entry and entry.plugin is type(plugin) else None
    origin = (installed_version(package), source_digest(plugin)) if package else (None, None)
    return PluginEntry(plugin.kind, plugin.name, storable(plugin)["options"], package, *origin)


def _versions(outcomes: Iterable[Outcome]) -> dict[str, str]:
    """The library versions that the stages ran with. If workers differ, all are listed."""
    used = [versions(()), *(each.result["versions"] for each in outcomes if each.result)]
    names = dict.fromkeys(name for each in used for name in each)
    libraries = {n: ", ".join(sorted({each[n] for each in used if n in each})) for n in names}
    return {**libraries, "python": platform.python_version(), "platform": platform.platform()}
