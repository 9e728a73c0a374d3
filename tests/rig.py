"""Runs `sian-plug compare` in a folder that has the plugins of rig_plugins.py.

`compare` runs it in this process, which saves the seconds that a new one spends on imports. Each
stage still gets a process of its own. `start`, `run` and `compare_afresh` start a new process as
users do, for tests of signals, the environment and the standard streams.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

from commands import sian_plug
from helpers import install, planted_pair
from sian_plug import installed

TABLE = "--target y --reference quadratic --K 2 --folds 2"
PAIR = f"--data pair.csv {TABLE}"
PATIENCE = 120  # seconds, after which a test that waits has failed


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.site = folder / "site"
        self.site.mkdir()
        install(self.site, "rig_plugins", Path(__file__).with_name("rig_plugins.py").read_text())
        X, y = planted_pair(400)
        self.table = X.assign(y=y)
        self.table.to_csv(folder / "pair.csv", index=False)

    def start(self, module, arguments, **variables):
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, *shlex.split(arguments)],
            cwd=self.folder,
            env=with_site(self.site) | {"COLUMNS": "80"} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A shell ignores Ctrl-C for a job in the background, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def finish(self, process, status=0):
        try:
            self.stdout, self.stderr = process.communicate(timeout=2 * PATIENCE)
        finally:
            process.kill()
        assert process.returncode == status, self.stderr + self.stdout[:3000]
        return self.stdout

    def run(self, arguments, status=0, **variables):
        return self.finish(self.start("sian_plug", arguments, **variables), status)

    def compare_afresh(self, arguments, status=0, **variables):
        return json.loads(self.run(f"compare {arguments} --json", status, **variables))

    def compare(self, arguments, status=0):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            patch.syspath_prepend(self.site)
            installed.cache_clear()
            try:
                result = sian_plug(f"compare {arguments} --json", status)
            finally:
                # No other test may find these plugins.
                installed.cache_clear()
                for path in self.site.glob("*.py"):
                    sys.modules.pop(path.stem, None)
        self.stdout, self.stderr = result.stdout, result.stderr
        return json.loads(self.stdout)

    def log(self, who):
        """What follows `who` on each of its lines in the plugins' log."""
        path = self.folder / "log"
        lines = map(str.split, path.read_text().splitlines() if path.exists() else [])
        return [words[1:] for words in lines if words[:1] == [who]]

    def work(self):
        """How often each stage has run since the last call."""
        stages = ("reference", "search", "products", "twin", "gated", "baseline")
        counts = Counter({who: len(self.log(who)) for who in stages})
        (self.folder / "log").unlink(missing_ok=True)
        return dict(+counts)

    def waiting(self):
        return [int(pid) for (pid,) in self.log("waiting")]


def with_site(site):
    """The environment, with `site` in front of any other folders on Python's path."""
    folders = filter(None, [str(site), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(folders)}


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def all_ended(pids):
    def is_alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(is_alive, pids))


def stored_form(cells, folds=1, repeats=1, sweeps=None):
    """Results of version 3 with these cells, in which the detector `truth` doesn't contend."""
    shape = {"task": "regression", "target": "y", "rows": {"train": 400, "test": 100}, "truth": []}
    shape |= {"sha256": "", "test_sha256": None, "fixed_test": False, "repeats": repeats}
    cells = [{"recovery": None} | cell for cell in cells]
    tables = {(cell["dataset"], str(cell["sweep"])): cell for cell in cells}.values()
    return {
        **{"version": 3, "cells": cells, "folds": folds, "sweeps": sweeps or {}},
        "datasets": [{"name": each["dataset"], "sweep": each["sweep"], **shape} for each in tables],
        "summary": [{"detector": "truth", "contends": False}],
    }


def results(record, **where):
    """What must not depend on how a cell was run, by the cell's name."""
    names = ("dataset", "detector", "reference", "selector", "backend", "K", "baseline", "fold")
    return {
        tuple(cell[name] for name in names): (cell["metrics"], cell["terms"], cell["recovery"])
        for cell in record["cells"]
        if cell["status"] == "ok" and where.items() <= cell.items()
    }
