"""Times the stages of a run, and lets a front end follow their progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter

from sian_plug.contract.problem import Job


class StageTimer:
    def __init__(self, watch: Callable[[str, float], None] = lambda stage, done: None) -> None:
        self._watch = watch
        self._started = perf_counter()
        self.each: dict[str, float] = {}  # the seconds of each stage

    @contextmanager
    def stage(self, name: str, job: Job | None = None) -> Iterator[Job]:
        """Time a stage. The block gets a copy of `job` with its own seed and progress bar."""
        started = perf_counter()
        self._watch(name, 0.0)
        yield replace((job or Job()).named(name), progress=lambda done: self._watch(name, done))
        self._watch(name, 1.0)
        self.each[name] = self.each.get(name, 0.0) + perf_counter() - started

    @property
    def seconds(self) -> dict[str, float]:
        return {**self.each, "total": perf_counter() - self._started}
