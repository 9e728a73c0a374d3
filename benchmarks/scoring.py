"""Measure how quickly tables are read and scored, each against a yardstick in the same run.

Times are CPU seconds, the least of a few tries, so that other work on the machine hardly matters.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import tasks
from old_harness import Result, Setting, main
from sian_plug import Feature, Job, Problem, Rows, SIANRegressor, installed
from sian_plug.contract.families import SquaredError
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.files.loading import read_table
from sian_plug.tables.reading import ReadOptions

TRIES = 3
SIAN_PLUG = ("-m", "sian_plug")
# A child's peak memory starts at its parent's, so a small process stands between the two.
METER = (
    "import resource, subprocess, sys;"
    "subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)"  # Linux counts KiB
)

INSPECT_SECONDS = 2.4  # a tenth of the 24 s of release 0.5


def _cpu(work: Callable[[], object], setting: Setting) -> float:
    def once() -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(1 if setting.quick else TRIES))


def _process(*arguments: object) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of one Python process."""
    call = [sys.executable, "-c", METER, *map(str, arguments)]
    # An installed package has its bytecode, so a checkout may keep its own too.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    seconds, peak = subprocess.run(call, env=env, check=True, capture_output=True).stdout.split()
    return float(seconds), float(peak)


def _process_cpu(setting: Setting, *arguments: object) -> float:
    return min(_process(*arguments)[0] for _ in range(1 if setting.quick else 2 * TRIES))


def _ratio(what: str, ours: float, theirs: float, most: float, unit: str = "s") -> Result:
    measured = f"{ours:.3g} {unit} against {theirs:.3g} {unit}: {ours / theirs:.2f}×"
    return Result(what, measured, f"≤ {most:g}×", ours <= most * theirs)


def _training(setting: Setting) -> tasks.Task:
    return tasks.housing(setting.folder).split()[0][: 300 if setting.quick else None]


@cache
def _model(setting: Setting) -> SIANRegressor:
    cheap = {"reference": "xgboost", "detector": "fast", "K": 2} if setting.quick else {}
    return _training(setting).fit(backend="spline", **cheap)


def _housing_rows(setting: Setting, count: int) -> pd.DataFrame:
    X = tasks.housing(setting.folder).X
    return X.sample(count, replace=True, random_state=0, ignore_index=True)


def rows(setting: Setting) -> Iterator[Result]:
    train, X = _training(setting), _housing_rows(setting, 1000 if setting.quick else 1_000_000)
    known = Rows.of(np.array(train.X), np.array(train.y), np.ones(len(train.y)), 1)
    cut, features = len(known) * 9 // 10, tuple(map(Feature, X.columns))
    problem = Problem(known[:cut], known[cut:], features, SquaredError())
    trees, model = installed().get("reference", "xgboost")().fit(problem, Job()), _model(setting)
    encoded = np.array(X)
    ours = _cpu(lambda: model.predict(X), setting)
    theirs = _cpu(lambda: trees.predict(encoded), setting)
    yield _ratio(f"{len(X):,} rows: spline, and XGBoost", ours, theirs, 1)


def start(setting: Setting) -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        model, data = Path(folder, "m.sian"), Path(folder, "t.csv")
        _model(setting).save(model)
        _housing_rows(setting, 2).to_csv(data, index=False)
        ours = _process_cpu(setting, *SIAN_PLUG, "predict", model, "--data", data)
    theirs = _process_cpu(setting, "-c", "import pandas")
    yield _ratio("predict on two rows, and importing pandas", ours, theirs, 2)


def reading(setting: Setting) -> Iterator[Result]:
    """From the file to parsed columns, for tables that are repeated until they have the size."""

    def parse(path: Path) -> None:
        frame = read_table(path, ReadOptions())
        Schema.draft(Parser(frame, ReadOptions()), list(frame))

    size = 1e6 if setting.quick else 400e6
    for name in ("california_housing.csv", "housing_with_gaps.csv", "hour.csv"):
        header, _, body = (setting.folder / name).read_bytes().partition(b"\n")
        with TemporaryDirectory() as folder:
            path = Path(folder, name)
            path.write_bytes(header + b"\n" + body * max(1, round(size / len(body))))
            ours = _cpu(lambda path=path: parse(path), setting)
            theirs = _cpu(lambda path=path: pd.read_csv(path), setting)
            what = f"{path.stat().st_size / 1e6:.0f} MB of {name}, and read_csv"
        yield _ratio(what, ours, theirs, 3)


def wide(setting: Setting) -> Iterator[Result]:
    columns = 50 if setting.quick else 1000
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, columns))).add_prefix("c")
    with TemporaryDirectory() as folder:
        table.to_csv(data := Path(folder, "t.csv"), index=False)
        seconds = _process_cpu(setting, *SIAN_PLUG, "inspect", "--data", data)
    ratio = seconds / _process_cpu(setting, "-c", "import pandas")
    measured = f"{seconds:.2f} s: {ratio:.1f}× importing pandas"
    target = f"≤ {INSPECT_SECONDS} s"
    yield Result(f"inspect on 30 rows × {columns:,}", measured, target, seconds <= INSPECT_SECONDS)


def memory(setting: Setting) -> Iterator[Result]:
    count = 100 if setting.quick else 200_000
    with TemporaryDirectory() as folder:
        _model(setting).save(model := Path(folder, "m.sian"))
        for suffix, write in (("csv", pd.DataFrame.to_csv), ("parquet", pd.DataFrame.to_parquet)):
            data, out, peaks = Path(folder, f"t.{suffix}"), Path(folder, f"p.{suffix}"), []
            for each in (10 * count, count):
                write(_housing_rows(setting, each), data, index=False)
                arguments = "predict", model, "--data", data, "--out", out
                peaks.append(_process(*SIAN_PLUG, *arguments)[1])
            what = f"predict on {10 * count:,} and {count:,} rows of {suffix}"
            yield _ratio(what, *peaks, 1.1, "MB")


if __name__ == "__main__":
    main(__doc__, rows, start, reading, wide, memory)
