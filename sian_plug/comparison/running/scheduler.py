"""Runs stages that need each other's results. Stages with the same key are run only once."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import cloudpickle
import numpy as np

from sian_plug.comparison.running.fingerprints import Fingerprints, source_digest, versions
from sian_plug.comparison.running.outcomes import Outcome
from sian_plug.comparison.running.store import Store
from sian_plug.comparison.running.workers import Workers, collect
from sian_plug.contract.errors import SianError
from sian_plug.contract.plugin import Plugin
from sian_plug.fitting.stage import Stage
from sian_plug.fitting.timing import StageTimer
from sian_plug.plugging.maker import with_parts

RECOUNT_SECONDS = 5  # a cluster may gain workers while no stage ends

Watch = Callable[[int, int, str], None]  # takes the finished stages, their total and a message
Result = dict[str, Any]


class Scheduler:
    """Runs some goals, and the stages that lead to them, unless their results are stored.

    `goals` gives the place of each, such as its table and fold, for the progress messages.
    """

    def __init__(self, goals: Mapping[Stage, str], store: Store, workers: Workers) -> None:
        self._goals, self._store, self._workers, self._key = goals, store, workers, Fingerprints()
        self._waiting: dict[str, tuple[Stage, str]] = {}  # each after those that it needs
        self._running: dict[Future[Outcome], tuple[Stage, str]] = {}
        self._outcomes: dict[str, Outcome] = {}
        for goal, place in goals.items():
            self._enqueue(goal, place)
        # Taken now, so that a stage can tell if its code was edited since it got its key.
        stages = (stage for stage, _ in self._waiting.values())
        self._sources = {s: [(p, source_digest(p)) for p in with_parts(*s.plugins)] for s in stages}

    def run(self, watch: Watch) -> dict[Stage, Outcome]:
        """Each goal's outcome. A failure affects only the stages that depend on it."""
        total, reused = len(self._waiting), len(self._outcomes)
        watch(0, total, f"stored stages that are reused: {reused}" if reused else "")
        while self._waiting or self._running:
            self._start_ready()
            for message in self._finish_some():
                watch(len(self._outcomes) - reused, total, message)
        return {goal: self._outcomes[self._key(goal)] for goal in self._goals}

    def delete_stored(self) -> None:
        self._store.delete(self._key(stage) for goal in self._goals for stage in goal.lineage())

    def _enqueue(self, stage: Stage, place: str) -> None:
        if (key := self._key(stage)) in self._outcomes or key in self._waiting:
            return
        if stored := self._store.get(key):
            self._record(stage, stored)
            return
        for need in stage.needs:
            self._enqueue(need, place)
        self._waiting[key] = stage, place

    def _start_ready(self) -> None:
        """Submit only as many ready stages as can run, since each holds a copy of its fold."""
        slots = self._workers.slots()
        for key, (stage, _) in list(self._waiting.items()):
            if not all(self._key(need) in self._outcomes for need in stage.needs):
                continue
            if blockers := [each for each in self._inputs(stage) if each.status != "ok"]:
                self._record(self._waiting.pop(key)[0], blockers[0])
            elif len(self._running) < slots:
                work = replace(stage, needs=()), self._sources[stage], stage in self._goals
                call = partial(_run_stage, *work, [each.result for each in self._inputs(stage)])
                self._running[self._workers.submit(call)] = self._waiting.pop(key)

    def _finish_some(self) -> Iterator[str]:
        # A finished future must be released, or Dask would compute it again if its worker is lost.
        for future in wait(self._running, RECOUNT_SECONDS, FIRST_COMPLETED).done:
            (stage, place), outcome = self._running.pop(future), collect(future)
            if outcome.status == "ok":
                # A later run may load only this stage, so it stores the earlier ones' notes too.
                earlier = [note for each in self._inputs(stage) for note in each.notes]
                outcome = replace(outcome, notes=earlier + outcome.notes)
                self._store.put(self._key(stage), outcome)
            elif outcome.status == "failed":
                outcome = replace(outcome, reason=f"In the {stage.label}: {outcome.reason}")
            self._record(stage, outcome)
            yield f"{place}: {stage.label}: {outcome.status}"

    def _inputs(self, stage: Stage) -> list[Outcome]:
        return [self._outcomes[self._key(need)] for need in stage.needs]

    def _record(self, stage: Stage, outcome: Outcome) -> None:
        self._outcomes[self._key(stage)] = outcome
        outcome.repeat_notes()


def _run_stage(
    stage: Stage, sources: Sequence[tuple[Plugin, str]], is_last: bool, earlier: Sequence[Result]
) -> Result:
    """In a stage's own process: its result, with the seconds and versions of all that led to it.

    The last stage of a cell gives plain data. Any other result is pickled, so that only the
    processes of later stages load the plugins in it.
    """
    for plugin, expected in sources:
        if source_digest(plugin) != expected:
            raise SianError(
                f"The code of the {plugin.kind} {plugin.name}, or of sian-plug, was edited "
                "during the run, or differs on this worker. Restart a worker after an upgrade."
            )
    modules = [module for plugin, _ in sources for module in plugin.imports]
    for module in modules:
        with suppress(ImportError):  # the plugin may refuse, and name what to install
            import_module(module)
    stage.require_consent()
    timer = StageTimer()
    value = stage.run(timer, *(pickle.loads(each["pickle"].tobytes()) for each in earlier))
    result = value if is_last else {"pickle": np.frombuffer(cloudpickle.dumps(value), np.uint8)}

    # Times are kept by stage, so that a stage which several others need is counted once.
    seconds, libraries = dict[str, dict[str, float]](), versions(modules)
    for each in earlier:
        seconds |= each["seconds"]
        libraries |= each["versions"]
    return {**result, "seconds": seconds | {stage.label: timer.each}, "versions": libraries}
