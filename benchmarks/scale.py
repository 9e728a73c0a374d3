"""Measure how time and memory grow with rows, features and terms, each fit in its own process."""

import resource
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import combinations, islice
from multiprocessing import get_context

import numpy as np

import tasks
from old_harness import Result, Setting, main, timed
from sian_plug import Feature, Job, Problem, Rows, installed
from sian_plug.contract.families import SquaredError
from sian_plug.plugging.maker import PluginMaker

Cost = tuple[float, float, bool]  # seconds, gigabytes, and whether the planted terms were found


def whole_fit(rows: int, features: int) -> Cost:
    model, seconds = timed(tasks.planted(rows, features).fit)
    return seconds, peak(), set(tasks.PLANTED) <= set(model.terms_)


def rare_fit(rows: int, features: int) -> Cost:
    """The planted signal as the log-odds of an event in about one row of 500."""
    task = tasks.planted(rows, features)
    y = task.y + np.random.default_rng(1).logistic(size=rows) > 8
    model, seconds = timed(tasks.Task(task.X, 1 * y, is_classification=True).fit)
    return seconds, peak(), set(tasks.PLANTED) <= set(model.terms_)


def backend_fit(terms: int, count: int, options: dict[str, int]) -> Cost:
    task = tasks.planted(count, 30)
    rows = Rows.of(np.array(task.X), np.array(task.y), np.ones(count), 1)
    cut, features = count * 9 // 10, tuple(map(Feature, task.X.columns))
    problem = Problem(rows[:cut], rows[cut:], features, SquaredError()).standardized()[0]
    pairs = list(islice(combinations(range(30), 2), terms))
    backend = PluginMaker(installed(), options).make("backend", "blend")
    return timed(backend.fit, problem, pairs, Job())[1], peak(), True


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts KiB


def apart(fit: Callable[[int, int], Cost], *sizes: int) -> Cost:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(fit, *sizes).result()


def _shown(cost: Cost) -> str:
    return f"{cost[0]:.0f} s; {cost[1]:.1f} GB" + "; terms not found" * (not cost[2])


def within_limits(what: str, cost: Cost, seconds: int = 600) -> Result:
    is_met = cost[0] < seconds and cost[1] < 4 and cost[2]
    return Result(what, _shown(cost), f"< {seconds} s, < 4 GB, terms found", is_met)


def _growth(what: str, small: Cost, large: Cost) -> Result:
    time, memory = large[0] / small[0], large[1] / small[1]
    measured = f"{time:.1f}× the time; {memory:.1f}× the memory"
    return Result(f"  ten times the {what}", measured, "≤ 12×", max(time, memory) <= 12)


def long(setting: Setting) -> Iterator[Result]:
    rows, features = (3000, 8) if setting.quick else (500_000, 90)
    small, large = apart(whole_fit, rows // 10, features), apart(whole_fit, rows, features)
    yield Result(f"{rows // 10:,} rows × {features}", _shown(small))
    yield within_limits(f"{rows:,} rows × {features}", large)
    yield _growth("rows", small, large)


def longest(setting: Setting) -> Iterator[Result]:
    rows, features = (20_000, 8) if setting.quick else (2_000_000, 20)
    yield within_limits(f"{rows:,} rows × {features}", apart(rare_fit, rows, features), 300)


def short(setting: Setting) -> Iterator[Result]:
    task = tasks.planted(400, 10)
    seconds = np.median([timed(task.fit)[1] for _ in range(5)])  # the first loads the libraries
    yield Result("400 rows × 10", f"{seconds:.2f} s", "< 1 s", seconds < 1)


def wide(setting: Setting) -> Iterator[Result]:
    rows, features = (500, 20) if setting.quick else (10_000, 500)
    yield within_limits(f"{rows:,} rows × {features}", apart(whole_fit, rows, features))


def terms(setting: Setting) -> Iterator[Result]:
    count, rows = (20, 300) if setting.quick else (400, 10_000)
    fit = partial(backend_fit, options=setting.options)
    small, large = apart(fit, count // 10, rows), apart(fit, count, rows)
    yield Result(
        f"blend on {count // 10} and {count} pairs", f"{_shown(small)}, and {_shown(large)}"
    )
    yield _growth("terms", small, large)


if __name__ == "__main__":
    main(__doc__, short, long, longest, wide, terms)
