"""Measure how many of the interactions shown are real, and how often `compare` errs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

import real
import simulated
from harness import QUICK_ROWS, Results, Setting, Target, count_of, in_parallel, main, over_draws
from real import Task, shown
from sian_plug import Array
from sian_plug.comparison.inference import LEVEL, marks
from sian_plug.comparison.ranking import wilcoxon
from simulated import Simulated

LEAST_CLEAN = 0.92  # of the draws with no interaction: 95%, less what a hundred may miss it by


def tally(
    title: str, make: Callable[[int], Simulated], usual: int, setting: Setting, power: float = 0
) -> Results:
    """One row: how the default does on some draws of a table. `power` is the least to find."""

    def counts(seed: int) -> tuple[int, ...]:
        table = make(seed)
        model = table.fit(random_state=seed)
        sets = table.interactions, shown(model), table.false(model), table.found(model)
        return tuple(map(len, sets))

    planted, total, false, found = np.transpose(over_draws(counts, usual, setting))
    shares = pd.Series(false / total.clip(min=1))  # a draw that shows nothing has a share of 0
    yield {
        "Tables": title,
        "Draws with no false interaction": count_of(false == 0),
        "False share": f"{shares.mean():.1%} ± {np.nan_to_num(shares.sem()):.1%}",
        "True ones found": f"{found.sum() / planted.sum():.0%}" if planted.any() else "",
    }
    most = 0.05 if planted.any() else 1 - LEAST_CLEAN
    yield Target(f"a false share of at most {most:.0%} ({title})", round(shares.mean(), 9) <= most)
    yield Target(f"finding {power:.0%} ({title})", found.sum() >= power * planted.sum())


def real_columns(setting: Setting) -> Results:
    for objective, target in (("gamma", "gamma amounts"), ("classification", "four classes")):
        make = setting.sized(simulated.overlay_as, folder=setting.folder, objective=objective)
        yield from tally(f"Real columns, with {target}", make, 24, setting)


def plain(setting: Setting) -> Results:
    for title, has_effects in (("Pure noise", False), ("Additive", True)):
        make = setting.sized(simulated.plain, has_effects=has_effects)
        yield from tally(f"{title}, on 2,000 rows of 8 features", make, 100, setting)


def additive(setting: Setting) -> Results:
    cases = {
        "Additive, with steps on columns that correlate at 0.9": simulated.steps,
        "Additive, with heavy tails whose spread depends on two features": simulated.uneven_noise,
    }
    for title, make in cases.items():
        yield from tally(title, setting.sized(make), 100, setting)


def people(setting: Setting) -> Results:
    make = partial(simulated.people, count=QUICK_ROWS // 3 if setting.quick else simulated.PEOPLE)
    return tally("Additive counts of 4,400 people, given `groups`", make, 40, setting)


def outliers(setting: Setting) -> Results:
    for case in simulated.OUTLIERS:
        make = setting.sized(simulated.outliers, case=case)
        yield from tally(f"a + 2bc, with {case}", make, 20, setting, power=1)


def trend(setting: Setting) -> Results:
    return tally("a + 2bc, with a trend in time", setting.sized(simulated.trend), 30, setting, 1)


def young_men(setting: Setting) -> Results:
    title = "1,700 claims in 15,000 rows, with 2.2 times the rate for young men"
    return tally(title, setting.sized(simulated.young_men), 60, setting, power=0.75)


def stability(setting: Setting) -> Results:
    """Two fits of each table. The second has another seed, and its rows and columns reversed."""

    def fitted(case: tuple[Task, pd.DataFrame, int]) -> tuple[set, Array]:
        train, X, seed = case
        model = train.fit(random_state=seed)
        return shown(model), getattr(model, "predict_proba", model.predict)(X)

    for name in setting.some(real.PUBLIC):
        train, test = real.PUBLIC[name](setting.folder).split()
        train = train[:QUICK_ROWS] if setting.quick else train
        # In time, the rows' order is part of the task.
        other = replace(train, X=train.X.iloc[:, ::-1])[:: 1 if train.in_time else -1]
        fits = in_parallel(fitted, [(train, test.X, 0), (other, test.X, 1)])
        (terms, first), (others, second) = fits
        both, either = len(terms & others), len(terms | others)
        moved = np.abs(first - second).max() / first.std()
        yield {
            "Table": name,
            "Interactions that both fits show": f"{both} of {either}",
            "Largest change of a prediction": f"{moved:.2%}",
        }
        yield Target(f"90% of the interactions shared on {name}", both >= 0.9 * either)
        yield Target(f"a change of at most 1% on {name}", moved <= 0.01)


# Each draws scores in the shape (methods, scores of each method).
NOISES: dict[str, Callable[[np.random.Generator, tuple[int, int]], Array]] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uneven": lambda rng, shape: rng.normal(size=shape) * np.geomspace(0.01, 1, shape[0])[:, None],
    "skewed": lambda rng, shape: rng.exponential(size=shape),
    "in steps": lambda rng, shape: rng.binomial(5, 0.5, shape) / 5,
}


def worse_on_one_table(losses: Array) -> list[bool]:
    return [mark is None for mark in marks(list(losses), 0, 0.01, coarsest=1)]


def worse_across_tables(losses: Array) -> list[bool]:
    best = int(stats.rankdata(losses, axis=0).mean(axis=1).argmin())
    return [p is not None and p < LEVEL for p in wilcoxon(-losses, best)]


def verdict_rates(
    title: str, worse: Callable[[Array], list[bool]], scores: int, sizes: tuple[int, ...], runs: int
) -> Results:
    """One row: how often `worse` blames one of several equal methods, or finds a worse one."""

    def false_rate(case: tuple[int, str]) -> float:
        rng, (methods, noise) = np.random.default_rng(0), case
        return np.mean([any(worse(NOISES[noise](rng, (methods, scores)))) for _ in range(runs)])

    def power(methods: int) -> float:
        rng, shape, lag = np.random.default_rng(0), (methods, scores), 2 * np.eye(methods, 1)
        return np.mean([worse(rng.normal(size=shape) + lag)[0] for _ in range(runs // 4 or 1)])

    worst = max(in_parallel(false_rate, list(product(sizes, NOISES))))
    found = {f"Found among {methods}": f"{power(methods):.1%}" for methods in sizes}
    yield {"Scores of each method": title, "Runs": runs, "False, at worst": f"{worst:.1%}", **found}
    highest = LEVEL + 2 * np.sqrt(LEVEL * (1 - LEVEL) / runs)
    yield Target(f"5% within two standard errors, with {title}", worst <= highest)


def verdicts(setting: Setting) -> Results:
    runs, fewer = len(setting.seeds(1000)), len(setting.seeds(400))
    yield from verdict_rates("3 draws of one table", worse_on_one_table, 3, (2, 5, 12), runs)
    yield from verdict_rates("10 draws of one table", worse_on_one_table, 10, (5, 12), runs)
    yield from verdict_rates("21 tables", worse_across_tables, 21, (2, 5, 12), fewer)


if __name__ == "__main__":
    tallies = real_columns, plain, additive, people, outliers, trend, young_men
    main(__doc__, *tallies, stability, verdicts)
