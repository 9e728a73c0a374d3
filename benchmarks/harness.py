"""What the benchmark scripts share: their arguments, timing, and the running of their sections.

A section is a function of a `Setting`. It yields the rows of one table, and any `Target`s.
"""

import argparse
import logging
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from joblib import Parallel, delayed, parallel_config

import figures
from sian_plug import notes

Case = TypeVar("Case")
Value = TypeVar("Value")

SEEDS = 3
QUICK_ROWS = 400
LEAST_COVERAGE = 0.92  # 95%, less what a hundred draws may miss it by


class Target(NamedTuple):
    """Something that the figures should achieve, and whether they do."""

    text: str
    is_met: bool


Results = Iterator[figures.Row | Target]


@dataclass(frozen=True)
class Setting:
    """The arguments of a run."""

    folder: Path  # of the public tables
    quick: bool  # small sizes, to see that a script works; its figures mean nothing
    draws: int | None = None  # in place of each section's own number of draws or seeds

    def seeds(self, usual: int = SEEDS) -> range:
        """One seed for each draw of a table, or for each repeat of a fit."""
        return range(self.draws or (1 if self.quick else usual))

    def some(self, cases: Iterable[Case]) -> list[Case]:
        """All the cases, or only the first in a quick run."""
        return list(cases)[: 1 if self.quick else None]

    def sized(self, make: Callable[..., Value], **options: object) -> Callable[..., Value]:
        """A function that makes a table, which has few rows in a quick run."""
        return partial(make, **options | ({"rows": QUICK_ROWS} if self.quick else {}))

    @property
    def options(self) -> dict[str, int]:
        """Plugin options for the fits: the defaults, or very few steps in a quick run."""
        steps = ("backend.mlp.steps", "backend.node.steps", "trees.rounds")
        steps += ("reference.mlp.steps", "reference.node.steps")
        return dict.fromkeys(steps, 20) if self.quick else {}

    @property
    def flags(self) -> list[str]:
        """The same options for a command."""
        return [f"--set={name}={value}" for name, value in self.options.items()]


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


def over_draws(measure: Callable[[int], Value], usual: int, setting: Setting) -> list[Value]:
    """A measurement for each seed."""
    return in_parallel(measure, setting.seeds(usual))


def command(*arguments: object) -> tuple[str, float]:
    """The output and the seconds of one whole `sian-plug` process."""
    call = [sys.executable, "-m", "sian_plug", *map(str, arguments)]
    done, seconds = timed(subprocess.run, call, check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout, seconds


def mean_and_spread(scores: Sequence[float], digits: int = 3) -> str:
    """The mean, with the standard deviation if that shows in these digits."""
    mean, spread = statistics.fmean(scores), statistics.stdev(scores) if len(scores) > 1 else 0
    return f"{mean:.{digits}f}" + (f" ± {spread:.{digits}f}" if round(spread, digits) else "")


def span(values: Iterable[float], form: str) -> str:
    """From the least of the values to the greatest."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(each, form) for each in (ordered[0], ordered[-1])))


def count_of(hits: Sequence[bool]) -> str:
    return f"{sum(hits)} of {len(hits)}"


def record(name: str, results: Results, is_quick: bool, hardware: str = "") -> bool:
    """Run and print a section, and store it unless it is quick. True if it missed a target."""
    origin, started, rows, missed = figures.origin(), time.perf_counter(), [], []
    print(name, flush=True)
    for result in results:
        if not isinstance(result, Target):
            rows.append(result)
            print("  " + "; ".join(f"{key}: {cell}" for key, cell in result.items()), flush=True)
        elif not (result.is_met or is_quick):
            missed.append(result.text)
            print(f"  MISSED: {result.text}", flush=True)
    if not rows:
        print("  Skipped, since something that it needs is not installed.")
    elif not is_quick:
        origin["machine"] = hardware or origin["machine"]
        run = {"seconds": round(time.perf_counter() - started), "missed": missed}
        figures.store(name, {**origin, **run, **figures.tabulated(rows)})
    return bool(missed)


def main(description: str, *sections: Callable[[Setting], Results]) -> None:
    """Run the sections that are asked for. The exit status is 1 if a full run misses a target."""
    named = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--quick", action="store_true", help="use small sizes, and store nothing")
    parser.add_argument("--draws", type=int, help="the number of draws or seeds for each figure")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(named)}; default: all")
    given = parser.parse_args()
    if unknown := set(given.sections) - named.keys():
        parser.error(f"unknown section: {', '.join(unknown)}")

    script, setting = Path(sys.argv[0]).stem, Setting(given.data, given.quick, given.draws)
    names = given.sections or named
    misses = [record(f"{script}.{name}", named[name](setting), setting.quick) for name in names]
    sys.exit(any(misses))
