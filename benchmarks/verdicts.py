"""How often `compare` calls a method worse than the best, where it is not and where it is."""

import os
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from scipy import stats

from old_harness import Result, Setting, in_parallel, main
from sian_plug import Array
from sian_plug.comparison.inference import LEVEL, marks
from sian_plug.comparison.ranking import wilcoxon

Noise = Callable[[np.random.Generator, tuple[int, int]], Array]  # as (methods, units)
NOISES: dict[str, Noise] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uneven": lambda rng, shape: rng.normal(size=shape) * np.geomspace(0.01, 1, shape[0])[:, None],
    "skewed": lambda rng, shape: rng.exponential(size=shape),
    "in steps": lambda rng, shape: rng.binomial(5, 0.5, shape) / 5,
}


def on_one_table(losses: Array) -> list[bool]:
    return [mark is None for mark in marks(list(losses), 0, 0.01, coarsest=1)]


def across_tables(losses: Array) -> list[bool]:
    best = int(stats.rankdata(losses, axis=0).mean(axis=1).argmin())
    return [p is not None and p < LEVEL for p in wilcoxon(-losses, best)]


def rates(
    accused: Callable[[Array], list[bool]], shapes: list[tuple[int, int]], setting: Setting
) -> Iterator[Result]:
    draws = 5 if setting.quick else int(os.environ.get("DRAWS", 2000))

    def rate(case: tuple[tuple[int, int], str]) -> float:
        rng, (shape, noise) = np.random.default_rng(0), case
        return np.mean([any(accused(NOISES[noise](rng, shape))) for _ in range(draws)])

    cases = list(product(shapes, NOISES))
    highest = LEVEL + 2 * np.sqrt(LEVEL * (1 - LEVEL) / draws)
    for ((methods, units), noise), found in zip(cases, in_parallel(rate, cases), strict=True):
        what = f"{methods} equal methods, {units} scores each, {noise}"
        yield Result(what, f"{found:.1%}", "5%, within two errors", found <= highest)
    for shape in shapes:
        rng, gap = np.random.default_rng(0), 2 * np.eye(shape[0], 1)
        found = np.mean([accused(rng.normal(size=shape) + gap)[0] for _ in range(draws // 4)])
        yield Result(
            "one of {} is 2 deviations worse, {} scores each".format(*shape), f"{found:.1%}"
        )


def within(setting: Setting) -> Iterator[Result]:
    return rates(on_one_table, [(2, 3), (5, 3), (5, 10), (12, 3), (12, 10)], setting)


def across(setting: Setting) -> Iterator[Result]:
    return rates(across_tables, [(2, 21), (5, 21), (12, 21)], setting)


if __name__ == "__main__":
    main(__doc__, within, across)
