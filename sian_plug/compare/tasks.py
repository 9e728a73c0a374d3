"""Works through stages that need each other's results, doing each at most once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sian_plug.compare.outcomes import Outcome
from sian_plug.compare.store import Store
from sian_plug.compare.workers import Workers, collect
from sian_plug.errors import notes

RECOUNT_SECONDS = 5  # a cluster may gain workers while no stage ends

Watch = Callable[[int, int, str], None]  # takes how many are done, of how many, and any news


@dataclass(frozen=True)
class Task:
    key: str  # a hash of all that the result depends on
    stage: str
    place: str  # the dataset and the fold
    work: Callable[..., dict[str, Any]]  # takes the results of `needs`
    needs: tuple[Task, ...] = ()

    def keys(self) -> set[str]:
        """Its own, and those of all that lead to it."""
        return {self.key}.union(*(need.keys() for need in self.needs))


def settle(
    goals: Iterable[Task], store: Store, workers: Workers, watch: Watch
) -> dict[str, Outcome]:
    """The outcome of each goal, by its key. One that fails takes along only those that need it."""
    outcomes: dict[str, Outcome] = {}
    waiting: dict[str, Task] = {}  # each after those that it needs
    running: dict[Future[Outcome], Task] = {}

    def record(task: Task, outcome: Outcome) -> None:
        outcomes[task.key] = outcome
        for note in outcome.notes:
            notes.warning(note)

    def demand(task: Task) -> None:
        if task.key in outcomes or task.key in waiting:
            return
        if stored := store.get(task.key):
            return record(task, stored)
        for need in task.needs:
            demand(need)
        waiting[task.key] = task

    for goal in goals:
        demand(goal)
    total = len(waiting)
    watch(0, total, f"{len(outcomes)} stored stages are reused" if outcomes else "")

    while waiting or running:
        slots = workers.slots()
        for task in [*waiting.values()]:
            if not all(need.key in outcomes for need in task.needs):
                continue
            inputs = [outcomes[need.key] for need in task.needs]
            if blockers := [each for each in inputs if each.status != "ok"]:
                outcomes[waiting.pop(task.key).key] = blockers[0]
            elif len(running) < slots:
                call = partial(task.work, *(each.result for each in inputs))
                running[workers.submit(call)] = waiting.pop(task.key)
        for future in wait(running, RECOUNT_SECONDS, FIRST_COMPLETED).done:
            task, outcome = running.pop(future), collect(future)
            if outcome.status == "ok":
                store.put(task.key, outcome)
            elif outcome.status == "failed":
                outcome = replace(outcome, reason=f"In the {task.stage}: {outcome.reason}")
            record(task, outcome)
            done = total - len(waiting) - len(running)
            watch(done, total, f"{task.place}: {task.stage}: {outcome.status}")
    return outcomes
