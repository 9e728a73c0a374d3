"""Measure whole commands, detection and false alarms, all with default settings."""

import json
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from xgboost import XGBRegressor

import tasks
from old_harness import Result, Setting, command, in_parallel, main, timed
from sian_plug import decompose, load


def seeds(setting: Setting) -> range:
    return range(1 if setting.quick else 10)


def top(terms: list[dict], order: int) -> set[str]:
    return next((set(each["features"]) for each in terms if len(each["features"]) == order), set())


def is_confirmed(terms: list[dict], features: set[str]) -> bool:
    return any(set(t["features"]) == features and t["evidence"] == "confirmed" for t in terms)


def of_seeds(hits: list[bool]) -> str:
    return f"{sum(hits)} of {len(hits)} seeds"


def hour_options(folder: Path) -> list[object]:
    dropped = "instant,dteday,casual,registered"
    return ["--data", folder / "hour.csv", "--target", "cnt", "--drop", dropped]


def run_with_seed(options: list[object], seed: int) -> dict:
    return json.loads(command("run", *options, "--seed", seed, "--json")[0])


def commands(setting: Setting) -> Iterator[Result]:
    seconds = statistics.median(command("--help")[1] for _ in range(5))
    yield Result("--help, median of 5", f"{seconds:.2f} s", "< 1 s", seconds < 1)

    _, seconds = command("run", "--detector", "archipelago", "--backend", "node", "--K", 3)
    yield Result("run on planted, node", f"{seconds:.0f} s", "≤ 60 s", seconds <= 60)

    output, seconds = command("run", *hour_options(setting.folder), "--json")
    run = json.loads(output)
    yield Result("run on hour.csv", f"{seconds:.0f} s", "≤ 60 s", seconds <= 60)
    yield Result("  R²", f"{run['metrics']['r2']:.3f}", "> .92", run["metrics"]["r2"] > 0.92)
    for key in ("candidates", "terms"):
        pair = top(run[key], 2)
        is_known = pair in ({"hr", "workingday"}, {"hr", "weekday"})
        yield Result(f"  top pair of {key}", " × ".join(sorted(pair)), "hr × a day", is_known)


def together(setting: Setting) -> Iterator[Result]:
    run = ["run", *hour_options(setting.folder)]
    _, alone = command(*run)
    with ThreadPoolExecutor(2) as pool:
        _, both = timed(lambda: list(pool.map(lambda _: command(*run), range(2))))
    yield Result("run on hour.csv alone, and two at once", f"{alone:.0f} s, and {both:.0f} s")


def gametes(setting: Setting) -> Iterator[Result]:
    for order in (2, 3):
        truth = {f"P{number + 1}" for number in range(order)}
        data = ["--data", setting.folder / f"gametes_{order}way.tsv.gz", "--target", "class"]
        runs = in_parallel(partial(run_with_seed, data), seeds(setting))
        for key in ("candidates", "terms"):
            hits = [top(run[key], order) == truth for run in runs]
            what = f"GAMETES {order}-way tops its order's {key}"
            yield Result(what, of_seeds(hits), "seed 0", hits[0])
        hits = [is_confirmed(run["terms"], truth) for run in runs]
        yield Result("  and is confirmed", of_seeds(hits), "seed 0", hits[0])


def false_alarms(setting: Setting) -> Iterator[Result]:
    def is_clean(kind: str, seed: int) -> bool:
        return not tasks.shown(tasks.without_interactions(kind, seed).fit(random_state=seed))

    for kind in ("additive", "noise"):
        clean = in_parallel(partial(is_clean, kind), seeds(setting))
        yield Result(f"no interaction on {kind} tables", of_seeds(clean), "≥ 9", sum(clean) >= 9)


def triple(setting: Setting) -> Iterator[Result]:
    def run(seed: int) -> dict:
        task = tasks.pure_triple(seed, 1000 if setting.quick else 10_000)
        options = [f"--set={name}={value}" for name, value in setting.options.items()]
        with TemporaryDirectory() as scratch:
            task.X.assign(y=task.y).to_csv(path := Path(scratch) / "t.csv", index=False)
            return run_with_seed(["--data", path, "--target", "y", *options], seed)

    truth, runs = {"x3", "x11", "x17"}, in_parallel(run, seeds(setting)[:5])
    first = [top(each["candidates"], 3) == truth for each in runs]
    confirmed = [is_confirmed(each["terms"], truth) for each in runs]
    yield Result("a pure triple among 20 features is first", of_seeds(first), "all", all(first))
    yield Result("  and is confirmed", of_seeds(confirmed), "all", all(confirmed))


def reading(setting: Setting) -> Iterator[Result]:
    with TemporaryDirectory() as scratch:
        saved, page = Path(scratch) / "bike.sian", Path(scratch) / "bike.html"
        files = "--save", saved, "--report", page, "--json"
        seconds = json.loads(command("run", *hour_options(setting.folder), *files)[0])["seconds"]
        fit, size = seconds["total"] - seconds["report"], page.stat().st_size / 1e6
        what, share = f"report of {len(load(saved).terms_)} terms", seconds["report"] / fit
        measured = f"{seconds['report']:.1f} s, {share:.2f} of the fit's; {size:.2f} MB"
        yield Result(what, measured, "< .5 and < 2.5 MB", share < 0.5 and size < 2.5)

    task = tasks.housing(setting.folder)
    forest = XGBRegressor(random_state=0).fit(task.X, task.y)
    for method in ("fanova", "generalized", "ale", "pdp"):
        parts, seconds = timed(decompose, forest.predict, task.X, method)
        left = parts.unexplained
        yield Result(f"XGBoost on housing by {method}", f"{seconds:.1f} s; {left:.1%} unexplained")


if __name__ == "__main__":
    main(__doc__, commands, together, gametes, false_alarms, triple, reading)
