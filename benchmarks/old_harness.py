"""What the benchmark scripts share: their arguments, and a table of figures against targets."""

import argparse
import logging
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from joblib import Parallel, delayed, parallel_config

from sian_plug import notes

Case = TypeVar("Case")
Value = TypeVar("Value")

SEEDS = 3


class Result(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool = True


@dataclass(frozen=True)
class Setting:
    folder: Path  # of the public tables
    quick: bool  # small sizes, to see that a script works; its figures mean nothing

    @property
    def seeds(self) -> range:
        return range(1 if self.quick else int(os.environ.get("SEEDS", SEEDS)))

    @property
    def options(self) -> dict[str, int]:
        """Plugin options for the fits: the defaults, or very few steps in a quick run."""
        steps = ("backend.mlp.steps", "reference.mlp.steps", "reference.node.steps", "trees.rounds")
        return dict.fromkeys(steps, 20) if self.quick else {}


def timed(work: Callable[..., Value], *arguments: object, **options: object) -> tuple[Value, float]:
    started = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - started


def in_parallel(measure: Callable[[Case], Value], cases: Sequence[Case]) -> list[Value]:
    """A measurement for each case. Two processes of one thread beat one process of two."""

    def quietly(case: Case) -> Value:
        notes.setLevel(logging.ERROR)
        return measure(case)

    with parallel_config("loky", n_jobs=min(2, len(cases)), inner_max_num_threads=1):
        return Parallel(batch_size=1)(map(delayed(quietly), cases))


def mean_and_spread(scores: Sequence[float], digits: int = 3) -> str:
    spread = f" ± {statistics.stdev(scores):.{digits}f}" if len(scores) > 1 else ""
    return f"{statistics.mean(scores):.{digits}f}{spread}"


def command(*arguments: object) -> tuple[str, float]:
    """The output and the seconds of one whole `sian-plug` process."""
    call = [sys.executable, "-m", "sian_plug", *map(str, arguments)]
    done, seconds = timed(subprocess.run, call, check=True, capture_output=True, text=True)
    return done.stdout, seconds


def main(description: str, *sections: Callable[[Setting], Iterable[Result]]) -> None:
    """Run the sections that are asked for. The exit status is 1 if a full run misses a target."""
    named = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--quick", action="store_true", help="small sizes, and no targets")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(named)}; default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - named.keys():
        parser.error(f"unknown section: {', '.join(unknown)}")

    setting, missed = Setting(arguments.data, arguments.quick), False
    for name in arguments.sections or named:
        for what, measured, target, met in named[name](setting):
            verdict = (
                f"{target}: {'met' if met else 'MISSED'}" if target and not setting.quick else ""
            )
            print(f"{what:52}{measured:40} {verdict}".rstrip(), flush=True)
            missed |= bool(verdict) and not met
    sys.exit(missed)
