"""Measure how time and memory grow with rows, features and terms, each fit in its own process."""

import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations, islice
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness import Results, Setting, Target, main, timed
from real import Task
from sian_plug import Job, installed
from sian_plug.plugging.maker import PluginMaker
from simulated import Simulated, genes, pair_and_triple

MOST_GIGABYTES = 4


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    is_found: bool | None = None  # all the planted interactions, if there was a search


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts KiB


def in_own_process(fit: Callable[..., Cost], *arguments: object) -> Cost:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(fit, *arguments).result()


def default_fit(make: Callable[..., Simulated], *sizes: object) -> Cost:
    table = make(0, *sizes)
    model, seconds = timed(table.fit)
    return Cost(seconds, peak_gigabytes(), table.found(model) == set(table.interactions))


def blend_fit(count: int, rows: int, options: dict[str, int]) -> Cost:
    table = pair_and_triple(0, rows, 30)
    problem = Task(table.X, pd.Series(table.y)).as_problem().standardized()[0]
    pairs = list(islice(combinations(range(30), 2), count))
    backend = PluginMaker(installed(), options).make("backend", "blend")
    return Cost(timed(backend.fit, problem, pairs, Job())[1], peak_gigabytes())


def costs(title: str, cost: Cost, most_seconds: int = 600) -> Results:
    yield {
        "Fit": title,
        "Seconds": f"{cost.seconds:.0f}",
        "GB": f"{cost.gigabytes:.1f}",
        "Outcome": {True: "Found", False: "Not found", None: ""}[cost.is_found],
    }
    yield Target(f"under {most_seconds} s for {title}", cost.seconds < most_seconds)
    yield Target(f"under {MOST_GIGABYTES} GB for {title}", cost.gigabytes < MOST_GIGABYTES)
    yield Target(f"finding the terms of {title}", cost.is_found is not False)


def tenfold(what: str, small: Cost, large: Cost) -> Target:
    growth = max(large.seconds / small.seconds, large.gigabytes / small.gigabytes)
    return Target(f"at most 12 times the cost for ten times the {what}", growth <= 12)


def short(setting: Setting) -> Results:
    table = pair_and_triple(0, 400, 10)
    seconds = np.median([timed(table.fit)[1] for _ in range(5)])  # the first loads the libraries
    yield {"Fit": "400 × 10, once the libraries are loaded", "Seconds": f"{seconds:.1f}"}
    yield Target("under 1 s for 400 × 10", seconds < 1)

    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1100, 20 if setting.quick else 2000))).add_prefix("x")
    task = Task(X, X.x0 + rng.normal(size=len(X)))
    model, seconds = timed(task[:100].fit)
    outcome = f"R² is {model.score(X[100:], task.y[100:]):.2f} of a possible 0.5"
    yield {
        "Fit": "100 × 2,000, with one true line",
        "Seconds": f"{seconds:.0f}",
        "Outcome": outcome,
    }
    yield Target("under 15 s for 100 × 2,000", seconds < 15)


def wide(setting: Setting) -> Results:
    sizes = (500, 20) if setting.quick else (10_000, 500)
    yield from costs("10,000 × 500", in_own_process(default_fit, pair_and_triple, *sizes))
    cost = in_own_process(default_fit, genes, 2000, 20 if setting.quick else 1000)
    yield from costs("2,000 × 1,000, with a pure pair", cost, 30)


def widest(setting: Setting) -> Results:
    cost = in_own_process(default_fit, genes, 4000, 20 if setting.quick else 10_000)
    return costs("4,000 × 10,000, with a pure pair", cost, 300)


def long(setting: Setting) -> Results:
    rows, features = (3000, 8) if setting.quick else (500_000, 90)
    small = in_own_process(default_fit, pair_and_triple, rows // 10, features)
    yield from costs("50,000 × 90", small)
    large = in_own_process(default_fit, pair_and_triple, rows, features)
    yield from costs("500,000 × 90", large)
    yield tenfold("rows", small, large)


def longest(setting: Setting) -> Results:
    sizes = (20_000, 8) if setting.quick else (2_000_000, 20)
    cost = in_own_process(default_fit, pair_and_triple, *sizes, True)
    return costs("2,000,000 × 20, with rare events", cost, 300)


def terms(setting: Setting) -> Results:
    count, rows = (20, 300) if setting.quick else (400, 10_000)
    small = in_own_process(blend_fit, count // 10, rows, setting.options)
    yield from costs("`blend` on 40 pairs, 10,000 × 30", small)
    large = in_own_process(blend_fit, count, rows, setting.options)
    yield from costs("`blend` on 400 pairs, 10,000 × 30", large)
    yield tenfold("terms", small, large)


if __name__ == "__main__":
    main(__doc__, short, wide, widest, long, longest, terms)
