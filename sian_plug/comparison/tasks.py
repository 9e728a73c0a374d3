"""Works through stages that need each other's results, doing each at most once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sian_plug.comparison.outcomes import Outcome
from sian_plug.comparison.store import Store
from sian_plug.comparison.workers import Workers, collect

RECOUNT_SECONDS = 5  # a cluster may gain workers while no stage ends

# Takes the number of finished tasks, the total and a message.
Watch = Callable[[int, int, str], None]


@dataclass(frozen=True)
class Task:
    key: str  # a hash of all that the result depends on
    stage: str
    place: str  # the dataset and the fold
    work: Callable[..., dict[str, Any]]  # takes the results of `needs`
    needs: tuple[Task, ...] = ()

    def lineage(self) -> set[str]:
        """The keys of this task and of all the tasks that it depends on."""
        return {self.key}.union(*(need.lineage() for need in self.needs))


def settle(
    goals: Iterable[Task], store: Store, workers: Workers, watch: Watch
) -> dict[str, Outcome]:
    """Return each goal's outcome by its key. A failure affects only the tasks that depend on it."""
    board = _Board(store, workers)
    for goal in goals:
        board.demand(goal)
    total, reused = board.left, len(board.outcomes)
    watch(0, total, f"stored stages that are reused: {reused}" if reused else "")
    while board.left:
        board.start_ready()
        for task in board.finish_some():
            status = board.outcomes[task.key].status
            watch(total - board.left, total, f"{task.place}: {task.stage}: {status}")
    return board.outcomes


class _Board:
    """Tracks which tasks are waiting, which are running, and the outcomes of the others."""

    def __init__(self, store: Store, workers: Workers) -> None:
        self._store, self._workers = store, workers
        self._waiting: dict[str, Task] = {}  # each after those that it needs
        self._running: dict[Future[Outcome], Task] = {}
        self.outcomes: dict[str, Outcome] = {}

    @property
    def left(self) -> int:
        return len(self._waiting) + len(self._running)

    def demand(self, task: Task) -> None:
        if task.key in self.outcomes or task.key in self._waiting:
            return
        if stored := self._store.get(task.key):
            self._record(task, stored)
            return
        for need in task.needs:
            self.demand(need)
        self._waiting[task.key] = task

    def start_ready(self) -> None:
        """Submit only as many ready tasks as can run, since each holds a copy of its fold."""
        slots = self._workers.slots()
        for key, task in list(self._waiting.items()):
            if not all(need.key in self.outcomes for need in task.needs):
                continue
            inputs = [self.outcomes[need.key] for need in task.needs]
            if blockers := [each for each in inputs if each.status != "ok"]:
                self._record(self._waiting.pop(key), blockers[0])
            elif len(self._running) < slots:
                call = partial(task.work, *(each.result for each in inputs))
                self._running[self._workers.submit(call)] = self._waiting.pop(key)

    def finish_some(self) -> Iterator[Task]:
        # A finished future must be released, or Dask would compute it again if its worker is lost.
        for future in wait(self._running, RECOUNT_SECONDS, FIRST_COMPLETED).done:
            task, outcome = self._running.pop(future), collect(future)
            if outcome.status == "ok":
                # A later run may load only this stage, so it stores the earlier ones' notes too.
                earlier = [note for need in task.needs for note in self.outcomes[need.key].notes]
                outcome = replace(outcome, notes=earlier + outcome.notes)
                self._store.put(task.key, outcome)
            elif outcome.status == "failed":
                outcome = replace(outcome, reason=f"In the {task.stage}: {outcome.reason}")
            self._record(task, outcome)
            yield task

    def _record(self, task: Task, outcome: Outcome) -> None:
        self.outcomes[task.key] = outcome
        outcome.repeat_notes()
