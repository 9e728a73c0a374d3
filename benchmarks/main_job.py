"""Measure detection, false alarms, accuracy and time, all with default settings.

    python benchmarks/main_job.py --data FOLDER [SECTION ...]

docs/benchmarks.md lists the files that FOLDER must hold.
The exit status is 1 if a target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rich.console import Console
from rich.table import Table
from sklearn.metrics import mean_squared_error, roc_auc_score
from xgboost import XGBRegressor

import tasks
from sian_plug import SIANClassifier, SIANRegressor, decompose, load

SEEDS = range(10)
BACKENDS = ("mlp", "node", "trees")


class Result(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool = True


def command(*arguments: object) -> tuple[str, float]:
    """The output and the seconds of one whole `sian-plug` process."""
    started = time.perf_counter()
    call = [sys.executable, "-m", "sian_plug", *map(str, arguments)]
    output = subprocess.run(call, check=True, capture_output=True, text=True).stdout
    return output, time.perf_counter() - started


def top(terms: list[dict], order: int) -> set[str]:
    return next((set(each["features"]) for each in terms if len(each["features"]) == order), set())


def hour_options(folder: Path) -> list[object]:
    dropped = "instant,dteday,casual,registered"
    return ["--data", folder / "hour.csv", "--target", "cnt", "--drop", dropped]


def commands(folder: Path) -> Iterator[Result]:
    seconds = statistics.median(command("--help")[1] for _ in range(5))
    yield Result("--help, median of 5", f"{seconds:.2f} s", "< 1 s", seconds < 1)

    _, seconds = command("run", "--detector", "archipelago", "--backend", "node", "--K", 3)
    yield Result("run on planted, node", f"{seconds:.0f} s", "≤ 60 s", seconds <= 60)

    output, seconds = command("run", *hour_options(folder), "--backend", "mlp", "--K", 3, "--json")
    run = json.loads(output)
    yield Result("run on hour.csv, mlp", f"{seconds:.0f} s", "≤ 60 s", seconds <= 60)
    yield Result("  R²", f"{run['metrics']['r2']:.3f}", "> .92", run["metrics"]["r2"] > 0.92)
    for key in ("candidates", "terms"):
        pair = top(run[key], 2)
        is_known = pair in ({"hr", "workingday"}, {"hr", "weekday"})
        yield Result(f"  top pair of {key}", " × ".join(sorted(pair)), "hr × a day", is_known)


def gametes(folder: Path) -> Iterator[Result]:
    for order in (2, 3):
        truth = {f"P{number + 1}" for number in range(order)}
        data = ["--data", folder / f"gametes_{order}way.tsv.gz", "--target", "class"]
        runs = [json.loads(command("run", *data, "--seed", seed, "--json")[0]) for seed in SEEDS]
        for key in ("candidates", "terms"):
            hits = [top(run[key], order) == truth for run in runs]
            what = f"GAMETES {order}-way tops its order's {key}"
            yield Result(what, f"{sum(hits)} of {len(hits)} seeds", "seed 0", hits[0])


def false_alarms(folder: Path) -> Iterator[Result]:
    for backend in BACKENDS:
        for kind in ("additive", "noise"):
            clean = 0
            for seed in SEEDS:
                task = tasks.without_interactions(kind, seed)
                model = SIANRegressor(backend=backend, random_state=seed).fit(task.X, task.y)
                clean += all(len(term) == 1 for term in model.terms_)
            what = f"no interaction on {kind} tables, {backend}"
            yield Result(what, f"{clean} of {len(SEEDS)} seeds", "≥ 9", clean >= 9)


def accuracy(folder: Path) -> Iterator[Result]:
    cases = [
        ("housing", tasks.housing(folder), 0.205),
        ("bike", tasks.bike(folder), 0.095),
        ("magic", tasks.pmlb(folder, "magic"), 0.928),
    ]
    for name, task, bound in cases:
        train, test = task.split()
        for backend in BACKENDS:
            estimator = SIANClassifier if task.is_classification else SIANRegressor
            started = time.perf_counter()
            model = estimator(backend=backend, K=3).fit(train.X, train.y)
            seconds = time.perf_counter() - started
            if task.is_classification:
                score = roc_auc_score(test.y, model.decision_function(test.X))
                metric, target, met = "AUROC", f"≥ {bound}", score >= bound
            else:
                score = mean_squared_error(test.y, model.predict(test.X))
                metric, target, met = "MSE", f"≤ {bound}", score <= bound
            selected = zip(model.terms_, model.implied_, strict=True)
            count = sum(len(term) > 1 and not implied for term, implied in selected)
            result = Result(
                f"{name} {metric}, {backend}", f"{score:.4f}; {count} interactions; {seconds:.0f} s"
            )
            yield result if backend == "trees" else result._replace(target=target, met=met)


def reading(folder: Path) -> Iterator[Result]:
    with TemporaryDirectory() as scratch:
        saved, page = Path(scratch) / "bike.sian", Path(scratch) / "bike.html"
        command("run", *hour_options(folder), "--save", saved)
        _, seconds = command("report", saved, "--out", page)
        what = f"report of {len(load(saved).terms_)} terms"
        yield Result(what, f"{seconds:.0f} s; {page.stat().st_size / 1e6:.1f} MB")

    task = tasks.housing(folder)
    forest = XGBRegressor(random_state=0).fit(task.X, task.y)
    for method in ("fanova", "generalized", "ale", "pdp"):
        started = time.perf_counter()
        left = decompose(forest.predict, task.X, method).unexplained
        seconds = time.perf_counter() - started
        yield Result(f"XGBoost on housing by {method}", f"{seconds:.1f} s; {left:.1%} unexplained")


SECTIONS = {each.__name__: each for each in (commands, gametes, false_alarms, accuracy, reading)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"unknown section: {', '.join(unknown)}")

    results = []
    for name in arguments.sections or SECTIONS:
        print(f"Measuring {name} …", file=sys.stderr)
        results += SECTIONS[name](arguments.data)
    table = Table("", "measured", "target", "", box=None)
    for what, measured, target, met in results:
        table.add_row(what, measured, target, target and ("met" if met else "MISSED"))
    Console(width=100).print(table)
    sys.exit(not all(result.met for result in results))


if __name__ == "__main__":
    main()
