"""Measure the time of whole commands, and the speed of reading, predicting and decomposing."""

import json
import os
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from xgboost import XGBRegressor

import real
from harness import QUICK_ROWS, Results, Setting, Target, command, main, timed
from sian_plug import Job, decompose, load
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.files.loading import read_table
from sian_plug.tables.reading import ReadOptions
from sian_plug_builtin import XGBoostReference

TRIES = 3
KNOWN_PAIRS = (["hr", "workingday"], ["hr", "weekday"])  # of the bike table
SIAN_PLUG, PANDAS = ("-m", "sian_plug"), ("-c", "import pandas")
# A child's peak memory starts at its parent's, so a small process stands between the two.
METER = (
    "import resource, subprocess, sys;"
    "subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)"  # Linux counts KiB
)


def cpu_seconds(work: Callable[[], object]) -> float:
    """CPU time, on which other work on the machine has little effect."""
    started = time.process_time()
    work()
    return time.process_time() - started


def process_cost(*arguments: object) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of one Python process."""
    call = [sys.executable, "-c", METER, *map(str, arguments)]
    # An installed package has its bytecode, so a checkout may keep its own too.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    seconds, peak = subprocess.run(call, env=env, check=True, capture_output=True).stdout.split()
    return float(seconds), float(peak)


def process_seconds(setting: Setting, *arguments: object) -> float:
    return min(process_cost(*arguments)[0] for _ in setting.some(range(2 * TRIES)))


def beside(
    work: str, ours: float, yardstick: str, theirs: float, unit: str = "s"
) -> dict[str, str]:
    cost = f"{ours:.3g} {unit}"
    return {"Work": work, "Cost": cost, "Ratio": f"{ours / theirs:.2f}", "To that of": yardstick}


def housing_training(setting: Setting) -> real.Task:
    return real.housing(setting.folder).split()[0][: QUICK_ROWS if setting.quick else None]


@cache
def housing_model(setting: Setting, backend: str = "spline") -> real.Model:
    return housing_training(setting).fit(backend=backend, options=setting.options)


def housing_rows(setting: Setting, count: int) -> pd.DataFrame:
    X = real.housing(setting.folder).X
    return X.sample(count // 1000 if setting.quick else count, replace=True, random_state=0)


def predicting(setting: Setting) -> Results:
    X = housing_rows(setting, 1_000_000)
    reference = XGBoostReference().fit(housing_training(setting).as_problem(), Job())
    yardstick = partial(reference.predict, np.array(X))
    for backend, most in (("spline", 1), ("mlp", 3), ("trees", 3), ("blend", 3)):
        work = partial(housing_model(setting, backend).predict, X)
        # They take turns, since a shared machine's speed drifts within a minute.
        turns = [(cpu_seconds(work), cpu_seconds(yardstick)) for _ in setting.some(range(TRIES))]
        ours, theirs = np.min(turns, axis=0)
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        yield {
            "Backend": f"`{backend}`",
            "Seconds": f"{ours:.1f}",
            "Over the XGBoost reference's": f"{ours / theirs:.2f}",
            "MB of arrays": f"{peak:.0f}",
        }
        yield Target(f"at most {most} times XGBoost's time for `{backend}`", ours <= most * theirs)


def start(setting: Setting) -> Results:
    with TemporaryDirectory() as folder:
        model, data = Path(folder, "m.sian"), Path(folder, "t.csv")
        housing_model(setting).save(model)
        housing_training(setting).X[:2].to_csv(data, index=False)
        ours = process_seconds(setting, *SIAN_PLUG, "predict", model, "--data", data)
    theirs = process_seconds(setting, *PANDAS)
    yield beside("`predict` on two rows", ours, "importing pandas", theirs)
    yield Target("`predict` in twice the time of importing pandas", ours <= 2 * theirs)


def inspect(setting: Setting) -> Results:
    cells = np.random.default_rng(0).normal(size=(30, 50 if setting.quick else 1000))
    with TemporaryDirectory() as folder:
        pd.DataFrame(cells).add_prefix("c").to_csv(data := Path(folder, "t.csv"), index=False)
        ours = process_seconds(setting, *SIAN_PLUG, "inspect", "--data", data)
    theirs = process_seconds(setting, *PANDAS)
    yield beside("`inspect` on 30 rows of 1,000 columns", ours, "importing pandas", theirs)
    yield Target("`inspect` in 2.4 s", ours <= 2.4)


def reading(setting: Setting) -> Results:
    """From the file to parsed columns, for tables that are repeated until they have 400 MB."""

    def parse(path: Path) -> None:
        frame = read_table(path, ReadOptions())
        Schema.draft(Parser(frame, ReadOptions()), list(frame))

    for name in ("california_housing.csv", "housing_with_gaps.csv", "hour.csv"):
        header, _, body = (setting.folder / name).read_bytes().partition(b"\n")
        with TemporaryDirectory() as folder:
            path, repeats = Path(folder, name), 1 if setting.quick else round(400e6 / len(body))
            path.write_bytes(header + b"\n" + body * repeats)
            ours, theirs = (
                min(cpu_seconds(partial(read, path)) for _ in setting.some(range(TRIES)))
                for read in (parse, pd.read_csv)
            )
        yield beside(f"Reading and parsing 400 MB of `{name}`", ours, "`pandas.read_csv`", theirs)
        yield Target(f"at most 3 times the time of `read_csv` on `{name}`", ours <= 3 * theirs)


def memory(setting: Setting) -> Results:
    with TemporaryDirectory() as folder:
        housing_model(setting).save(model := Path(folder, "m.sian"))
        for kind, write in (("CSV", pd.DataFrame.to_csv), ("Parquet", pd.DataFrame.to_parquet)):
            data, out = (Path(folder, f"{name}.{kind.lower()}") for name in ("rows", "predictions"))
            peaks = []
            for count in (2_000_000, 200_000):
                write(housing_rows(setting, count), data, index=False)
                arguments = "predict", model, "--data", data, "--out", out
                peaks.append(process_cost(*SIAN_PLUG, *arguments)[1])
            work = f"The peak memory of `predict` on 2,000,000 rows of {kind}"
            yield beside(work, peaks[0], "200,000 rows", peaks[1], "MB")
            yield Target(f"at most 10% more memory for {kind}", peaks[0] <= 1.1 * peaks[1])


def commands(setting: Setting) -> Results:
    seconds = statistics.median(command("--help")[1] for _ in range(5))
    yield {"Command": "`--help`", "Seconds": f"{seconds:.2f}", "Outcome": ""}
    yield Target("`--help` in a second", seconds < 1)

    example = "run --detector archipelago --backend node --K 3"
    _, seconds = command(*example.split(), *setting.flags)
    yield {"Command": f"`{example}`", "Seconds": f"{seconds:.0f}"}
    yield Target(f"`{example}` in a minute", seconds <= 60)

    bike = ["run", "--data", setting.folder / "hour.csv", "--target", "cnt", "--json"]
    bike += ["--drop", "instant,dteday,casual,registered", *setting.flags]
    output, seconds = command(*bike)
    run = json.loads(output)
    r2, pairs = run["metrics"]["r2"], {}
    for key in ("candidates", "terms"):
        pairs[key] = next(sorted(t["features"]) for t in run[key] if len(t["features"]) == 2)
        yield Target(f"the hour with the day atop the {key}", pairs[key] in KNOWN_PAIRS)
    outcome = f"R² is {r2:.3f}, and the top pair is {' × '.join(pairs['terms'])}."
    yield {"Command": "`run` on `hour.csv`", "Seconds": f"{seconds:.0f}", "Outcome": outcome}
    yield Target("an R² over 0.92 on `hour.csv` in a minute", seconds <= 60 and r2 > 0.92)

    with ThreadPoolExecutor(2) as pool:
        _, seconds = timed(lambda: list(pool.map(lambda _: command(*bike), range(2))))
    yield {"Command": "Two of those at once", "Seconds": f"{seconds:.0f}"}

    with TemporaryDirectory() as folder:
        saved, page = Path(folder, "bike.sian"), Path(folder, "bike.html")
        times = json.loads(command(*bike, "--save", saved, "--report", page)[0])["seconds"]
        seconds, size = times["report"], page.stat().st_size / 1e6
        outcome = f"The page has {len(load(saved).terms_)} terms in {size:.1f} MB."
    yield {"Command": "What `--report` adds", "Seconds": f"{seconds:.1f}", "Outcome": outcome}
    yield Target("a report in half the fit's time", seconds < (times["total"] - seconds) / 2)
    yield Target("a report under 2.5 MB", size < 2.5)


def decomposing(setting: Setting) -> Results:
    task = real.housing(setting.folder)[: QUICK_ROWS if setting.quick else None]
    forest = XGBRegressor(random_state=0).fit(task.X, task.y)
    for method in ("fanova", "generalized", "ale", "pdp"):
        parts, seconds = timed(decompose, forest.predict, task.X, method)
        left = f"{parts.unexplained:.1%}"
        yield {"Method": f"`{method}`", "Seconds": f"{seconds:.1f}", "Unexplained": left}


if __name__ == "__main__":
    main(__doc__, commands, predicting, start, inspect, reading, memory, decomposing)
