"""Works through stages that need each other's results. Those with one key are run once."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial

from sian_plug.comparison.running.fingerprints import Fingerprints, digest, source_digest
from sian_plug.comparison.running.outcomes import Outcome
from sian_plug.comparison.running.store import Store
from sian_plug.comparison.running.work import carry_out
from sian_plug.comparison.running.workers import Workers, collect
from sian_plug.contract.black_boxes import Reference
from sian_plug.fitting.stage import Stage
from sian_plug.plugging.maker import with_parts

RECOUNT_SECONDS = 5  # a cluster may gain workers while no stage ends

# Takes the number of finished stages, the total and a message.
Watch = Callable[[int, int, str], None]


class Keys:
    """For each stage, a hash of all that its result depends on."""

    def __init__(self) -> None:
        self._fingerprint, self._known = Fingerprints(), dict[Stage, str]()

    def __getitem__(self, stage: Stage) -> str:
        if stage not in self._known:
            parts = [self._fingerprint(replace(stage, needs=())), *(self[n] for n in stage.needs)]
            if any(isinstance(p, Reference) and p.rests_on == "truth" for p in stage.plugins):
                # The rows don't fix the function that made them.
                parts.append(self._fingerprint.for_this_run(stage.training.signal))
            self._known[stage] = digest(*parts)
        return self._known[stage]


def settle(
    goals: Mapping[Stage, str], keys: Keys, store: Store, workers: Workers, watch: Watch
) -> dict[Stage, Outcome]:
    """Each goal's outcome. A failure affects only the stages that depend on it.

    `goals` gives each one's place, such as its table and fold.
    """
    board = _Board(goals, keys, store, workers)
    total, reused = board.left, len(board.outcomes)
    watch(0, total, f"stored stages that are reused: {reused}" if reused else "")
    while board.left:
        board.start_ready()
        for stage, place in board.finish_some():
            status = board.outcomes[keys[stage]].status
            watch(total - board.left, total, f"{place}: {stage.label}: {status}")
    return {goal: board.outcomes[keys[goal]] for goal in goals}


class _Board:
    """Tracks which stages are waiting, which are running, and the outcomes of the others."""

    def __init__(
        self, goals: Mapping[Stage, str], keys: Keys, store: Store, workers: Workers
    ) -> None:
        self._goals, self._keys, self._store, self._workers = goals, keys, store, workers
        self._waiting: dict[str, tuple[Stage, str]] = {}  # each after those that it needs
        self._running: dict[Future[Outcome], tuple[Stage, str]] = {}
        self.outcomes: dict[str, Outcome] = {}
        for goal, place in goals.items():
            self._demand(goal, place)
        # Taken now, so that a stage can tell if its code was edited since it got its key.
        stages = (stage for stage, _ in self._waiting.values())
        self._sources = {s: [(p, source_digest(p)) for p in with_parts(*s.plugins)] for s in stages}

    @property
    def left(self) -> int:
        return len(self._waiting) + len(self._running)

    def _demand(self, stage: Stage, place: str) -> None:
        if (key := self._keys[stage]) in self.outcomes or key in self._waiting:
            return
        if stored := self._store.get(key):
            self._record(stage, stored)
            return
        for need in stage.needs:
            self._demand(need, place)
        self._waiting[key] = stage, place

    def start_ready(self) -> None:
        """Submit only as many ready stages as can run, since each holds a copy of its fold."""
        slots = self._workers.slots()
        for key, (stage, _) in list(self._waiting.items()):
            if not all(self._keys[need] in self.outcomes for need in stage.needs):
                continue
            if blockers := [each for each in self._inputs(stage) if each.status != "ok"]:
                self._record(self._waiting.pop(key)[0], blockers[0])
            elif len(self._running) < slots:
                work = replace(stage, needs=()), self._sources[stage], stage in self._goals
                call = partial(carry_out, *work, *(each.result for each in self._inputs(stage)))
                self._running[self._workers.submit(call)] = self._waiting.pop(key)

    def finish_some(self) -> Iterator[tuple[Stage, str]]:
        # A finished future must be released, or Dask would compute it again if its worker is lost.
        for future in wait(self._running, RECOUNT_SECONDS, FIRST_COMPLETED).done:
            (stage, place), outcome = self._running.pop(future), collect(future)
            if outcome.status == "ok":
                # A later run may load only this stage, so it stores the earlier ones' notes too.
                earlier = [note for each in self._inputs(stage) for note in each.notes]
                outcome = replace(outcome, notes=earlier + outcome.notes)
                self._store.put(self._keys[stage], outcome)
            elif outcome.status == "failed":
                outcome = replace(outcome, reason=f"In the {stage.label}: {outcome.reason}")
            self._record(stage, outcome)
            yield stage, place

    def _inputs(self, stage: Stage) -> list[Outcome]:
        return [self.outcomes[self._keys[need]] for need in stage.needs]

    def _record(self, stage: Stage, outcome: Outcome) -> None:
        self.outcomes[self._keys[stage]] = outcome
        outcome.repeat_notes()
